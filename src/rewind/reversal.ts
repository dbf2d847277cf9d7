// Plans the taking back of changes against the files as they are now, and carries such a plan out.

import { rmdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Change, ChangeLog, NewChange, TurnKey } from "../changes/change-log.ts";
import { causeOf } from "../changes/files.ts";
import { netChange } from "../changes/net-change.ts";
import { stepsOf } from "../changes/session-diff.ts";
import type { Tracker } from "../changes/tracker.ts";
import { type Content, keep, onDisk, putOnDisk, sameContent } from "../changes/versions.ts";
import { tryStat } from "../platform/disk.ts";
import { isInside } from "../platform/paths.ts";

const STRANDED = "it was renamed, and cannot go back to its old name";

export interface FileWrite {
  path: string;
  current: Content;
  wanted: Content;
  /** These no longer count once it is written. */
  undoes: Change[];
  origin?: string;
}

export interface FilePlan {
  /** Some may have nothing left to do. */
  writes: FileWrite[];
  conflicts: { path: string; reason: string }[];
}

export function changesSomething({ current, wanted }: FileWrite): boolean {
  return !sameContent(current, wanted);
}

/** With `evenUncertain`, the user has looked at the change and vouches for it. */
export function planReversal(log: ChangeLog, changes: Change[], evenUncertain = false): FilePlan {
  const plan: FilePlan = { writes: [], conflicts: [] };
  for (const [path, undoes] of Map.groupBy(changes, (change) => change.path)) {
    try {
      // Where a folder has taken a file's place, deleting what is in it comes first and may free the name.
      const isDisplaced = !undoes.at(-1)?.after && tryStat(path)?.isDirectory() !== false;
      const current = isDisplaced ? null : onDisk(path);
      const { without: wanted, conflict } = netChange(stepsOf(log.db, undoes), current);
      const isDoubtful = !evenUncertain && undoes.some(({ uncertain }) => uncertain) && !sameContent(current, wanted);
      const reason = isDoubtful ? "it is uncertain who changed it; revert it from the diff if you are sure" : conflict;
      if (reason) plan.conflicts.push({ path, reason });
      else plan.writes.push({ path, current, wanted, undoes });
    } catch (error) {
      plan.conflicts.push({ path, reason: causeOf(error) });
    }
  }
  const stranded = plan.writes.filter((write) => isStranded(write, plan));
  return {
    writes: plan.writes.filter((write) => !stranded.includes(write)),
    conflicts: [...plan.conflicts, ...stranded.map(({ path }) => ({ path, reason: STRANDED }))],
  };
}

/** Whether it deletes a renamed file that cannot return to its old name. */
function isStranded({ current, wanted, undoes: [first] }: FileWrite, { conflicts }: FilePlan): boolean {
  return current !== null && !wanted && conflicts.some(({ path }) => path === first?.origin);
}

export interface Writer extends TurnKey {
  action: number;
  kind: NewChange["kind"];
  /** Folders that end up empty are removed, up to these. */
  keptFolders: string[];
}

/** Returns what really happened: a file that could not be written moves to the conflicts. */
export function carryOut(tracker: Tracker, plan: FilePlan, { keptFolders, ...author }: Writer): FilePlan {
  const { log } = tracker;
  const ordered = plan.writes.toSorted((a, b) => Number(a.wanted !== null) - Number(b.wanted !== null));
  // Every copy is safe on disk before the first file is touched.
  const records = log.db.durably(() =>
    ordered.map((write) => {
      const { path, origin, current, wanted } = write;
      if (!changesSomething(write)) return undefined;
      const change = {
        ...author,
        path,
        origin,
        before: keep(log.db, current),
        after: keep(log.db, wanted),
        at: Date.now(),
      };
      return { ...change, id: log.add(change) };
    }),
  );

  const done: FilePlan = { writes: [], conflicts: [...plan.conflicts] };
  const landed = new Map<FileWrite, Change | undefined>();
  for (const [index, write] of ordered.entries()) {
    const record = records[index];
    try {
      if (record) putOnDisk(write.path, write.current, write.wanted);
      if (record && !write.wanted) removeEmptyFolders(dirname(write.path), keptFolders);
      landed.set(write, record);
    } catch (error) {
      if (record) log.remove(record.id);
      done.conflicts.push({ path: write.path, reason: causeOf(error) });
    }
  }

  const written: Change[] = [];
  for (const [write, record] of landed) {
    if (record && isStranded(write, done)) {
      putOnDisk(write.path, null, write.current);
      log.remove(record.id);
      done.conflicts.push({ path: write.path, reason: STRANDED });
      continue;
    }
    if (record) written.push(record);
    log.markUndone(write.undoes, author.action);
    done.writes.push(write);
  }
  tracker.wrote(author.session, written);
  return done;
}

function removeEmptyFolders(start: string, kept: string[]): void {
  const isRemovable = (folder: string) => !kept.includes(folder) && kept.some((root) => isInside(root, folder));
  try {
    for (let folder = start; isRemovable(folder); folder = dirname(folder)) rmdirSync(folder);
  } catch {
    // It is not empty.
  }
}
