import { withDaemon } from "../daemon.ts";
import { Exit, hasTerminal, type JsonOption, print, printResult, remark } from "../output.ts";
import { confirmed } from "../plan.ts";

export default function deleteSessions(ids: string[], options: JsonOption & { yes?: boolean }): Promise<number> {
  return withDaemon(async (client) => {
    let sessions = ids;
    if (!options.yes) {
      const plan = await client.call("sessions.delete", { sessions });
      printResult(options, plan, plan.summary.join("\n"));
      if (!hasTerminal() || options.json) {
        remark("awb: nothing was deleted. Add --yes to go ahead.");
        return Exit.usage;
      }
      if (!(await confirmed(plan.title))) {
        print("Nothing was deleted.");
        return Exit.failed;
      }
      sessions = plan.sessions;
    }
    const done = await client.call("sessions.delete", { sessions, apply: true });
    printResult(options, done, [done.title, ...done.summary].join("\n"));
    return Exit.done;
  });
}
