// Lines up the columns of a Markdown table with padding that is only drawn, so a yank gives the original.
import stringWidth from "fast-string-width";
import type { Line } from "../protocol/history.ts";

/** Columns that would end further right stay as they are: padding would only make their rows wrap. */
const MAX_ALIGNED_WIDTH = 78;
/** Padding costs the editor a lasting mark for each cell, seen or not. */
const MAX_ALIGNED_ROWS = 300;

export const CELL_BAR = /(?<!\\)\|/g;
export const isTableRow = (text: string): boolean => /^\s*\|.*\|\s*$/.test(text);
export const isTableRule = (text: string): boolean => isTableRow(text) && /^[\s|:-]+$/.test(text);

/** What stands before each bar, the indent first. */
function cellsOf(text: string): string[] {
  return text.split(CELL_BAR).slice(0, -1);
}

export class Table {
  readonly #rows: Line[] = [];
  readonly #widths: number[] = [];

  /** The lines that change: the new row, or all of them if it has widened a column. */
  add(row: Line): Line[] {
    if (this.#rows.length >= MAX_ALIGNED_ROWS) return [row];
    const before = this.#alignedWidths().join();
    for (const [index, cell] of cellsOf(row.text).entries()) {
      this.#widths[index] = Math.max(this.#widths[index] ?? 0, stringWidth(cell));
    }
    this.#rows.push(row);
    const widths = this.#alignedWidths();
    return (widths.join() === before ? [row] : this.#rows).map((line) =>
      padded(line, widths, line === this.#rows[1] && isTableRule(line.text)),
    );
  }

  #alignedWidths(): number[] {
    let edge = 0;
    return this.#widths.filter((width) => {
      edge += width + 1;
      return edge <= MAX_ALIGNED_WIDTH;
    });
  }
}

function padded(line: Line, widths: number[], isRule: boolean): Line {
  const pads: Line["pads"] = [];
  let bar = -1;
  for (const [index, cell] of cellsOf(line.text).slice(0, widths.length).entries()) {
    bar += 1 + Buffer.byteLength(cell);
    const missing = (widths[index] ?? 0) - stringWidth(cell);
    const lastDash = isRule ? cell.lastIndexOf("-") : -1;
    if (missing === 0) continue;
    pads.push(lastDash < 0 ? [bar, " ".repeat(missing)] : [bar - cell.length + lastDash, "-".repeat(missing)]);
  }
  return pads.length > 0 ? { ...line, pads } : line;
}
