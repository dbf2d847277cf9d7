// Works out how a file would read with one session's changes and nobody else's, on top of a version that git holds.
import { setImmediate as pause } from "node:timers/promises";
import type { Database } from "../../store/database.ts";
import { alignQuickly, isBlank, isCloser, unpaired } from "../alignment.ts";
import type { StoredStep } from "../steps.ts";
import { undoLines } from "../undo-lines.ts";
import { type Content, isText, kindOf, load, sameContent, sameVersion, versionOf } from "../versions.ts";

export interface SessionStep extends StoredStep {
  uncertain?: boolean;
}

/** The first and the last of some lines of the file as it is now, counting from 1. */
type LineRange = [first: number, last: number];

export type Separated =
  /** `uncertain` says that `content` has a change which may be somebody else's. */
  { content: Content; uncertain: boolean } | { conflict: string; lines: LineRange[] };

interface TextStep {
  before: Buffer;
  after: Buffer;
  uncertain?: boolean;
}

const EMPTY = Buffer.alloc(0);

/** Line ends stay part of a row here, because changing them is a change to commit. */
const rowsOf = (bytes: Buffer) => bytes.toString("latin1").split("\n");
const isTelling = (row = "") => !isBlank(row) && !isCloser(row);
const unpairedIn = (from: string[], to: string[]) => {
  const alignment = alignQuickly(from, to);
  return [...from.keys()].filter((index) => alignment[index] === -1);
};

export interface FileHistory {
  db: Database;
  steps: SessionStep[];
  /** Resolves with the lines that recent commits have removed from the file, trimmed, with a character for each byte. */
  removedByCommits(): Promise<Set<string>>;
}

/**
 * Adds to `base` those of the session's steps that it lacks and that `now`, the file on disk, still has. Some of them
 * may have been committed, stashed or undone since.
 */
export async function separate(
  { db, steps, removedByCommits }: FileHistory,
  base: Content,
  now: Content,
): Promise<Separated> {
  const [first, last] = [steps[0] as SessionStep, steps.at(-1) as SessionStep];
  const unchanged = { content: base, uncertain: false };
  if (sameContent(base, now)) return unchanged;
  if (!now) return last.after ? unchanged : { content: null, uncertain: last.uncertain === true };

  const hasLines = [base, now, load(db, last.after)].every(isText);
  // In the usual case nobody else has touched the file, and its versions lead straight back to `base`.
  let [version, start] = [versionOf(now), steps.length];
  for (const wanted = versionOf(base); start > 0 && sameVersion(steps[start - 1]?.after ?? null, version); ) {
    version = (steps[--start] as SessionStep).before;
    if (sameVersion(version, wanted) && (start === 0 || !hasLines))
      return { content: now, uncertain: steps.slice(start).some((step) => step.uncertain) };
  }
  if (!hasLines) {
    if (sameVersion(last.after, versionOf(base)) || sameVersion(first.before, last.after)) return unchanged;
    return { conflict: "it is not text, and somebody else has changed it too", lines: [] };
  }

  const texts = steps.map(({ before, after, uncertain }) => ({
    get before() {
      return load(db, before)?.bytes ?? EMPTY;
    },
    get after() {
      return load(db, after)?.bytes ?? EMPTY;
    },
    uncertain,
  }));
  const { bytes, pending } = await separateText(texts, base?.bytes ?? EMPTY, now.bytes, removedByCommits);
  if (!base && first.before) {
    if (pending.length === 0) return { content: null, uncertain: false };
    return { conflict: "somebody else created it, and it is not committed yet", lines: [] };
  }
  if (!bytes) {
    const lines = entangledLines(pending, base?.bytes ?? EMPTY, now.bytes);
    return { conflict: "somebody else has changed the same lines, and that is not committed", lines };
  }
  const chmod = steps.findLast(({ before, after }) => before && after && kindOf(before.mode) !== kindOf(after.mode));
  const hasOwnMode = !base || (chmod?.after && kindOf(chmod.after.mode) === kindOf(now.mode));
  const uncertain = pending.some((step) => step.uncertain);
  return { content: { bytes, mode: hasOwnMode ? now.mode : base.mode }, uncertain };
}

/** Resolves with the steps that `base` lacks, the latest first, and with the text unless it cannot be had. */
async function separateText(
  steps: TextStep[],
  base: Buffer,
  now: Buffer,
  removedByCommits: FileHistory["removedByCommits"],
): Promise<{ bytes?: Buffer; pending: TextStep[] }> {
  const pending: TextStep[] = [];
  // The session's steps are taken out of both texts. What then differs between them is everybody else's work.
  let [bare, others, earliest] = [base, now, steps.length];
  let [isClean, hasStash] = [true, false];
  for (let index = steps.length - 1; index >= 0; index--) {
    await pause();
    const step = { ...(steps[index] as TextStep) };
    const { isPending, returned } = relate(step, bare, others, now);
    // Uncommitted lines that left and came back, as with a stash, are not the work of the step that brought them back.
    const committed = returned.length > 0 ? await removedByCommits() : undefined;
    const isStash = returned.some((row) => !committed?.has(row.trim()));
    if (!isPending && !isStash) continue;
    pending.push(step);
    const [fromOthers, fromBare] = [undoLines({ ...step, now: others }), undoLines({ ...step, now: bare })];
    [others, earliest] = [fromOthers.bytes, index];
    [isClean, hasStash] = [isClean && fromOthers.clean, hasStash || isStash];
    if (fromBare.clean && !isStash) bare = fromBare.bytes;
  }
  if (pending.length === 0) return { bytes: base, pending };
  const whole = isClean ? applied([{ before: others, after: now }], bare) : undefined;
  // Steps cannot be taken out from around a line that somebody has put among theirs, but they can still be made again.
  const bytes = whole ?? (hasStash ? undefined : applied(steps.slice(earliest), bare));
  return { bytes: bytes && liesBetween(base, bytes, now) ? bytes : undefined, pending };
}

/** Makes the changes of `steps` in `text`, or returns undefined if one of them conflicts with it. */
function applied(steps: TextStep[], text: Buffer): Buffer | undefined {
  let result = text;
  for (const { before, after } of steps) {
    const { bytes, clean } = before.equals(result)
      ? { bytes: after, clean: true }
      : undoLines({ before: after, after: before, now: result });
    if (!clean) return undefined;
    result = bytes;
  }
  return result;
}

/**
 * Relates a step to `text`, which is `now` less the later steps. It `isPending` if it accounts for a difference between
 * `base` and `text`. `returned` has the lines that it removed and that a later step brought back.
 */
function relate(step: TextStep, base: Buffer, text: Buffer, now: Buffer): { isPending: boolean; returned: string[] } {
  const [before, after, inBase, inText] = [rowsOf(step.before), rowsOf(step.after), rowsOf(base), rowsOf(text)];
  const [removed, added] = [unpairedIn(before, after), unpairedIn(after, before)];
  // A blank line pairs with any other, so blank lines count only in a step that has nothing else.
  const isAllBlank = [...removed.map((at) => before[at]), ...added.map((at) => after[at])].every((row = "") =>
    isBlank(row),
  );
  /** Returns those of the lines `indexes` of `rows` that are in `having`, but not in `lacking`. */
  function onlyIn(rows: string[], indexes: number[], having: string[], lacking: string[]): string[] {
    if (indexes.length === 0) return [];
    const [toHaving, toLacking] = [alignQuickly(rows, having), alignQuickly(having, lacking)];
    const found = indexes.filter((at) => toLacking[toHaving[at] as number] === -1).map((at) => rows[at] as string);
    return found.filter((row) => isAllBlank || !isBlank(row));
  }
  return {
    isPending: onlyIn(after, added, inText, inBase).length + onlyIn(before, removed, inBase, inText).length > 0,
    returned: onlyIn(before, removed, rowsOf(now), inText).filter(isTelling),
  };
}

/** Whether every line that `result` adds to `base` is in `now`, and every line that it removes is gone from `now`. */
function liesBetween(base: Buffer, result: Buffer, now: Buffer): boolean {
  const [inBase, inResult, inNow] = [rowsOf(base), rowsOf(result), rowsOf(now)];
  const [resultToNow, baseToNow] = [alignQuickly(inResult, inNow), alignQuickly(inBase, inNow)];
  return (
    unpairedIn(inResult, inBase).every((at) => !isTelling(inResult[at]) || resultToNow[at] !== -1) &&
    unpairedIn(inBase, inResult).every((at) => !isTelling(inBase[at]) || baseToNow[at] === -1)
  );
}

/** Finds the places where `now` differs from `base` by the work of both the session and somebody else. */
function entangledLines(steps: TextStep[], base: Buffer, now: Buffer): LineRange[] {
  const filled = (rows: string[], start: number, end: number) => rows.slice(start, end).filter((row) => !isBlank(row));
  const hunksOf = (from: string[], to: string[]) =>
    unpaired(alignQuickly(from, to), to.length).map(([start, end, toStart, toEnd]) => ({
      removed: filled(from, start, end),
      added: filled(to, toStart, toEnd),
      lines: [Math.max(1, Math.min(toStart + 1, toEnd)), Math.max(1, toEnd)] as LineRange,
    }));
  const own = steps.flatMap(({ before, after }) => hunksOf(rowsOf(before), rowsOf(after)));
  const [added, removed] = [new Set(own.flatMap((hunk) => hunk.added)), new Set(own.flatMap((hunk) => hunk.removed))];
  const inBase = new Set(rowsOf(base));
  const overOthers = own.filter((hunk) => hunk.removed.some((row) => !inBase.has(row) && !added.has(row)));
  const derived = new Set(overOthers.flatMap((hunk) => hunk.added));
  const touched = hunksOf(rowsOf(base), rowsOf(now)).filter(
    (hunk) => hunk.added.some((row) => added.has(row)) || hunk.removed.some((row) => removed.has(row)),
  );
  const mixed = touched.filter(
    (hunk) =>
      hunk.added.some((row) => !added.has(row) || derived.has(row)) || hunk.removed.some((row) => !removed.has(row)),
  );
  return (mixed.length > 0 ? mixed : touched).map(({ lines }) => lines);
}
