// From a line back through the recorded changes, to the one that wrote it.
import { Refusal } from "../protocol/errors.ts";
import { counted } from "../protocol/wording.ts";
import type { Change, ChangeLog } from "./change-log.ts";
import { readExisting, realTarget } from "./files.ts";
import { readable } from "./graft.ts";
import { followLine, rowsOfFile } from "./line-diff.ts";
import { load, type Version } from "./versions.ts";

/** Line ends do not count here: converting them does not make a line anyone else's. */
export function authorOf(log: ChangeLog, file: string, line: number, unsaved?: string): Change | undefined {
  const path = realTarget(file);
  const bytes = unsaved === undefined ? readExisting(path) : Buffer.from(unsaved);
  if (!bytes) throw new Refusal(`${file} does not exist.`);
  let rows = rowsOfFile(readable(bytes));
  if (line > rows.length) throw new Refusal(`${file} has no line ${line}: it has ${counted(rows.length, "line")}.`);
  let index = line - 1;

  const rowsIn = (version: Version) => rowsOfFile(readable(load(log.db, version)?.bytes ?? Buffer.alloc(0)));
  let changes = log.ofPath(path);
  for (let change = changes.pop(); change; change = changes.pop()) {
    const after = rowsIn(change.after);
    const then = followLine(rows, after, index);
    // Written later by someone else, or put back by them from an earlier change.
    if (!then.kept) continue;
    const before = rowsIn(change.before);
    const earlier = followLine(after, before, then.index);
    if (earlier.kept) {
      [rows, index] = [before, earlier.index];
    } else if (change.origin) {
      const { at } = change;
      [rows, index] = [after, then.index];
      changes = log.ofPath(change.origin).filter((other) => other.at <= at);
    } else {
      return change;
    }
  }
  return undefined;
}
