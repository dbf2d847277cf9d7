import { setTimeout as sleep } from "node:timers/promises";
import { requireValidConfig } from "../../platform/config.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, table } from "../output.ts";

/** A host that is not up is tried again first, but one that hangs holds the list up only this long. */
const ATTEMPT_MS = 2000;

export default function listHosts(options: JsonOption): Promise<number> {
  const names = Object.keys(requireValidConfig().hosts);
  return withDaemon(async (client) => {
    const attempts = Promise.allSettled(names.map((host) => client.call("hosts.connect", { host })));
    const waiting = new AbortController();
    await Promise.race([attempts, sleep(ATTEMPT_MS, undefined, waiting)]).finally(() => waiting.abort());
    const hosts = await client.call("hosts.list", {});
    const rows = hosts.map(({ name, state, version = "", through }) => [name, state, version, through]);
    const problems = hosts.flatMap(({ name, problem }) => (problem ? `\n\n${name}: ${problem}` : []));
    printResult(
      options,
      hosts,
      rows.length > 0 ? table(rows) + problems.join("") : "No hosts. Add one with `awb host add NAME DESTINATION`.",
    );
    return Exit.done;
  });
}
