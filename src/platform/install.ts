// Locates this installation's files, and tells which build it is.
import { readFileSync, realpathSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { dirname, join } from "node:path";
import type { Build } from "../protocol/daemon.ts";
import { orNothing, tryStat, writeWhole } from "./disk.ts";
import { scratchDir } from "./paths.ts";

export const installRoot: string = dirname(findPackageJSON(import.meta.url) as string);
export const awbCommand: string = join(installRoot, "bin/awb");
/** The script that runs its arguments outside the filter through which an agent's writes are observed. */
export const unobservedCommand: string = join(installRoot, "bin/awb-unobserved");
/** Starts bubblewrap with other programs' sockets masked. */
export const maskedCommand: string = join(installRoot, "bin/awb-masked");
/** Runs a command with a copy of its output kept, for the jobs that it leaves running. */
export const jobCommand: string = join(installRoot, "bin/awb-job");
export const buildFile: string = join(installRoot, "dist/build.json");

/**
 * Returns the arguments that start this Node from the snapshot that scripts/setup made for it, if there is one. They
 * save about 70 ms and cost about 7 MB, so they suit a process that somebody is waiting for. A program that also runs
 * without them needs a second compile cache, because each way of starting it rejects the other's.
 */
export function nodeSnapshotArguments(): string[] {
  const snapshot = join(installRoot, ".tools/node.snapshot");
  const date = tryStat(snapshot)?.mtimeMs;
  const isOurs = orNothing(() => realpathSync(join(installRoot, ".tools/bin/node"))) === process.execPath;
  return isOurs && date !== undefined && date === tryStat(process.execPath)?.mtimeMs
    ? [`--snapshot-blob=${snapshot}`]
    : [];
}

/** Returns the PATH of `env`, followed by the folder of programs that scripts/setup installed. */
export function pathWithTools(env: NodeJS.ProcessEnv = process.env): string {
  return [env.PATH, join(installRoot, ".tools/bin")].filter(Boolean).join(":");
}

export function currentBuild(): Build {
  const { version, builtAt } = JSON.parse(readFileSync(buildFile, "utf8"));
  return { version, builtAt };
}

/** The files that the daemon has other processes load. Each must be of the same build as the daemon. */
const RUNTIME_FILES = [
  "pi-extension.ts",
  "pi-preload.cjs",
  "pi-standby.mjs",
  "observer.cjs",
  "opencode-plugin.js",
  "socket-maker.cjs",
  "mcp-relay.cjs",
] as const;
const pinned = new Map<string, Buffer>();

/** Remembers this build's runtime files, because the installation may be upgraded while the daemon is busy. */
export function pinRuntimeFiles(): void {
  for (const name of RUNTIME_FILES) pinned.set(name, readFileSync(join(installRoot, "dist", name)));
}

/** Returns the path of a runtime file: the installed one, or after an upgrade a copy of the pinned one. */
export function runtimeFile(name: (typeof RUNTIME_FILES)[number]): string {
  const [installed, bytes] = [join(installRoot, "dist", name), pinned.get(name)];
  if (!bytes || orNothing(() => readFileSync(installed))?.equals(bytes)) return installed;
  const copy = join(scratchDir(), name);
  writeWhole(copy, bytes);
  return copy;
}
