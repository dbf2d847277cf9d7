import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, shortId } from "../output.ts";

export default async function stop(ref: string, options: JsonOption): Promise<number> {
  const session = await withDaemon((client) => client.call("sessions.stop", { session: ref }));
  printResult(options, session, `Stopped session ${shortId(session.id)}. Another prompt starts it again.`);
  return Exit.done;
}
