// Describes the content of a project's files, so that a later look can tell whether anybody has changed one.
// Files that git ignores are left out. Staging, committing or merely touching a file makes no difference.
import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { IgnoreRules } from "../changes/snapshots/project.ts";
import { orNothing, tryStat } from "../platform/disk.ts";
import { asUser, type GitOptions, git, initBare, isolated, nulSeparated } from "../platform/git.ts";
import { scratchDir } from "../platform/paths.ts";
import { inSlices } from "../platform/slices.ts";

/** Past either limit, a file that is not in git's index is told by its size and date instead of its content. */
const MAX_READ_FILES = 2000;
const MAX_READ_BYTES = 2 ** 20;
const LIMIT_MS = 20_000;
const GITLINK = "160000";

export interface TreeState {
  /** A value for each file that differs whenever the file's content or mode does, by absolute path. */
  files: Map<string, string>;
  /** The files that are in git's index. */
  tracked: Set<string>;
}

/** Rejects if a folder is gone, or is too large to list in time. */
export async function readTreeState(folders: string[]): Promise<TreeState> {
  const state: TreeState = { files: new Map(), tracked: new Set() };
  const signal = AbortSignal.timeout(LIMIT_MS);
  for (const folder of folders)
    await (existsSync(join(folder, ".git")) ? addRepository : addFolder)(state, folder, signal);
  return state;
}

export function digestOf({ files }: TreeState): string {
  return hash(
    "sha256",
    [...files.keys()]
      .sort()
      .map((path) => `${path}\0${files.get(path)}\0`)
      .join(""),
  );
}

export function pathsThatDiffer({ files: before }: TreeState, { files: after }: TreeState): string[] {
  return [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path));
}

async function list(args: string[], options: GitOptions): Promise<string[]> {
  return nulSeparated(await git(["-c", "core.fsmonitor=", "ls-files", "-z", ...args], options));
}

async function addRepository(state: TreeState, root: string, signal: AbortSignal): Promise<void> {
  const options = { cwd: root, env: asUser(process.env), signal };
  const [index, unstaged] = await Promise.all([
    list(["-v", "--stage"], options),
    list(["--modified", "--others", "--exclude-standard"], options),
  ]);
  await inSlices(index, (row) => {
    const [, tag, mode, object, name = ""] = /^(.) (\d+) (\w+) \d\t(.*)$/s.exec(row) ?? [];
    // git does not compare a file that is marked assume-unchanged or skip-worktree, and tags it otherwise.
    if (mode === GITLINK || tag !== "H") unstaged.push(name);
    else state.files.set(`${root}/${name}`, `${mode} ${object}`);
    state.tracked.add(`${root}/${name}`);
  });
  await addFromDisk(state, root, unstaged, signal);
}

/** An empty repository of our own does the listing, so that the settings of one inside the project are never read. */
async function addFolder(state: TreeState, root: string, signal: AbortSignal): Promise<void> {
  const { patterns } = await new IgnoreRules(root).current();
  const excluded = patterns.split(/\r?\n/).flatMap((pattern) => (/^[^#\s]/.test(pattern) ? ["-x", pattern] : []));
  const env = isolated({ GIT_DIR: await emptyRepository(), GIT_WORK_TREE: root });
  const names = await list(["--others", "--exclude-standard", ...excluded], { cwd: root, env, signal });
  await addFromDisk(state, root, names, signal);
}

let madeEmpty: Promise<void> | undefined;

async function emptyRepository(): Promise<string> {
  const folder = join(scratchDir(), "empty.git");
  if (mkdirSync(folder, { recursive: true })) madeEmpty = initBare(folder);
  await madeEmpty;
  return folder;
}

async function addFromDisk(state: TreeState, root: string, names: string[], signal: AbortSignal): Promise<void> {
  const repositories: string[] = [];
  await inSlices(new Set(names), (name) => {
    signal.throwIfAborted();
    const path = `${root}/${name.replace(/\/$/, "")}`;
    const stat = tryStat(path);
    state.files.delete(path);
    if (stat?.isDirectory() && existsSync(join(path, ".git"))) repositories.push(path);
    if (!stat?.isFile() && !stat?.isSymbolicLink()) return;
    const read = () => (stat.isFile() ? readFileSync(path) : readlinkSync(path, "buffer"));
    const bytes = names.length <= MAX_READ_FILES && stat.size <= MAX_READ_BYTES ? orNothing(read) : undefined;
    const mode = stat.isSymbolicLink() ? "120000" : stat.mode & 0o100 ? "100755" : "100644";
    // The hash is the one that git would give the file, so the value stays when the file is staged.
    const content = bytes && hash("sha1", Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));
    state.files.set(path, `${mode} ${content ?? `${stat.size} ${stat.mtimeMs}`}`);
  });
  for (const repository of repositories) await addFolder(state, repository, signal);
}
