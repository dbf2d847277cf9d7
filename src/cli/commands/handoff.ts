import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, remark, shortId } from "../output.ts";

export default function handoff(
  ref: string,
  options: JsonOption & { agent?: string; model?: string },
): Promise<number> {
  const { agent, model, json } = options;
  return withDaemon(async (client) => {
    const { id } = await client.call("sessions.find", { session: ref });
    const next = await client.call("sessions.handoff", { session: id, agent, model });
    printResult(options, next, next.id);
    if (!json) remark(`${next.agent} takes over with your next prompt: awb run --session ${shortId(next.id)} "Go on"`);
    return Exit.done;
  });
}
