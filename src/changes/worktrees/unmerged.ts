// Finds and plans to merge what a worktree has that the main checkout lacks: commits, uncommitted changes, new files.
import { existsSync, mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { asUser, type GitOptions, git, gitLine, nulSeparated } from "../../platform/git.ts";
import { scratchDir } from "../../platform/paths.ts";
import { inParallel, inSlices, type Progress } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import type { Database } from "../../store/database.ts";
import { causeOf } from "../files.ts";
import { mergeInBackground } from "../merge.ts";
import { type FilePlan, withoutBlocked } from "../rewind/reversal.ts";
import { type Content, isText, kindOf, load, onDisk, sameContent, type Version } from "../versions.ts";

const GITLINK = 0o160000;
const MERGES_AT_ONCE = 2;

export interface Unmerged {
  /** The file's path, relative to the checkout. */
  name: string;
  /** What the two checkouts last agreed on. */
  base: Content;
  theirs: Content;
  /** Says why the file cannot be merged at all. */
  problem?: string;
}

/** Lists the worktree's files that have changes to merge. `merged` holds the versions that earlier merges took. */
export async function unmergedIn(
  db: Database,
  worktree: Worktree,
  merged: Map<string, Version>,
  { env }: Launch,
  progress?: Progress,
): Promise<Unmerged[]> {
  if (!existsSync(join(worktree.path, ".git"))) throw new Refusal(`The worktree ${worktree.path} is gone.`);
  const options = { cwd: worktree.path, env: asUser(env) };
  // The merge base is found by commit, because the branch may have been renamed.
  const mainHead = await gitLine(["rev-parse", "HEAD"], { ...options, cwd: worktree.main });
  const shared = mainHead && (await gitLine(["merge-base", mainHead, "HEAD"], options));
  const hasMovedOn =
    shared && (await gitLine(["merge-base", "--is-ancestor", worktree.base, shared], options)) !== undefined;
  const base = hasMovedOn ? shared : worktree.base;

  const raw = nulSeparated(
    await git(["diff-index", "--raw", "-z", "--no-renames", "--ignore-submodules=none", base], options),
  );
  const baseModes = new Map<string, number>();
  for (let at = 0; at < raw.length; at += 2)
    baseModes.set(raw[at + 1] ?? "", Number.parseInt(raw[at]?.slice(1, 7) ?? "", 8));
  const untracked = new Set(nulSeparated(await git(["ls-files", "-z", "--others", "--exclude-standard"], options)));

  // git does not compare files that are marked assume-unchanged or skip-worktree.
  for (const entry of nulSeparated(await git(["ls-files", "-z", "-v", "--stage"], options))) {
    const [, mode = "", name = ""] = /^[a-zS] (\d+) [^\t]*\t(.*)/s.exec(entry) ?? [];
    if (name && !baseModes.has(name) && existsSync(join(worktree.path, name)))
      baseModes.set(name, Number.parseInt(mode, 8));
  }

  const inBase = [...baseModes].filter(([name, mode]) => mode && mode !== GITLINK && !name.includes("\uFFFD"));
  const folder = await checkOut(
    base,
    inBase.map(([name]) => name),
    options,
  );

  function committed(name: string, theirs: Content): Content {
    const mode = baseModes.get(name);
    if (mode === undefined) return untracked.has(name) ? null : theirs;
    const content = mode ? onDisk(join(folder, "tree", name)) : null;
    return content && { mode, bytes: content.bytes };
  }

  function compare(name: string): Unmerged {
    if (baseModes.get(name) === GITLINK || name.endsWith("/")) throw new Refusal("it is a repository of its own");
    if (name.includes("\uFFFD")) throw new Refusal("its name is not UTF-8");
    const theirs = onDisk(join(worktree.path, name));
    const original = committed(name, theirs);
    // A merge that the user has since discarded does not count.
    const stands = merged.has(name) && !sameContent(onDisk(join(worktree.main, name)), original);
    return { name, theirs, base: stands ? load(db, merged.get(name) ?? null) : original };
  }

  const all: Unmerged[] = [];
  const names = new Set([...baseModes.keys(), ...untracked, ...merged.keys()]);
  await inSlices(
    names,
    (name) => {
      try {
        const file = compare(name);
        if (!sameContent(file.base, file.theirs)) all.push(file);
      } catch (error) {
        all.push({ name, base: null, theirs: null, problem: causeOf(error) });
      }
    },
    { onPause: (done) => progress?.("reading", done, names.size) },
  ).finally(() => rm(folder, { recursive: true, force: true }));
  return all;
}

/**
 * Writes these files of `commit` under `tree` in a new folder, and returns that folder. They pass through git's
 * filters, since the two sides that they are compared with come from checkouts.
 */
async function checkOut(commit: string, names: string[], { cwd, env }: GitOptions): Promise<string> {
  const folder = realpathSync(mkdtempSync(join(scratchDir(), "base-")));
  const options = { cwd, env: { ...env, GIT_INDEX_FILE: join(folder, "index") } };
  const settings = [
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
  ].flatMap((each) => ["-c", each]);
  try {
    if (names.length === 0) return folder;
    await git([...settings, "read-tree", commit], options);
    // A file that is only in the worktree's index is not in the commit.
    const known = new Set(nulSeparated(await git([...settings, "ls-files", "-z"], options)));
    const input = names
      .filter((name) => known.has(name))
      .map((name) => `${name}\0`)
      .join("");
    await git([...settings, "checkout-index", `--prefix=${folder}/tree/`, "-z", "--stdin"], { ...options, input });
    return folder;
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}

export async function planMerge(
  { main, path: worktree }: Worktree,
  unmerged: Unmerged[],
  progress?: Progress,
): Promise<FilePlan> {
  const plan: FilePlan = { writes: [], conflicts: [] };
  let done = 0;
  await inParallel(unmerged, MERGES_AT_ONCE, async ({ name, base, theirs, problem }) => {
    const path = join(main, name);
    await pause();
    try {
      if (problem) throw new Refusal(problem);
      const current = onDisk(path);
      const wanted = await combine(base, current, theirs);
      plan.writes.push({ path, current, wanted, undoes: [], origin: join(worktree, name) });
    } catch (error) {
      plan.conflicts.push({ path, reason: causeOf(error) });
    }
    progress?.("comparing", ++done, unmerged.length);
  });
  plan.conflicts.sort((a, b) => a.path.localeCompare(b.path));
  return withoutBlocked(plan);
}

async function combine(base: Content, ours: Content, theirs: Content): Promise<Content> {
  if (sameContent(ours, base) || sameContent(ours, theirs)) return theirs;
  if (!ours || !theirs)
    throw new Refusal(`it was deleted in the ${ours ? "worktree" : "main checkout"}, and changed in the other`);
  if (!base || ![base, ours, theirs].every(isText)) throw new Refusal("both checkouts changed it");
  const { bytes, clean } = await mergeInBackground(base.bytes, ours.bytes, theirs.bytes);
  if (!clean) throw new Refusal("both checkouts changed the same lines");
  return { bytes, mode: kindOf(theirs.mode) === kindOf(base.mode) ? ours.mode : theirs.mode };
}
