import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default async function archive(ids: string[], options: JsonOption & { undo?: boolean }): Promise<number> {
  const { sessions, text } = await withDaemon((client) =>
    client.call("sessions.archive", { sessions: ids, archived: !options.undo }),
  );
  printResult(options, sessions, text);
  return Exit.done;
}
