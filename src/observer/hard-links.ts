// Finds the other names of a file. A write through one hard link changes them all.
import type { Stats } from "node:fs";
import { namesIn, tryStat } from "../platform/disk.ts";
import type { RecordedFiles } from "./scope.ts";

const MAX_LOOKED_AT = 200_000;

export class HardLinks {
  #names: Map<string, string[]> | undefined;

  /** Drops the cached links. Call this when a link is about to be made or renamed, or others may have made one. */
  forget(): void {
    this.#names = undefined;
  }

  /**
   * Returns all the names of a file. The first call scans the project, except ignored folders, which is rarely needed.
   */
  namesOf({ dev, ino }: Stats, files: RecordedFiles): string[] {
    this.#names ??= linkedFilesIn(files);
    return this.#names.get(`${dev} ${ino}`) ?? [];
  }
}

function linkedFilesIn(files: RecordedFiles): Map<string, string[]> {
  const names = new Map<string, string[]>();
  const queue = [...files.roots];
  for (const path of queue) {
    const stat = tryStat(path);
    const key = `${stat?.dev} ${stat?.ino}`;
    if (stat?.isFile() && stat.nlink > 1) names.set(key, [...(names.get(key) ?? []), path]);
    if (!stat?.isDirectory() || !files.covers(path) || files.isIgnoredFolder(path)) continue;
    for (const name of namesIn(path).slice(0, Math.max(0, MAX_LOOKED_AT - queue.length))) queue.push(`${path}/${name}`);
  }
  return names;
}
