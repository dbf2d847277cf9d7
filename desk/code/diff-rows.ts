// Lays out the differences between two texts as rows.
import type { Difference } from "../../src/protocol/files.ts";

const CONTEXT = 3;

export type Row =
  | { kind: "lines"; before?: number; after?: number; changed: boolean; starts?: Difference }
  | { kind: "fold"; after: number; count: number };

/** Returns the rows of a diff. Unchanged lines far from a change are folded, unless `isShown` returns true for them. */
export function diffRows(
  changes: Difference[],
  afterLines: number,
  split: boolean,
  isShown: (before: number, after: number) => boolean,
): Row[] {
  const rows: Row[] = [];
  let [before, after] = [1, 1];

  function unchangedUpTo(end: number, isFirst: boolean, isLast: boolean): void {
    for (const start = after; after < end; before++, after++) {
      const isNear = (!isFirst && after < start + CONTEXT) || (!isLast && after >= end - CONTEXT);
      const last = rows.at(-1);
      if (isNear || isShown(before, after)) rows.push({ kind: "lines", before, after, changed: false });
      else if (last?.kind === "fold") last.count++;
      else rows.push({ kind: "fold", after, count: 1 });
    }
  }

  for (const [index, change] of changes.entries()) {
    unchangedUpTo(change.after.start, index === 0, false);
    const [removed, added] = [change.before.count, change.after.count];
    const firstAdded = split ? 0 : removed;
    for (let row = 0; row < Math.max(removed, firstAdded + added); row++) {
      rows.push({
        kind: "lines",
        changed: true,
        starts: row === 0 ? change : undefined,
        before: row < removed ? before++ : undefined,
        after: row >= firstAdded && row < firstAdded + added ? after++ : undefined,
      });
    }
  }
  unchangedUpTo(afterLines + 1, changes.length === 0, true);
  return rows;
}
