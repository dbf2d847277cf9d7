// Plans the commit of one session's work: what each file becomes in the commit and in the user's index. It writes nothing.
import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { nulSeparated } from "../../platform/git.ts";
import { isInside, tempDir } from "../../platform/paths.ts";
import { inParallel } from "../../platform/slices.ts";
import type { Gap } from "../../protocol/changes.ts";
import type { CommitConflict } from "../../protocol/commit.ts";
import { Refusal } from "../../protocol/errors.ts";
import { type Change, type ChangeLog, RENAME_MS } from "../change-log.ts";
import type { Pair } from "../compare.ts";
import { causeOf, realTarget } from "../files.ts";
import type { Repository } from "../review/repository.ts";
import { type Content, load, sameContent, sameVersion, versionOf } from "../versions.ts";
import { fileIn, linkAbove } from "../worktrees/checkout-files.ts";
import { type Entries, indexEntries, readAsWorkedOn, sameEntry, treeEntries } from "./entries.ts";
import { type SessionStep, separate } from "./separate.ts";

const FILES_AT_ONCE = 4;
/** This many of a file's commits are searched for a line that the session removed and later brought back. */
const SEARCHED_COMMITS = 100;

/** What git is in the middle of, by the file that shows it. */
const OPERATIONS = {
  MERGE_HEAD: "A merge",
  CHERRY_PICK_HEAD: "A cherry-pick",
  REVERT_HEAD: "A revert",
  "rebase-merge": "A rebase",
  "rebase-apply": "A rebase",
};

/** `before` is the file in the last commit, and `after` the file in the new one. Both read as in the working tree. */
interface PlannedFile extends Pair {
  /** What the index is to hold: `after` with whatever else is staged. It is absent if the index stays as it is. */
  staged?: Content;
}

export interface CommitPlan {
  /** The commit to build on, unless the branch has none yet. */
  parent: string | undefined;
  head: Entries;
  index: Entries;
  files: PlannedFile[];
  conflicts: CommitConflict[];
  leftOut: Gap[];
}

export async function planCommit(
  repository: Repository,
  log: ChangeLog,
  sessions: string[],
  allowsUncertain: boolean,
): Promise<CommitPlan> {
  const { root } = repository;
  await requireNoOperation(repository);
  const parent = await repository.find("HEAD");
  const [head, index] = await Promise.all([treeEntries(repository, parent), indexEntries(repository)]);
  const leftOut = sessions.flatMap((session) => log.gapsOfTurns(session));
  const plan: CommitPlan = { parent, head, index, files: [], conflicts: [], leftOut };
  const temp = realTarget(tempDir());
  const changes = (await log.ofSessions(sessions)).filter(({ path }) => isInside(root, path) || !isInside(temp, path));
  const byPath = Map.groupBy(changes, ({ path }) => path);

  const names: string[] = [];
  for (const path of byPath.keys()) {
    if (isInRepository(root, path)) names.push(relative(root, path));
    else if (!path.includes("/.git/")) leftOut.push({ path, reason: "it is outside this repository" });
  }
  const untracked = names.filter((name) => !head.has(name) && !index.has(name));
  const ignored = await ignoredAmong(repository, untracked);

  async function planFile(name: string): Promise<void> {
    const { steps, names } = historyOf(byPath, join(root, name), Infinity);
    const now = fileIn(root, name);
    const known = { earlier: load(log.db, steps[0]?.before ?? null), now };
    let removed: Promise<Set<string>> | undefined;
    const history = {
      db: log.db,
      steps,
      removedByCommits: () => (removed ??= removedLines(repository, parent, names)),
    };
    const [inHead, inIndex] = [head.get(name), index.get(name)];
    // A renamed file starts from what git holds under its old name.
    const former = names.map((path) => head.get(relative(root, path))).find(Boolean);
    const base = await readAsWorkedOn(repository, former, known);
    const committed = await separate(history, base, now);
    const refuse = (reason: string, lines: CommitConflict["lines"] = []) =>
      void plan.conflicts.push({ path: name, reason, lines });
    if ("conflict" in committed) return refuse(committed.conflict, committed.lines);

    const [before, after] = [inHead ? base : null, committed.content];
    const last = byPath.get(join(root, name))?.at(-1) as Change;
    const isMissing = !sameVersion(last.after, versionOf(after)) && sameContent(before, after);
    if (isMissing && (last.unsaved || !now))
      leftOut.push({ path: name, reason: now ? "its change is not saved" : "it no longer exists" });
    if (sameContent(before, after)) return;
    if (committed.uncertain && !allowsUncertain) return refuse("its change is uncertain, so it may be somebody else's");
    if (inIndex?.unmerged) return refuse("it has a merge conflict");

    const file: PlannedFile = { path: name, before, after };
    if (sameEntry(inHead, inIndex) || inIndex?.intended) file.staged = after;
    else if (inIndex && after) {
      const staged = await separate(history, await readAsWorkedOn(repository, inIndex, known), now);
      if ("conflict" in staged) return refuse("other changes to the same lines are staged", staged.lines);
      file.staged = staged.content;
    }
    plan.files.push(file);
  }

  await inParallel(
    names.filter((name) => !ignored.has(name)),
    FILES_AT_ONCE,
    (name) =>
      planFile(name).catch((error) => void plan.conflicts.push({ path: name, reason: causeOf(error), lines: [] })),
  );
  for (const list of [plan.files, plan.conflicts]) list.sort((a, b) => (a.path < b.path ? -1 : 1));
  return plan;
}

async function requireNoOperation(repository: Repository): Promise<void> {
  const folder = resolve(repository.root, (await repository.line(["rev-parse", "--git-dir"])) ?? ".git");
  const [, operation] = Object.entries(OPERATIONS).find(([file]) => existsSync(join(folder, file))) ?? [];
  if (operation) throw new Refusal(`${operation} is in progress in ${repository.root}. Finish or abort it first.`);
}

/** Whether `path` is in the repository at `root` itself, and not in a submodule or another one inside it. */
export function isInRepository(root: string, path: string): boolean {
  if (!isInside(root, path) || path.includes("/.git/")) return false;
  let folder = dirname(path);
  while (folder.length > root.length && !existsSync(join(folder, ".git"))) folder = dirname(folder);
  return folder.length <= root.length;
}

async function removedLines(repository: Repository, parent: string | undefined, paths: string[]): Promise<Set<string>> {
  if (!parent) return new Set();
  const input = await repository.git([
    "--literal-pathspecs",
    "rev-list",
    `--max-count=${SEARCHED_COMMITS}`,
    parent,
    "--",
    ...paths,
  ]);
  const patch = await repository.git(
    ["--literal-pathspecs", "diff-tree", "--stdin", "-r", "--unified=0", "--", ...paths],
    { input },
  );
  return new Set(
    patch
      .toString("latin1")
      .split("\n")
      .flatMap((row) => (row.startsWith("-") ? row.slice(1).trim() : [])),
  );
}

export async function ignoredAmong(repository: Repository, names: string[]): Promise<Set<string>> {
  // git refuses a path that leads through a link, so the link answers for it.
  const asked = names.map((name) => linkAbove(repository.root, name) ?? name);
  // The leading `./` keeps git from reading a name that starts with a colon as a pattern.
  const input = asked.map((name) => `./${name}\0`).join("");
  const { output, complaint, code } = await repository.run(["check-ignore", "-z", "--stdin"], { input });
  if (code !== 0 && code !== 1) throw new Refusal(`git check-ignore failed: ${complaint.trim()}`);
  const ignored = new Set(nulSeparated(output).map((name) => name.slice(2)));
  return new Set(names.filter((_, index) => ignored.has(asked[index] as string)));
}

/**
 * Lists the first `count` changes of a file, after those that it had under earlier names. `names` has the latest first.
 * `later` holds the names that it got afterwards, so that a circle of renames comes to an end.
 */
function historyOf(
  byPath: Map<string, Change[]>,
  path: string,
  count: number,
  later: string[] = [],
): { steps: SessionStep[]; names: string[] } {
  const changes = byPath.get(path)?.slice(0, count) ?? [];
  const [first] = changes;
  const ofOrigin = (first?.origin && !first.before && byPath.get(first.origin)) || [];
  const removal = ofOrigin.findLastIndex(({ after, at }) => !after && Math.abs(at - (first?.at ?? 0)) <= RENAME_MS);
  if (!first?.origin || removal < 0 || later.includes(path)) return { steps: changes, names: [path] };
  const earlier = historyOf(byPath, first.origin, removal, [...later, path]);
  const renamed = { ...first, before: ofOrigin[removal]?.before ?? null };
  return { steps: [...earlier.steps, renamed, ...changes.slice(1)], names: [path, ...earlier.names] };
}
