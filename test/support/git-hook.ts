// A pre-commit hook that a test holds and releases.
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";

/** Installs a hook that waits until `release` gives it a shell script to end with. */
export function heldHook(world) {
  const [started, gate] = ["hook-started", "hook-gate"].map((name) => join(world.root, name));
  execFileSync("mkfifo", [started, gate]);
  chmodSync(world.write(".git/hooks/pre-commit", `#!/bin/sh\necho > ${started}\neval "$(cat ${gate})"\n`), 0o755);
  return { started: () => readFile(started), release: (script = "true") => writeFile(gate, script) };
}
