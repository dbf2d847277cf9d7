// Builds styled lines, and splits text into lines. A style names the highlight group `AgentWorkbench<Style>`.
import type { Line, Span } from "../protocol/history.ts";

/** A longer line is broken into several, because redrawing and restyling a line costs its whole length. */
export const MAX_LINE_LENGTH = 4096;

export const BLANK: Line = { text: "" };

export type Piece = string | [text: string, style: string];

/** A change at the end of some lines: the last `drop` of them are removed, and then `lines` are added. */
export interface TailChange {
  drop: number;
  lines: Line[];
}

/** Joins pieces of text into a line, with a span for each piece that has a style. */
export function styled(pieces: Piece[], rest?: Pick<Line, "fill" | "fold">): Line {
  const spans: Span[] = [];
  let text = "";
  let column = 0;
  for (const piece of pieces) {
    const [words, style] = typeof piece === "string" ? [piece] : piece;
    const end = column + Buffer.byteLength(words);
    if (style && words) spans.push([column, end, style]);
    text += words;
    column = end;
  }
  return spans.length > 0 ? { text, spans, ...rest } : { text, ...rest };
}

/** Splits text at line ends and at `MAX_LINE_LENGTH`. The last row is the one that more text would extend. */
export function rowsOf(text: string): string[] {
  return text.split(/\r?\n/).flatMap((line) => {
    const rows: string[] = [];
    let start = 0;
    // A final CR does not count, because its LF may still be to come.
    while (line.length - start > MAX_LINE_LENGTH + (line.endsWith("\r") ? 1 : 0)) {
      const splitsPair = (line.codePointAt(start + MAX_LINE_LENGTH - 1) ?? 0) > 0xffff;
      const end = start + MAX_LINE_LENGTH - (splitsPair ? 1 : 0);
      rows.push(line.slice(start, end));
      start = end;
    }
    return [...rows, line.slice(start)];
  });
}

/** Splits text into lines that keep their line ends. */
export function linesWithEnds(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Returns the first line that has text, cut to `length` characters, with an ellipsis where anything is left out. */
export function headline(text: string, length: number): string {
  const trimmed = text.trim();
  const [first = ""] = trimmed.slice(0, length * 2).split(/[\r\n]/, 1);
  const kept = [...first].slice(0, length).join("");
  return kept === trimmed ? kept : `${kept.trimEnd()}…`;
}
