// The dialog that shows what a rewind or undo would do, and then does it.
import { type ReactNode, useState } from "react";
import type { Plan } from "../../src/protocol/changes.ts";
import type { Params } from "../../src/protocol/methods.ts";
import { counted } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { giveBack } from "../state/drafts.ts";
import { notify } from "../state/notices.ts";
import { DialogForm } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

type PlanMethod = "rewind.to" | "rewind.undo" | "tree.go";

interface Props<M extends PlanMethod> {
  method: M;
  /** With `false`, nothing is previewed and the action is disabled. */
  params: Params<M> | false;
  action: string;
  /** The user is told this once the plan has been applied. */
  done: string;
  danger?: boolean;
  children?: ReactNode;
}

export function PlanForm<M extends PlanMethod>(props: Props<M>): ReactNode {
  const { method, params, action, done, danger, children } = props;
  const [attempts, setAttempts] = useState(0);
  const { data, error } = useCall(method, params, attempts);
  const preview: Plan | undefined = data;

  async function apply(): Promise<void> {
    let plan: Plan;
    try {
      plan = await call(method, { ...(params as Params<M>), apply: true, shown: preview?.summary });
    } catch (cause) {
      setAttempts(attempts + 1);
      throw cause;
    }
    const left = plan.conflicts.map(({ path, reason }) => `${path}: ${reason}`);
    if (left.length > 0) notify([`${counted(left.length, "file")} could not be changed.`, ...left].join("\n"), "error");
    else notify(done);
    if (plan.unsent) void giveBack(plan.session, plan.unsent);
  }

  return (
    <DialogForm action={action} danger={danger} disabled={!preview} submit={apply}>
      {children}
      <Problem text={error} />
      {preview && <pre className="output plan">{preview.summary.join("\n")}</pre>}
    </DialogForm>
  );
}
