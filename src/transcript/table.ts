// Draws a Markdown table as a grid that fits a window. Each line carries its Markdown in `source`, for a yank.
import stringWidth from "fast-string-width";
import type { Line } from "../protocol/history.ts";
import { type Piece, styled, type TailChange } from "./lines.ts";
import { inlineSpans } from "./prose.ts";

/** Only this many rows decide the widths of the columns, so that a later row never redraws all earlier ones. */
const MEASURED_ROWS = 300;
/** A column is kept wide enough for words up to this length, if there is room. */
const MAX_UNBROKEN_WORD = 30;
/** If a column would have to wrap at fewer cells than this, each row is listed as `heading: value` lines. */
const MIN_WRAPPED_WIDTH = 8;

/** This is made on first use, because loading its Unicode data would slow the start of the daemon. */
let graphemes: Intl.Segmenter | undefined;

type Alignment = "left" | "center" | "right";

/** A word, or the space between two words. A word has several pieces where its style changes. */
interface Word {
  pieces: [text: string, style: string][];
  width: number;
  isSpace: boolean;
}

/** A cell's paragraphs, which `<br>` separates. */
type Cell = Word[][];

interface Row {
  source: string;
  cells: Cell[];
}

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const widthOf = (words: Word[]) => sum(words.map(({ width }) => width));

function splitCells(row: string): string[] {
  return row
    .trim()
    .replace(/^\||(?<!\\)\|$/g, "")
    .split(/(?<!\\)\|/);
}

/** Returns the words of some inline Markdown as they are shown, with the markers left out. */
function wordsOf(markdown: string, baseStyle: string): Word[] {
  const characters = markdown.split("");
  const styles = characters.map(() => baseStyle);
  for (const [from, to, style, symbol] of inlineSpans(markdown)) {
    styles.fill(style, from, to);
    if (symbol !== undefined) characters.fill("", from, to)[from] = symbol;
  }
  const words: Word[] = [];
  for (const [index, character] of characters.entries()) {
    if (!character) continue;
    const [isSpace, style = ""] = [character === " ", styles[index]];
    if (words.at(-1)?.isSpace !== isSpace) words.push({ pieces: [], width: 0, isSpace });
    const { pieces } = words.at(-1) as Word;
    const last = pieces.at(-1);
    if (last?.[1] === style) last[0] += character;
    else pieces.push([character, style]);
  }
  for (const word of words) word.width = sum(word.pieces.map(([text]) => stringWidth(text)));
  return words;
}

function parseCell(markdown: string, baseStyle: string): Cell {
  const text = markdown.replaceAll("\\|", "|").replaceAll(/\p{Cc}/gu, " ");
  // The lookahead leaves a `<br>` alone if it is inside a code span.
  const paragraphs = text.split(/<br ?\/?>(?=[^`]*(?:`[^`]*`[^`]*)*$)/i);
  return paragraphs.map((paragraph) => wordsOf(paragraph.trim(), baseStyle));
}

/** Breaks a word that is wider than its column into its characters, so that it can wrap anywhere. */
function charactersOf({ pieces }: Word): Word[] {
  graphemes ??= new Intl.Segmenter();
  const segmenter = graphemes;
  return pieces.flatMap(([text, style]) =>
    [...segmenter.segment(text)].map(({ segment }): Word => {
      return { pieces: [[segment, style]], width: stringWidth(segment), isSpace: false };
    }),
  );
}

function wrap(paragraph: Word[], width: number): Word[][] {
  const rows: Word[][] = [[]];
  let used = 0;
  for (const word of paragraph.flatMap((each) => (each.width > width && !each.isSpace ? charactersOf(each) : each))) {
    if (used + word.width > width && used > 0) {
      rows.push([]);
      used = 0;
    }
    if (word.isSpace && used === 0) continue;
    rows.at(-1)?.push(word);
    used += word.width;
  }
  return rows.map((row) => (row.at(-1)?.isSpace ? row.slice(0, -1) : row));
}

/** Joins neighbouring pieces of one style, so that the editor draws one span for them. */
function piecesOf(words: Word[]): Piece[] {
  const joined: [string, string][] = [];
  for (const [text, style] of words.flatMap(({ pieces }) => pieces)) {
    const last = joined.at(-1);
    if (last?.[1] === style) last[0] += text;
    else joined.push([text, style]);
  }
  return joined;
}

/** Shares `room` among columns by narrowing the widest ones first. Returns nothing if they would be too narrow to read. */
function fitColumns(wanted: number[], longestWords: number[], room: number): number[] | undefined {
  for (const unbroken of [MAX_UNBROKEN_WORD, MIN_WRAPPED_WIDTH]) {
    const widths = wanted.map((width, column) =>
      Math.min(width, Math.max(MIN_WRAPPED_WIDTH, Math.min(longestWords[column] ?? 0, unbroken))),
    );
    if (sum(widths) > room) continue;
    for (let spare = room - sum(widths); spare > 0; spare--) {
      const narrowest = Math.min(...widths.filter((width, column) => width < (wanted[column] ?? 0)));
      const column = widths.findIndex((width, each) => width === narrowest && width < (wanted[each] ?? 0));
      if (column < 0) break;
      widths[column] = narrowest + 1;
    }
    return widths;
  }
  return undefined;
}

/** Gives the first of `lines` the row's Markdown, and marks the others as belonging to it. */
function withSource(source: string, lines: Line[]): Line[] {
  return lines.map((line, index) => ({ ...line, source: index === 0 ? source : "" }));
}

export class Table {
  readonly #indent: string;
  readonly #room: number;
  readonly #alignments: Alignment[];
  readonly #delimiter: string;
  readonly #header: Row;
  readonly #rows: Row[] = [];
  readonly #wantedWidths: number[];
  readonly #longestWords: number[];
  /** What `draw` has returned so far. At first, that is the header as a line of prose. */
  #drawn = { layout: "", rows: 0, lines: 1 };

  /** Returns a table if these two rows of Markdown begin one. */
  static startingWith(header: string, delimiter: string, width: number): Table | undefined {
    if (!header.includes("|") || !delimiter.includes("|")) return undefined;
    const marks = splitCells(delimiter);
    const isTable = marks.every((mark) => /^\s*:?-+:?\s*$/.test(mark)) && marks.length === splitCells(header).length;
    return isTable ? new Table(header, delimiter, width) : undefined;
  }

  private constructor(header: string, delimiter: string, width: number) {
    this.#indent = /^ {0,8}/.exec(header)?.[0] ?? "";
    this.#delimiter = delimiter;
    this.#alignments = splitCells(delimiter).map((mark) =>
      !mark.trim().endsWith(":") ? "left" : mark.trim().startsWith(":") ? "center" : "right",
    );
    // Each column has a bar and two spaces, and one more bar ends the row.
    this.#room = width - this.#indent.length - 3 * this.#alignments.length - 1;
    this.#wantedWidths = this.#alignments.map(() => 1);
    this.#longestWords = this.#alignments.map(() => 1);
    this.#header = this.#parse(header, "Bold");
  }

  add(source: string): void {
    this.#rows.push(this.#parse(source, ""));
  }

  /** Returns what has changed since the last call: only the new rows, unless they have changed a column's width. */
  draw(): TailChange {
    const widths = fitColumns(this.#wantedWidths, this.#longestWords, this.#room);
    const isWrapped = sum(this.#wantedWidths) > this.#room;
    const layout = `${widths} ${isWrapped}`;
    const keepsRows = layout === this.#drawn.layout;
    if (keepsRows && this.#drawn.rows === this.#rows.length) return { drop: 0, lines: [] };

    const lines = keepsRows ? [] : this.#heading(widths);
    for (let index = keepsRows ? this.#drawn.rows : 0; index < this.#rows.length; index++) {
      const row = this.#rows[index] as Row;
      // Rows of several lines need a border between them to be told apart.
      if (index > 0 && isWrapped) lines.push(this.#border(widths, "├┼┤"));
      lines.push(...withSource(row.source, widths ? this.#gridLines(row, widths) : this.#listLines(row)));
    }
    lines.push(this.#border(widths, "└┴┘"));
    const drop = keepsRows ? 1 : this.#drawn.lines;
    this.#drawn = { layout, rows: this.#rows.length, lines: this.#drawn.lines - drop + lines.length };
    return { drop, lines };
  }

  #parse(source: string, style: string): Row {
    const given = splitCells(source);
    const last = this.#alignments.length - 1;
    // Cells beyond the header's go into the last column, so that no text is hidden.
    const cells = this.#alignments.map((_, column) =>
      parseCell(column === last ? given.slice(last).join("|") : (given[column] ?? ""), style),
    );
    for (const [column, cell] of this.#rows.length < MEASURED_ROWS ? cells.entries() : []) {
      const words = cell.flat().map(({ width }) => width);
      this.#wantedWidths[column] = Math.max(this.#wantedWidths[column] ?? 0, ...cell.map(widthOf));
      this.#longestWords[column] = Math.max(this.#longestWords[column] ?? 0, ...words);
    }
    return { source, cells };
  }

  #heading(widths: number[] | undefined): Line[] {
    const names = this.#header.cells.flatMap((cell, column) => [column > 0 ? " · " : "", ...piecesOf(cell.flat())]);
    const lines = widths ? this.#gridLines(this.#header, widths) : [styled([this.#indent, ...names])];
    return [
      ...withSource(this.#header.source, [this.#border(widths, "┌┬┐"), ...lines]),
      ...withSource(this.#delimiter, [this.#border(widths, "├┼┤")]),
    ];
  }

  /** `corners` has the characters for the left end, the joints and the right end. */
  #border(widths: number[] | undefined, [left, joint, right]: string): Line {
    if (!widths) return { text: "", rule: this.#indent.length, source: "" };
    const border = left + widths.map((width) => "─".repeat(width + 2)).join(joint) + right;
    return { ...styled([this.#indent, [border, "Dim"]]), source: "" };
  }

  #gridLines({ cells }: Row, widths: number[]): Line[] {
    const wrapped = cells.map((cell, column) => cell.flatMap((paragraph) => wrap(paragraph, widths[column] ?? 0)));
    return Array.from({ length: Math.max(...wrapped.map(({ length }) => length)) }, (_, index) => {
      const pieces = wrapped.flatMap((rows, column): Piece[] => {
        const words = rows[index] ?? [];
        const spare = Math.max(0, (widths[column] ?? 0) - widthOf(words));
        const before = { left: 0, center: Math.floor(spare / 2), right: spare }[this.#alignments[column] ?? "left"];
        return [" ".repeat(before + 1), ...piecesOf(words), " ".repeat(spare - before + 1), ["│", "Dim"]];
      });
      return styled([this.#indent, ["│", "Dim"], ...pieces]);
    });
  }

  #listLines({ cells }: Row): Line[] {
    return cells.flatMap((cell, column) => {
      const name = piecesOf(this.#header.cells[column]?.flat() ?? []);
      return cell.map((words, index) =>
        styled([this.#indent, ...(index ? ["  "] : [...name, ": "]), ...piecesOf(words)]),
      );
    });
  }
}
