// Knows whether each worktree is behind, merged or going to conflict. Finding that out takes git a while, so it is done
// in the background, for one worktree at a time, and only while somebody asks.
import { existsSync } from "node:fs";
import { relative } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { OneAtATimeByKey } from "../../platform/one-at-a-time.ts";
import type { WorktreeStatus } from "../../protocol/changes.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { treeChanges } from "../commit/merge-trees.ts";
import { branchOf } from "../rewind/head-moves.ts";
import type { Tracker } from "../tracker.ts";
import { type Merges, unmergedNames, worktreeOf } from "./merges.ts";
import { sideBranches } from "./reflog.ts";
import { planMerge } from "./unmerged.ts";
import { sharersOf } from "./worktrees.ts";

const MIN_AGE_MS = 3000;
/** A status is kept this many times as long as it takes to look at all of them, which bounds the work of an open overview. */
const AGE_PER_COST = 10;
const MAX_CONFLICTS = 20;

type Found = Omit<WorktreeStatus, "sharesFilesWith">;

interface Known {
  found: Found;
  /** The files that a merge would change, by relative path. */
  unmerged?: Set<string>;
  /** When the look ended, or 0 once something has happened that outdates it. */
  at: number;
  costMs: number;
  /** Counts the events that outdate a look, so that one during a look is noticed. */
  changes: number;
  /** A look that has not begun yet, which later callers can share. */
  waiting?: Promise<void>;
  isLooking?: boolean;
}

export class WorktreeStatuses {
  readonly #sessions: Sessions;
  readonly #merges: Merges;
  readonly #tracker: Tracker;
  readonly #known = new Map<string, Known>();
  /** The files that each worktree's agents changed, by relative path. They stand in until the worktree is looked at. */
  readonly #touched = new Map<string, Set<string>>();
  readonly #queue = new OneAtATimeByKey();

  constructor(sessions: Sessions, merges: Merges, tracker: Tracker) {
    this.#sessions = sessions;
    this.#merges = merges;
    this.#tracker = tracker;
    merges.on("changed", ({ main, path }) => {
      // What was known of a removed worktree would otherwise be shown until the next look.
      if (!existsSync(path)) this.#known.delete(path);
      this.#outdate((worktree) => worktree.main === main);
    });
    tracker.on("changed", ({ session }) => {
      const path = session && sessions.get(session)?.record.worktree?.path;
      if (path) this.#touched.delete(path);
    });
    // An undo ends as an activity does, and may have changed either checkout.
    const busy = new WeakSet<Session>();
    sessions.on("changed", (session) => {
      const path = session.record.worktree?.path;
      if (!path) return;
      if (session.info().status === "working") busy.add(session);
      else if (busy.delete(session)) this.#outdate((worktree) => worktree.path === path);
    });
  }

  /** Returns at once what is known of the session's worktree. With a `launch`, an old status is renewed for the next call. */
  of(session: Session, launch?: Launch): WorktreeStatus | undefined {
    const { worktree } = session.record;
    if (!worktree) return undefined;
    const known = this.#knownOf(worktree);
    const totalCost = [...this.#known.values()].reduce((sum, { costMs }) => sum + costMs, 0);
    const isOld = Date.now() - known.at > Math.max(MIN_AGE_MS, AGE_PER_COST * totalCost);
    if (launch && isOld && !known.isLooking) void this.renew(session, launch);
    const branches = this.#overlapping(worktree).map((other) => this.#knownOf(worktreeOf(other)).found.branch);
    return { ...known.found, sharesFilesWith: [...new Set(branches)] };
  }

  /** Resolves once the worktree has been looked at, with a look that began after this call. It never rejects. */
  renew(session: Session, launch: Launch): Promise<void> {
    const known = this.#knownOf(worktreeOf(session));
    known.waiting ??= this.#queue.run("", async () => {
      const [began, changes] = [Date.now(), known.changes];
      Object.assign(known, { waiting: undefined, isLooking: true });
      const { found, unmerged } = await this.#look(session, launch).catch((error) => ({
        found: { ...known.found, state: "unknown" as const, problem: messageOf(error) },
        unmerged: undefined,
      }));
      const at = changes === known.changes ? Date.now() : 0;
      const isNews = !isDeepStrictEqual(found, known.found);
      Object.assign(known, { found, unmerged, at, costMs: Date.now() - began, isLooking: false });
      if (isNews) this.#sessions.get(session.id)?.notifyChanged();
    });
    return known.waiting;
  }

  /** Lists the sessions in other unmerged worktrees of the same checkout that changed some of the same files. */
  overlapping(session: string): string[] {
    const { worktree } = this.#sessions.find(session).record;
    return worktree ? this.#overlapping(worktree).map(({ id }) => id) : [];
  }

  #overlapping(worktree: Worktree): Session[] {
    const own = this.#filesOf(worktree);
    if (own.size === 0) return [];
    const all = this.#sessions.all();
    const sharing = all.filter(({ record: { worktree: other, background } }) => {
      const isSibling = other?.main === worktree.main && other.path !== worktree.path && !background;
      return isSibling && [...this.#filesOf(other)].some((name) => own.has(name));
    });
    // The entries of a race are meant to change the same files, and only one of them is merged.
    const race = sharing[0] && all.find(({ record }) => record.worktree?.path === worktree.path)?.info().race?.id;
    return race ? sharing.filter((other) => other.info().race?.id !== race) : sharing;
  }

  /** Returns the worktree's unmerged files, as far as they are known. */
  #filesOf(worktree: Worktree): Set<string> {
    const { path } = worktree;
    const { found, unmerged, at } = this.#knownOf(worktree);
    if (found.state === "removed") return new Set();
    let touched = this.#touched.get(path);
    if (!touched) {
      const sharers = this.#sessions.all().filter(({ record }) => record.worktree?.path === path);
      touched = new Set(sharers.flatMap(({ id }) => this.#tracker.log.pathsOf(id)).map((file) => relative(path, file)));
      this.#touched.set(path, touched);
    }
    return unmerged && (at > 0 || found.state === "merged") ? unmerged : touched;
  }

  #knownOf({ path, branch }: Worktree): Known {
    const state = () => (existsSync(path) ? "unknown" : "removed");
    const known = this.#known.get(path) ?? {
      found: { branch, state: state(), behind: 0, conflicts: [] },
      at: 0,
      costMs: 0,
      changes: 0,
    };
    this.#known.set(path, known);
    return known;
  }

  #outdate(applies: (worktree: Worktree) => boolean): void {
    for (const { record } of this.#sessions.all()) {
      const known = record.worktree && applies(record.worktree) && this.#known.get(record.worktree.path);
      if (known) Object.assign(known, { at: 0, changes: known.changes + 1 });
    }
  }

  async #look(session: Session, launch: Launch): Promise<Pick<Known, "found" | "unmerged">> {
    const { path, branch: firstBranch, base: firstBase } = worktreeOf(session);
    if (!existsSync(path)) return { found: { branch: firstBranch, state: "removed", behind: 0, conflicts: [] } };
    const checkouts = await this.#merges.checkoutsOf(session, launch);
    const { main, worktree, mainHead, shared, head } = checkouts;
    const plan = await planMerge(checkouts);
    const unmerged = new Set(unmergedNames(checkouts, { ...plan, dropped: [] }));
    const behind = shared === mainHead ? 0 : Number(await main.line(["rev-list", "--count", mainHead, `^${head}`]));

    // An agent's work may also be gone from the worktree because it was stashed, discarded or left on another branch.
    const wasMergedWithGit = async () => {
      const touched = sharersOf(this.#sessions, session).flatMap(({ id }) => this.#tracker.log.pathsOf(id));
      if (touched.length === 0 || checkouts.base === firstBase) return false;
      const committed = await treeChanges(main, firstBase, checkouts.base).catch(() => undefined);
      return touched.some((file) => committed?.has(relative(path, file)));
    };
    const hadWork = async () => plan.writes.length > 0 || this.#merges.wasMerged(session) || wasMergedWithGit();
    const workOn = await sideBranches(checkouts);
    let state: Found["state"] = "unchanged";
    if (plan.unresolved.length > 0) state = "unresolved";
    else if (plan.conflicts.length > 0) state = "conflict";
    else if (unmerged.size > 0) state = "unmerged";
    else if (workOn.length === 0 && (await hadWork())) state = "merged";
    const conflicts = plan.conflicts.slice(0, MAX_CONFLICTS).map((conflict) => relative(main.root, conflict.path));
    const found = { branch: await branchOf(worktree), state, behind, conflicts };
    return { found: workOn.length > 0 ? { ...found, workOn } : found, unmerged };
  }
}
