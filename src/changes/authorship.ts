// Carries the author of each line from one version of a file to the next, and stores that without the file's text.
import { crc32, deflateSync, inflateSync } from "node:zlib";
import { alignLines, alignQuickly, indentOf, isBlank, isCloser, unpaired } from "./alignment.ts";
import type { TurnKey } from "./change-log.ts";

/** A line that an agent adds is not new if one of this many latest changes removed it, as a stash does. */
const MAX_LOOK_BACK = 20;
/** Removed lines are remembered up to this number for each file, so that they keep their authors if they return. */
const MAX_REMOVED_LINES = 20_000;
/** Several removed lines are recognised this many lines away from their old place. A single one must be right there. */
const MAX_DRIFT = 10;

export interface Author extends TurnKey {
  at: number;
  uncertain?: boolean;
}

/** The author of each line. A line has none if it is the user's, or older than the record. */
export type Authors = (Author | undefined)[];

/** Neighbouring lines that have left the file, and may come back with a stash or a branch. */
interface Removal {
  /** The index of the line that they stood above. */
  place: number;
  prints: string[];
  authors: Authors;
  /** How many changes were recorded since the one that removed them. It is absent if the user removed them. */
  age?: number;
}

/** What is known about one version of a file. */
export interface Authorship {
  rows: string[];
  /** True when `rows` holds fingerprints in place of the text. */
  hasPrints?: boolean;
  authors: Authors;
  /** The latest come first. */
  removals: Removal[];
}

export const NO_AUTHORSHIP: Authorship = { rows: [], authors: [], removals: [] };

/** Replaces a line's text with a checksum, and keeps what an alignment needs: its depth, and whether it ends a block. */
function printOf(row: string): string {
  if (/^\s*[^\p{L}\p{N}]{0,3}$/u.test(row)) return row;
  return " ".repeat(indentOf(row)) + (isCloser(row) ? "}" : "#") + crc32(row).toString(36);
}

/**
 * Moves on to the version `rows`. `writerOf` gives the author of a new line, by its index. It is left out for a version
 * that no recorded change made.
 */
export function advance(
  known: Authorship,
  rows: string[],
  writerOf?: (index: number) => Author | undefined,
): Authorship {
  const alignment = alignQuickly(known.rows, known.hasPrints ? rows.map(printOf) : rows);
  const authors: Authors = new Array(rows.length).fill(undefined);
  for (let index = 0; index < alignment.length; index++) {
    const partner = alignment[index] as number;
    if (partner >= 0) authors[partner] = known.authors[index];
  }

  const removed: Removal[] = [];
  const earlier = new Set(known.removals);
  for (const [start, end, toStart, toEnd] of unpaired(alignment, rows.length)) {
    const candidates = [...earlier].filter(
      ({ place, age = Infinity }) =>
        place >= start - MAX_DRIFT && place <= end + MAX_DRIFT && (!writerOf || age < MAX_LOOK_BACK),
    );
    const returned = new Map<number, Author | undefined>();
    const added = candidates.length > 0 ? rows.slice(toStart, toEnd).map(printOf) : [];
    for (const removal of candidates) {
      const least = removal.place >= start && removal.place <= end ? 1 : 2;
      if (findReturned(removal, added, least, returned) === removal.prints.length) earlier.delete(removal);
    }
    for (let index = toStart; index < toEnd; index++)
      authors[index] = returned.has(index - toStart) ? returned.get(index - toStart) : writerOf?.(index);
    if (start === end) continue;
    const gone = known.rows.slice(start, end);
    const prints = known.hasPrints ? gone : gone.map(printOf);
    removed.push({ place: toStart, prints, authors: known.authors.slice(start, end), age: writerOf && 0 });
  }

  function moved({ place, age, ...lines }: Removal): Removal {
    let above = place - 1;
    while (above >= 0 && alignment[above] === -1) above--;
    return { ...lines, place: (alignment[above] ?? -1) + 1, age: writerOf && age !== undefined ? age + 1 : age };
  }
  return { rows, authors, removals: worthKeeping(removed, [...earlier].map(moved)) };
}

/**
 * Adds to `returned` the authors of the lines of `added` that are `removal`'s, and returns their number. It takes `least`
 * lines that say something, because a blank line or a `}` proves nothing.
 */
function findReturned(
  { prints, authors }: Removal,
  added: string[],
  least: number,
  returned: Map<number, Author | undefined>,
): number {
  const open = [...added.keys()].filter((index) => !returned.has(index));
  const wanted = new Set(prints);
  if (!open.some((index) => wanted.has(added[index] as string))) return 0;
  const rows = open.map((index) => added[index] as string);
  const pairs = [...alignLines(prints, rows).entries()].filter(([, partner]) => partner >= 0);
  const telling = pairs.filter(([index]) => !isBlank(prints[index] as string) && !isCloser(prints[index] as string));
  const isExact = least === 1 && pairs.length === prints.length && pairs.length === added.length;
  if (telling.length < least && !isExact) return 0;
  for (const [index, partner] of pairs) returned.set(open[partner] as number, authors[index]);
  return pairs.length;
}

function worthKeeping(latest: Removal[], earlier: Removal[]): Removal[] {
  const matters = ({ authors, age = Infinity }: Removal) => age < MAX_LOOK_BACK || authors.some(Boolean);
  let lines = 0;
  const fits = ({ prints }: Removal) => {
    lines += prints.length;
    return lines <= MAX_REMOVED_LINES;
  };
  return [...latest.filter(matters), ...earlier.filter((removal) => matters(removal) && fits(removal))];
}

/** Packs an authorship for the store, without the file's text. */
export function pack({ rows, hasPrints, authors, removals }: Authorship): Buffer {
  const numbers = new Map<Author, number>();
  const numbered = (some: Authors) =>
    some.map((author) => (author ? (numbers.get(author) ?? numbers.set(author, numbers.size).size - 1) : -1));
  const lines = {
    rows: hasPrints ? rows : rows.map(printOf),
    authors: numbered(authors),
    removals: removals.map((removal) => ({ ...removal, authors: numbered(removal.authors) })),
  };
  return deflateSync(JSON.stringify({ ...lines, table: [...numbers.keys()] }));
}

export function unpack(bytes: Uint8Array): Authorship {
  const { rows, authors, removals, table } = JSON.parse(`${inflateSync(bytes)}`);
  const named = (numbers: number[]): Authors => numbers.map((number) => table[number]);
  return {
    rows,
    hasPrints: true,
    authors: named(authors),
    removals: removals.map((removal: { authors: number[] }) => ({ ...removal, authors: named(removal.authors) })),
  };
}
