import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function deny(request: string, options: JsonOption & { note?: string }): Promise<number> {
  const answered = await withDaemon((client) =>
    client.call("requests.answer", { request, allow: false, note: options.note }),
  );
  printResult(options, answered, `Denied: ${answered.title}`);
  return Exit.done;
}
