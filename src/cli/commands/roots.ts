import { Refusal } from "../../protocol/errors.ts";
import type { SessionInfo } from "../../protocol/sessions.ts";
import { withDaemon } from "../daemon.ts";
import { remarkIfOutdated } from "../host-notices.ts";
import { Exit, type JsonOption, printResult, remark, table } from "../output.ts";
import { pathFor } from "../session-paths.ts";

type RootsOptions = JsonOption & Partial<Record<"add" | "remove" | "primary" | "relocate" | "from", string>>;

function theUnavailable({ roots }: SessionInfo): string {
  const [lost, ...more] = roots.filter(({ available }) => !available);
  if (!lost) throw new Refusal("Every root of this session is available, so none can be relocated.");
  if (more.length > 0) throw new Refusal("Several roots are unavailable. Name one with --from.");
  return lost.path;
}

export default function roots(session: string, options: RootsOptions): Promise<number> {
  return withDaemon(async (client) => {
    const before = await client.call("sessions.get", { session });
    const resolve = (path: string) => pathFor(client, before, path);
    let info = before;
    if (options.relocate) {
      const path = options.from ? await resolve(options.from) : theUnavailable(info);
      info = await client.call("roots.relocate", { session, path, to: await resolve(options.relocate) });
    }
    for (const change of ["primary", "remove", "add"] as const) {
      const path = options[change];
      if (path) info = await client.call(`roots.${change}`, { session, path: await resolve(path) });
    }
    if (info !== before) remark(`The session's grants are revoked, and its preset is ${info.preset}.`);
    const rows = info.roots.map(({ path, primary, available }) => [
      primary ? "primary" : "secondary",
      available ? path : `${path} (unavailable)`,
    ]);
    printResult(options, info, rows.length > 0 ? table(rows) : `No project. It works in ${info.cwd}.`);
    remarkIfOutdated(info);
    return Exit.done;
  });
}
