// Finds what no merge carries, and what would be gone for good with a worktree's folder and its part of `.git`.
import { nulSeparated } from "../../platform/git.ts";
import type { Worktree } from "../../protocol/sessions.ts";
import { counted } from "../../protocol/wording.ts";
import { indexEntries, treeEntries } from "../commit/entries.ts";
import type { Repository } from "../review/repository.ts";
import { requireSameSettings } from "./checkout-files.ts";
import type { Checkouts } from "./common-base.ts";
import { onlyIgnoredIn } from "./ignored-files.ts";
import { editedIncluded, includedIn } from "./included-files.ts";
import { abandonedCommits } from "./reflog.ts";

/** Names each such thing in a few words, for a list of unmerged files. */
export async function onlyCopiesIn(checkouts: Checkouts, { start }: Worktree): Promise<string[]> {
  const { main, worktree, mainHead, base } = checkouts;
  const included = await includedIn(worktree, main);
  const [detached, abandoned, staged, edited, ignored, inSubmodules] = await Promise.all([
    worktree.lines(["rev-list", "HEAD", "--not", "--branches", "--tags", "--remotes", mainHead, base]),
    abandonedCommits(checkouts),
    onlyStaged(worktree, main, start && `${start}^2`),
    editedIncluded(worktree, main, included),
    onlyIgnoredIn(worktree, main, new Set(included)),
    onlyInSubmodules(worktree, main),
  ]);
  return [
    ...(detached.length > 0 ? [`${counted(detached.length, "commit")} on no branch`] : []),
    ...abandoned.map((commit) => `commit ${commit.slice(0, 7)} (only in the reflog)`),
    ...staged,
    ...[...edited, ...ignored].map(asIgnored),
    ...inSubmodules,
  ];
}

const asIgnored = (name: string) => `${name} (ignored by git)`;

/** Lists the staged versions that are neither on disk nor in `twin`'s index, nor in the commit `copied` from that index. */
async function onlyStaged(checkout: Repository, twin?: Repository, copied?: string): Promise<string[]> {
  const listing = ["diff-index", "--cached", "-z", "--name-only", "--diff-filter=AMT", "--ignore-submodules", "HEAD"];
  const staged = nulSeparated(await checkout.git(listing));
  if (staged.length === 0) return [];
  const modified = new Set(nulSeparated(await checkout.git(["ls-files", "-z", "--modified"])));
  const names = staged.filter((name) => modified.has(name));
  if (names.length === 0) return [];
  const [own, ...others] = await Promise.all([
    indexEntries(checkout),
    twin && indexEntries(twin),
    treeEntries(checkout, copied),
  ]);
  const isElsewhere = (name: string) => others.some((other) => other?.get(name)?.object === own.get(name)?.object);
  return names.filter((name) => !own.get(name)?.intended && !isElsewhere(name)).map((name) => `${name} (as staged)`);
}

/** Each worktree has a clone of its own for a submodule, so that clone's branches and stash go with it. */
async function onlyInSubmodules(checkout: Repository, twin: Repository | undefined): Promise<string[]> {
  const found: string[] = [];
  for (const name of await checkout.submodulePaths()) {
    const [inner, innerTwin] = [checkout.submodule(name), twin?.submodule(name)];
    if (!inner) continue;
    await requireSameSettings(inner, innerTwin ?? checkout);
    const unpushed = await inner.lines(["rev-list", "--all", "--not", "--remotes", "--tags"]);
    const inTwin =
      unpushed[0] && innerTwin && (await innerTwin.lines(["cat-file", "--batch-check"], unpushed.join("\n")));
    if (inTwin ? inTwin.some((row) => row.endsWith(" missing")) : unpushed.length > 0)
      found.push(`${name} (its commits or stash)`);
    const within = [
      ...(await onlyStaged(inner, innerTwin)),
      ...(await onlyIgnoredIn(inner, innerTwin)).map(asIgnored),
      ...(await onlyInSubmodules(inner, innerTwin)),
    ];
    found.push(...within.map((words) => `${name}/${words}`));
  }
  return found;
}
