// What a worktree holds that the main checkout has not been given: commits, uncommitted changes and new files alike.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { causeOf } from "../changes/files.ts";
import { merge } from "../changes/merge.ts";
import { type Content, isText, kindOf, LINK, load, onDisk, sameContent, type Version } from "../changes/versions.ts";
import { asUser, git, gitLine, nulSeparated } from "../platform/git.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Launch, Worktree } from "../protocol/sessions.ts";
import type { FilePlan } from "../rewind/reversal.ts";
import type { Database } from "../store/database.ts";

const GITLINK = 0o160000;

export interface Unmerged {
  /** Relative. */
  name: string;
  /** What the two checkouts last agreed on. */
  base: Content;
  theirs: Content;
  /** Why it cannot be merged at all. */
  problem?: string;
}

/** `merged` is what earlier merges took. */
export async function unmergedIn(
  db: Database,
  worktree: Worktree,
  merged: Map<string, Version>,
  { env }: Launch,
): Promise<Unmerged[]> {
  if (!existsSync(join(worktree.path, ".git"))) throw new Refusal(`The worktree ${worktree.path} is gone.`);
  const options = { cwd: worktree.path, env: asUser(env) };
  // By commit and not by branch, which may have been renamed.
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

  async function committed(name: string, theirs: Content): Promise<Content> {
    const mode = baseModes.get(name);
    if (mode === undefined) return untracked.has(name) ? null : theirs;
    // As a checkout would write it, since the other two sides come from checkouts.
    return mode
      ? { mode, bytes: await git(["cat-file", mode === LINK ? "blob" : "--filters", `${base}:${name}`], options) }
      : null;
  }

  async function compare(name: string): Promise<Unmerged> {
    if (baseModes.get(name) === GITLINK || name.endsWith("/")) throw new Refusal("it is a repository of its own");
    if (name.includes("\uFFFD")) throw new Refusal("its name is not UTF-8");
    const theirs = onDisk(join(worktree.path, name));
    const original = await committed(name, theirs);
    // A merge that the user has since discarded does not count.
    const stands = merged.has(name) && !sameContent(onDisk(join(worktree.main, name)), original);
    return { name, theirs, base: stands ? load(db, merged.get(name) ?? null) : original };
  }

  const all: Unmerged[] = [];
  for (const name of new Set([...baseModes.keys(), ...untracked, ...merged.keys()])) {
    try {
      const file = await compare(name);
      if (!sameContent(file.base, file.theirs)) all.push(file);
    } catch (error) {
      all.push({ name, base: null, theirs: null, problem: causeOf(error) });
    }
  }
  return all;
}

export function planMerge({ main, path: worktree }: Worktree, unmerged: Unmerged[]): FilePlan {
  const plan: FilePlan = { writes: [], conflicts: [] };
  for (const { name, base, theirs, problem } of unmerged) {
    const path = join(main, name);
    try {
      if (problem) throw new Refusal(problem);
      const current = onDisk(path);
      plan.writes.push({
        path,
        current,
        wanted: combine(base, current, theirs),
        undoes: [],
        origin: join(worktree, name),
      });
    } catch (error) {
      plan.conflicts.push({ path, reason: causeOf(error) });
    }
  }
  return plan;
}

function combine(base: Content, ours: Content, theirs: Content): Content {
  if (sameContent(ours, base) || sameContent(ours, theirs)) return theirs;
  if (!ours || !theirs)
    throw new Refusal(`it was deleted in the ${ours ? "worktree" : "main checkout"}, and changed in the other`);
  if (!base || ![base, ours, theirs].every(isText)) throw new Refusal("both checkouts changed it");
  const { bytes, clean } = merge(base.bytes, ours.bytes, theirs.bytes);
  if (!clean) throw new Refusal("both checkouts changed the same lines");
  return { bytes, mode: kindOf(theirs.mode) === kindOf(base.mode) ? ours.mode : theirs.mode };
}
