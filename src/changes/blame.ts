// Traces a line back through the recorded changes, to the one that wrote it.
import { setImmediate as pause } from "node:timers/promises";
import { Refusal } from "../protocol/errors.ts";
import { counted } from "../protocol/wording.ts";
import { alignLines } from "./alignment.ts";
import type { Change, ChangeLog } from "./change-log.ts";
import { readExisting, realTarget } from "./files.ts";
import { readable } from "./keep-encoding.ts";
import { rowsOfFile } from "./line-diff.ts";
import { load, type Version } from "./versions.ts";

/** How many earlier changes are searched for the one that took away a line which has come back. */
const MAX_LOOK_BACK = 20;

/** The two halves of a rename are recorded at most this far apart, in either order. */
const RENAME_MS = 5000;

/** A line of one version of a file. */
interface Line {
  rows: string[];
  index: number;
}

/** Finds the change that wrote line `number`. Line ends are ignored, so converting them does not change the author. */
export async function authorOf(
  log: ChangeLog,
  file: string,
  number: number,
  unsaved?: string,
): Promise<Change | undefined> {
  const path = realTarget(file);
  const bytes = unsaved === undefined ? readExisting(path) : Buffer.from(unsaved);
  if (!bytes) throw new Refusal(`${file} does not exist.`);
  let line: Line = { rows: rowsOfFile(readable(bytes)), index: number - 1 };
  if (number > line.rows.length)
    throw new Refusal(`${file} has no line ${number}: it has ${counted(line.rows.length, "line")}.`);

  /** Finds the same line in another version, if that version has it. */
  async function find({ rows: from, index }: Line, version: Version): Promise<Line | undefined> {
    await pause();
    const rows = rowsOfFile(readable(load(log.db, version)?.bytes ?? Buffer.alloc(0)));
    const found = rows.includes(from[index] as string) ? (alignLines(from, rows)[index] ?? -1) : -1;
    return found < 0 ? undefined : { rows, index: found };
  }

  /** Finds a line as it was before a recent change removed it. A line that comes back, as from a stash, is not new. */
  async function findBeforeRemoval(added: Line, changes: Change[]): Promise<[Line, number] | undefined> {
    if (!added.rows[added.index]?.trim()) return undefined;
    for (let at = changes.length - 1; at >= Math.max(0, changes.length - MAX_LOOK_BACK); at--) {
      const { before, after } = changes[at] as Change;
      const earlier = await find(added, before);
      if (earlier) return (await find(earlier, after)) ? undefined : [earlier, at];
    }
    return undefined;
  }

  let changes = log.ofPath(path);
  for (let change = changes.pop(); change; change = changes.pop()) {
    const then = await find(line, change.after);
    // This change did not produce the line: someone else wrote it later, or restored it from an earlier change.
    if (!then) continue;
    const earlier = await find(then, change.before);
    if (earlier) {
      line = earlier;
      continue;
    }
    const { origin, at, kind } = change;
    const history = origin
      ? log.ofPath(origin).filter((other) => other.at <= at + (other.after ? 0 : RENAME_MS))
      : changes;
    const removal = kind === "merge" ? ([then, history.length] as const) : await findBeforeRemoval(then, history);
    if (removal) [line, changes] = [removal[0], history.slice(0, removal[1])];
    else if (!origin || then.rows[then.index]?.trim()) return change;
    else [line, changes] = [then, history];
  }
  return undefined;
}
