import { ownLaunch } from "../../client/connect.ts";
import type { Capability } from "../../protocol/sessions.ts";
import { withDaemon } from "../daemon.ts";
import { followTurn } from "../follow.ts";
import { Exit, hasTerminal, type JsonOption, printResult } from "../output.ts";

interface RunOptions extends JsonOption {
  session?: string;
  agent: string;
  model?: string;
  name?: string;
  allow?: Capability[];
  detach?: boolean;
  worktree?: boolean;
}

export default function run(text: string, options: RunOptions): Promise<number> {
  const { agent, model, name, allow, json } = options;
  const launch = ownLaunch();
  return withDaemon(async (client) => {
    const { id } = await (options.session
      ? client.call("sessions.find", { session: options.session, launch })
      : client.call(options.worktree ? "worktree.create" : "sessions.create", { cwd: process.cwd(), agent, launch }));
    const session = await client.call("sessions.prompt", { session: id, text, allow, model, name, launch });
    if (options.detach) {
      printResult(options, session, id);
      return Exit.done;
    }
    process.once("SIGINT", () => client.call("sessions.abort", { session: id }).catch(() => {}));
    const fromTurn = session.turns + session.queue.length;
    return followTurn(client, id, { json, fromTurn, throughTurn: fromTurn, interactive: hasTerminal() && !json });
  });
}
