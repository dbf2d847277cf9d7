// Gives a session a git worktree and a branch of its own.
import { execFile } from "node:child_process";
import { mkdirSync, realpathSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { promisify } from "node:util";
import { readConfig } from "../../platform/config.ts";
import { asUser, git, gitLine } from "../../platform/git.ts";
import { configFile, worktreesDir } from "../../platform/paths.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";

const SETUP_LIMIT_MINUTES = 10;

/** Creates a session's worktree. The returned `cwd` is the folder in it that corresponds to `origin`. */
export async function createWorktree(
  session: string,
  origin: string,
  { env }: Launch,
): Promise<{ worktree: Worktree; cwd: string }> {
  const options = { cwd: origin, env: asUser(env) };
  const main = await gitLine(["rev-parse", "--show-toplevel"], options);
  if (!main)
    throw new Refusal(`${origin} is not in a git repository, and a worktree needs one. Run \`git init\` and commit.`);
  const base = await gitLine(["rev-parse", "--verify", "--quiet", "HEAD"], options);
  if (!base) throw new Refusal("This repository has no commit yet, and a worktree starts from one. Commit first.");

  const { setup } = readConfig().worktree;
  mkdirSync(worktreesDir(), { recursive: true, mode: 0o700 });
  const short = session.slice(0, 8);
  const [path, branch] = [join(realpathSync(worktreesDir()), `${basename(main)}-${short}`), `awb/${short}`];
  await git(["worktree", "add", "-b", branch, path, base], options);
  const cwd = join(path, relative(main, origin));
  mkdirSync(cwd, { recursive: true });

  try {
    const settings = {
      cwd: path,
      env: { ...options.env, AWB_MAIN_CHECKOUT: main },
      timeout: SETUP_LIMIT_MINUTES * 60_000,
      maxBuffer: 2 ** 28,
    };
    const running = setup ? promisify(execFile)("/bin/sh", ["-c", setup], settings) : undefined;
    running?.child.stdin?.end();
    await running;
  } catch (error) {
    // The worktree can safely be removed, because nobody has worked in it yet.
    await git(["worktree", "remove", "--force", path], options);
    await git(["branch", "-D", branch], options);
    const { killed, code, stderr = "" } = error as { killed?: boolean; code?: number; stderr?: string };
    const lastWords =
      stderr.trim().slice(-600).replaceAll(/\s+/g, " ") || (code ? `exit code ${code}` : messageOf(error));
    const cause = killed ? `it ran for over ${SETUP_LIMIT_MINUTES} minutes` : lastWords;
    throw new Refusal(`The worktree's set-up command failed: ${cause}. Check worktree.setup in ${configFile()}.`);
  }
  return { worktree: { path, branch, main, origin, base }, cwd };
}
