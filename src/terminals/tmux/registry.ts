// Keeps a file for each bench, which `awb bench` writes and the daemon reads, so benches outlive any daemon.

import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, writeWhole } from "../../platform/disk.ts";
import { benchesDir } from "../../platform/paths.ts";

/** A bench's file is never removed while it is this young, because its window may be missing from an older listing. */
const YOUNG_MS = 60_000;

export interface Bench {
  id: string;
  name: string;
  /** The name that was asked for, before any number was added to make it unique. */
  askedName: string;
  workspace: string;
  harness: string;
  follows?: "claude" | "pi";
  watchOnly: boolean;
  /** The id of the session that was given with -s. */
  resumed?: string;
  /** Our id of the session that a watch-only bench shows. */
  watched?: string;
  window: string;
  /** The first process of the harness's pane. */
  pane?: { pid: number; start?: string };
  /** Claude Code's settings folder. */
  claude: string;
  createdAt: number;
}

const fileOf = (id: string) => join(benchesDir(), `${id}.bench`);

/** The file in which a bench's pi writes the path of its current session file. */
export const piRecordOf = (id: string): string => join(benchesDir(), `${id}.pi`);

export function saveBench(bench: Bench): void {
  mkdirSync(benchesDir(), { recursive: true, mode: 0o700 });
  writeWhole(fileOf(bench.id), JSON.stringify(bench));
}

export function loadBench(id: string): Bench | undefined {
  return existsSync(fileOf(id)) ? JSON.parse(readFileSync(fileOf(id), "utf8")) : undefined;
}

/** Returns the benches whose ids are in `live`, oldest first, and removes the files of the others. */
export function liveBenches(live: string[]): Bench[] {
  const all = namesIn(benchesDir()).flatMap(
    (name) => (name.endsWith(".bench") && loadBench(name.replace(".bench", ""))) || [],
  );
  for (const { id, createdAt } of all) {
    if (live.includes(id) || Date.now() - createdAt < YOUNG_MS) continue;
    for (const file of [fileOf(id), piRecordOf(id)]) rmSync(file, { force: true });
  }
  return all.filter(({ id }) => live.includes(id)).sort((a, b) => a.createdAt - b.createdAt);
}
