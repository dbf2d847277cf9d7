// Copies the ignored files that `.worktreeinclude` lists, such as `.env`, from the main checkout into a new worktree.
import { constants } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isFile, orNothing, tryStat } from "../../platform/disk.ts";
import { git, nulSeparated, runGit } from "../../platform/git.ts";
import { isInside, upwards } from "../../platform/paths.ts";
import { inParallel, inSlices } from "../../platform/slices.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Worktree } from "../../protocol/sessions.ts";
import type { Repository } from "../review/repository.ts";
import { onDisk, sameContent } from "../versions.ts";

const LIST = ".worktreeinclude";
const COPIES_AT_ONCE = 8;
const MAX_WARNINGS = 5;

const listing = (list: string) => ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`];

/** Returns warnings about the files that could not be copied. Nothing that the worktree already has is replaced. */
export async function copyIncluded({ path, main }: Worktree, env: NodeJS.ProcessEnv): Promise<string[]> {
  const list = join(main, LIST);
  if (!isFile(list)) return [];
  const listed = await git(listing(list), { cwd: main, env });
  // A link in the worktree's commit could lead the copy out of the worktree.
  const folders = Map.groupBy(nulSeparated(listed), (name) => dirname(join(path, name)));
  const isPlain = (folder: string) => !isInside(path, folder) || (tryStat(folder)?.isDirectory() ?? true);
  const names = [...folders].flatMap(([folder, inside]) => (upwards(folder).every(isPlain) ? inside : []));
  // The worktree's own rules decide, so that no copy can be committed or merged from there by mistake.
  const input = names.map((name) => `./${name}\0`).join("");
  const ignored = await runGit(["check-ignore", "-z", "--stdin", "--no-index"], { cwd: path, env, input });

  const warnings: string[] = [];
  const options = {
    recursive: true,
    force: false,
    verbatimSymlinks: true,
    preserveTimestamps: true,
    mode: constants.COPYFILE_FICLONE,
  };
  await inParallel(nulSeparated(ignored.output), COPIES_AT_ONCE, (name) =>
    cp(join(main, name), join(path, name), options).catch((error) => {
      warnings.push(`${join(main, name)} was not copied into the worktree: ${messageOf(error)}`);
    }),
  );
  return warnings.slice(0, MAX_WARNINGS);
}

/** Lists the worktree's files that the list names, whether or not they were copied. */
export async function includedIn(worktree: Repository, main: Repository): Promise<string[]> {
  const list = join(main.root, LIST);
  return isFile(list) ? nulSeparated(await worktree.git(listing(list))) : [];
}

/** Picks those of `included` that are ignored, were written since the worktree was made, and differ from the main checkout's. */
export async function editedIncluded(worktree: Repository, main: Repository, included: string[]): Promise<string[]> {
  if (included.length === 0) return [];
  // A copy keeps the time of its original.
  const madeAt = tryStat(join(worktree.root, ".git"))?.birthtimeMs ?? 0;
  let input = "";
  await inSlices(included, (name) => {
    const path = join(worktree.root, name);
    if ((tryStat(path)?.mtimeMs ?? madeAt) < madeAt) return;
    if (!orNothing(() => sameContent(onDisk(path), onDisk(join(main.root, name))))) input += `./${name}\0`;
  });
  const { output } = await worktree.run(["check-ignore", "-z", "--stdin", "--no-index"], { input });
  return nulSeparated(output).map((name) => name.slice("./".length));
}
