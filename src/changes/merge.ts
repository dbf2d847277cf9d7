// Three-way merge of bytes, by git.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isolated } from "../platform/git.ts";
import { scratchDir, stateDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";

const [OURS, THEIRS] = ["on disk", "proposed"];

export function hasConflictMarkers(bytes: Buffer): boolean {
  return bytes.includes(`<<<<<<< ${OURS}`) || bytes.includes(`>>>>>>> ${THEIRS}`);
}

/** Both changes of `base` together. Unless `clean`, with conflict markers. */
export function merge(base: Buffer, ours: Buffer, theirs: Buffer): { bytes: Buffer; clean: boolean } {
  const cwd = mkdtempSync(join(scratchDir(), "merge-"));
  try {
    for (const [name, bytes] of Object.entries({ ours, base, theirs })) writeFileSync(join(cwd, name), bytes);
    const args = ["merge-file", "--stdout", "-L", OURS, "-L", "base", "-L", THEIRS, "ours", "base", "theirs"];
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
