// The dialogs that finish a worktree: merging it, updating it, getting its conflicts resolved, and removing it.
import { type ReactNode, useState } from "react";
import type { Plan } from "../../src/protocol/changes.ts";
import { counted } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { notify } from "../state/notices.ts";
import { select, useSessions } from "../state/sessions.ts";
import { openTab } from "../state/tabs.ts";
import { Button } from "../ui/button.tsx";
import { closeDialog, confirm, DialogForm, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";
import { CloneMergeForm } from "./clone-merge.tsx";

const MAX_OPENED = 8;

function Preview({ plan, error }: { plan?: Plan; error?: string }): ReactNode {
  return (
    <>
      <Problem text={error} />
      {plan && <pre className="output plan">{plan.summary.join("\n")}</pre>}
    </>
  );
}

/** With the focus on the form's own button, Enter hands the conflicts to the agent. */
function focusSubmit(inForm: HTMLElement | null): void {
  inForm?.closest("form")?.querySelector<HTMLElement>("[type=submit]")?.focus();
}

/** Gets the conflicts of `plan` into the worktree if they are not there yet, and hands them to the agent or the user. */
function ConflictForm({ plan }: { plan: Plan }): ReactNode {
  const { session } = plan;
  const needsUpdate = plan.remedy === "update" || Boolean(plan.leavesConflicts);
  async function withConflicts(act: (update: Plan) => unknown): Promise<void> {
    const update = await call("worktree.update", { session, apply: needsUpdate });
    if (update.remedy === "resolve") await act(update);
    else if (update.conflicts.length > 0) throw new Error(update.summary.join("\n"));
    else notify("The worktree has no conflict left. Merge again.");
  }
  const handOver = () =>
    withConflicts(async () => {
      await call("worktree.resolve", { session });
      notify("The agent is resolving the conflicts. Merge again when it is done.");
    });
  const open = () =>
    withConflicts(({ root, conflicts }) => {
      closeDialog();
      select(session);
      for (const { path } of conflicts.slice(0, MAX_OPENED))
        openTab(session, { kind: "file", path: `${root}/${path}` });
    });
  return (
    <DialogForm
      action={needsUpdate ? "Update, and have the agent resolve" : "Have the agent resolve"}
      submit={handOver}
    >
      <Preview plan={plan} />
      <p ref={focusSubmit}>
        <Button onClick={open}>{needsUpdate ? "Update, and open the conflicts" : "Open the conflicts"}</Button>
      </p>
    </DialogForm>
  );
}

/** Returns the words that say where a session's main checkout is, if that is not on this machine. */
function whereOf(session: string): string {
  const host = useSessions.getState().byId[session]?.host;
  return host ? ` on ${host}` : "";
}

function FinishForm({ session, isMerge, isPick }: { session: string; isMerge: boolean; isPick?: boolean }): ReactNode {
  const [attempts, setAttempts] = useState(0);
  const [commits, setCommits] = useState(false);
  const method = isPick ? "races.pick" : isMerge ? "worktree.merge" : "worktree.update";
  const params = isMerge ? { session, commits } : { session };
  const { data: plan, error } = useCall(method, params, attempts);
  if (plan?.remedy) return <ConflictForm plan={plan} />;

  async function apply(): Promise<void> {
    const { applied, conflicts } = await call(method, { ...params, apply: true });
    if (conflicts.length > 0) {
      setAttempts(attempts + 1);
      throw new Error(`Some files conflict now${applied ? "." : ", so nothing was changed."}`);
    }
    if (!isMerge) notify("The worktree has the main checkout's work.");
    else
      notify(
        `Merged into the main checkout${whereOf(session)}, ${commits ? "with its commits" : "as uncommitted changes"}.`,
      );
  }
  return (
    <DialogForm action={isMerge ? "Merge" : "Update"} disabled={plan?.conflicts.length !== 0} submit={apply}>
      {isMerge && !isPick && (commits || Boolean(plan?.commits)) && (
        <label className="check">
          <input type="checkbox" checked={commits} onChange={({ target }) => setCommits(target.checked)} />
          Keep the worktree's commits
        </label>
      )}
      <Preview plan={plan} error={error} />
    </DialogForm>
  );
}

export function merge(session: string): void {
  const info = useSessions.getState().byId[session];
  const intoCheckout = () =>
    showDialog(`Merge into the main checkout${whereOf(session)}`, <FinishForm session={session} isMerge />);
  if (info?.host) showDialog(`Merge from ${info.host}`, <CloneMergeForm session={info} onHost={intoCheckout} />);
  else intoCheckout();
}

export function pickEntry(session: string): void {
  showDialog(`Pick this entry${whereOf(session)}`, <FinishForm session={session} isMerge isPick />);
}

export function update(session: string): void {
  showDialog(`Update from the main checkout${whereOf(session)}`, <FinishForm session={session} isMerge={false} />);
}

/** Removes these sessions' worktrees after one question. One with unmerged work needs a second answer. */
export function removeWorktree(...sessions: string[]): void {
  const what = sessions.length === 1 ? "the worktree" : counted(sessions.length, "worktree");
  const text = "Ignored files in a worktree are deleted with it, and its sessions are stopped.";
  confirm(`Remove ${what}`, text, "Remove", async () => {
    for (const session of sessions) {
      const { removed, path, unmerged } = await call("worktree.remove", { session });
      if (removed) continue;
      const names = `${path} has changes that the main checkout lacks: ${unmerged.slice(0, 20).join(", ")}.`;
      const force = () => call("worktree.remove", { session, force: true });
      return confirm("The worktree has unmerged work", names, "Remove it, and lose that work", force);
    }
    notify(`Removed ${what}.`);
  });
}
