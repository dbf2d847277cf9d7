// Works out which part of a file's change during a command is the command's: all but the writes of known authors.

import { sameVersion, type Version } from "../versions.ts";
import type { FileDifference } from "./difference.ts";

/** A moment at which we know what a file held. */
export interface Sighting {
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
 * Returns the parts of `files` that no sighting explains, and removes the sightings that it used. Those are the ones
 * from before the snapshot begun at `takenAt`, and any made meanwhile that the snapshot saw.
 */
export function unexplained(files: FileDifference[], sightings: Map<string, Sighting[]>, takenAt: number): Segment[] {
  const finalOf = new Map(files.map(({ path, after }) => [path, after]));
  const due = new Map<string, Sighting[]>();
  for (const [path, list] of sightings) {
    const final = finalOf.get(path);
    const count =
      list.findLastIndex(({ at, after }) => at < takenAt || (final !== undefined && sameVersion(after, final))) + 1;
    due.set(path, list.splice(0, count));
    if (list.length === 0) sightings.delete(path);
  }

  const segments: Segment[] = [];
  for (const { path, before, after } of files) {
    let current = before;
    for (const sighting of [...(due.get(path) ?? []), { before: after, after, at: takenAt }]) {
      // A write made while the earlier snapshot was taken may be in it already.
      const isKnown = sameVersion(current, sighting.after);
      if (!isKnown && sighting.before !== undefined && !sameVersion(current, sighting.before)) {
        segments.push({ path, before: current, after: sighting.before, at: sighting.at - 1 });
      }
      current = sighting.after;
    }
  }

  const deleted = new Map(segments.filter(({ after }) => !after).map(({ before, path }) => [before?.hash, path]));
  return segments.map((segment) =>
    segment.before ? segment : { ...segment, origin: deleted.get(segment.after?.hash) },
  );
}
