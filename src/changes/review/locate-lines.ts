// Finds the lines that a comment is about in a later version of their file.
import { rowsOf, runs } from "../line-diff.ts";

export interface Lines {
  first: number;
  last: number;
}

export type LocatedLines = Lines & { outdated: boolean };

function occurrences(block: string[], rows: string[]): number[] {
  return rows.flatMap((_, at) => (block.every((row, offset) => rows[at + offset] === row) ? [at] : []));
}

/**
 * Finds lines of the text `then` in the text `now`, ignoring indentation. They are outdated once none of them that has
 * a letter or a digit is left, and the result is then the place where they were.
 */
export function locateLines(then: string, { first, last }: Lines, now: string): LocatedLines {
  const [from = [], to = []] = [then, now].map((text) => rowsOf(text).map((row) => row.trim()));
  const block = from.slice(first - 1, last);
  const hasWords = (row: string) => /[\p{L}\p{N}]/u.test(row);
  const counts = block.some(hasWords) ? hasWords : () => true;

  // A moved block is looked for first, because a diff would report it as deleted.
  const found = occurrences(block, to);
  if (found.length === 1 && occurrences(block, from).length === 1) {
    const at = found[0] as number;
    return { first: at + 1, last: at + block.length, outdated: false };
  }

  const kept: number[] = [];
  let [atFrom, atTo, gap, survives] = [0, 0, 0, false];
  for (const { removed, added, same } of runs(from, to)) {
    if (atFrom < first) gap = atTo;
    for (let index = Math.max(atFrom, first - 1); same && index < Math.min(atFrom + removed.length, last); index++) {
      kept.push(atTo + index - atFrom + 1);
      survives ||= counts(from[index] as string);
    }
    atFrom += removed.length;
    atTo += added.length;
  }
  const start = kept[0] ?? Math.min(gap + 1, to.length);
  return { first: start, last: survives ? (kept.at(-1) ?? start) : start, outdated: !survives };
}
