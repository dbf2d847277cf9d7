// Works out what a new worktree starts from: a commit, and perhaps the user's uncommitted work on top of it.
import { existsSync } from "node:fs";
import { cp, mkdtemp, rm } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { asUser, type GitOptions, git, gitLine } from "../../platform/git.ts";
import { scratchDir } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree, WorktreeStart } from "../../protocol/sessions.ts";

/** Plain data, from which any number of equal worktrees can be made. */
export interface Start extends Pick<Worktree, "main" | "origin" | "base" | "from" | "start"> {
  /** Says what could not be taken along. */
  warnings: string[];
}

const AUTHOR = { GIT_AUTHOR_NAME: "awb", GIT_AUTHOR_EMAIL: "", GIT_COMMITTER_NAME: "awb", GIT_COMMITTER_EMAIL: "" };

/** Names the ref that keeps git from pruning a worktree's `start`. */
export function startRefOf({ path }: Pick<Worktree, "path">): string {
  return `refs/awb/start/${basename(path).slice(-8)}`;
}

/** Changes the copy of the uncommitted work, which is in this index file, before it is stored. */
type Amend = (index: string) => Promise<void>;

/** Fixes the start of a worktree for the directory `origin`. It leaves the checkout, its index and its refs alone. */
export async function resolveStart(
  origin: string,
  wanted: WorktreeStart,
  { env }: Launch,
  amend?: Amend,
): Promise<Start> {
  const options = { cwd: origin, env: asUser(env) };
  const commitOf = (name: string) =>
    gitLine(["rev-parse", "--verify", "--quiet", "--end-of-options", name], options).then(
      (id) => id && gitLine(["rev-parse", "--verify", "--quiet", `${id}^{commit}`], options),
    );
  const [main, head, branch, chosen] = await Promise.all([
    gitLine(["rev-parse", "--show-toplevel"], options),
    gitLine(["rev-parse", "--verify", "--quiet", "HEAD"], options),
    gitLine(["branch", "--show-current"], options),
    wanted.from && commitOf(wanted.from),
  ]);
  if (!main)
    throw new Refusal(`${origin} is not in a git repository, and a worktree needs one. Run \`git init\` and commit.`);
  if (wanted.from && !chosen)
    throw new Refusal(`${wanted.from} is not a branch, tag or commit of ${main}. Fetch it first if it is a remote's.`);
  const base = chosen || head;
  if (!base) throw new Refusal("This repository has no commit yet, and a worktree starts from one. Commit first.");
  if (wanted.withChanges && base !== head)
    throw new Refusal(`Your uncommitted changes are made on HEAD, so they cannot go along to ${wanted.from}.`);

  const work = wanted.withChanges ? await commitUncommitted(base, { ...options, cwd: main }, amend) : { warnings: [] };
  return { main, origin, base, from: wanted.from ?? (branch || undefined), ...work };
}

/** Stores the checkout's files as a commit on no branch. As in a stash, its second parent holds the index. */
async function commitUncommitted(
  base: string,
  { cwd, env }: GitOptions,
  amend?: Amend,
): Promise<Pick<Start, "start" | "warnings">> {
  const folder = await mkdtemp(join(scratchDir(), "start-"));
  const options = { cwd, env: { ...env, ...AUTHOR, GIT_INDEX_FILE: join(folder, "index") } };
  const run = (args: string[], input?: Buffer) =>
    git(["-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null", "-c", "core.safecrlf=false", ...args], {
      ...options,
      input,
    });
  const line = async (...args: string[]) => String(await run(args)).trim();
  try {
    const index = resolve(cwd, String(await git(["rev-parse", "--git-path", "index"], { cwd, env })).trimEnd());
    // git compares each file's time with the index's own to notice an edit made in the same instant.
    if (existsSync(index)) await cp(index, options.env.GIT_INDEX_FILE, { preserveTimestamps: true });
    if (await line("ls-files", "--unmerged"))
      throw new Refusal(`${cwd} has unresolved conflicts, so its changes cannot be copied. Resolve them first.`);
    const staged = await line("write-tree");

    // Latin-1 keeps the bytes of a name that is not UTF-8.
    const untracked = (await run(["ls-files", "-z", "--others", "--exclude-standard"])).toString("latin1").split("\0");
    const files = untracked.filter((name) => name && !name.endsWith("/"));
    await run(["add", "--update"]);
    const names = Buffer.from(files.map((name) => `${name}\0`).join(""), "latin1");
    await run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], names);

    const nested = untracked.filter((name) => name.endsWith("/")).map((name) => Buffer.from(name, "latin1").toString());
    const submodules = existsSync(join(cwd, ".gitmodules"))
      ? await line("diff-files", "--name-only", "--ignore-submodules=none")
      : "";
    const warnings = [...nested, ...submodules.split("\n").filter(Boolean)].map(
      (name) => `The changes in ${name} were not copied, because it is a repository of its own.`,
    );
    await amend?.(options.env.GIT_INDEX_FILE);
    const tree = await line("write-tree");
    const committed = await line("rev-parse", `${base}^{tree}`);
    if (tree === committed && staged === committed) return { warnings };
    const commit = (...args: string[]) => line("commit-tree", "--no-gpg-sign", "-p", base, ...args);
    const second = await commit("-m", "Staged work at the start of a worktree", staged);
    return { start: await commit("-p", second, "-m", "Uncommitted work at the start of a worktree", tree), warnings };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
