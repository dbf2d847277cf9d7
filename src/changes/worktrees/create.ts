// Makes a worktree's checkout and branch, and takes them away again while nobody has worked there.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { asUser, git, gitLine, runGit } from "../../platform/git.ts";
import { worktreesDir } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import { copyIncluded } from "./included-files.ts";
import { type Start, startRefOf } from "./start.ts";
import { fillSubmodules } from "./submodules.ts";

const MAX_HOOK_WORDS = 600;

/** Returns the folder in a worktree that corresponds to the directory that it was asked from. */
export function cwdIn({ path, main, origin }: Worktree): string {
  return join(path, relative(main, origin));
}

/** Chooses a worktree's folder and branch, and throws unless the branch is free. Nothing is made yet. */
export async function nameWorktree(
  session: string,
  { warnings, ...start }: Start,
  wanted: string | undefined,
  { env }: Launch,
): Promise<Worktree> {
  const options = { cwd: start.main, env: asUser(env) };
  mkdirSync(worktreesDir(), { recursive: true, mode: 0o700 });
  const pathOf = (name: string) => join(realpathSync(worktreesDir()), `${basename(start.main)}-${name}`);
  // pi's own ids begin with the time, so two sessions can have the same first characters.
  const short = (existsSync(pathOf(session.slice(0, 8))) ? randomUUID() : session).slice(0, 8);
  const branch = wanted ?? `awb/${short}`;
  // git would read `@{-1}` as the name of another branch, and prints that name.
  if (wanted !== undefined && (await gitLine(["check-ref-format", "--branch", wanted], options)) !== wanted)
    throw new Refusal(`"${wanted}" is not a valid name for a branch.`);
  if (await gitLine(["rev-parse", "--verify", "--quiet", `refs/heads/${branch}`], options))
    throw new Refusal(`The branch ${branch} exists already. Choose another name, or start from it with a new one.`);
  return { path: pathOf(short), branch, ...start };
}

/** Makes the checkout, and returns warnings about what it lacks. After a failure, call `dropCheckout`. */
export async function makeCheckout(worktree: Worktree, { env }: Launch): Promise<string[]> {
  const { path, branch, main, base, start } = worktree;
  const options = { cwd: path, env: asUser(env) };
  const warnings: string[] = [];
  const added = await runGit(["worktree", "add", "--quiet", "-b", branch, path, base], { ...options, cwd: main });
  if (added.code !== 0) {
    const words = added.complaint.trim().slice(-MAX_HOOK_WORDS) || `exit code ${added.code}`;
    // git removes a checkout that it could not finish, and keeps one whose hook failed afterwards.
    if (added.code === null || !existsSync(join(path, ".git")))
      throw new Refusal(`git could not make the worktree: ${words.replaceAll(/\s+/g, " ")}`);
    warnings.push(`The repository's post-checkout hook failed in the worktree: ${words}`);
  }
  if (start) {
    await git(["update-ref", startRefOf(worktree), start], options);
    await git(["read-tree", "--reset", "-u", "--no-recurse-submodules", start], options);
  }
  warnings.push(...(await fillSubmodules(path, main, options.env)));
  if (start) await git(["read-tree", "--reset", "--no-recurse-submodules", `${start}^2`], options);
  warnings.push(...(await copyIncluded(worktree, options.env)));
  mkdirSync(cwdIn(worktree), { recursive: true });
  return warnings;
}

/** Removes whatever `makeCheckout` made, however far it got. A branch that has moved since is kept. */
export async function dropCheckout(worktree: Worktree, { env }: { env: NodeJS.ProcessEnv }): Promise<void> {
  const { path, branch, main, base, start } = worktree;
  const options = { cwd: main, env: asUser(env) };
  await rm(path, { recursive: true, force: true, maxRetries: 5 });
  // The second `--force` removes the lock that git holds while it makes a worktree.
  await gitLine(["worktree", "remove", "--force", "--force", path], options);
  await gitLine(["update-ref", "-d", `refs/heads/${branch}`, base], options);
  if (start) await gitLine(["update-ref", "-d", startRefOf(worktree)], options);
}
