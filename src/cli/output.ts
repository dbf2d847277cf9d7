// Prints the command's output. Text from agents and files passes through here, and so cannot control the terminal.
import { styleText } from "node:util";
import type { Request } from "../protocol/requests.ts";

export const Exit = { done: 0, failed: 1, usage: 2, waiting: 3 } as const;

export interface JsonOption {
  json?: boolean;
}

let shownStage = "";

type Colour = Parameters<typeof styleText>[0];

/** Drops colour codes, and makes every other control character visible. */
export function sanitize(text: string): string {
  return text
    .replaceAll(/\p{Cc}(?:\[[\d;]*m)?/gu, (match) => (match.length > 1 && match[0] === "\x1b" ? "" : match))
    .replaceAll("\r\n", "\n")
    .replaceAll(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Makes the characters visible with which a terminal would draw a command or a diff in another order than it has. */
function markReordering(text: string): string {
  return text.replaceAll(/[\u202a-\u202e\u2066-\u2069]/g, (control) => `\\u${control.charCodeAt(0).toString(16)}`);
}

export function write(text: string, colour?: Colour): void {
  const safe = process.stdout.isTTY ? markReordering(sanitize(text)) : sanitize(text);
  process.stdout.write(colour ? styleText(colour, safe) : safe);
}

export function print(text: string, colour?: Colour): void {
  write(text, colour);
  write("\n");
}

/** Prints a line on standard error, apart from the command's result. */
export function remark(text: string): void {
  process.stderr.write(`${sanitize(text)}\n`);
}

/**
 * Shows progress. On a terminal each text replaces the last, and no text clears it. Elsewhere each stage gets a line.
 */
export function showProgress(text = ""): void {
  const stage = text.replaceAll(/\d+/g, "");
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${sanitize(text)}`);
  else if (text && stage !== shownStage) remark(text);
  shownStage = stage;
}

export function printJson(value: unknown): void {
  const escaped = (control: string) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(`${JSON.stringify(value, null, 2).replaceAll(/[\x7f-\x9f]/g, escaped)}\n`);
}

export function printResult({ json }: JsonOption, value: unknown, text: string): void {
  if (json) printJson(value);
  else print(text);
}

/** Joins the lines of a text, so that it cannot pass for several rows of a list. */
export const oneLine = (text: string): string => text.replaceAll(/\r?\n|\t/g, " ");

/** Lays rows out in aligned columns. */
export function table(cells: string[][]): string {
  const rows = cells.map((row) => row.map(oneLine));
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

/** Shortens an id for display. pi's ids begin with the time, so they need more than eight characters to differ. */
export function shortId(id: string): string {
  return id.slice(0, id[14] === "7" ? 13 : 8);
}

export function hasTerminal(): boolean {
  return Boolean(process.stdin.isTTY && process.stdout.isTTY);
}

export function printPatch(patch: string): void {
  for (const row of patch ? patch.trimEnd().split("\n") : []) {
    print(row, row.startsWith("+") ? "green" : row.startsWith("-") ? "red" : "dim");
  }
}

/** Prints every line of `text` behind `indent`. */
export function printIndented(indent: string, text: string, colour?: Colour): void {
  for (const row of text.split("\n")) print(indent + row, colour);
}

/** Prints why a request needs consent, and what its sandbox allows. */
export function printReasons({ reasons = [], warning, sandbox, input }: Request, indent = ""): void {
  if (input) printIndented(indent, input, "dim");
  for (const reason of reasons) printIndented(indent, `· ${reason}`);
  if (warning) printIndented(`${indent}! `, warning, "yellow");
  if (sandbox) printIndented(indent, sandbox, "dim");
}
