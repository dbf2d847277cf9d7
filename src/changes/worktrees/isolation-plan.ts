// Splits a checkout's uncommitted work in two: one session's changes, which go to a new worktree, and all the rest,
// which stays. It writes no file.
import { join, relative } from "node:path";
import { nulSeparated } from "../../platform/git.ts";
import { isInside } from "../../platform/paths.ts";
import { inSlices } from "../../platform/slices.ts";
import type { Gap } from "../../protocol/changes.ts";
import type { Change, ChangeLog } from "../change-log.ts";
import { type Entry, readAsWorkedOn, sameEntry, writeEntry } from "../commit/entries.ts";
import { type CommitPlan, ignoredAmong, isInRepository, planCommit } from "../commit/plan.ts";
import { type Step, takeBack } from "../net-change.ts";
import type { Repository } from "../review/repository.ts";
import { changesSomething, type FilePlan, planReversal, withoutBlocked } from "../rewind/reversal.ts";
import { stepsOf } from "../steps.ts";
import { type Content, onDisk, sameContent } from "../versions.ts";

const BUILDS_ON_OTHERS = "the change builds on somebody else's uncommitted work";

export interface IsolationPlan {
  /** The commit that the checkout was on. */
  head: string | undefined;
  /** The writes that take the session's changes out of the checkout. */
  checkout: FilePlan;
  /** What each of those files is to hold in the worktree, by its relative name. */
  moved: Map<string, Content>;
  /** The entries of the user's index without the session's changes, for the files in which those are staged. */
  unstaged: [name: string, entry: Entry | null][];
  /** The session's changes that stay where they are. */
  left: Gap[];
  /** The paths of the changes that stay, whose records go on naming the checkout. */
  staying: Set<string>;
  /** True when a file conflicts only because the worktree would lack the others' uncommitted work. */
  needsChanges: boolean;
}

/** `sessions` are the one that moves and those whose work it took over. With `withChanges`, the worktree is taken to get a copy of everybody else's uncommitted work too. */
export async function planIsolation(
  repository: Repository,
  log: ChangeLog,
  sessions: string[],
  withChanges: boolean,
): Promise<IsolationPlan> {
  const { root } = repository;
  const commit = await planCommit(repository, log, sessions, true);
  const byPath = Map.groupBy(await log.ofSessions(sessions), ({ path }) => path);
  const { left, staying } = await whatStays(repository, commit, byPath);
  for (const path of staying) byPath.delete(path);
  const own = new Map(commit.files.map((file) => [join(root, file.path), file]));
  const entangled = new Map(commit.conflicts.map(({ path, reason }) => [join(root, path), reason]));

  // A file's changes are taken back one by one, unless a commit may hold some of them, which have to stay.
  const committed = await touchedByCommits(repository, commit.parent, [...byPath.values()].flat());
  const reversal = await planReversal(
    log,
    [...byPath].flatMap(([path, changes]) => (committed.has(path) ? [] : changes)),
  );
  // The changes go on standing in the worktree, so no write marks them as undone.
  const writes = reversal.writes.filter(changesSomething).map((write) => ({ ...write, undoes: [] }));
  // A conflict does not matter in a file where nothing of the session's is left.
  const conflicts = reversal.conflicts.filter(({ path }) => own.has(path) || entangled.has(path));
  const planned = new Set([...writes, ...conflicts].map(({ path }) => path));
  await inSlices(byPath.keys(), (path) => {
    const [file, reason] = [own.get(path), entangled.get(path)];
    if (planned.has(path)) return;
    if (reason) conflicts.push({ path, reason });
    if (!file) return;
    const current = onDisk(path);
    const { without: wanted, conflict } = takeBack([file], current);
    if (conflict) conflicts.push({ path, reason: conflict });
    else writes.push({ path, current, wanted, undoes: [] });
  });

  const moved = new Map<string, Content>();
  const unstaged: IsolationPlan["unstaged"] = [];
  const checkout = await withoutBlocked({ writes, conflicts });
  const count = checkout.conflicts.length;
  for (const { path, current } of checkout.writes) {
    const [name, file] = [relative(root, path), own.get(path)];
    if (withChanges || file) moved.set(name, withChanges || !file ? current : file.after);
    else checkout.conflicts.push({ path, reason: BUILDS_ON_OTHERS });
  }
  const needsChanges = count === 0 && checkout.conflicts.length > 0;
  for (const { path, current } of checkout.writes) {
    const name = relative(root, path);
    const [inHead, inIndex] = [commit.head.get(name), commit.index.get(name)];
    if (sameEntry(inHead, inIndex)) continue;
    const staged = await readAsWorkedOn(repository, inIndex, { earlier: current, now: current });
    const file = own.get(path);
    if (inIndex?.intended || (file && sameContent(staged, file.after))) {
      if (file) unstaged.push([name, inHead ?? null]);
      continue;
    }
    const steps: Step[] = file && committed.has(path) ? [file] : stepsOf(log.db, byPath.get(path) ?? []);
    const { without, conflict } = takeBack(steps, staged);
    if (conflict) checkout.conflicts.push({ path, reason: "other changes to the same lines are staged" });
    else if (!sameContent(without, staged))
      unstaged.push([name, (await writeEntry(repository, name, without, inIndex)) ?? null]);
  }
  return { head: commit.parent, checkout, moved, unstaged, left, staying, needsChanges };
}

/** Finds the session's changes that git would not carry, or that may be somebody else's. */
async function whatStays(
  repository: Repository,
  { head, index, leftOut }: CommitPlan,
  byPath: Map<string, Change[]>,
): Promise<Pick<IsolationPlan, "left" | "staying">> {
  const { root } = repository;
  const names = [...byPath.keys()].filter((path) => isInRepository(root, path)).map((path) => relative(root, path));
  const ignored = await ignoredAmong(
    repository,
    names.filter((name) => !head.has(name) && !index.has(name)),
  );
  const left = [...leftOut];
  const unsaved = new Set(leftOut.map(({ path }) => path));
  const staying = new Set<string>();
  for (const [path, changes] of byPath) {
    const name = relative(root, path);
    const isUncertain = changes.some(({ uncertain }) => uncertain);
    const isUnsaved = changes.at(-1)?.unsaved && unsaved.has(name);
    if (!isInRepository(root, path) || ignored.has(name) || isUncertain || isUnsaved) staying.add(path);
    if (isUncertain && isInside(root, path) && !ignored.has(name))
      left.push({ path: name, reason: "it is uncertain who changed it" });
  }
  if (ignored.size > 0) left.push({ reason: "the session's changes to files that git ignores" });
  return { left, staying };
}

/** Lists the changed files that `head` holds otherwise than the commit on which one of their changes was made. */
async function touchedByCommits(repository: Repository, head: string | undefined, all: Change[]): Promise<Set<string>> {
  const paths = new Set<string>();
  for (const [earlier, changes] of Map.groupBy(all, (change) => change.head)) {
    if (earlier === head) continue;
    const args = ["diff-tree", "-r", "-z", "--name-only", `${earlier}`, `${head}`, "--"];
    const names =
      earlier &&
      (await repository.git(args).then(
        (output) => new Set(nulSeparated(output)),
        () => undefined,
      ));
    for (const { path } of changes) if (!names || names.has(relative(repository.root, path))) paths.add(path);
  }
  return paths;
}
