// Detects changes to files that a snapshot holds no copy of, so that we can at least report them.

import type { Stats } from "node:fs";
import { join } from "node:path";
import { namesIn, tryStat } from "../../platform/disk.ts";

/** At most this many files are stamped, because a `node_modules` is too large to scan around every command. */
const MAX_STAMPS = 3000;

/** Identifies a file in a way that stays the same through a rename. */
export function identityOf({ ino, size }: Stats): string {
  return `${ino} ${size}`;
}

/** Gives each file in or under `paths` a stamp that changes when it does, shallow files first and up to the limit. */
export function stampsOf(root: string, paths: string[]): Record<string, string> {
  const stamps: Record<string, string> = Object.create(null);
  const queue = paths.slice(0, MAX_STAMPS);
  for (const path of queue) {
    const stat = tryStat(join(root, path));
    if (stat) stamps[path] = `${identityOf(stat)}@${stat.ctimeMs}`;
    if (!stat?.isDirectory() || queue.length >= MAX_STAMPS) continue;
    for (const name of namesIn(join(root, path)).slice(0, MAX_STAMPS - queue.length)) queue.push(join(path, name));
  }
  return stamps;
}

/** Returns the entry of `paths` that is `path` or a folder above it. Folders end in a slash. */
export function covering(paths: { has(path: string): boolean }, path: string): string | undefined {
  for (let end = path.indexOf("/"); end >= 0; end = path.indexOf("/", end + 1)) {
    if (paths.has(path.slice(0, end + 1))) return path.slice(0, end + 1);
  }
  return paths.has(path) ? path : undefined;
}
