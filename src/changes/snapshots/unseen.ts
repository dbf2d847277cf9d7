// Files that a snapshot holds no copy of. We can at least tell that they changed, and say so.

import type { Stats } from "node:fs";
import { join } from "node:path";
import { namesIn, tryStat } from "../../platform/disk.ts";

/** A `node_modules` is too large to look through around every command. */
const MAX_STAMPS = 3000;

/** Stays the same through a rename. */
export function identityOf({ ino, size }: Stats): string {
  return `${ino} ${size}`;
}

/** For as many files in and under `paths` as the limit allows, shallow ones first: a text that changes with the file. */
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

/** The entry of `paths` that is `path` or a folder above it. Folders end in a slash. */
export function covering(paths: { has(path: string): boolean }, path: string): string | undefined {
  for (let end = path.indexOf("/"); end >= 0; end = path.indexOf("/", end + 1)) {
    if (paths.has(path.slice(0, end + 1))) return path.slice(0, end + 1);
  }
  return paths.has(path) ? path : undefined;
}
