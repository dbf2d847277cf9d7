// The tests start Node thousands of times. conda-forge's has no start-up snapshot, and takes twice as long without one.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "./scratch.ts";

export function setup() {
  const cwd = join(ROOT, ".tools");
  const blob = join(cwd, "node.snapshot");
  writeFileSync(join(cwd, "empty.cjs"), "");
  execFileSync(join(cwd, "bin/node"), ["--snapshot-blob", blob, "--build-snapshot", "empty.cjs"], { cwd });
  process.env.AWB_TEST_NODE_OPTIONS = `--snapshot-blob=${JSON.stringify(blob)}`;
}
