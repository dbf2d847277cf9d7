// Makes the commits that an update and `merge --commits` lead to. No ref moves here: a transaction does that.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { nulSeparated } from "../../platform/git.ts";
import { Refusal } from "../../protocol/errors.ts";
import { mergeTrees, treeChanges } from "../commit/merge-trees.ts";
import { type Repository, SUBMODULE } from "../review/repository.ts";
import { branchOf, type HeadMove } from "../rewind/head-moves.ts";
import type { Checkouts } from "./common-base.ts";
import { MARKERS } from "./unmerged.ts";

const OPERATIONS = {
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  "rebase-merge": "rebase",
  "rebase-apply": "rebase",
  BISECT_LOG: "bisect",
};

export interface CommitPlan {
  /** The submodules' moves come first. */
  moves: HeadMove[];
  /** The commit from which the worktree's own work counts afterwards. */
  base: string;
  /** A line for each commit that arrives, the earliest first. */
  subjects: string[];
  /** The files that prevent the commits from being merged, by relative path. */
  conflicts: { name: string; reason: string }[];
}

/** Throws while git is in the middle of something in the checkout, since its HEAD must then stay where it is. */
export async function requireNoOperation(checkout: Repository): Promise<void> {
  const folder = `${await checkout.git(["rev-parse", "--absolute-git-dir"])}`.replace(/\n$/, "");
  const [, operation] = Object.entries(OPERATIONS).find(([file]) => existsSync(resolve(folder, file))) ?? [];
  if (operation)
    throw new Refusal(`${checkout.root} is in the middle of a git ${operation}. Finish or abort that first.`);
  if (await checkout.line(["ls-files", "--unmerged"]))
    throw new Refusal(`git has unmerged files in ${checkout.root}. Resolve them and run \`git add\` first.`);
}

/** Lists the commits of `tip` that none of `excluded` has, the earliest first, each as its id and subject. */
export async function subjectsOf(repository: Repository, tip: string, ...excluded: string[]): Promise<string[]> {
  const args = ["rev-list", "--reverse", "--no-merges", "--format=%h %s", tip, "--not", ...excluded];
  return `${await repository.git(args)}`.split("\n").filter((row) => row && !row.startsWith("commit "));
}

/** Lists the commits that were made in the worktree and that the main checkout lacks, each as its id and subject. */
export async function ownCommitsOf({ main, head, base, mainHead }: Checkouts): Promise<string[]> {
  return head === base ? [] : subjectsOf(main, head, base, mainHead);
}

/** A preview is never signed, because signing may ask the user for a key. */
async function commitTree(
  repository: Repository,
  { tree, parents, message }: { tree: string; parents: string[]; message: string | Buffer },
  apply: boolean,
): Promise<string> {
  const signs = apply && (await repository.line(["config", "--bool", "commit.gpgSign"])) === "true";
  const args = ["commit-tree", ...(signs ? ["-S"] : []), ...parents.flatMap((parent) => ["-p", parent]), tree];
  return `${await repository.git(args, { input: message })}`.trim();
}

/** Lists the moves that take a checkout and its submodules from one commit to another. `source` has all the commits. */
async function movesOf(checkout: Repository, source: Repository, from: string, to: string): Promise<HeadMove[]> {
  if (from === to) return [];
  const moves: HeadMove[] = [];
  for (const [path, { before, after }] of await treeChanges(checkout, from, to)) {
    const isKept = before?.mode === SUBMODULE && after?.mode === SUBMODULE;
    const [inner, innerSource] = isKept ? [checkout.submodule(path), source.submodule(path)] : [];
    if (!inner || !innerSource || !before || !after) continue;
    if (!(await inner.find(after.object)))
      await inner.git(["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", innerSource.root, after.object]);
    if ((await inner.find("HEAD")) === before.object)
      moves.push(...(await movesOf(inner, innerSource, before.object, after.object)));
  }
  return [...moves, { root: checkout.root, branch: await branchOf(checkout), from, to }];
}

/**
 * Plans how the worktree's branch gets the main checkout's commits. A merge commit never holds markers: where both sides
 * changed the same lines it has the main checkout's, and the resolution is an ordinary change on top of it.
 */
export async function planCommitsOfUpdate(checkouts: Checkouts, apply: boolean): Promise<CommitPlan> {
  const { main, worktree, mainHead, head, shared, base } = checkouts;
  await requireNoOperation(worktree);
  if (shared === mainHead) return { moves: [], base, subjects: [], conflicts: [] };
  const subjects = await subjectsOf(main, mainHead, head);
  if (!apply) return { moves: [], base, subjects, conflicts: [] };

  const title = `Merge ${(await branchOf(main)) || mainHead.slice(0, 7)} into ${(await branchOf(worktree)) || "HEAD"}`;
  async function join(own: string, incoming: string, since: string): Promise<string> {
    if (own === since) return incoming;
    const { tree, conflicts } = await mergeTrees(worktree, { base: since, changed: own, onto: incoming });
    const note = "\nWhere both sides changed the same lines, this commit has the incoming ones:\n\n";
    const message = `${title}\n${conflicts.length > 0 ? `${note}${conflicts.join("\n")}\n` : ""}`;
    return commitTree(worktree, { tree, parents: [own, incoming], message }, apply);
  }
  // The commits that the worktree began with are joined first, so that they still do not count as the session's work.
  const hasOwnStart = base !== shared && (await main.isAncestor(base, head));
  const newBase = hasOwnStart ? await join(base, mainHead, shared) : mainHead;
  const newHead = await join(head, newBase, hasOwnStart ? base : shared);
  return { moves: await movesOf(worktree, main, head, newHead), base: newBase, subjects, conflicts: [] };
}

/** Plans how the main checkout's branch gets the session's commits: as they are if it can, and otherwise as copies. */
export async function planCommitsOfMerge(checkouts: Checkouts, apply: boolean): Promise<CommitPlan> {
  const { main, worktree, mainHead, head, shared, base, actions } = checkouts;
  await Promise.all([requireNoOperation(main), requireNoOperation(worktree)]);
  const subjects = await ownCommitsOf(checkouts);
  const refuse = (names: string[], reason: string) => ({
    moves: [],
    base,
    subjects,
    conflicts: names.map((name) => ({ name, reason })),
  });
  if (subjects.length === 0) return refuse([], "");

  if (actions.some(({ update }) => update?.marked.length)) {
    const patterns = MARKERS.flatMap((marker) => ["-e", `^${marker}\r\\?$`]);
    const found = nulSeparated(
      (await worktree.run(["grep", "-l", "-z", "-G", "--no-color", ...patterns, head])).output,
    );
    const changed = await treeChanges(main, base, head);
    const marked = found.map((row) => row.slice(head.length + 1)).filter((name) => changed.has(name));
    if (marked.length > 0) return refuse(marked, "it was committed with conflict markers; commit the resolution too");
  }

  let tip = head;
  if (base !== shared) {
    // A merge commit would also bring the commits that the worktree began with, so the session's own are copied.
    tip = mainHead;
    const listed = await main.git([
      "rev-list",
      "--reverse",
      "--topo-order",
      "--no-merges",
      head,
      "--not",
      base,
      mainHead,
    ]);
    for (const commit of `${listed}`.trim().split("\n")) {
      const { tree, conflicts } = await mergeTrees(main, { base: `${commit}^`, changed: commit, onto: tip });
      if (conflicts.length > 0)
        return refuse(conflicts, `commit ${commit.slice(0, 7)} does not apply here; merge without the commits`);
      tip = await copyCommit(main, commit, { tree, parents: [tip] }, apply);
    }
  } else if (shared !== mainHead) {
    const { tree, conflicts } = await mergeTrees(main, { base, changed: head, onto: mainHead });
    if (conflicts.length > 0) return refuse(conflicts, "the commits of both checkouts changed the same lines");
    const message = `Merge branch '${(await branchOf(worktree)) || head.slice(0, 7)}'\n`;
    if (apply) tip = await commitTree(main, { tree, parents: [mainHead, head], message }, apply);
  }
  return { moves: apply ? await movesOf(main, worktree, mainHead, tip) : [], base: head, subjects, conflicts: [] };
}

async function copyCommit(
  repository: Repository,
  commit: string,
  place: { tree: string; parents: string[] },
  apply: boolean,
): Promise<string> {
  const raw = await repository.git(["cat-file", "commit", commit]);
  const [, name, email, date] = /^author (.*) <(.*)> (.*)$/m.exec(`${raw}`) ?? [];
  const asAuthor = repository.withEnv({ GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_AUTHOR_DATE: date });
  return commitTree(asAuthor, { ...place, message: raw.subarray(raw.indexOf("\n\n") + 2) }, apply);
}
