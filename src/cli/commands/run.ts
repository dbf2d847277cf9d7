import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { Capability, Preset } from "../../protocol/sessions.ts";
import { ownLaunch } from "../client/connect.ts";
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
  preset?: Preset;
  root?: string[];
  project: boolean;
}

export default function run(text: string, options: RunOptions): Promise<number> {
  const { agent, model, name, allow, json } = options;
  const launch = ownLaunch();
  return withDaemon(async (client) => {
    const cwd = process.cwd();
    const { id, roots } = await (options.session
      ? client.call("sessions.find", { session: options.session, launch })
      : options.worktree
        ? client.call("worktree.create", { cwd, agent, launch })
        : client.call("sessions.create", { cwd: options.project ? cwd : undefined, agent }));
    for (const path of new Set(options.root?.map((root) => resolve(root)))) {
      const isListed = existsSync(path) && roots.some((root) => root.path === realpathSync(path));
      if (!isListed) await client.call("roots.add", { session: id, path });
    }
    if (options.preset) await client.call("consent.preset", { session: id, preset: options.preset });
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
