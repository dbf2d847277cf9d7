// Three-way merge of bytes, by git.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathWithTools } from "../platform/install.ts";
import { stateDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";

/** None of the user's git settings or `GIT_*` variables may shape the result. */
function gitEnvironment(): NodeJS.ProcessEnv {
  return { PATH: pathWithTools(), GIT_CONFIG_NOSYSTEM: "1", GIT_CEILING_DIRECTORIES: stateDir() };
}

/** Both changes of `base` together, or nothing when they conflict. */
export function merge(base: Buffer, ours: Buffer, theirs: Buffer): Buffer | undefined {
  const cwd = mkdtempSync(join(stateDir(), "merge-"));
  try {
    for (const [name, bytes] of Object.entries({ ours, base, theirs })) writeFileSync(join(cwd, name), bytes);
    const args = ["merge-file", "--stdout", "ours", "base", "theirs"];
    const { error, status, stdout } = spawnSync("git", args, { cwd, env: gitEnvironment(), maxBuffer: 2 ** 30 });
    if (error) throw new Refusal(`Could not run git to merge (${error.message}). Install git.`);
    return status === 0 ? stdout : undefined;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
