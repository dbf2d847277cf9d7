import { resolve } from "node:path";
import { counted } from "../../protocol/wording.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, shortId } from "../output.ts";

export default async function watch(file: string, options: JsonOption): Promise<number> {
  const session = await withDaemon((client) => client.call("sessions.watch", { file: resolve(file) }));
  printResult(
    options,
    session,
    `Following it as session ${shortId(session.id)}, with ${counted(session.turns, "turn")} so far.`,
  );
  return Exit.done;
}
