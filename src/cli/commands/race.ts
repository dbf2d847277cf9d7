import { withDaemon } from "../daemon.ts";
import { Exit, printResult } from "../output.ts";
import { followRace } from "../race-table.ts";
import { pathFor, placeOf, withHomeHint } from "../session-paths.ts";
import { promptOf, type TurnOptions } from "./run.ts";

export default async function race(prompt: string, options: TurnOptions & { agents: string[] }): Promise<number> {
  const { agents, model, name, allow, allowHost: allowHosts, preset, plan, check, attempts } = options;
  const { from, withChanges, branch, root = [] } = options;
  const text = await promptOf(prompt, options);
  return withDaemon(async (client) => {
    const place = placeOf(options);
    const roots = await Promise.all(root.map((path) => pathFor(client, place, path)));
    const started = await client
      .call("races.start", {
        ...{ ...place, from, withChanges, branch, roots },
        ...{ text, agents, model, name, allow, allowHosts, preset, plan, check, attempts },
      })
      .catch(withHomeHint(options));
    if (!options.detach) return followRace(client, started, options);
    printResult(options, started, started.id);
    return Exit.done;
  });
}
