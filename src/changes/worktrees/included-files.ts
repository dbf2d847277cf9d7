// Copies the ignored files that `.worktreeinclude` lists, such as `.env`, from the main checkout into a new worktree.
import { constants } from "node:fs";
import { cp } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isFile, tryStat } from "../../platform/disk.ts";
import { git, nulSeparated, runGit } from "../../platform/git.ts";
import { isInside, upwards } from "../../platform/paths.ts";
import { inParallel } from "../../platform/slices.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Worktree } from "../../protocol/sessions.ts";

const COPIES_AT_ONCE = 8;
const MAX_WARNINGS = 5;

/** Returns warnings about the files that could not be copied. Nothing that the worktree already has is replaced. */
export async function copyIncluded({ path, main }: Worktree, env: NodeJS.ProcessEnv): Promise<string[]> {
  const list = join(main, ".worktreeinclude");
  if (!isFile(list)) return [];
  const listed = await git(["ls-files", "-z", "--others", "--ignored", `--exclude-from=${list}`], { cwd: main, env });
  // A link in the worktree's commit could lead the copy out of the worktree.
  const folders = Map.groupBy(nulSeparated(listed), (name) => dirname(join(path, name)));
  const isPlain = (folder: string) => !isInside(path, folder) || (tryStat(folder)?.isDirectory() ?? true);
  const names = [...folders].flatMap(([folder, inside]) => (upwards(folder).every(isPlain) ? inside : []));
  // The worktree's own rules decide, so that no copy can be committed or merged from there by mistake.
  const input = names.map((name) => `./${name}\0`).join("");
  const ignored = await runGit(["check-ignore", "-z", "--stdin", "--no-index"], { cwd: path, env, input });

  const warnings: string[] = [];
  const options = { recursive: true, force: false, verbatimSymlinks: true, mode: constants.COPYFILE_FICLONE };
  await inParallel(nulSeparated(ignored.output), COPIES_AT_ONCE, (name) =>
    cp(join(main, name), join(path, name), options).catch((error) => {
      warnings.push(`${join(main, name)} was not copied into the worktree: ${messageOf(error)}`);
    }),
  );
  return warnings.slice(0, MAX_WARNINGS);
}
