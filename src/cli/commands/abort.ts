import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, shortId } from "../output.ts";

export default async function abort(ref: string, options: JsonOption): Promise<number> {
  const { session, unsent } = await withDaemon((client) => client.call("sessions.abort", { session: ref }));
  const lines = [`Session ${shortId(session.id)} is ${session.status}.`, ...unsent.map((text) => `Not sent: ${text}`)];
  if (unsent.length > 0) lines.push(`The queue is paused: see \`awb queue ${shortId(session.id)}\`.`);
  printResult(options, { ...session, unsent }, lines.join("\n"));
  return Exit.done;
}
