// Plans the files of a merge, which takes the worktree's work to the main checkout, and of an update, which goes the other way.
import { join } from "node:path";
import { orNothing, tryStat } from "../../platform/disk.ts";
import { inAsyncSlices, type Progress } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import { foldersOf, treeChanges } from "../commit/merge-trees.ts";
import { causeOf } from "../files.ts";
import { type MergedFile, mergeFile } from "../merge.ts";
import type { MergeStyle } from "../merge-lines.ts";
import { SUBMODULE } from "../review/repository.ts";
import { type Conflict, type FilePlan, withoutBlocked } from "../rewind/reversal.ts";
import { type Content, PLAIN, sameContent } from "../versions.ts";
import { type ChangedNames, changedSince, fileIn, requireSameSettings } from "./checkout-files.ts";
import { type Checkouts, type Common, type CommonVersion, commonVersion, readCommonCommit } from "./common-base.ts";

const STYLE: MergeStyle = { labels: ["worktree", "main checkout"] };
export const MARKERS = [`<<<<<<< ${STYLE.labels[0]}`, `>>>>>>> ${STYLE.labels[1]}`];
const MARKER_LINE = new RegExp(`^(${MARKERS.join("|")})\r?$`, "m");
/** A file that is not text cannot hold markers, so the main checkout's version is put beside it under this ending. */
export const BESIDE = ".main-checkout";

export interface MergePlan extends FilePlan {
  /** The worktree's version of each file that it has changed, by relative path. */
  versions: Map<string, Content>;
  /** The files with an uncommitted version that both checkouts have had, by relative path. */
  agreed: Map<string, Content>;
  /** The files that both checkouts changed in ways that an update would mark. They are among `conflicts`. */
  contested: string[];
  /** The files in which an update's conflict is not resolved yet. They are among `conflicts`. */
  unresolved: string[];
  /** The files that count as merged, though the main checkout has since lost some of the worktree's lines. */
  dropped: string[];
  /** The files in which the worktree has discarded the uncommitted work that it was given. The main checkout keeps that. */
  kept: string[];
}

export interface UpdatePlan extends FilePlan {
  /** The main checkout's uncommitted versions that the worktree then builds on, by relative path. */
  versions: Map<string, Content>;
  /** The conflicts that the writes leave in the worktree. Those in `conflicts` prevent the update. */
  left: Conflict[];
  marked: string[];
  beside: string[];
  /** What cannot be brought over, and is not needed for the commits to be complete. */
  leftOut: Conflict[];
}

interface Versions extends CommonVersion {
  committed: Common;
  now: Common;
}

/** Calls `visit` with the versions of each changed or carried file, or `fail` with the reason why it has none. */
async function compare(
  checkouts: Checkouts,
  side: "main" | "worktree",
  visit: (name: string, versions: Versions) => Promise<void>,
  fail: (name: string, reason: string) => void,
  progress?: Progress,
): Promise<void> {
  const { main, worktree, base, shared, carried } = checkouts;
  const changed: ChangedNames = await (side === "main"
    ? changedSince(main, shared, worktree)
    : changedSince(worktree, base, main, requireSameSettings));
  const names = [...new Set([...changed.keys(), ...carried.keys()])];
  const committedOf = await readCommonCommit(checkouts, checkouts[side], names);
  await inAsyncSlices(
    names,
    async (name) => {
      try {
        const problem = changed.get(name);
        if (problem) throw new Refusal(problem);
        const now = { main: fileIn(main.root, name), worktree: fileIn(worktree.root, name) };
        const committed = committedOf(name);
        await visit(name, { committed, now, ...(await commonVersion(carried.get(name) ?? [], committed, now)) });
      } catch (error) {
        fail(name, causeOf(error));
      }
    },
    (done) => progress?.("comparing", done, names.length),
  );
}

function describeConflict(conflict: MergedFile["conflict"], now: Common): string {
  if (now.main && now.worktree)
    return conflict === "lines" ? "both checkouts changed the same lines" : "both checkouts changed it";
  return `it was deleted in the ${now.main ? "worktree" : "main checkout"}, and changed in the other`;
}

function hasMarkers(content: Content | undefined, pattern = MARKER_LINE): boolean {
  return Boolean(content && pattern.test(content.bytes.toString("latin1")));
}

/** Lists the worktree's files, by relative path, in which an update or git itself has left a conflict that is still there. */
export async function unresolvedIn({ worktree, actions }: Checkouts): Promise<string[]> {
  const read = (name: string) => orNothing(() => fileIn(worktree.root, name));
  const [marked, beside] = [new Set<string>(), new Set<string>()];
  for (const { update } of actions) {
    for (const name of update?.marked ?? []) marked.add(name);
    for (const name of update?.beside ?? []) beside.add(name);
  }
  const unresolved = new Set([...beside].filter((name) => tryStat(join(worktree.root, name + BESIDE))));
  await inAsyncSlices(marked, async (name) => void (hasMarkers(read(name)) && unresolved.add(name)));
  for (const [, name = ""] of `${await worktree.git(["ls-files", "-z", "--unmerged"])}`.matchAll(/\t([^\0]*)\0/g))
    if (hasMarkers(read(name), /^(<{7}|>{7}) /m)) unresolved.add(name);
  return [...unresolved].sort();
}

export function describeUnresolved({ worktree }: Checkouts, name: string): string {
  return tryStat(join(worktree.root, name + BESIDE))
    ? `it still has ${name}${BESIDE} beside it in the worktree`
    : "it still has conflict markers in the worktree";
}

export async function planMerge(checkouts: Checkouts, progress?: Progress, without?: Set<string>): Promise<MergePlan> {
  const { main, worktree, actions, carried } = checkouts;
  const unresolved = new Set(await unresolvedIn(checkouts));
  const hadMarkers = actions.some(({ update }) => update?.marked.length);
  const plan: MergePlan = {
    writes: [],
    conflicts: [],
    versions: new Map(),
    agreed: new Map(),
    contested: [],
    unresolved: [],
    dropped: [],
    kept: [],
  };
  const fail = (name: string, reason: string) => plan.conflicts.push({ path: join(main.root, name), reason });

  async function visit(name: string, { committed, common, hasDiscarded, now }: Versions): Promise<void> {
    if (without?.has(name)) return;
    if (unresolved.has(name) || (name.endsWith(BESIDE) && unresolved.has(name.slice(0, -BESIDE.length)))) return;
    if (hasDiscarded) plan.kept.push(name);
    if (sameContent(now.worktree, common.worktree)) {
      if (common === committed) return;
      plan.agreed.set(name, now.worktree);
      if (carried.get(name)?.every(({ by }) => by === "update")) return;
      const again = await mergeFile(committed.worktree, now.worktree, now.main, STYLE);
      if (!again.conflict && !sameContent(again.content, now.main)) plan.dropped.push(name);
      return;
    }
    // A file with markers may have been renamed or copied since the update.
    if (hadMarkers && hasMarkers(now.worktree) && !hasMarkers(common.worktree)) return void unresolved.add(name);
    const { content, conflict } = await mergeFile(common.worktree, now.worktree, now.main, STYLE);
    if (conflict) {
      if (!sameContent(now.main, common.main)) plan.contested.push(name);
      return void fail(name, describeConflict(conflict, now));
    }
    plan.versions.set(name, now.worktree);
    const [path, origin] = [join(main.root, name), join(worktree.root, name)];
    plan.writes.push({ path, current: now.main, wanted: content, undoes: [], origin });
  }
  await compare(checkouts, "worktree", visit, fail, progress);

  for (const name of unresolved) fail(name, describeUnresolved(checkouts, name));
  plan.conflicts.sort((a, b) => a.path.localeCompare(b.path));
  return { ...plan, unresolved: [...unresolved] };
}

export async function planUpdate(checkouts: Checkouts, progress?: Progress): Promise<UpdatePlan> {
  const { main, worktree, shared, mainHead } = checkouts;
  const plan: UpdatePlan = {
    writes: [],
    conflicts: [],
    versions: new Map(),
    left: [],
    marked: [],
    beside: [],
    leftOut: [],
  };
  const inCommits = await treeChanges(main, shared, mainHead);
  const isCommitted = (name: string) => [name, ...foldersOf(name)].some((each) => inCommits.has(each));
  const uncommitted = inCommits.size > 0 ? await changedSince(main, mainHead, worktree) : undefined;

  function fail(name: string, reason: string): void {
    const { before, after } = inCommits.get(name) ?? {};
    const isSubmodule = [before, after].every((entry) => !entry || entry.mode === SUBMODULE);
    // Without a committed file, the worktree would seem to have taken that change back.
    const isNeeded = inCommits.has(name) ? !isSubmodule : isCommitted(name);
    (isNeeded ? plan.conflicts : plan.leftOut).push({ path: join(worktree.root, name), reason });
  }

  async function visit(name: string, { common, now }: Versions): Promise<void> {
    const path = join(worktree.root, name);
    const isNew = !sameContent(now.main, common.main);
    // A new commit of the file ends what was carried before, and says all if the main checkout has nothing on top of it.
    if (isCommitted(name) ? uncommitted?.has(name) : isNew) plan.versions.set(name, now.main);
    if (!isNew) return;
    const { content, conflict } = await mergeFile(common.main, now.worktree, now.main, STYLE);
    if (conflict === "binary") {
      if (tryStat(path + BESIDE)) return void plan.conflicts.push({ path, reason: `${name}${BESIDE} is in the way` });
      const wanted = now.main ?? { bytes: Buffer.alloc(0), mode: PLAIN };
      plan.writes.push({ path: path + BESIDE, current: null, wanted, undoes: [] });
      plan.beside.push(name);
    } else {
      plan.writes.push({ path, current: now.worktree, wanted: content, undoes: [] });
      if (conflict) plan.marked.push(name);
    }
    const remedy = conflict === "binary" ? `; keep the version that you want, and remove ${name}${BESIDE}` : "";
    if (conflict) plan.left.push({ path, reason: describeConflict(conflict, now) + remedy });
  }
  await compare(checkouts, "main", visit, fail, progress);
  return { ...plan, ...(await withoutBlocked(plan)) };
}
