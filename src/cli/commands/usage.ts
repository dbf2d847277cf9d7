import type { UsageGroup } from "../../protocol/usage.ts";
import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, printResult } from "../output.ts";

type Options = JsonOption & { by?: UsageGroup[]; days: number; since?: string; until?: string; all?: boolean };

export default async function usage(options: Options): Promise<number> {
  const { by, days, since, until, all } = options;
  const { lines, ...report } = await withDaemon((client) =>
    client.call("usage.report", { by, days: all ? undefined : days, since, until }),
  );
  printResult(options, report, lines.join("\n"));
  return Exit.done;
}
