import { resolve } from "node:path";
import { withDaemon } from "../daemon.ts";
import { Exit, printResult } from "../output.ts";
import { followRace } from "../race-table.ts";
import { promptOf, type TurnOptions } from "./run.ts";

export default async function race(prompt: string, options: TurnOptions & { agents: string[] }): Promise<number> {
  const { agents, model, name, allow, allowHost: allowHosts, preset, plan, check, attempts } = options;
  const { from, withChanges, branch, root = [] } = options;
  const text = await promptOf(prompt, options);
  return withDaemon(async (client) => {
    const started = await client.call("races.start", {
      ...{ cwd: process.cwd(), from, withChanges, branch, roots: root.map((path) => resolve(path)) },
      ...{ text, agents, model, name, allow, allowHosts, preset, plan, check, attempts },
    });
    if (!options.detach) return followRace(client, started, options);
    printResult(options, started, started.id);
    return Exit.done;
  });
}
