// Decides which lines of two versions of a file are the same line. A plain diff pairs any `}` with any other, so here
// a line is known by its text together with the lines that it is indented under.
import { diffArrays } from "diff";

/** A stretch that has no unique line and differs in more lines than this counts as rewritten. */
const MAX_EDIT_LENGTH = 400;
/** Matches a line that closes or continues a block. It belongs to the line above it with the same indentation. */
const CLOSER = /^\s*([}\])]|<\/|(end[a-z]*|fi|done|esac|else\w*|elif|except|catch|finally)\b)/;
const LONE_OPENER = /^\s*[{[(]\s*$/;
/** Matches the part of a block's first line that names it, before any parameters. */
const STEM = /^[^(]*/;

export const isBlank = (line: string): boolean => /^[ \t\r\n]*$/.test(line);
export const indentOf = (line: string): number => line.search(/[^ \t]|$/);
export const isCloser = (line: string): boolean => CLOSER.test(line);
export const stemOf = (line: string): string => STEM.exec(line)?.[0] ?? "";

/** One version of a file, prepared for aligning. Blank lines take no part in an alignment. */
export interface Outline {
  lines: string[];
  /** The indexes of the lines that are not blank. */
  filled: number[];
  /** For each line in `filled`, a number that stands for its text and the lines that enclose it. */
  keys: number[];
  /** Like `keys`, except that a key stays the same when an enclosing line's parameters change. */
  looseKeys: number[];
  /** For each line in `filled`, where in `filled` the line is that it is indented under, or -1 at the top level. */
  headers: number[];
  /** How many lines close a block that is not open. `unclosedBlocks` counts indented blocks that nothing closes. */
  strayClosers: number;
  unclosedBlocks: number;
}

/** For each line of one version, its index in the other, or -1. The indexes are in increasing order. */
export type Alignment = Int32Array;

/** Builds a version's outline. Outlines that are to be aligned with each other must share `keyNumbers`. */
export function outlineOf(lines: string[], keyNumbers: Map<string, number>): Outline {
  const filled = lines.flatMap((line, index) => (isBlank(line) ? [] : index));
  const outline: Outline = { lines, filled, keys: [], looseKeys: [], headers: [], strayClosers: 0, unclosedBlocks: 0 };
  const open: { at: number; indent: number; key: number; stem: () => number; closes: boolean }[] = [];
  function numberOf(name: string): number {
    const number = keyNumbers.get(name) ?? keyNumbers.size;
    keyNumbers.set(name, number);
    return number;
  }
  for (const [at, index] of filled.entries()) {
    const line = lines[index] as string;
    const [indent, closes] = [indentOf(line), isCloser(line)];
    const depth = open.length;
    while ((open.at(-1)?.indent ?? -1) > indent) open.pop();
    const ended = depth - open.length;
    const sibling = open.at(-1)?.indent === indent ? open.pop() : undefined;
    outline.unclosedBlocks += Math.max(0, ended - Number(closes));
    outline.strayClosers += Number(closes && (!sibling || (sibling.closes && ended === 0)));
    const isLone = LONE_OPENER.test(line);
    const continuesSibling = sibling && (closes || (!sibling.closes && isLone));
    const parent = continuesSibling ? sibling : open.at(-1);
    // The objects of an array all open with the same line, so each is known by its first line inside as well.
    const firstInside = isLone && !continuesSibling ? lines[filled[at + 1] ?? -1] : "";
    const key = numberOf(`${parent?.key} ${line}${firstInside}`);
    const above = parent?.stem();
    let stem: number | undefined;
    outline.headers.push(open.at(-1)?.at ?? -1);
    open.push({ at, indent, key, closes, stem: () => (stem ??= numberOf(`(${above} ${stemOf(line)}`)) });
    outline.keys.push(key);
    outline.looseKeys.push(parent || isLone ? numberOf(`~${above} ${line}`) : key);
  }
  return outline;
}

/** Pairs the non-blank lines of two versions. Where repeated lines leave a choice, `prefer` says which are paired. */
export function align(from: Outline, to: Outline, prefer: "first" | "last" = "first"): Alignment {
  const ordered = <T>(items: T[]) => (prefer === "first" ? items : items.toReversed());
  const [fromLines, toLines] = [ordered(from.filled), ordered(to.filled)];
  const pairs = new Int32Array(fromLines.length).fill(-1);
  for (const keys of ["keys", "looseKeys"] as const) pairKeys(ordered(from[keys]), ordered(to[keys]), pairs);
  pairTexts(
    fromLines.map((index) => from.lines[index] as string),
    toLines.map((index) => to.lines[index] as string),
    pairs,
  );
  const alignment = new Int32Array(from.lines.length).fill(-1);
  for (const [at, index] of fromLines.entries()) alignment[index] = toLines[pairs[at] as number] ?? -1;
  pairRenamedBlocks(from.lines, to.lines, alignment);
  pairClosers(from.lines, to.lines, alignment);
  return alignment;
}

/**
 * Extends an alignment to the blank lines next to paired lines. `prefer` says which side of a change is tried first.
 */
export function withBlankLines(
  alignment: Alignment,
  from: string[],
  to: string[],
  prefer: "first" | "last",
): Alignment {
  const whole = alignment.slice();
  for (const [start, end, toStart, toEnd] of unpaired(alignment, to.length)) {
    const isPair = (a: number, b: number) => from[a] === to[b] && isBlank(from[a] as string);
    const room = Math.min(end - start, toEnd - toStart);
    let [head, tail] = [0, 0];
    const growHead = () => {
      for (; head + tail < room && isPair(start + head, toStart + head); head++) whole[start + head] = toStart + head;
    };
    if (prefer === "first") growHead();
    for (; head + tail < room && isPair(end - 1 - tail, toEnd - 1 - tail); tail++)
      whole[end - 1 - tail] = toEnd - 1 - tail;
    growHead();
  }
  return whole;
}

/** Aligns every line of two versions, blank ones included. */
export function alignLines(from: string[], to: string[]): Alignment {
  const keyNumbers = new Map<string, number>();
  return withBlankLines(align(outlineOf(from, keyNumbers), outlineOf(to, keyNumbers)), from, to, "first");
}

/**
 * Aligns as `alignLines` does, at a cost that follows the size of the change. A plain diff finds where two long versions
 * differ, and only the blocks around those places are aligned with care.
 */
export function alignQuickly(from: string[], to: string[]): Alignment {
  const alignment = new Int32Array(from.length).fill(-1);
  if (from.length === 0 || to.length === 0) return alignment;
  if (from.length + to.length <= MAX_EDIT_LENGTH) return alignLines(from, to);
  const stretches = differences(from, to);
  let [at, toAt] = [0, 0];
  for (const [start, end, , toEnd] of [...stretches, [from.length, 0, 0, 0] as Stretch]) {
    while (at < start) alignment[at++] = toAt++;
    [at, toAt] = [end, toEnd];
  }
  for (const [start, end, toStart, toEnd] of blocksAround(stretches, from, to)) {
    const part = alignLines(from.slice(start, end), to.slice(toStart, toEnd));
    for (const [offset, partner] of part.entries()) alignment[start + offset] = partner < 0 ? -1 : toStart + partner;
  }
  return alignment;
}

/**
 * Lists where two versions differ, by Myers' algorithm. With too many differences, all between the first and the last
 * counts as one. `diffArrays` is not used, because it first hashes every line, which takes ten times as long.
 */
function differences(from: string[], to: string[]): Stretch[] {
  /** A way through both versions: how far it gets in `from`, and its last added or removed line. */
  type Path = { at: number; edit?: Stretch; previous?: Path };
  function slide(at: number, toAt: number): number {
    let equal = 0;
    while (at + equal < from.length && from[at + equal] === to[toAt + equal]) equal++;
    return at + equal;
  }
  const head = slide(0, 0);
  /** The furthest path for each number of removed lines less added ones. */
  const furthest = new Map<number, Path>([[0, { at: head }]]);
  const goal = from.length - to.length;
  for (let edits = 1; furthest.get(goal)?.at !== from.length; edits++) {
    if (Math.max(edits, Math.abs(goal)) > MAX_EDIT_LENGTH) {
      let tail = 0;
      while (head + tail < Math.min(from.length, to.length) && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
      return [[head, from.length - tail, head, to.length - tail]];
    }
    for (let shift = -edits; shift <= edits; shift += 2) {
      const [removing, adding] = [furthest.get(shift - 1), furthest.get(shift + 1)];
      const removes = removing !== undefined && (!adding || removing.at >= adding.at);
      const previous = (removes ? removing : adding) as Path;
      const at = previous.at + Number(removes);
      const edit: Stretch = [previous.at, at, at - shift - Number(!removes), at - shift];
      furthest.set(shift, { at: slide(at, at - shift), edit, previous });
    }
  }
  const stretches: Stretch[] = [];
  for (let path = furthest.get(goal); path?.edit; path = path.previous) {
    const [start, end, toStart, toEnd] = path.edit;
    const joined = stretches.at(-1)?.[0] === end ? stretches.pop() : undefined;
    stretches.push([start, joined?.[1] ?? end, toStart, joined?.[3] ?? toEnd]);
  }
  return stretches.reverse();
}

/** Widens each stretch over the equal lines around it, up to the edges of its blocks, and joins those that then meet. */
function blocksAround(stretches: Stretch[], from: string[], to: string[]): Stretch[] {
  const blocks: Stretch[] = [];
  for (const [index, [start, end, toStart, toEnd]] of stretches.entries()) {
    const changed = [...from.slice(start, end), ...to.slice(toStart, toEnd)].filter((line) => !isBlank(line));
    const depth = changed.reduce((least, line) => Math.min(least, indentOf(line)), Infinity);
    const opens = (line = "") => !isBlank(line) && !isCloser(line) && indentOf(line) <= depth;
    const [floor, ceiling] = [blocks.at(-1)?.[1] ?? 0, stretches[index + 1]?.[0] ?? from.length];
    let [up, down] = [0, 0];
    while (start - up > floor && (up === 0 || !opens(from[start - up]))) up++;
    while (end + down < ceiling && !opens(from[end + down])) down++;
    const joined = start - up === floor ? blocks.pop() : undefined;
    blocks.push([joined?.[0] ?? start - up, end + down, joined?.[2] ?? toStart - up, toEnd + down]);
  }
  return blocks;
}

/** A range of one version and the range of the other that lies opposite. The ends are exclusive. */
export type Stretch = [start: number, end: number, toStart: number, toEnd: number];

/** Lists the stretches between paired lines in which at least one version has lines. */
export function unpaired(alignment: Alignment, toLength: number): Stretch[] {
  const stretches: Stretch[] = [];
  let [start, toStart] = [0, 0];
  for (let index = 0; index <= alignment.length; index++) {
    const partner = index < alignment.length ? (alignment[index] as number) : toLength;
    if (partner < 0) continue;
    if (index > start || partner > toStart) stretches.push([start, index, toStart, partner]);
    start = index + 1;
    toStart = partner + 1;
  }
  return stretches;
}

/** Runs a patience diff: keys that occur once on each side are paired first, and then the stretches between them. */
function pairKeys(from: number[], to: number[], pairs: Int32Array): void {
  const stretches = unpaired(pairs, to.length);
  for (let stretch = stretches.pop(); stretch; stretch = stretches.pop()) {
    let [start, end, toStart, toEnd] = stretch;
    while (start < end && toStart < toEnd && from[start] === to[toStart]) pairs[start++] = toStart++;
    while (start < end && toStart < toEnd && from[end - 1] === to[toEnd - 1]) pairs[--end] = --toEnd;
    if (start === end || toStart === toEnd) continue;

    const [left, right] = [from.slice(start, end), to.slice(toStart, toEnd)];
    const [onLeft, onRight] = [uniqueIn(left, start), uniqueIn(right, toStart)];
    const anchors = longestRise([...onLeft].map(([key, index]) => [index, onRight.get(key) ?? -1]));
    for (const [index, partner] of anchors) {
      pairs[index] = partner;
      stretches.push([start, index, toStart, partner]);
      [start, toStart] = [index + 1, partner + 1];
    }
    if (anchors.length > 0) {
      stretches.push([start, end, toStart, toEnd]);
      continue;
    }
    for (const { count, added, removed } of diffArrays(left, right, { maxEditLength: MAX_EDIT_LENGTH }) ?? []) {
      if (added) toStart += count;
      else if (removed) start += count;
      else for (let each = 0; each < count; each++) pairs[start++] = toStart++;
    }
  }
}

/** Pairs lines by text alone, starting from unique ones. This finds a renamed block, in which every key has changed. */
function pairTexts(from: string[], to: string[], pairs: Int32Array): void {
  const stretches = unpaired(pairs, to.length).filter(([start, end, toStart, toEnd]) => start < end && toStart < toEnd);
  if (stretches.length === 0) return;
  const [inFrom, inTo] = [uniqueIn(from, 0), uniqueIn(to, 0)];
  for (const [start, end, toStart, toEnd] of stretches) {
    const candidates = from.slice(start, end).map((line, offset): [number, number] => {
      const partner = inFrom.has(line) && !isCloser(line) ? (inTo.get(line) ?? -1) : -1;
      return [start + offset, partner >= toStart && partner < toEnd ? partner : -1];
    });
    const anchors = longestRise(candidates);
    let [floor, toFloor] = [start, toStart];
    for (const [at, [index, partner]] of anchors.entries()) {
      const [ceiling, toCeiling] = anchors[at + 1] ?? [end, toEnd];
      const shift = partner - index;
      let [first, next] = [index, index];
      while (first > floor && first + shift > toFloor && from[first - 1] === to[first - 1 + shift]) first--;
      while (next < ceiling && next + shift < toCeiling && from[next] === to[next + shift]) next++;
      const isAlone = from.slice(first, next).filter((line) => !isCloser(line)).length === 1;
      const hasCompany =
        pairs[first - 1] === first - 1 + shift || (next < end && next === ceiling && next + shift === toCeiling);
      // One common line, such as `return result`, proves nothing unless it is the block's whole body.
      if (isAlone && !hasCompany && !(isOnlyLine(from, index) && isOnlyLine(to, partner))) continue;
      for (let each = first; each < next; each++) pairs[each] = each + shift;
      [floor, toFloor] = [next, next + shift];
    }
  }
}

function isOnlyLine(lines: string[], index: number): boolean {
  return [index - 1, index + 1].every((beside) => indentOf(lines[beside] ?? "") < indentOf(lines[index] as string));
}

/** Returns the lines that are indented under line `header`, without any blank ones at the end. */
export function bodyOf(lines: string[], header: number): string[] {
  const depth = indentOf(lines[header] ?? "");
  let end = header + 1;
  for (let at = end; at < lines.length; at++) {
    if (isBlank(lines[at] as string)) continue;
    if (indentOf(lines[at] as string) <= depth) break;
    end = at + 1;
  }
  return lines.slice(header + 1, end);
}

/** Pairs the bodies of two blocks that stand in the same place and differ only in their first line. */
function pairRenamedBlocks(from: string[], to: string[], alignment: Alignment): void {
  for (const [start, end, toStart, toEnd] of unpaired(alignment, to.length)) {
    const firstFilled = (lines: string[], at: number, limit: number) =>
      at + lines.slice(at, limit).findIndex((line) => !isBlank(line));
    const [header, partner] = [firstFilled(from, start, end), firstFilled(to, toStart, toEnd)];
    if (header < start || partner < toStart) continue;
    const [body, other] = [bodyOf(from, header), bodyOf(to, partner)];
    if (header + body.length >= end || partner + other.length >= toEnd || body.join("") !== other.join("")) continue;
    for (const [offset, line] of body.entries())
      if (!isBlank(line)) alignment[header + 1 + offset] = partner + 1 + offset;
  }
}

/** Pairs the lines that close two blocks, when the blocks already have a paired line inside. */
function pairClosers(from: string[], to: string[], alignment: Alignment): void {
  /** Finds the lines of a stretch that close a block which was opened above it. */
  function closersIn(lines: string[], start: number, end: number): number[] {
    let depth = Number.POSITIVE_INFINITY;
    return lines.slice(start, end).flatMap((line, offset) => {
      if (isBlank(line) || indentOf(line) >= depth) return [];
      depth = indentOf(line);
      return isCloser(line) ? start + offset : [];
    });
  }
  for (const [start, end, toStart, toEnd] of unpaired(alignment, to.length)) {
    const partners = closersIn(to, toStart, toEnd);
    for (const index of closersIn(from, start, end))
      alignment[index] = partners.find((partner) => to[partner] === from[index]) ?? -1;
  }
}

/** Maps each item that occurs exactly once to its index plus `offset`. */
function uniqueIn<T>(items: T[], offset: number): Map<T, number> {
  const indexes = new Map<T, number>();
  for (const [index, item] of items.entries()) indexes.set(item, indexes.has(item) ? -1 : index + offset);
  for (const [item, index] of indexes) if (index < 0) indexes.delete(item);
  return indexes;
}

/** Finds the longest subsequence of `pairs` whose partners increase. A partner of -1 is left out. */
function longestRise(pairs: [index: number, partner: number][]): [number, number][] {
  type Link = { pair: [number, number]; previous?: Link };
  const tails: Link[] = [];
  for (const pair of pairs) {
    if (pair[1] < 0) continue;
    let [low, high] = [0, tails.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((tails[middle] as Link).pair[1] < pair[1]) low = middle + 1;
      else high = middle;
    }
    tails[low] = { pair, previous: tails[low - 1] };
  }
  const rise: [number, number][] = [];
  for (let link = tails.at(-1); link; link = link.previous) rise.push(link.pair);
  return rise.reverse();
}
