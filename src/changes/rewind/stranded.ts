// Text that an agent moved leaves its new place only if it can return to its old one. Otherwise it would be in neither.
import { orNothing } from "../../platform/disk.ts";
import { inAsyncSlices, inSlices } from "../../platform/slices.ts";
import type { Database } from "../../store/database.ts";
import { linesOf } from "../line-diff.ts";
import { type Content, hashOf, isText, load, onDisk } from "../versions.ts";
import type { Conflict, FilePlan, FileWrite } from "./reversal.ts";

const RENAMED = "it was renamed, and cannot go back to its old name";
const MOVED = "its text came from a file that cannot be taken back";
/** Fewer lines than this may be the same in two files by chance, unless they are a whole file. */
const MIN_MOVED_LINES = 3;

/** What the changes with a conflict took away, and will not bring back. */
interface Missing {
  paths: Set<string>;
  hashes: Set<string>;
  lines: Set<string>;
}

/** Turns each write that would remove the last of some moved text into a conflict. */
export async function withoutStranded(db: Database, plan: FilePlan): Promise<FilePlan> {
  const missing: Missing = { paths: new Set(), hashes: new Set(), lines: new Set() };
  let { writes, conflicts } = plan;
  // A write that stays undone may in turn strand what was moved out of its own file.
  for (let found = conflicts; found.length > 0 && writes.length > 0; conflicts = conflicts.concat(found)) {
    await inAsyncSlices(found, (conflict) => noteMissing(db, conflict, missing));
    const wantedAt = new Map(writes.map(({ path, wanted }) => [path, wanted]));
    const dropped = new Set<string>();
    found = [];
    await inSlices(writes, (write) => {
      const { path, undoes, isPaired } = write;
      const home = (isPaired && undoes[0]?.path) || path;
      const reason = whyStranded(write, wantedAt.get(home) ?? null, missing);
      if (!reason) return;
      found.push({ path, reason, changes: undoes });
      dropped.add(path).add(home);
    });
    writes = writes.filter(({ path }) => !dropped.has(path));
  }
  const paired = (write: FileWrite) => (formerNamesOf(write).length > 0 ? { ...write, isPaired: true } : write);
  return { writes: writes.map(paired), conflicts };
}

/** Lists the earlier names of a file that a write deletes. */
function formerNamesOf({ path, current, wanted, undoes }: FileWrite): string[] {
  if (!current || wanted) return [];
  return undoes.flatMap((change) => [change.path, change.origin ?? path]).filter((name) => name !== path);
}

/** Returns the lines that have a word in them, without their indentation. */
function wordedLines(content: Content): Set<string> {
  const lines = isText(content) ? linesOf(content?.bytes) : [];
  return new Set(lines.filter((line) => /[\w\x80-\xff]/.test(line)).map((line) => line.trim()));
}

async function noteMissing(db: Database, { path, changes = [] }: Conflict, missing: Missing): Promise<void> {
  missing.paths.add(path);
  const now = orNothing(() => onDisk(path)) ?? null;
  const [hashNow, linesNow] = [now && hashOf(now.bytes), wordedLines(now)];
  await inSlices(changes, (change) => {
    const [before = null, after = null] = [change.before, change.after].map((each) => orNothing(() => load(db, each)));
    if (change.before && before?.bytes.length !== 0 && change.before.hash !== hashNow)
      missing.hashes.add(change.before.hash);
    const kept = wordedLines(after);
    for (const line of wordedLines(before)) if (!kept.has(line) && !linesNow.has(line)) missing.lines.add(line);
  });
}

/** `wanted` is what the file will hold afterwards, under whichever name. */
function whyStranded(write: FileWrite, wanted: Content, missing: Missing): string | undefined {
  const { current, undoes } = write;
  if (formerNamesOf(write).some((name) => missing.paths.has(name))) return RENAMED;
  if (!current || wanted?.bytes.equals(current.bytes)) return undefined;
  const hasArrived = undoes.some(({ after }) => after && missing.hashes.has(after.hash));
  if (hasArrived && (!wanted || !isText(current))) return MOVED;
  const kept = wordedLines(wanted);
  const removed = [...wordedLines(current)].filter((line) => !kept.has(line));
  const moved = removed.filter((line) => missing.lines.has(line)).length;
  return moved >= (hasArrived ? 1 : Math.max(MIN_MOVED_LINES, removed.length / 2)) ? MOVED : undefined;
}
