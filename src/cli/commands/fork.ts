import { resolve } from "node:path";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

export default function fork(session: string, options: JsonOption & { primary?: string }): Promise<number> {
  return withDaemon(async (client) => {
    const { id } = await client.call("sessions.find", { session });
    const made = await client.call("sessions.fork", {
      session: id,
      primary: options.primary && resolve(options.primary),
    });
    printResult(options, made, made.id);
    return Exit.done;
  });
}
