// This installation: its files and its build.
import { readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";
import type { Build } from "../protocol/daemon.ts";

export const installRoot: string = dirname(findPackageJSON(import.meta.url) as string);
export const awbCommand: string = join(installRoot, "bin/awb");
export const buildFile: string = join(installRoot, "dist/build.json");

/** PATH as `env` has it, then the programs that scripts/setup installed. */
export function pathWithTools(env: NodeJS.ProcessEnv = process.env): string {
  return [env.PATH, join(installRoot, ".tools/bin")].filter(Boolean).join(":");
}

export function currentBuild(): Build {
  const { version, builtAt } = JSON.parse(readFileSync(buildFile, "utf8"));
  return { version, builtAt };
}
