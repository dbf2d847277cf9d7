import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, shortId, table } from "../output.ts";

export default async function grants(options: JsonOption & { session?: string; all?: boolean }): Promise<number> {
  const { session, all } = options;
  const found = await withDaemon((client) =>
    client.call("grants.list", { session, cwd: all ? undefined : process.cwd() }),
  );
  const rows = found.map((grant) => [
    grant.id,
    grant.session ? `session ${shortId(grant.session)}` : grant.roots.join(" + "),
    grant.allows,
  ]);
  printResult(options, found, rows.length > 0 ? table([["ID", "FOR", "ALLOWS"], ...rows]) : "No grants.");
  return Exit.done;
}
