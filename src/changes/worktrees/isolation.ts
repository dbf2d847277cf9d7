// Moves a session out of a shared checkout into a new worktree, with its changes and its conversation.
// One store transaction decides the move. Before it, the checkout's files are put back and the worktree is removed after
// a failure or a kill. The agent's session file and the user's index are then brought in line with the outcome.
import { join, relative } from "node:path";
import { movesConversation } from "../../agents/drivers.ts";
import { endProcessesOf } from "../../platform/end-processes.ts";
import { log } from "../../platform/log.ts";
import { isInside } from "../../platform/paths.ts";
import { inSlices, type Progress } from "../../platform/slices.ts";
import type { Plan } from "../../protocol/changes.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import { describeGap } from "../../protocol/wording.ts";
import { resumeOf } from "../../sessions/bookmarks.ts";
import { requirePrimary } from "../../sessions/roots.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Change } from "../change-log.ts";
import { type Entry, putInIndex, writeEntry } from "../commit/entries.ts";
import { Repository } from "../review/repository.ts";
import { section, toPlan } from "../rewind/plan.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import { syncAll, writeFile } from "../rewind/transactions.ts";
import { workOf } from "../session-diff.ts";
import { currentTurn, rootOf } from "../session-roots.ts";
import { onDisk, versionOf } from "../versions.ts";
import { cwdIn } from "./create.ts";
import { type IsolationPlan, planIsolation } from "./isolation-plan.ts";
import { resolveStart } from "./start.ts";
import type { SetupOptions, Worktrees } from "./worktrees.ts";

export interface IsolationOptions extends Pick<SetupOptions, "onOutput"> {
  apply: boolean;
  branch?: string;
  withChanges?: boolean;
  launch: Launch;
  progress?: Progress;
}

/** What has to be settled outside the store and the files, however the move ends. */
interface PendingMove {
  session: string;
  /** How much of the agent's session file is imported, as a mark, which a new directory in that file does not shift. */
  imported?: number;
  unstaged: IsolationPlan["unstaged"];
}

export class Isolations {
  readonly #sessions: Sessions;
  readonly #rewinder: Rewinder;
  readonly #worktrees: Worktrees;

  constructor(sessions: Sessions, rewinder: Rewinder, worktrees: Worktrees) {
    this.#sessions = sessions;
    this.#rewinder = rewinder;
    this.#worktrees = worktrees;
  }

  /** Resolves once the session has moved. It then stays busy with the worktree's set-up, if there is one. */
  async isolate(session: Session, options: IsolationOptions): Promise<Plan> {
    const { apply, launch, onOutput } = options;
    const { record, driver } = session;
    if (driver.refusal) throw new Refusal(`${record.agent} runs outside the workbench, so it cannot be moved.`);
    if (record.worktree) throw new Refusal(`This session works in the worktree ${record.worktree.path} already.`);
    requirePrimary(record);
    session.requireNoOtherWriter();
    if (!apply) return session.betweenTurns(false, () => this.#run(session, options));

    await session.load(launch);
    const moved = Promise.withResolvers<Plan>();
    // The set-up belongs to the same activity, so that no queued prompt can start between the two.
    const whole = session.exclusively("moving into a worktree", async (signal) => {
      const plan = await this.#run(session, options, signal);
      if (plan.applied && (await this.#worktrees.needsSetup(session))) {
        const asksFirst = record.turns > 0;
        const setUp = this.#worktrees.setUpWithin(session, launch, signal, {
          asksOnFailure: true,
          asksFirst,
          onOutput,
        });
        moved.resolve(plan);
        await setUp;
      }
      return plan;
    });
    return Promise.race([moved.promise, whole]);
  }

  /** Settles the moves that a killed daemon left. Call it once their files have been put back. */
  async recover(): Promise<void> {
    const { db } = this.#rewinder.tracker.log;
    for (const pending of db.documents<PendingMove>("SELECT move AS json FROM pending_moves"))
      await this.#settle(pending, { env: process.env as Launch["env"] });
  }

  async #run(session: Session, options: IsolationOptions, signal?: AbortSignal): Promise<Plan> {
    const { withChanges = false, branch, launch } = options;
    const { tracker } = this.#rewinder;
    const { cwd } = session.record;
    const repository = await Repository.around(cwd, launch, "A worktree needs one. Run `git init` and commit.");
    if ((await rootOf(session)) !== repository.root)
      throw new Refusal(`The session's changes are not recorded in all of ${repository.root}, so it cannot be moved.`);
    const makePlan = async () => {
      await tracker.catchUp(session);
      return planIsolation(repository, tracker.log, workOf(session), withChanges);
    };
    let plan = await makePlan();
    if (signal && plan.checkout.conflicts.length === 0) {
      // The agent and its jobs would go on writing in the checkout, so they are ended, and may have written as they did.
      const hasJobs = session.info().jobs.some(({ status }) => status === "running");
      await session.prepareToMove();
      await endProcessesOf(session.id);
      if (hasJobs) plan = await makePlan();
    }
    const shown = await describe(session, repository.root, plan, withChanges);
    if (!signal || plan.checkout.conflicts.length > 0) return shown;

    // The copy of the others' work is the checkout as the move will leave it, so that a merge brings the rest back.
    const start = await resolveStart(cwd, { withChanges }, launch, async (index) => {
      const entries = new Map<string, Entry | undefined>();
      for (const { path, wanted } of plan.checkout.writes) {
        const name = relative(repository.root, path);
        entries.set(name, await writeEntry(repository, name, wanted));
      }
      await putInIndex(repository.withIndex(index), entries);
    });
    if (start.base !== plan.head) throw new Refusal("A commit was made just now. Nothing was changed, so try again.");
    await this.#worktrees.withNewWorktree(session.id, start, branch, launch, async (worktree) => {
      await fill(worktree, plan);
      if (signal.aborted) throw new Refusal("The move was aborted, and nothing was changed.");
      await this.#move(session, worktree, plan, options);
      return session;
    });

    const { path, branch: made } = session.record.worktree as Worktree;
    session.addNotice("info", [`Moved into the worktree ${path}, on the branch ${made}.`, ...shown.summary].join("\n"));
    return { ...shown, applied: true };
  }

  async #move(session: Session, worktree: Worktree, plan: IsolationPlan, options: IsolationOptions): Promise<void> {
    const { tracker, actions, transactions } = this.#rewinder;
    const { db } = tracker.log;
    const { agent, pointer, secondary, briefing = [], turns } = session.record;
    const { saved } = session.driver;
    const { path, main } = worktree;
    const inWorktree = (each: string) => (isInside(main, each) ? join(path, relative(main, each)) : each);
    const pending = { session: session.id, imported: pointer && Number(saved.mark(pointer)), unstaged: plan.unstaged };
    db.run("INSERT OR REPLACE INTO pending_moves VALUES (?, ?)", session.id, JSON.stringify(pending));
    const news = `The user has moved you and your changes from ${main} to the git worktree ${path}. Work only there from now on, and read a file there before you edit it.`;
    try {
      await transactions.run(session, {
        name: "the move into a worktree",
        plan: plan.checkout,
        author: { ...currentTurn(session), kind: "restore" },
        needsEveryFile: true,
        progress: options.progress,
        finish: (_, commit) =>
          session.withoutAgent(() => {
            const cwd = cwdIn(worktree);
            if (pointer) saved.relocate(pointer.ref, cwd);
            const fields = {
              cwd,
              root: path,
              worktree,
              secondary: secondary?.map(inWorktree),
              pointer: pointer && { ...pointer, cursor: saved.end(pointer.ref) },
              briefing: [...briefing, news],
              ...(!movesConversation(agent) && resumeOf({ needsRecap: turns > 0 })),
            };
            session.move(fields, () => {
              const action = commit();
              // Undoing only the files would leave the session in a worktree without its changes.
              actions.retire(action);
              const stays = (change: Change) => change.action === action || plan.staying.has(change.path);
              for (const id of workOf(session)) tracker.log.moveChanges(id, main, path, stays);
              if (!movesConversation(agent)) actions.forgetConversations(session.id);
            });
          }),
      });
    } finally {
      await this.#settle(pending, options.launch);
    }
  }

  /** It never throws. What it cannot do becomes a notice, or is left for the next daemon. */
  async #settle({ session: id, imported, unstaged }: PendingMove, launch: Launch): Promise<void> {
    try {
      const session = this.#sessions.find(id);
      const { cwd, pointer, worktree } = session.record;
      const { saved } = session.driver;
      if (!worktree && pointer && imported) {
        saved.relocate(pointer.ref, cwd);
        const end = saved.end(pointer.ref);
        const cursor = imported + end - Number(saved.mark({ ...pointer, cursor: end }));
        session.setRoots({ pointer: { ...pointer, cursor } });
      }
      if (worktree && unstaged.length > 0)
        await Repository.around(worktree.main, launch)
          .then((repository) =>
            putInIndex(repository, new Map(unstaged.map(([name, entry]) => [name, entry ?? undefined]))),
          )
          .catch((error) => {
            const names = unstaged.map(([name]) => name).join(", ");
            session.addNotice(
              "warning",
              `The changes to ${names} are still staged in ${worktree.main}: ${messageOf(error)}`,
            );
          });
      this.#rewinder.tracker.log.db.run("DELETE FROM pending_moves WHERE session = ?", id);
    } catch (error) {
      log(`could not settle the move of session ${id}`, error);
    }
  }
}

/** Writes the session's changes into the new worktree, and waits until they are on the disk. */
async function fill(worktree: Worktree, { moved }: IsolationPlan): Promise<void> {
  const files = [...moved].map(([name, wanted]) => ({ path: join(worktree.path, name), wanted }));
  // Deletions come first, because one may free a name or a folder.
  files.sort((a, b) => Number(a.wanted !== null) - Number(b.wanted !== null));
  const kept = [worktree.path, cwdIn(worktree)];
  await inSlices(files, ({ path, wanted }) => writeFile({ path, current: onDisk(path), wanted, undoes: [] }, kept));
  await syncAll(files.map(({ path, wanted }) => ({ path, after: versionOf(wanted) })));
}

/** The plan lists the files as the worktree gets them. */
async function describe(session: Session, root: string, plan: IsolationPlan, withChanges: boolean): Promise<Plan> {
  const { conflicts } = plan.checkout;
  const writes = conflicts.length > 0 ? [] : plan.checkout.writes;
  const arriving = writes.map((write) => ({ ...write, current: write.wanted, wanted: write.current }));
  const fields = { session: session.id, title: "Move into a new worktree", applied: false };
  const shown = await toPlan(root, { writes: arriving, conflicts }, fields);
  const { agent, turns, jobs } = session.info();
  const remedy = plan.needsChanges
    ? "The session can move if the worktree also gets a copy of the other uncommitted work."
    : "Commit, revert or unstage those files first.";
  const consequences = [
    ...section("Staying in the checkout:", plan.left.map(describeGap)),
    withChanges && "The worktree also gets a copy of the other uncommitted work.",
    plan.unstaged.length > 0 && "The session's staged changes leave the checkout's index too.",
    jobs.some(({ status }) => status === "running") && "The session's background jobs are ended.",
    turns > 0 &&
      !movesConversation(agent) &&
      `${agent} cannot take its conversation to another folder, so it starts a new one that is given the turns as text.`,
  ].filter((row) => row !== false);
  const summary = [...shown.summary, ...(conflicts.length > 0 ? [remedy] : consequences)];
  return { ...shown, summary, remedy: plan.needsChanges ? "with-changes" : undefined };
}
