// Makes a planned commit from an index of its own, with the user's hooks and signing. It never writes the working tree.
import { copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { nulSeparated } from "../../platform/git.ts";
import { scratchDir } from "../../platform/paths.ts";
import { inParallel } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Repository } from "../review/repository.ts";
import { describeHooks } from "../review/repository-writes.ts";
import { type Entry, indexEntries, putInIndex, sameEntry, treeEntries, writeEntry } from "./entries.ts";
import type { CommitPlan } from "./plan.ts";

const FILES_AT_ONCE = 4;

type Wanted = Map<string, Entry | undefined>;

/** Resolves with the commit's id and what its hooks printed. If it rejects, the branch and the index are as they were. */
export async function makeCommit(
  repository: Repository,
  plan: CommitPlan,
  message: string,
): Promise<{ commit: string; output: string }> {
  const [committed, staged]: [Wanted, Wanted] = [new Map(), new Map()];
  await inParallel(plan.files, FILES_AT_ONCE, async ({ path, after, staged: content }) => {
    committed.set(path, await writeEntry(repository, path, after, plan.head.get(path)));
    if (content === after) staged.set(path, committed.get(path));
    else if (content !== undefined) staged.set(path, await writeEntry(repository, path, content, plan.index.get(path)));
  });

  const folder = mkdtempSync(join(scratchDir(), "commit-"));
  try {
    const own = await withOwnIndex(repository, join(folder, "index"), plan.parent);
    await putInIndex(own, committed);
    const planned = `${await own.git(["write-tree"])}`.trim();
    const ofOthers = new Set(await unstagedPaths(own));

    const index = await indexEntries(repository);
    const isAsPlanned = [...committed.keys()].every((path) => sameEntry(index.get(path), plan.index.get(path)));
    if (!isAsPlanned || (await repository.find("HEAD")) !== plan.parent)
      throw new Refusal("Something else was staged or committed just now. Try again.");
    // The lines are staged first. If the daemon is killed during a hook, the index then suits either outcome.
    await putInIndex(repository, staged);
    const { isMade, output } = await own.commitStaged(message);
    if (!isMade) {
      await unstage(repository, plan, staged);
      throw new Refusal(`git commit failed: ${describeHooks(false, output)}`);
    }

    const commit = await repository.commit("HEAD");
    const byHooks = nulSeparated(
      await own.git(["diff-tree", "-r", "-z", "--name-only", "--no-renames", planned, commit]),
    );
    const left = new Set(byHooks.length > 0 ? await unstagedPaths(own) : []);
    const swept = byHooks.filter((path) => ofOthers.has(path) && !left.has(path));
    if (swept.length > 0) {
      const target = plan.parent ? ["HEAD", plan.parent] : ["-d", "HEAD"];
      await repository.git(["update-ref", "-m", "awb commit: a hook added other changes", ...target, commit]);
      await unstage(repository, plan, staged);
      throw new Refusal(
        `A hook added changes that are not this session's, in ${swept.join(", ")}, so the commit was taken back. Commit or stash those changes first.`,
      );
    }
    if (byHooks.length > 0) await followHooks(repository, byHooks, planned, commit);
    // The new entries lack their files' times, without which git's plumbing takes the files for changed.
    await repository.run(["update-index", "-q", "--refresh"]);
    return { commit, output: describeHooks(true, output) };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Makes an index that holds `parent`. It starts as a copy of the user's, so that git need not read every file again. */
async function withOwnIndex(repository: Repository, file: string, parent: string | undefined): Promise<Repository> {
  const usual = resolve(repository.root, (await repository.line(["rev-parse", "--git-path", "index"])) ?? "");
  if (existsSync(usual)) copyFileSync(usual, file);
  const own = repository.withIndex(file);
  await own.git(["read-tree", ...(parent ? ["--reset", parent] : ["--empty"])]);
  return own;
}

/** Lists the files of the working tree that differ from the index or are not in it. */
async function unstagedPaths(repository: Repository): Promise<string[]> {
  await repository.run(["update-index", "-q", "--refresh"]);
  const listed = await repository.git(["ls-files", "-z", "--modified", "--others", "--exclude-standard"]);
  return nulSeparated(listed);
}

/** Puts the user's entries back, except any that has been staged or committed anew since. */
async function unstage(repository: Repository, { parent, index: before }: CommitPlan, staged: Wanted): Promise<void> {
  const [index, latest] = [await indexEntries(repository), await repository.find("HEAD")];
  const head = latest === parent ? undefined : await treeEntries(repository, latest);
  const isOurs = (path: string) =>
    sameEntry(index.get(path), staged.get(path)) && !(head && sameEntry(head.get(path), staged.get(path)));
  const paths = [...staged.keys()].filter(isOurs);
  await putInIndex(
    repository,
    new Map(paths.map((path) => [path, before.get(path)?.intended ? undefined : before.get(path)])),
  );
  const intended = paths.filter((path) => before.get(path)?.intended);
  if (intended.length > 0)
    await repository.git(["--literal-pathspecs", "add", "--intent-to-add", "--force", "--", ...intended]);
  await repository.run(["update-index", "-q", "--refresh"]);
}

/** Gives the user's index what hooks have made of `paths`, wherever nothing else is staged. */
async function followHooks(repository: Repository, paths: string[], planned: string, commit: string): Promise<void> {
  const [index, before, after] = await Promise.all([
    indexEntries(repository),
    treeEntries(repository, planned),
    treeEntries(repository, commit),
  ]);
  const free = paths.filter((path) => sameEntry(index.get(path), before.get(path)));
  await putInIndex(repository, new Map(free.map((path) => [path, after.get(path)])));
}
