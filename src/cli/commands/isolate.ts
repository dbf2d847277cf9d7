import { withDaemon } from "../daemon.ts";
import { remarkOnRequests } from "../follow.ts";
import { showSetupOutput, untilSetUp } from "../new-worktree.ts";
import { Exit, hasTerminal, type JsonOption, remark } from "../output.ts";
import { printPlan } from "../plan.ts";

interface IsolateOptions extends JsonOption {
  branch?: string;
  withChanges?: boolean;
}

export default function isolate(session: string, options: IsolateOptions): Promise<number> {
  const { branch, withChanges, json } = options;
  return withDaemon(async (client) => {
    showSetupOutput(client);
    const plan = await client.call("worktree.isolate", { session, branch, withChanges, apply: true });
    const { id, worktree } = await client.call("sessions.get", { session: plan.session });
    printPlan(options, plan, plan.applied ? `done, in ${worktree?.path}` : "conflicts, so nothing was changed");
    if (plan.remedy === "with-changes") remark("awb: add --with-changes for that.");
    if (!plan.applied) return Exit.failed;

    const { status, worktree: after } = await untilSetUp(client, id, hasTerminal() && !json);
    if (!after?.setup) return Exit.done;
    await remarkOnRequests(client, id);
    return status === "attention" ? Exit.waiting : Exit.failed;
  });
}
