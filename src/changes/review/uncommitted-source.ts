// Makes a review source of the uncommitted changes. It is the only source that can be staged and committed.
import { join } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import { kindOf } from "../versions.ts";
import type { Discards } from "./discards.ts";
import { diffEntries, LISTING_FLAGS, untrackedEntries } from "./git-entries.ts";
import { type Repository, SUBMODULE } from "./repository.ts";
import { type Entry, type LoadedHunk, POLL_MS, type ReviewSource, withOtherSide } from "./source.ts";

export function uncommittedSource(repository: Repository, discards: Discards, onlyStaged: boolean): ReviewSource {
  const { root } = repository;

  async function staged(): Promise<Entry[]> {
    const head = await repository.commitOrEmptyTree("HEAD");
    const args = ["diff-index", "--cached", "--ita-invisible-in-index", ...LISTING_FLAGS, head, "--"];
    const entries = (await diffEntries(repository, args)).filter(({ file }) => !file.unmerged);
    return entries.map((entry) => ({ ...entry, file: { ...entry.file, staged: true } }));
  }

  async function unstaged(): Promise<Entry[]> {
    const changed = diffEntries(repository, ["diff-files", ...LISTING_FLAGS, "--no-renames", "--ours"]);
    const entries = (await Promise.all([changed, untrackedEntries(repository)])).flat();
    return entries.sort((a, b) => (a.file.path < b.file.path ? -1 : 1));
  }

  async function stageFiles(entries: Entry[]): Promise<void> {
    const update = (files: Entry[], ...options: string[]) => {
      const input = files.map(({ file }) => `${file.path}\0`).join("");
      return input && repository.git(["update-index", ...options, "-z", "--stdin"], { input });
    };
    const { deleted = [], present = [] } = Object.groupBy(entries, ({ file }) =>
      file.status === "deleted" ? "deleted" : "present",
    );
    // Adding comes first because it is the step that can fail, and git then leaves the index as it was.
    await update(present, "--add", "--replace");
    await update(deleted, "--force-remove");
  }

  async function stage(entry: Entry, loaded?: LoadedHunk): Promise<void> {
    const { file } = entry;
    if (!loaded || loaded.after.mode === SUBMODULE) {
      if (!file.staged) return stageFiles([entry]);
      const paths = [file.path, ...(file.oldPath ? [file.oldPath] : [])];
      await repository.git(["--literal-pathspecs", "reset", "--quiet", "--", ...paths]);
      return;
    }
    if (file.unmerged) throw new Refusal(`${file.path} has a merge conflict, so it is staged as a whole.`);
    const { bytes, mode } = withOtherSide(loaded, file.staged ? "after" : "before");
    // If the index holds the same bytes as a checkout would, the filters are skipped, as git then keeps the line ends.
    const isRaw =
      file.staged || (await repository.git(["cat-file", "blob", `:0:${file.path}`])).equals(loaded.before.bytes);
    const filters = isRaw ? "--no-filters" : `--path=${file.path}`;
    const object = await repository.git(["hash-object", "-w", "--stdin", filters], { input: bytes });
    const input = `${kindOf(mode).toString(8)} ${object.toString().trim()}\t${file.path}\0`;
    await repository.git(["update-index", "-z", "--index-info"], { input });
  }

  async function revert({ file, load }: Entry, loaded?: LoadedHunk): Promise<void> {
    if (file.staged) throw new Refusal(`That change of ${file.path} is staged. Unstage it first.`);
    if (file.unmerged) throw new Refusal(`${file.path} has a merge conflict. Resolve it, or abort the merge.`);
    const { before, after } = loaded ?? (await load());
    if ((after ?? before)?.mode === SUBMODULE)
      throw new Refusal(`${file.path} is a repository of its own. Review it there.`);
    discards.discard(root, join(root, file.path), after, loaded ? withOtherSide(loaded, "after") : before);
  }

  async function commit(message: string): Promise<{ made?: string; output: string }> {
    if ((await staged()).length === 0) throw new Refusal("Nothing is staged.");
    const { isMade, output } = await repository.commitStaged(message);
    const [latest] = isMade ? await repository.recentCommits(1) : [];
    return { made: latest && `${latest.revision} ${latest.subject}`, output };
  }

  return {
    title: onlyStaged ? "Staged" : "Working tree",
    root,
    scope: "uncommitted",
    pollMs: POLL_MS,
    isLocal: true,
    list: async () => ({
      entries: (await Promise.all([onlyStaged ? [] : unstaged(), staged()])).flat(),
      uncaptured: [],
    }),
    stage,
    stageFiles,
    revert,
    commit,
  };
}
