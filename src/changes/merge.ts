// Merges three versions of a file's bytes, using git.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { isolated } from "../platform/git.ts";
import { scratchDir, stateDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import { takeBack } from "./net-change.ts";
import { PLAIN } from "./versions.ts";

const [ON_DISK, UNSAVED, THEIRS] = ["on disk", "your unsaved text", "proposed"];

export function hasConflictMarkers(bytes: Buffer): boolean {
  return [`<<<<<<< ${ON_DISK}`, `<<<<<<< ${UNSAVED}`, `>>>>>>> ${THEIRS}`].some((marker) => bytes.includes(marker));
}

interface Merged {
  /** The merged bytes, which have conflict markers unless `clean`. */
  bytes: Buffer;
  clean: boolean;
}

/** Puts the three versions in a new folder, and gives the call of git that merges them there. */
function prepareMerge(base: Buffer, ours: Buffer, theirs: Buffer, label: string) {
  const cwd = mkdtempSync(join(scratchDir(), "merge-"));
  const remove = () => rmSync(cwd, { recursive: true, force: true });
  try {
    for (const [name, bytes] of Object.entries({ ours, base, theirs })) writeFileSync(join(cwd, name), bytes);
  } catch (error) {
    remove();
    throw error;
  }
  const args = ["merge-file", "--stdout", "-L", label, "-L", "base", "-L", THEIRS, "ours", "base", "theirs"];
  return { args, options: { cwd, env: isolated({ GIT_CEILING_DIRECTORIES: stateDir() }) }, remove };
}

function resultOf(status: number | null, bytes: Buffer): Merged {
  // The exit code counts the conflicts, up to 127.
  if (status === null || status > 127) throw new Refusal("Conflict: the file has changed, and git cannot merge it.");
  return { bytes, clean: status === 0 };
}

/** Merges the changes from `base` to `ours` and to `theirs`, blocking until git is done. */
export function merge(base: Buffer, ours: Buffer, theirs: Buffer, label: string = ON_DISK): Merged {
  const { args, options, remove } = prepareMerge(base, ours, theirs, label);
  const { error, status, stdout } = spawnSync("git", args, { ...options, maxBuffer: 2 ** 30 });
  remove();
  if (error) throw new Refusal(`Could not run git to merge (${error.message}). Install git.`);
  return resultOf(status, stdout);
}

/** Merges like `merge`, but without blocking. */
export async function mergeInBackground(base: Buffer, ours: Buffer, theirs: Buffer): Promise<Merged> {
  const { args, options, remove } = prepareMerge(base, ours, theirs, ON_DISK);
  const child = spawn("git", args, { ...options, stdio: ["ignore", "pipe", "ignore"] });
  const [bytes, [status]] = await Promise.all([buffer(child.stdout), once(child, "close")]).finally(remove);
  return resultOf(status, bytes);
}

/** Merges a change into a buffer's unsaved text. Unlike git, it accepts changes on neighbouring lines. */
export function mergeTexts(base: string, unsaved: string, changed: string): { text: string; clean: boolean } {
  if (base === unsaved || changed === unsaved) return { text: changed, clean: true };
  const content = (text: string) => ({ bytes: Buffer.from(text), mode: PLAIN });
  const [was, ours, theirs] = [content(base), content(unsaved), content(changed)];
  const { bytes, clean } = merge(was.bytes, ours.bytes, theirs.bytes, UNSAVED);
  const woven = clean || !base ? undefined : takeBack([{ before: theirs, after: was }], ours);
  return woven?.without && !woven.conflict
    ? { text: `${woven.without.bytes}`, clean: true }
    : { text: `${bytes}`, clean };
}
