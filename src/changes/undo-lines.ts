// Takes one change ("ours") back out of a text that others have changed since. Unlike a merge by git, it does not take
// a change on the line next to ours for a conflict. Where two readings of what happened differ, it reports a conflict.
import {
  type Alignment,
  align,
  bodyOf,
  indentOf,
  isBlank,
  isCloser,
  type Outline,
  outlineOf,
  unpaired,
  withBlankLines,
} from "./alignment.ts";
import { linesOf, runs } from "./line-diff.ts";
import { hasMisplacedLine } from "./misplaced-lines.ts";

/** The text before our change, after it, and now. */
interface Three<T> {
  before: T;
  after: T;
  now: T;
}

interface Undone {
  /** The resulting lines. Unless `clean`, they are good enough for showing a diff, but must not be written. */
  lines: string[];
  clean: boolean;
}

/** A line of the text after our change, or a line that our change removed from that place. */
interface MarkedLine {
  text: string;
  ours?: "added" | "removed";
}

/** Lines that lie between two lines which nobody changed. Both alignments start from `after`. */
interface Region extends Three<string[]> {
  toBefore: Alignment;
  toNow: Alignment;
  above: string | undefined;
  below: string | undefined;
  /** Every line of the file now, to check whether a block that left this region was moved elsewhere. */
  wholeNow: string[];
}

const LONG_FILE_BYTES = 32 * 1024;
const MARGIN_BYTES = 1024;
const MAX_RETURNING_LINES = 100;

const isSame = (a: string[], b: string[]) => a.length === b.length && a.every((line, index) => line === b[index]);

export function undoLines(texts: Three<Buffer | undefined>): { bytes: Buffer; clean: boolean } {
  const spliced = undoInPlace(texts);
  if (spliced) return { bytes: spliced, clean: true };
  const keyNumbers = new Map<string, number>();
  const outline = (bytes: Buffer | undefined) => outlineOf(withLastLineEnded(linesOf(bytes)), keyNumbers);
  const outlines = { before: outline(texts.before), after: outline(texts.after), now: outline(texts.now) };
  function readings(other: Outline): Alignment[] {
    const [first, last] = [align(outlines.after, other, "first"), align(outlines.after, other, "last")];
    return first.every((partner, index) => partner === last[index]) ? [first] : [first, last];
  }
  const toNows = readings(outlines.now);
  const results = readings(outlines.before).flatMap((toBefore) =>
    toNows.map((toNow) => undoAligned(outlines, toBefore, toNow)),
  );
  const { lines } = results[0] as Undone;
  const outcome = outlineOf(lines, keyNumbers);
  const clean =
    results.every((result) => result.clean && isSame(result.lines, lines)) &&
    !hasMovedLines(outlines, outcome) &&
    !breaksBlocks(outlines, outcome) &&
    !hasMisplacedLine([outlines.before, outlines.after, outlines.now], outcome);

  const lacksEnd = (bytes: Buffer | undefined) => (bytes?.at(-1) ?? 0x0a) !== 0x0a;
  const isEndOurs =
    !texts.now?.length ||
    (lacksEnd(texts.now) === lacksEnd(texts.after) && lines.at(-1) === outlines.before.lines.at(-1));
  const text = lines.join("");
  const ended = lacksEnd(isEndOurs ? texts.before : texts.now) ? text.replace(/\r?\n$/, "") : text;
  return { bytes: Buffer.from(ended, "latin1"), clean };
}

/** Undoes quickly in a long file where our change, with a wide margin around it, still stands intact exactly once. */
function undoInPlace({ before, after, now }: Three<Buffer | undefined>): Buffer | undefined {
  if (!before || !after || !now || now.length < LONG_FILE_BYTES) return undefined;
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (tail < most - head && before[before.length - 1 - tail] === after[after.length - 1 - tail]) tail++;
  const [start, rest] = [Math.max(0, head - MARGIN_BYTES), Math.max(0, tail - MARGIN_BYTES)];
  const [old, ours] = [before, after].map((bytes) => bytes.subarray(start, bytes.length - rest)) as [Buffer, Buffer];
  const at = now.indexOf(ours);
  if (at < 0 || at !== now.lastIndexOf(ours) || after.indexOf(ours) !== after.lastIndexOf(ours)) return undefined;
  if ((start === 0 && at > 0) || (rest === 0 && at + ours.length < now.length)) return undefined;
  const kept = new Set(linesOf(ours));
  const returning = linesOf(old).filter((line) => !kept.has(line));
  const isWrittenAgain = (line: string) => now.includes(line, 0, "latin1") && !after.includes(line, 0, "latin1");
  if (returning.length > MAX_RETURNING_LINES || returning.some(isWrittenAgain)) return undefined;
  return Buffer.concat([now.subarray(0, at), old, now.subarray(at + ours.length)]);
}

/** Gives the last line a line end, so that it still compares equal when another is added below it. */
function withLastLineEnded(lines: string[]): string[] {
  const last = lines.at(-1);
  if (last === undefined || last.endsWith("\n")) return lines;
  return lines.with(-1, last + (lines[0]?.endsWith("\r\n") ? "\r\n" : "\n"));
}

/**
 * Detects a moved line. An alignment sees a deletion and an addition, so the result could wrongly keep or double it.
 */
function hasMovedLines({ before, after, now }: Three<Outline>, result: Outline): boolean {
  const [inBefore, inAfter, inNow, inResult] = [before, after, now, result].map(({ keys }) => {
    const counts = new Map<number, number>();
    for (const key of keys) counts.set(key, (counts.get(key) ?? 0) + 1);
    return (key: number) => counts.get(key) ?? 0;
  }) as [Count, Count, Count, Count];
  type Count = (key: number) => number;
  return result.keys.some((key) => {
    const [was, became, is] = [inBefore(key), inAfter(key), inNow(key)];
    const isTraceable = Math.max(was, became, is) === 1;
    return isTraceable && inResult(key) > (was === became ? is : was);
  });
}

/** Whether the result has a stray or missing `}` that none of the versions accounts for. */
function breaksBlocks({ before, after, now }: Three<Outline>, result: Outline): boolean {
  const closesAll = before.unclosedBlocks + now.unclosedBlocks === 0;
  const allowed = now.strayClosers + Math.max(0, before.strayClosers - after.strayClosers);
  return result.strayClosers > allowed || (closesAll && result.unclosedBlocks > 0);
}

function undoAligned({ before, after, now }: Three<Outline>, toBefore: Alignment, toNow: Alignment): Undone {
  const pieces: string[][] = [];
  let clean = true;
  let start = { before: 0, after: 0, now: 0 };
  const keyAt = ({ filled, looseKeys }: Outline, index: number | undefined) => looseKeys[filled.indexOf(index ?? -1)];
  /** Whether the line is in a block of which others changed both the name and the body. */
  function isRewritten(index: number): boolean {
    if (keyAt(after, index) === keyAt(now, toNow[index])) return false;
    const depth = indentOf(after.lines[index] ?? "") + Number(isCloser(after.lines[index] ?? ""));
    const header = after.lines.findLastIndex(
      (line, at) => at < index && toNow[at] === -1 && !isBlank(line) && indentOf(line) < depth,
    );
    const partner = (toNow[index] as number) - (index - header);
    const body = header < 0 || partner < 0 ? [] : bodyOf(after.lines, header);
    return body.length === 0 || !isSame(body, bodyOf(now.lines, partner));
  }
  for (let index = 0; index <= after.lines.length; index++) {
    const end = { before: toBefore[index] ?? before.lines.length, after: index, now: toNow[index] ?? now.lines.length };
    if (end.before < 0 || end.now < 0) continue;
    const part = (alignment: Alignment, offset: number) =>
      alignment.slice(start.after, index).map((partner) => (partner < 0 ? -1 : partner - offset));
    if (end.before > start.before || end.after > start.after || end.now > start.now) {
      const undone = undoRegion({
        before: before.lines.slice(start.before, end.before),
        after: after.lines.slice(start.after, end.after),
        now: now.lines.slice(start.now, end.now),
        toBefore: part(toBefore, start.before),
        toNow: part(toNow, start.now),
        above: after.lines[start.after - 1],
        below: after.lines[index],
        wholeNow: now.lines,
      });
      pieces.push(undone.lines);
      // A block that was rewritten beside one that we removed may as well be a new block, on either side of ours.
      const isBesideRewritten = () => isRewritten(start.after - 1) || isRewritten(index);
      const restoresBlock = end.before - start.before > index - start.after && startsBlock(undone.lines);
      clean &&= undone.clean && !(restoresBlock && isBesideRewritten());
    }
    pieces.push(after.lines.slice(index, index + 1));
    start = { before: end.before + 1, after: index + 1, now: end.now + 1 };
  }
  return { lines: pieces.flat(), clean };
}

/** Undoes our change in one region. A blank line may go with the block above or below, so both readings are tried. */
function undoRegion(region: Region): Undone {
  const { before, after, now } = region;
  if (isSame(after, now) || isSame(before, now)) return { lines: before, clean: true };
  if (isSame(before, after)) return { lines: now, clean: true };
  const results = (["first", "last"] as const).map((prefer) =>
    mergeRegion(
      region,
      withBlankLines(region.toBefore, after, before, prefer),
      withBlankLines(region.toNow, after, now, prefer),
    ),
  );
  const tidied = results.map((result) => ({ ...result, lines: withoutStrandedBlankLines(region, result.lines) }));
  const exact = results.filter(({ lines }, index) => lines.length === tidied[index]?.lines.length);
  // Others who deleted the last block had no blank line left to delete with it, so one of ours must stay away instead.
  const [chosen, other] = exact.length === 0 && now.length === 0 ? tidied : exact;
  if (!chosen) return { ...(results[0] as Undone), clean: false };
  return { ...chosen, clean: chosen.clean && (!other || (other.clean && isSame(chosen.lines, other.lines))) };
}

/** Drops the blank lines that stand where no version had them: at the edge of a block or file, or in a longer run. */
function withoutStrandedBlankLines({ before, after, now, above, below }: Region, lines: string[]): string[] {
  const versions = [before, after, now];
  const depth = depthOf(versions.flat());
  const isBareEdge = (neighbour: string | undefined, at: 0 | -1) =>
    (neighbour === undefined || indentOf(neighbour) < depth) &&
    !versions.some((each) => isBlank(each.at(at) ?? "text"));
  const start = isBareEdge(above, 0) ? lines.findIndex((line) => !isBlank(line)) : 0;
  const end = isBareEdge(below, -1) ? lines.findLastIndex((line) => !isBlank(line)) + 1 : lines.length;
  const longest = Math.max(...versions.map(longestBlankRun));
  let run = 0;
  return (start < 0 ? [] : lines.slice(start, end)).filter((line) => {
    run = isBlank(line) ? run + 1 : 0;
    return run <= longest;
  });
}

function longestBlankRun(lines: string[]): number {
  let [longest, run] = [0, 0];
  for (const line of lines) {
    run = isBlank(line) ? run + 1 : 0;
    longest = Math.max(longest, run);
  }
  return longest;
}

/** Lays the others' changes over the lines that we added and removed, and leaves out those that we added. */
function mergeRegion({ before, after, now, wholeNow }: Region, toBefore: Alignment, toNow: Alignment): Undone {
  const removedAt = new Map(
    unpaired(toBefore, before.length).map(([start, , from, to]) => [start, before.slice(from, to)]),
  );
  const marked: MarkedLine[] = [];
  const markedIndexOf: number[] = [];
  for (let index = 0; index <= after.length; index++) {
    for (const text of removedAt.get(index) ?? []) marked.push({ text, ours: "removed" });
    markedIndexOf.push(marked.length);
    const text = after[index];
    if (text !== undefined) marked.push(toBefore[index] === -1 ? { text, ours: "added" } : { text });
  }

  const kept: string[][] = [];
  const withoutOurs = (some: MarkedLine[]) => some.filter(({ ours }) => ours !== "added").map(({ text }) => text);
  const removedBlock = [...removedAt.values()].some(startsBlock);
  const removedTexts = new Set([...removedAt.values()].flat());
  const isAdded = (line: string, index: number) => toBefore[index] === -1 && !isBlank(line);
  const [firstAdded, lastAdded] = [after.findIndex(isAdded), after.findLastIndex(isAdded)];
  let [at, clean] = [0, true];
  for (const [start, end, from, to] of unpaired(toNow, now.length)) {
    const [first, next] = [(markedIndexOf[start - 1] ?? -1) + 1, markedIndexOf[end] as number];
    const [above, added] = [marked.slice(at, first), now.slice(from, to)];
    const change = theirChange(marked.slice(first, next), added, above, marked[next], wholeNow);
    kept.push(withoutOurs(above), change.lines);
    // A block that we removed could belong above or below a new one, unless what we put in its place shows which.
    const isBesideOurs = after.slice(start, end).every(isBlank) && (end <= firstAdded || start > lastAdded);
    const isOrderUnknown = removedBlock && startsBlock(added) && !(firstAdded >= 0 && isBesideOurs);
    // A line that we seem to have both removed and added was really left alone, so their change of it must stand.
    const dropsKeptLine = after
      .slice(start, end)
      .some((line, offset) => isAdded(line, start + offset) && !isCloser(line) && removedTexts.has(line));
    clean &&= change.clean && (!dropsKeptLine || change.putsBack === true) && !(isOrderUnknown && !change.putsBack);
    at = next;
  }
  return { lines: [...kept.flat(), ...withoutOurs(marked.slice(at))], clean };
}

/** Resolves one change by others, who replaced `gap`, which is everything between two kept lines, with `added`. */
function theirChange(
  gap: MarkedLine[],
  added: string[],
  above: MarkedLine[],
  next: MarkedLine | undefined,
  wholeNow: string[],
): Undone & { putsBack?: true } {
  const removed = gap.filter(({ ours }) => ours === "removed").map(({ text }) => text);
  const replacesOurs = gap.some(({ ours }) => ours === "added");
  const isEnclosed = removed.length > 0 && gap[0]?.ours !== "removed" && gap.at(-1)?.ours !== "removed";
  if (added.length === 0) {
    const depth = depthOf(gap.map(({ text }) => text));
    const header = gap.find(({ text }) => !isBlank(text));
    // If others deleted the whole block in which we changed lines, those lines are gone either way.
    const isWholeBlock = header && !header.ours && !isCloser(header.text) && indentOf(header.text) === depth;
    const endsBlock = isCloser(gap.findLast(({ text }) => indentOf(text) === depth && !isBlank(text))?.text ?? "");
    const isInside = removed.length > 0 && !removed.every(isBlank) && depthOf(removed) > depth;
    if (isWholeBlock && endsBlock && isInside) return { lines: [], clean: !wholeNow.includes(header.text) };
    const isBetweenBlocks = startsBlock(removed) && depthOf(removed) === depth;
    // Others who deleted a paragraph with its blank line may have deleted the heading or function that our lines were of.
    const isOfParagraph = removed.length > 0 && !removed.some(isBlank) && !startsBlock(removed);
    const deleted = gap.filter(({ ours }) => !ours).map(({ text }) => text);
    const losesParagraph = isOfParagraph && deleted.some(isBlank) && !deleted.every(isBlank);
    // Our old lines must not return without what replaced them, or without the lines around them.
    const isOrphaned = losesParagraph || (isEnclosed && !isBetweenBlocks) || (removed.length > 0 && replacesOurs);
    return { lines: removed, clean: !isOrphaned };
  }

  // Others may have put back some or all of what we had removed.
  const differences = runs(removed, added).filter(({ same }) => !same);
  const isPartOfBlock = startsBlock(removed) && !added.every(isBlank) && !startsBlock(added);
  if (!isPartOfBlock && differences.every((run) => run.added.length === 0))
    return { lines: removed, clean: true, putsBack: true };
  if (removed.length > 0 && !isEnclosed && differences.every((run) => run.removed.length === 0))
    return { lines: added, clean: true, putsBack: true };

  const replacedAt = gap.findIndex(({ ours }) => ours !== "removed");
  if (replacedAt >= 0) {
    const lines = removed.slice(0, replacedAt).concat(added, removed.slice(replacedAt));
    return { lines, clean: !replacesOurs && !isEnclosed };
  }
  const isAmidOurs = above.at(-1)?.ours === "added" && next?.ours === "added";
  const isOwnBlock =
    startsBlock(added) &&
    !above.some(({ ours }) => ours === "removed") &&
    depthOf(added) <= depthOf(above.map(({ text }) => text));
  const takesPlaceOfRemoved = removed.length > 0 && next?.ours !== "added";
  const clean = !(isAmidOurs && !isOwnBlock) && !takesPlaceOfRemoved && !extendsOurBlock(above, added);
  return { lines: added.concat(removed), clean };
}

/** Whether lines are indented under the first one, as in a whole function. */
function startsBlock(lines: string[]): boolean {
  const filled = lines.filter((line) => !isBlank(line));
  return filled.some((line) => indentOf(line) > indentOf(filled[0] as string));
}

/** Returns the least indentation among the lines that are not blank. */
function depthOf(lines: string[]): number {
  return lines.reduce((least, line) => (isBlank(line) ? least : Math.min(least, indentOf(line))), Infinity);
}

/** Whether `added` is indented under a line of ours that has no earlier form to take its place. */
function extendsOurBlock(above: MarkedLine[], added: string[]): boolean {
  const first = added.find((line) => !isBlank(line));
  if (first === undefined || isCloser(first) || above.some(({ ours }) => ours === "removed")) return false;
  return above.findLast(({ text }) => !isBlank(text) && indentOf(text) < indentOf(first))?.ours === "added";
}
