// This installation: its files and its build.
import { readFileSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";
import type { Build } from "../protocol/daemon.ts";
import { orNothing, writeWhole } from "./disk.ts";
import { scratchDir } from "./paths.ts";

export const installRoot: string = dirname(findPackageJSON(import.meta.url) as string);
export const awbCommand: string = join(installRoot, "bin/awb");
/** Runs its arguments outside the filter through which an agent's writes are observed. */
export const unobservedCommand: string = join(installRoot, "bin/awb-unobserved");
export const buildFile: string = join(installRoot, "dist/build.json");

/** PATH as `env` has it, then the programs that scripts/setup installed. */
export function pathWithTools(env: NodeJS.ProcessEnv = process.env): string {
  return [env.PATH, join(installRoot, ".tools/bin")].filter(Boolean).join(":");
}

export function currentBuild(): Build {
  const { version, builtAt } = JSON.parse(readFileSync(buildFile, "utf8"));
  return { version, builtAt };
}

/** The daemon has other processes load these, and speaks with them in a way that may change with each build. */
const RUNTIME_FILES = ["pi-extension.ts", "observer.cjs"] as const;
const pinned = new Map<string, Buffer>();

/** Remembers this build's runtime files, because the installation may be upgraded while the daemon is busy. */
export function pinRuntimeFiles(): void {
  for (const name of RUNTIME_FILES) pinned.set(name, readFileSync(join(installRoot, "dist", name)));
}

/** The installed file, or a copy of the pinned one once the installed file is another. */
export function runtimeFile(name: (typeof RUNTIME_FILES)[number]): string {
  const [installed, bytes] = [join(installRoot, "dist", name), pinned.get(name)];
  if (!bytes || orNothing(() => readFileSync(installed))?.equals(bytes)) return installed;
  const copy = join(scratchDir(), name);
  writeWhole(copy, bytes);
  return copy;
}
