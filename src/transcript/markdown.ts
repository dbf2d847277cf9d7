// Markdown to styled lines, a piece at a time: a piece costs what it adds, not what came before.
import type { Line } from "../protocol/history.ts";
import { highlightCode } from "./code.ts";
import { rowsOf } from "./lines.ts";
import { styleProse } from "./prose.ts";
import { isTableRow, Table } from "./table.ts";

/** Drop the last `drop` lines, then add `lines`. */
export interface TailChange {
  drop: number;
  lines: Line[];
}

export interface TextStream {
  append(text: string): TailChange;
}

interface Fence {
  marker: string;
  language: string;
  rows: string[];
}

/** Text whose rows are styled each by itself. */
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
  #unfinished = "";
  #fence: Fence | undefined;
  #table: Table | undefined;

  append(text: string): TailChange {
    const change: TailChange = { drop: this.#unfinished ? 1 : 0, lines: [] };
    const rows = rowsOf(this.#unfinished + text);
    this.#unfinished = rows.pop() ?? "";
    for (const row of rows) this.#finishRow(row, change);
    if (this.#unfinished) change.lines.push(this.#fence ? codeLine(this.#unfinished) : styleProse(this.#unfinished));
    return change;
  }

  #finishRow(row: string, change: TailChange): void {
    const [, marker, info = ""] = /^\s*(`{3,}(?!.*`)|~{3,})\s*(.*)$/.exec(row) ?? [];
    const fence = this.#fence;
    this.#table = !fence && isTableRow(row) ? (this.#table ?? new Table()) : undefined;
    if (this.#table) {
      const rows = this.#table.add(styleProse(row));
      replaceLast(change, rows.length - 1, rows);
    } else if (!fence) {
      if (marker) this.#fence = { marker, language: /^[\w+#-]*/.exec(info)?.[0] ?? "", rows: [] };
      change.lines.push(marker ? fenceLine(row, marker) : styleProse(row));
    } else if (marker?.startsWith(fence.marker) && !info) {
      const highlighted = highlightCode(fence.language, fence.rows) ?? [];
      replaceLast(change, highlighted.length, highlighted);
      change.lines.push(fenceLine(row, marker));
      this.#fence = undefined;
    } else {
      fence.rows.push(row);
      change.lines.push(codeLine(row));
    }
  }
}

/** Some of the `count` may be this change's own, and the others earlier ones'. */
function replaceLast(change: TailChange, count: number, lines: Line[]): void {
  const replacedHere = Math.min(count, change.lines.length);
  change.lines.length -= replacedHere;
  change.drop += count - replacedHere;
  for (const line of lines) change.lines.push(line);
}

function codeLine(text: string): Line {
  return { text, fill: "CodeBlock" };
}

function fenceLine(text: string, marker: string): Line {
  const end = Buffer.byteLength(text.slice(0, text.indexOf(marker))) + marker.length;
  return {
    text,
    fill: "CodeBlock",
    spans: [
      [end - marker.length, end, "Marker", ""],
      [end, Buffer.byteLength(text), "Dim"],
    ],
  };
}

export function renderMarkdown(text: string): Line[] {
  return new MarkdownStream().append(`${text.trimEnd()}\n`).lines;
}
