import { withDaemon } from "../daemon.ts";
import { followPrompt } from "../follow.ts";
import { Exit, type JsonOption, remark } from "../output.ts";
import { printPlan, remarkOnConflicts } from "../plan.ts";

export default function update(session: string, options: JsonOption & { resolve?: boolean }): Promise<number> {
  return withDaemon(async (client) => {
    const plan = await client.call("worktree.update", { session, apply: true });
    const hasConflicts = plan.conflicts.length > 0;
    const done = hasConflicts ? "done, with conflicts" : "done";
    if (!options.resolve || plan.remedy !== "resolve") {
      printPlan(options, plan, plan.applied ? done : "conflicts, so nothing was changed");
      remarkOnConflicts(plan);
      return hasConflicts ? Exit.failed : Exit.done;
    }

    if (plan.applied && !options.json) printPlan(options, plan, done);
    const code = await followPrompt(client, await client.call("worktree.resolve", { session }), options);
    if (code !== Exit.done) return code;
    const [status] = await client.call("worktree.list", { session });
    if (status?.state !== "unresolved") return Exit.done;
    remark(`awb: the agent has left conflicts in ${status.conflicts.join(", ")}.`);
    return Exit.failed;
  });
}
