import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";
import { pathFor } from "../session-paths.ts";

export default function fork(session: string, options: JsonOption & { primary?: string }): Promise<number> {
  return withDaemon(async (client) => {
    const info = await client.call("sessions.find", { session });
    const made = await client.call("sessions.fork", {
      session: info.id,
      primary: options.primary && (await pathFor(client, info, options.primary)),
    });
    printResult(options, made, made.id);
    return Exit.done;
  });
}
