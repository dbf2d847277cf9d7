// Remarks on the lines of a diff that are still being written. Each keeps its lines through a reload or a changed file.
import type { Side } from "../../src/protocol/review.ts";
import { Stored } from "./stored.ts";

const MAX_QUOTED_LINES = 20;
const MAX_QUOTED_LENGTH = 200;

export interface LineDraft {
  key: string;
  side: Side;
  first: number;
  last: number;
  text: string;
  /** The start of the chosen lines, by which they are found again. */
  quote: string[];
  /** The line above and the line below, which tell equal lines apart. */
  neighbours: [above: string, below: string];
}

/** The drafts of each diff. Only a draft that has text is stored. */
export const lineDrafts = new Stored<LineDraft[]>("line-drafts", []);

export const rowsOf = (text: string): string[] => text.replace(/\n$/, "").split("\n");

const shortened = (row = "") => row.slice(0, MAX_QUOTED_LENGTH);

/** Describes the lines `first` to `last` of `rows` well enough for `locateDraft`. */
export function quoteLines(rows: string[], first: number, last: number): Pick<LineDraft, "quote" | "neighbours"> {
  const quote = rows.slice(first - 1, Math.min(last, first - 1 + MAX_QUOTED_LINES)).map(shortened);
  return { quote, neighbours: [shortened(rows[first - 2]), shortened(rows[last])] };
}

/** Finds a draft's lines in `rows`. If they are gone, it keeps its numbers as far as they exist, and is `outdated`. */
export function locateDraft<T extends Omit<LineDraft, "key">>(draft: T, rows: string[]): T & { outdated: boolean } {
  const { first, last, quote, neighbours } = draft;
  const span = last - first;
  const matchesAt = (line: number) => quote.every((row, offset) => shortened(rows[line - 1 + offset]) === row);
  const keptNeighbours = (line: number) =>
    Number(shortened(rows[line - 2]) === neighbours[0]) + Number(shortened(rows[line + span]) === neighbours[1]);
  const [found] = rows
    .flatMap((_, index) => (matchesAt(index + 1) ? index + 1 : []))
    .sort((a, b) => keptNeighbours(b) - keptNeighbours(a) || Math.abs(a - first) - Math.abs(b - first));
  const start = Math.min(found ?? first, rows.length);
  return { ...draft, first: start, last: Math.min(start + span, rows.length), outdated: found === undefined };
}

/** Stores `draft` among the drafts of the diff `id`, or removes it if it has no text. */
export function storeDraft(id: string, draft: LineDraft): void {
  const others = lineDrafts.get(id).filter(({ key }) => key !== draft.key);
  lineDrafts.set(draft.text ? [...others, draft] : others, id);
}
