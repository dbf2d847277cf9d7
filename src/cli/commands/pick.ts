import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption } from "../output.ts";
import { printPlan, remarkOnConflicts } from "../plan.ts";

export default async function pick(session: string, options: JsonOption): Promise<number> {
  const plan = await withDaemon((client) => client.call("races.pick", { session, apply: true }));
  printPlan(options, plan, plan.applied ? "done, as uncommitted changes" : "conflicts, so nothing was changed");
  remarkOnConflicts(plan);
  return plan.applied ? Exit.done : Exit.failed;
}
