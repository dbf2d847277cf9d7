import { formatAge } from "../../protocol/wording.ts";
import { headline } from "../../transcript/lines.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult, shortId, table } from "../output.ts";

export default async function decisions(
  session: string | undefined,
  options: JsonOption & { all?: boolean; limit: number },
): Promise<number> {
  const params = { session, cwd: options.all ? undefined : process.cwd(), limit: options.limit };
  const found = await withDaemon((client) => client.call("decisions.list", params));
  const rows = found.map((decision) => [
    formatAge(Date.now() - decision.at),
    shortId(decision.session),
    decision.outcome,
    headline(decision.subject, 60),
    decision.client ? `you, in ${decision.client}` : (decision.rule ?? "nobody"),
  ]);
  const header = ["WHEN", "SESSION", "OUTCOME", "WHAT", "BY"];
  printResult(options, found, rows.length > 0 ? table([header, ...rows]) : "No decisions yet.");
  return Exit.done;
}
