// Turns streamed Markdown into styled lines. Appending text costs what it adds, not what came before it.
import type { Line, Span } from "../protocol/history.ts";
import { highlightCode } from "./code.ts";
import { rowsOf, type TailChange } from "./lines.ts";
import { styleProse } from "./prose.ts";
import { Table } from "./table.ts";

export interface TextStream {
  append(text: string): TailChange;
}

interface Fence {
  marker: string;
  language: string;
  rows: string[];
}

/** Streams text in which each row is styled without regard to the others. */
export class PlainStream implements TextStream {
  #unfinished = "";

  readonly #style: (row: string) => Line;

  constructor(style: (row: string) => Line) {
    this.#style = style;
  }

  append(text: string): TailChange {
    const drop = this.#unfinished ? 1 : 0;
    const rows = rowsOf(this.#unfinished + text);
    this.#unfinished = rows.at(-1) ?? "";
    return { drop, lines: (this.#unfinished ? rows : rows.slice(0, -1)).map(this.#style) };
  }
}

export class MarkdownStream implements TextStream {
  readonly #width: number | undefined;
  #unfinished = "";
  #showsUnfinished = false;
  /** The last finished row if it was prose, because the next row may turn it into a table's header. */
  #lastProse = "";
  #fence: Fence | undefined;
  #table: Table | undefined;

  /** Tables are drawn to fit `width` cells. Without a width, they stay as they were written. */
  constructor(width?: number) {
    this.#width = width;
  }

  append(text: string): TailChange {
    const change: TailChange = { drop: this.#showsUnfinished ? 1 : 0, lines: [] };
    const rows = rowsOf(this.#unfinished + text);
    this.#unfinished = rows.pop() ?? "";
    for (const row of rows) this.#finishRow(row, change);
    if (this.#table && rows.length > 0) extend(change, this.#table.draw());
    // A table's row appears only once it is whole, because each word of it could change every column.
    this.#showsUnfinished = this.#unfinished !== "" && !(this.#table && /^\s*\|/.test(this.#unfinished));
    if (this.#showsUnfinished) change.lines.push((this.#fence ? codeLine : styleProse)(this.#unfinished));
    return change;
  }

  #finishRow(row: string, change: TailChange): void {
    const [, marker, info = ""] = /^\s*(`{3,}(?!.*`)|~{3,})\s*(.*)$/.exec(row) ?? [];
    const [fence, above] = [this.#fence, this.#lastProse];
    this.#lastProse = "";
    if (this.#table && !marker && row.includes("|")) {
      this.#table.add(row);
      return;
    }
    if (this.#table) extend(change, this.#table.draw());
    this.#table = this.#width === undefined ? undefined : Table.startingWith(above, row, this.#width);
    if (this.#table) return;

    if (!fence && marker) {
      this.#fence = { marker, language: /^[\w+#-]*/.exec(info)?.[0] ?? "", rows: [] };
      change.lines.push(fenceLine(row, marker, "╭"));
    } else if (!fence) {
      this.#lastProse = row;
      change.lines.push(styleProse(row));
    } else if (marker?.startsWith(fence.marker) && !info) {
      const highlighted = highlightCode(fence.language, fence.rows) ?? [];
      extend(change, { drop: highlighted.length, lines: [...highlighted, fenceLine(row, marker, "╰")] });
      this.#fence = undefined;
    } else {
      fence.rows.push(row);
      change.lines.push(codeLine(row));
    }
  }
}

/** Makes `change` do what it did and then what `next` does. */
function extend(change: TailChange, next: TailChange): void {
  const droppedHere = Math.min(next.drop, change.lines.length);
  change.lines.length -= droppedHere;
  change.drop += next.drop - droppedHere;
  for (const line of next.lines) change.lines.push(line);
}

function codeLine(text: string): Line {
  return { text, fill: "CodeBlock" };
}

/** Shows a fence as a corner and a rule, with the language between them. It is as wide as the text that it conceals. */
function fenceLine(text: string, marker: string, corner: string): Line {
  const start = Buffer.byteLength(text.slice(0, text.indexOf(marker)));
  const hasLabel = text.trim() !== marker;
  const spans = [...marker].map((_, index): Span => {
    const symbol = index === 0 ? corner : hasLabel && index === marker.length - 1 ? " " : "─";
    return [start + index, start + index + 1, "Dim", symbol];
  });
  if (hasLabel) spans.push([start + marker.length, Buffer.byteLength(text), "Dim"]);
  return { text, fill: "CodeBlock", spans, rule: text.trimEnd().length + (hasLabel ? 1 : 0) };
}

export function renderMarkdown(text: string, width?: number): Line[] {
  return new MarkdownStream(width).append(`${text.trimEnd()}\n`).lines;
}
