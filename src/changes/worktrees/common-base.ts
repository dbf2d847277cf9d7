// Works out what a worktree and its main checkout last had in common, which is the base of every merge between them.
// git knows that for commits. On top of those, we know which uncommitted versions were carried from one to the other.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import type { Database } from "../../store/database.ts";
import { foldersOf, treeChanges } from "../commit/merge-trees.ts";
import { mergeFile } from "../merge.ts";
import { type Step, takeBack } from "../net-change.ts";
import { Repository } from "../review/repository.ts";
import type { Action } from "../rewind/actions.ts";
import { type Content, load, sameContent } from "../versions.ts";
import { readCommitted, requireSameSettings } from "./checkout-files.ts";

/** A version of a file that went from one checkout to the other. */
interface Carried {
  by: "start" | "merge" | "update";
  content(): Content;
  /** True when an update left a conflict in the file, so that whatever the worktree has made of it is its resolution. */
  conflicted?: boolean;
}

export interface Checkouts {
  main: Repository;
  worktree: Repository;
  mainHead: string;
  head: string;
  /** The latest commit that both have. What the main checkout has beyond it is its own work. */
  shared: string;
  /** What the worktree has beyond this commit is its own work. It is `shared`, unless it began on another line of commits. */
  base: string;
  /** The merges and updates so far. */
  actions: Action[];
  /** For each relative path, the versions that were carried since its committed version, the earliest first. */
  carried: Map<string, Carried[]>;
}

/** A file's common version, as each checkout had it. The two differ only by the commits between `shared` and `base`. */
export interface Common {
  main: Content;
  worktree: Content;
}

/** `actions` are the merges and updates of every session in the worktree. */
export async function openCheckouts(
  db: Database,
  { path, main: mainPath, base: firstBase, start }: Worktree,
  actions: Action[],
  launch: Launch,
): Promise<Checkouts> {
  if (!existsSync(join(path, ".git"))) throw new Refusal(`The worktree ${path} is gone.`);
  if (!existsSync(join(mainPath, ".git"))) throw new Refusal(`The main checkout ${mainPath} is gone.`);
  const [main, worktree] = [Repository.at(mainPath, launch), Repository.at(path, launch)];
  await requireSameSettings(worktree, main);
  // Commits are compared, and not branches, because a branch may have been renamed.
  const [mainHead, head, beingMerged] = await Promise.all([
    main.commit("HEAD"),
    worktree.commit("HEAD"),
    worktree.find("MERGE_HEAD"),
  ]);
  const heads = beingMerged ? [head, beingMerged] : [head];
  const shared = (head === mainHead ? head : await main.line(["merge-base", mainHead, ...heads])) ?? firstBase;

  let known = firstBase;
  for (const { update, moves, base: next = known } of actions) {
    const tip = moves?.at(-1)?.to;
    // Once the main checkout has dropped the commits that a merge gave it, they are the worktree's own work again.
    if (tip && !update && !(await main.isAncestor(tip, mainHead))) break;
    if (tip) known = next;
  }
  const base = (await main.isAncestor(known, shared)) ? shared : known;

  const carried = new Map<string, Carried[]>();
  const moved = new Map<string, Map<string, unknown>>();
  /** A version that builds on another commit's file is left out, because git's own base is then the later one. */
  async function add(over: string, versions: [string, Carried][]): Promise<void> {
    if (versions.length === 0) return;
    // The commit is gone if the user has rewritten history and git has pruned it.
    const changed = moved.get(over) ?? (await treeChanges(main, over, base).catch(() => undefined));
    if (!changed) return;
    moved.set(over, changed);
    for (const [name, version] of versions)
      if (changed.size === 0 || ![name, ...foldersOf(name)].some((each) => changed.has(each)))
        carried.set(name, [...(carried.get(name) ?? []), version]);
  }
  if (start) {
    const names = [...(await treeChanges(main, firstBase, start)).keys()];
    const contents = await readCommitted(worktree, start, names);
    await add(
      firstBase,
      names.map((name) => [name, { by: "start", content: () => contents.get(name) ?? null }]),
    );
  }
  for (const { merged = {}, update, base: over = base } of actions) {
    const conflicted = new Set(update && [...update.marked, ...update.beside]);
    await add(
      over,
      Object.entries(merged).map(([name, version]) => [
        name,
        { by: update ? "update" : "merge", content: () => load(db, version), conflicted: conflicted.has(name) },
      ]),
    );
  }
  return { main, worktree, mainHead, head, shared, base, actions, carried };
}

/** Reads the committed versions of these files, and returns a function that gives them for one. */
export async function readCommonCommit(
  { shared, base }: Checkouts,
  from: Repository,
  names: string[],
): Promise<(name: string) => Common> {
  const inBase = await readCommitted(from, base, names);
  const inShared = shared === base ? inBase : await readCommitted(from, shared, names);
  return (name) => ({ main: inShared.get(name) ?? null, worktree: inBase.get(name) ?? null });
}

export interface CommonVersion {
  common: Common;
  /** True when the worktree has thrown away uncommitted work that it was given. A merge must not remove the original. */
  hasDiscarded?: boolean;
}

/**
 * Returns the last version of a file that was carried over and not thrown away since. `committed` is what both began
 * with, and `now` is what each has.
 */
export async function commonVersion(carried: Carried[], committed: Common, now: Common): Promise<CommonVersion> {
  if (carried.length === 0) return { common: committed };
  // If the main checkout has discarded what the worktree gave it or began with, the next merge brings that again.
  if (sameContent(now.main, committed.main) && carried.some(({ by }) => by !== "update")) return { common: committed };
  if (sameContent(now.worktree, committed.worktree) && carried.every(({ by }) => by !== "merge"))
    return { common: committed, hasDiscarded: !sameContent(now.main, committed.main) };
  let common = committed;
  /** The last merge's change, if the main checkout has lost it. An update that came before the loss still holds it. */
  let lost: Step | undefined;
  /** The user's changes of which the worktree has nothing left, as after `git stash` or `git checkout` there. */
  let discarded: Step[] = [];
  for (const { by, content, conflicted } of carried) {
    const earlier = common;
    let version = content();
    if (by === "update") {
      const { without, conflict } = takeBack(lost ? [lost] : [], version);
      const main = conflict ? version : without;
      common = { main, worktree: await rebased(main, committed.main, committed.worktree) };
    } else {
      const { without, conflict } = takeBack(discarded, version);
      if (!conflict) version = without;
      const step = { before: common.main, after: await rebased(version, committed.worktree, committed.main) };
      lost = lacksChange(now.main, step) ? step : undefined;
      if (!lost) common = { main: step.after, worktree: version };
    }
    if (by === "merge") continue;
    const given = { before: earlier.worktree, after: common.worktree };
    if (conflicted || !(await hasDiscarded(now.worktree, given))) {
      if (by === "update") discarded = [];
      continue;
    }
    discarded.push(given);
    common = earlier;
  }
  return { common, hasDiscarded: discarded.some((step) => !lacksChange(now.main, step)) };
}

/** Whether `now` has no part of a change, and nothing else in its place either. */
async function hasDiscarded(now: Content, step: Step): Promise<boolean> {
  return lacksChange(now, step) && !(await mergeFile(step.before, now, step.after, { labels: ["", ""] })).conflict;
}

/** Makes the change from `from` to `version` on `onto` instead, as far as that can be done. */
async function rebased(version: Content, from: Content, onto: Content): Promise<Content> {
  return (await mergeFile(from, onto, version, { labels: ["", ""], favoursTheirs: true })).content;
}

/** Whether `now` has no part of the change from `before` to `after`. */
function lacksChange(now: Content, { before, after }: Step): boolean {
  if (sameContent(now, after) || sameContent(before, after)) return false;
  const { without, conflict } = takeBack([{ before, after }], now);
  return !conflict && sameContent(without, now);
}
