// Three-way merge of bytes, by git.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isolated } from "../platform/git.ts";
import { scratchDir, stateDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import { netChange } from "./net-change.ts";
import { PLAIN } from "./versions.ts";

const [ON_DISK, UNSAVED, THEIRS] = ["on disk", "your unsaved text", "proposed"];

export function hasConflictMarkers(bytes: Buffer): boolean {
  return [`<<<<<<< ${ON_DISK}`, `<<<<<<< ${UNSAVED}`, `>>>>>>> ${THEIRS}`].some((marker) => bytes.includes(marker));
}

/** Both changes of `base` together. Unless `clean`, with conflict markers. */
export function merge(
  base: Buffer,
  ours: Buffer,
  theirs: Buffer,
  label: string = ON_DISK,
): { bytes: Buffer; clean: boolean } {
  const cwd = mkdtempSync(join(scratchDir(), "merge-"));
  try {
    for (const [name, bytes] of Object.entries({ ours, base, theirs })) writeFileSync(join(cwd, name), bytes);
    const args = ["merge-file", "--stdout", "-L", label, "-L", "base", "-L", THEIRS, "ours", "base", "theirs"];
    const { error, status, stdout } = spawnSync("git", args, {
      cwd,
      env: isolated({ GIT_CEILING_DIRECTORIES: stateDir() }),
      maxBuffer: 2 ** 30,
    });
    if (error) throw new Refusal(`Could not run git to merge (${error.message}). Install git.`);
    // The exit code counts the conflicts, up to 127.
    if (status === null || status > 127) throw new Refusal("Conflict: the file has changed, and git cannot merge it.");
    return { bytes: stdout, clean: status === 0 };
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

/** For a buffer, in which the user's line and the agent's are often neighbours: git takes that for a conflict. */
export function mergeTexts(base: string, unsaved: string, changed: string): { text: string; clean: boolean } {
  if (base === unsaved || changed === unsaved) return { text: changed, clean: true };
  const content = (text: string) => ({ bytes: Buffer.from(text), mode: PLAIN });
  const [was, ours, theirs] = [content(base), content(unsaved), content(changed)];
  const { bytes, clean } = merge(was.bytes, ours.bytes, theirs.bytes, UNSAVED);
  const woven = clean || !base ? undefined : netChange([{ before: theirs, after: was }], ours);
  return woven?.without && !woven.conflict
    ? { text: `${woven.without.bytes}`, clean: true }
    : { text: `${bytes}`, clean };
}
