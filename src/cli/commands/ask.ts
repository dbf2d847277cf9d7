import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default function ask(ref: string, words: string[], options: JsonOption): Promise<number> {
  return withDaemon(async (client) => {
    const { id } = await client.call("sessions.find", { session: ref });
    const result = await client.call("sessions.ask", { session: id, question: words.join(" ") });
    printResult(options, result, result.answer);
    return Exit.done;
  });
}
