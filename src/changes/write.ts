// Writes an agent's edit to the disk. No other code does.
import { statSync } from "node:fs";
import { Refusal } from "../protocol/errors.ts";
import type { NewChange, TurnKey } from "./change-log.ts";
import { causeOf, readExisting, realTarget, replaceFile, sameBytes } from "./files.ts";
import { merge } from "./merge.ts";
import type { Tracker } from "./tracker.ts";
import { keep, PLAIN } from "./versions.ts";

export interface Edit {
  /** The file's path with links resolved, as it was shown to the user. */
  path: string;
  /** The bytes that the edit was made from; null for a new file. */
  base: Buffer | null;
  result: Buffer;
}

export interface WriteResult {
  before: Buffer | null;
  after: Buffer;
  /** True when the file had changed since `base`, and now holds both changes. */
  merged: boolean;
}

/** Thrown when the file has changed in the same lines since the edit was made. */
export class Conflict extends Refusal {
  readonly current: Buffer;
  /** The file with both changes, and conflict markers between them. */
  readonly marked: Buffer;

  constructor(current: Buffer, marked: Buffer) {
    super("Conflict: the file has since changed on disk in the same lines. Nothing was written.");
    this.current = current;
    this.marked = marked;
  }
}

/** Writes all of the edit or, throwing the cause, none of it. `reviewed` says that the user has accepted it. */
export function writeEdit(
  tracker: Tracker,
  key: TurnKey,
  { path, base, result }: Edit,
  reviewed: boolean,
): WriteResult {
  const { log } = tracker;
  try {
    if (realTarget(path) !== path) throw new Refusal(`${path} has become a link since the edit was proposed.`);
    const before = readExisting(path);
    const merged = !sameBytes(before, base);
    const after = merged ? mergeInto(path, before, base, result) : result;

    const mode = before ? statSync(path).mode : PLAIN;
    const [id, change] = log.db.durably(() => {
      const versions = {
        before: keep(log.db, before && { bytes: before, mode }),
        after: keep(log.db, { bytes: after, mode }),
      };
      const made: NewChange = { ...key, ...versions, path, kind: "agent", reviewed, at: Date.now() };
      return [log.add(made), made] as const;
    });
    try {
      replaceFile(path, before, after);
    } catch (error) {
      log.remove(id);
      throw error;
    }
    tracker.wrote(key.session, [change]);
    return { before, after, merged };
  } catch (error) {
    throw error instanceof Refusal ? error : new Refusal(`Could not write ${path}: ${causeOf(error)}.`);
  }
}

function mergeInto(path: string, current: Buffer | null, base: Buffer | null, result: Buffer): Buffer {
  if (!current) throw new Refusal(`Conflict: ${path} was deleted after this edit was proposed. Nothing was written.`);
  const both = merge(base ?? Buffer.alloc(0), current, result);
  if (both.clean) return both.bytes;
  throw new Conflict(current, both.bytes);
}
