import { withDaemon } from "../daemon.ts";
import { Exit, type JsonOption } from "../output.ts";
import { printPlan, remarkOnConflicts } from "../plan.ts";

export default async function merge(session: string, options: JsonOption & { commits?: boolean }): Promise<number> {
  const { commits } = options;
  const plan = await withDaemon((client) => client.call("worktree.merge", { session, commits, apply: true }));
  const done = commits && plan.commits ? "done, with its commits" : "done, as uncommitted changes";
  printPlan(options, plan, plan.applied ? done : "conflicts, so nothing was changed");
  remarkOnConflicts(plan);
  return plan.applied ? Exit.done : Exit.failed;
}
