// Works out which part of a file's change during a command is the command's: all but the writes of known authors.

import { sameVersion, type Version } from "../versions.ts";
import type { FileDifference } from "./difference.ts";

/** A write whose author is known, or an editor's read, either of which tells what a file held at one moment. */
export interface KnownWrite {
  /** What the file held just before. It is unknown for an editor's save, which then explains every earlier change. */
  before?: Version;
  after: Version;
  at: number;
}

export interface Segment extends FileDifference {
  at: number;
  origin?: string;
}

/**
 * Returns the parts of `files` that no known write explains, and removes the known writes that it used: the ones
 * from before the snapshot begun at `takenAt`, and any made meanwhile that the snapshot saw.
 */
export function unexplained(
  files: FileDifference[],
  knownWrites: Map<string, KnownWrite[]>,
  takenAt: number,
): Segment[] {
  const finalOf = new Map(files.map(({ path, after }) => [path, after]));
  const due = new Map<string, KnownWrite[]>();
  for (const [path, list] of knownWrites) {
    const final = finalOf.get(path);
    const count =
      list.findLastIndex(({ at, after }) => at < takenAt || (final !== undefined && sameVersion(after, final))) + 1;
    due.set(path, list.splice(0, count));
    if (list.length === 0) knownWrites.delete(path);
  }

  const segments: Segment[] = [];
  for (const { path, before, after } of files) {
    let current = before;
    for (const known of [...(due.get(path) ?? []), { before: after, after, at: takenAt }]) {
      // A write made while the earlier snapshot was taken may be in it already.
      const isKnown = sameVersion(current, known.after);
      if (!isKnown && known.before !== undefined && !sameVersion(current, known.before)) {
        segments.push({ path, before: current, after: known.before, at: known.at - 1 });
      }
      current = known.after;
    }
  }

  const deleted = new Map(segments.filter(({ after }) => !after).map(({ before, path }) => [before?.hash, path]));
  return segments.map((segment) =>
    segment.before ? segment : { ...segment, origin: deleted.get(segment.after?.hash) },
  );
}
