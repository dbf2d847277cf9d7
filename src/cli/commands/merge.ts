import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption, remark } from "../output.ts";
import { printPlan } from "../plan.ts";

export default async function merge(session: string, options: JsonOption): Promise<number> {
  const plan = await withDaemon((client) => client.call("worktree.merge", { session, apply: true }));
  printPlan(options, plan, plan.applied ? "done, as uncommitted changes" : "conflicts, so nothing was changed");
  if (!plan.applied) remark("awb: make those files agree in either checkout, then merge again.");
  return plan.applied ? Exit.done : Exit.failed;
}
