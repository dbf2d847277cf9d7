// Carries work between a worktree and its main checkout, in both directions, and removes a worktree that is done.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { inSlices, type Progress } from "../../platform/slices.ts";
import type { Plan } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import { fenced } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { treeChanges } from "../commit/merge-trees.ts";
import { Repository, SUBMODULE } from "../review/repository.ts";
import type { RepositoryWrites } from "../review/repository-writes.ts";
import type { Action } from "../rewind/actions.ts";
import { branchOf } from "../rewind/head-moves.ts";
import { announce, tellModelAboutFiles } from "../rewind/notices.ts";
import { section, toPlan } from "../rewind/plan.ts";
import { type Conflict, changesSomething, type FilePlan, withoutBlocked } from "../rewind/reversal.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import { TakenBack, type Transaction } from "../rewind/transactions.ts";
import { currentTurn } from "../session-roots.ts";
import { type Content, keep, type Version } from "../versions.ts";
import { ownCommitsOf, planCommitsOfMerge, planCommitsOfUpdate } from "./commits.ts";
import { type Checkouts, openCheckouts } from "./common-base.ts";
import { onlyCopiesIn } from "./only-copies.ts";
import { startRefOf } from "./start.ts";
import {
  BESIDE,
  describeUnresolved,
  MARKERS,
  type MergePlan,
  planMerge,
  planUpdate,
  unresolvedIn,
} from "./unmerged.ts";
import { sharersOf } from "./worktrees.ts";

const MAX_FILES_IN_PROMPT = 200;

/** Without `apply`, the work is only previewed. */
export interface MergeOptions {
  apply: boolean;
  launch: Launch;
  progress?: Progress;
}

export function worktreeOf({ record }: Session): Worktree {
  if (!record.worktree)
    throw new Refusal("This session has no worktree: its changes are in its own directory already.");
  return record.worktree;
}

/** Runs `work` as `Session.betweenTurns` does, for every session that shares this one's worktree. */
export function whileAllIdle<T>(
  sessions: Sessions,
  session: Session,
  activity: string | false,
  work: () => Promise<T>,
): Promise<T> {
  return sharersOf(sessions, session).reduce((inner, each) => () => each.betweenTurns(activity, inner), work)();
}

/** Lists the files, by relative path, of which the worktree has something that the main checkout lacks. */
export function unmergedNames({ main }: Checkouts, { writes, conflicts, dropped }: MergePlan): string[] {
  const paths = [...writes.filter(changesSomething), ...conflicts].map(({ path }) => relative(main.root, path));
  return [...new Set([...paths, ...dropped])];
}

export class Merges extends EventEmitter<{ changed: [Worktree] }> {
  readonly #sessions: Sessions;
  readonly #rewinder: Rewinder;
  readonly #writes: RepositoryWrites;

  constructor(sessions: Sessions, rewinder: Rewinder, writes: RepositoryWrites) {
    super();
    this.#sessions = sessions;
    this.#rewinder = rewinder;
    this.#writes = writes;
  }

  checkoutsOf(session: Session, launch: Launch): Promise<Checkouts> {
    return openCheckouts(this.#rewinder.tracker.log.db, worktreeOf(session), this.#actionsOf(session), launch);
  }

  /** Whether the session's worktree has been merged, and that merge was not undone. */
  wasMerged(session: Session): boolean {
    return this.#actionsOf(session).some(({ update }) => !update);
  }

  /** Lists what would be lost if the worktree were removed: files by their relative path, and anything else in words. */
  async unmerged(session: Session, launch: Launch): Promise<string[]> {
    if (!existsSync(worktreeOf(session).path)) return [];
    const checkouts = await this.checkoutsOf(session, launch);
    const names = unmergedNames(checkouts, await planMerge(checkouts));
    return [...names, ...(await onlyCopiesIn(checkouts, worktreeOf(session)))];
  }

  /** Brings the worktree's work into the main checkout, whole or not at all. With `commits`, its commits stay commits. The files in `without` stay behind. */
  merge(
    session: Session,
    { apply, commits, without, launch, progress }: MergeOptions & { commits?: boolean; without?: string[] },
  ): Promise<Plan> {
    return this.#whileIdle(session, apply && "merging", async () => {
      const checkouts = await this.checkoutsOf(session, launch);
      const { main, base, shared, mainHead } = checkouts;
      const planned = await planMerge(checkouts, progress, new Set(without));
      const plan = await withoutBlocked(planned);
      const history = commits && plan.conflicts.length === 0 ? await planCommitsOfMerge(checkouts, apply) : undefined;
      const fields = { session: session.id, title: `Merge into ${main.root}`, applied: false };
      const refuse = (conflicts: Conflict[], remedy?: Plan["remedy"], notes?: string[]) =>
        toPlan(main.root, { writes: [], conflicts }, { ...fields, remedy }, { notes });

      if (planned.unresolved.length > 0) return refuse(plan.conflicts, "resolve");
      if (plan.conflicts.length > 0) {
        const start = `The worktree began at ${worktreeOf(session).base.slice(0, 7)}, which the main checkout does not have. If its work builds on that commit, merge the commit with git first.`;
        return refuse(plan.conflicts, planned.contested[0] ? "update" : undefined, base === shared ? [] : [start]);
      }
      if (history?.conflicts.length) {
        const conflicts = history.conflicts.map(({ name, reason }) => ({ path: join(main.root, name), reason }));
        return refuse(conflicts, base === shared && shared !== mainHead ? "update" : undefined);
      }

      const { moves = [], subjects = [] } = history ?? {};
      const hasLeftBase = base !== shared && !(await main.isAncestor(base, checkouts.head));
      const left = `The worktree no longer builds on ${base.slice(0, 7)}, so whatever it lacks of that commit is taken out too.`;
      const notes = [
        ...(hasLeftBase ? [left] : []),
        ...(history && subjects.length === 0 ? ["There are no commits to keep."] : section("Commits:", subjects)),
        ...section("Your uncommitted changes to these files stay, though the worktree has dropped them:", planned.kept),
      ];
      const result = { ...fields, applied: apply, commits: (await ownCommitsOf(checkouts)).length };
      if (!apply || plan.writes.length + moves.length === 0) return toPlan(main.root, plan, result, { notes });
      const action = { base: history?.base ?? base, moves };
      // A new commit of a file ends what was carried before, so the version that both have is recorded again.
      for (const name of (await treeChanges(main, base, action.base)).keys())
        if (planned.agreed.has(name)) planned.versions.set(name, planned.agreed.get(name) ?? null);
      const done = await this.#carry(session, "merge", { plan, progress }, planned.versions, action);
      return "writes" in done ? toPlan(main.root, done, result, { notes }) : refuse([done]);
    });
  }

  /** Brings the main checkout's commits and uncommitted work into the worktree. Conflicts stay there as markers. */
  update(session: Session, { apply, launch, progress }: MergeOptions): Promise<Plan> {
    return this.#whileIdle(session, apply && "updating", async () => {
      const checkouts = await this.checkoutsOf(session, launch);
      const { main, worktree, head } = checkouts;
      const { root } = worktree;
      const fields = { session: session.id, title: `Update from ${main.root}`, applied: false };
      const refuse = (conflicts: Conflict[], remedy?: Plan["remedy"]) =>
        toPlan(root, { writes: [], conflicts }, { ...fields, remedy });

      const unresolved = await unresolvedIn(checkouts);
      const describe = (name: string) => ({ path: join(root, name), reason: describeUnresolved(checkouts, name) });
      if (unresolved.length > 0) return refuse(unresolved.map(describe), "resolve");
      const plan = await planUpdate(checkouts, progress);
      if (plan.conflicts.length > 0) return refuse(plan.conflicts);
      const { moves, base, subjects } = await planCommitsOfUpdate(checkouts, apply);

      const { versions, left, marked, beside, leftOut } = plan;
      const described = ({ writes }: FilePlan) =>
        toPlan(
          root,
          { writes, conflicts: left },
          { ...fields, applied: apply, commits: subjects.length, remedy: left[0] && "resolve", leavesConflicts: true },
          {
            conflictHeading: "Conflicts, to be resolved in the worktree:",
            notes: [
              ...section("Commits:", subjects),
              ...section(
                "Left out:",
                leftOut.map(({ path, reason }) => `${relative(root, path)}: ${reason}`),
              ),
            ],
          },
        );
      if (!apply || plan.writes.length + moves.length === 0) return described(plan);
      const action = { base, moves, update: { marked, beside } };
      const done = await this.#carry(session, "update", { plan, progress }, versions, action);
      if (!("writes" in done)) return refuse([done]);

      // As after `git merge`, a new submodule is an empty folder. Without one, it would count as deleted.
      for (const [path, { after }] of await treeChanges(worktree, head, moves.at(-1)?.to ?? head))
        if (after?.mode === SUBMODULE) mkdirSync(join(root, path), { recursive: true });
      const words = "The user brought the main checkout's work into this worktree, which changed these files";
      for (const each of sharersOf(this.#sessions, session))
        tellModelAboutFiles(each, words, done.writes.filter(changesSomething));
      return announce(session, await described(done), "Updated from the main checkout");
    });
  }

  /** Asks the agent to resolve the conflicts that are left in the worktree, and resolves with their files. */
  async resolve(session: Session, launch: Launch): Promise<string[]> {
    const checkouts = await this.checkoutsOf(session, launch);
    const { unresolved } = await planMerge(checkouts);
    if (unresolved.length === 0) throw new Refusal("The worktree has no conflict to resolve.");
    const paths = unresolved.map((name) => relative(session.record.cwd, join(checkouts.worktree.root, name)));
    const hasBeside = unresolved.some((name) => existsSync(join(checkouts.worktree.root, name + BESIDE)));
    const text = [
      "Resolve the conflicts between your work and the main checkout's in these files:",
      fenced(paths.slice(0, MAX_FILES_IN_PROMPT).join("\n")),
      paths.length > MAX_FILES_IN_PROMPT &&
        `There are ${paths.length - MAX_FILES_IN_PROMPT} more. Search for the markers.`,
      `Your lines follow \`${MARKERS[0]}\`, and the main checkout's come before \`${MARKERS[1]}\`. An empty side has deleted the lines or the file. Keep what both sides meant to do, and leave no marker. Do not commit, stash or discard anything.`,
      hasBeside &&
        `A file that is not text has the main checkout's version beside it, as NAME${BESIDE}. Put the right one in place, and delete that copy.`,
    ]
      .filter(Boolean)
      .join("\n\n");
    session.prompt(
      { id: randomUUID(), kind: "message", text, attachments: [], labels: [], allow: [], steer: false },
      launch,
    );
    return unresolved;
  }

  /** Stops the worktree's sessions and removes it. Unless forced, it removes nothing while there is unmerged work. */
  async remove(
    session: Session,
    { force, launch }: { force: boolean; launch: Launch },
  ): Promise<{ removed: boolean; path: string; unmerged: string[] }> {
    const worktree = worktreeOf(session);
    const { path } = worktree;
    // A worktree that cannot be read any more can still be removed by force.
    const look = () => this.unmerged(session, launch).catch((error) => (force ? [] : Promise.reject(error)));
    const unmerged = await this.#whileIdle(session, false, look);
    if (unmerged.length > 0 && !force) return { removed: false, path, unmerged };

    // A turn may have begun while the files were compared, and its work would not be among `unmerged`.
    await this.#whileIdle(session, false, async () => {});
    await Promise.all(sharersOf(this.#sessions, session).map((each) => each.stop()));
    const main = Repository.at(worktree.main, launch);
    const exists = existsSync(path);
    const branch = exists ? await branchOf(Repository.at(path, launch)) : worktree.branch;
    const removal = ["worktree", "remove", "--force", path];
    await (exists ? main.git(removal) : main.line(removal));
    // With `-d`, git refuses to delete a branch that has unmerged commits.
    if (branch === worktree.branch) await main.line(["branch", "-d", branch]);
    if (worktree.start) await main.line(["update-ref", "-d", startRefOf(worktree)]);
    this.emit("changed", worktree);
    for (const each of sharersOf(this.#sessions, session)) each.notifyChanged();
    return { removed: true, path, unmerged };
  }

  #actionsOf(session: Session): Action[] {
    return this.#rewinder.actions.mergesOf(sharersOf(this.#sessions, session).map(({ id }) => id));
  }

  /** Runs `work` while no session of the worktree runs. With an `activity`, none can start, nor can another merge. */
  async #whileIdle<T>(session: Session, activity: string | false, work: () => Promise<T>): Promise<T> {
    const worktree = worktreeOf(session);
    const alone = () => this.#writes.run(worktree.main, work).finally(() => this.emit("changed", worktree));
    return whileAllIdle(this.#sessions, session, activity, activity ? alone : work);
  }

  /** Makes the writes and moves in one transaction. It resolves with a conflict if a file changed at the last moment. */
  async #carry(
    session: Session,
    kind: "merge" | "update",
    transaction: Pick<Transaction, "plan" | "progress">,
    versions: Map<string, Content>,
    action: Partial<Action>,
  ): Promise<FilePlan | Conflict> {
    const { db } = this.#rewinder.tracker.log;
    await this.#rewinder.tracker.catchUp(session);
    const merged: Record<string, Version> = Object.create(null);
    await inSlices(versions, ([name, content]) => Object.assign(merged, { [name]: keep(db, content) }), {
      around: (slice) => db.transaction(slice),
    });
    try {
      return await this.#rewinder.transactions.run(session, {
        ...transaction,
        name: `the ${kind}`,
        author: { ...currentTurn(session), kind },
        needsEveryFile: true,
        moves: action.moves,
        finish: (_, commit) => db.transaction(() => commit({ ...action, merged })),
      });
    } catch (error) {
      if (error instanceof TakenBack && error.conflict) return error.conflict;
      throw error;
    }
  }
}
