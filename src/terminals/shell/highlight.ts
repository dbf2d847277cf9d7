// Highlights diffs, JSON, URLs and paths in a command's output.
import type { Line, Span } from "../../protocol/history.ts";
import { highlightCode } from "../../transcript/code.ts";

export const HUNK_HEADER = /^@@+ -\d/;

const DIFF_HEADER = /^(diff -|--- \S|\+\+\+ \S|index [\da-f]+\.\.)/;
const URL = /\b[a-z]{2,10}:\/\/[^\s<>"'`]*[^\s<>"'`.,;:!?)\]}]/;
const WORD = /(?<![\p{L}\d_.~@+/-])[\p{L}\d_.~@+/-]+(?::\d+){0,2}/u;
const REFERENCE = new RegExp(`(${URL.source})|${WORD.source}`, "gu");
/** Matches a word that starts as only paths do, or has a folder and an extension, or has a line number. */
const PATH = /^(~|\.\.?)?\/[^/]|\/[^/]*\.\p{L}[\p{L}\d]*\.?$|\.\p{L}+:\d/u;

function diffStyle(text: string, isDiff: boolean): string | undefined {
  if (HUNK_HEADER.test(text)) return "Meta";
  if (DIFF_HEADER.test(text)) return "Bold";
  return isDiff ? { "+": "Added", "-": "Removed" }[text.charAt(0)] : undefined;
}

function references(text: string): Span[] {
  if (!/[/:]/.test(text)) return [];
  const spans: Span[] = [];
  for (const { 0: match, 1: url, index } of text.matchAll(REFERENCE)) {
    if (!url && !PATH.test(match)) continue;
    const start = Buffer.byteLength(text.slice(0, index));
    spans.push([start, start + Buffer.byteLength(match), url ? "Link" : "Path"]);
  }
  return spans;
}

/** Highlights one line. `isDiff` says that a hunk has begun above. The program's own colours come last, so they win. */
export function highlightLine({ text, spans = [] }: Line, isDiff: boolean): Line {
  const style = diffStyle(text, isDiff);
  const found: Span[] = style ? [[0, Buffer.byteLength(text), style]] : references(text);
  return found.length + spans.length > 0 ? { text, spans: [...found, ...spans] } : { text };
}

function isJson(text: string): boolean {
  try {
    return /^\s*[[{]/.test(text) && typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

/** Highlights uncoloured lines that are one JSON value, or one each. Otherwise it returns undefined. */
export function highlightJson(lines: Line[]): Line[] | undefined {
  const rows = lines.map(({ text }) => text);
  if (lines.some(({ spans }) => spans) || !(rows.every(isJson) || isJson(rows.join("\n")))) return undefined;
  return highlightCode("json", rows)?.map(({ text, spans }) => ({ text, spans }));
}
