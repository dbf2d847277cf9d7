// Cuts the words around a search hit out of a block's text.
import { Lexer, type MarkedToken, type Token } from "marked";
import { folded } from "./search-index.ts";

const [LEAD, SNIPPET] = [24, 160];

/** Only this much on each side of a hit is read as Markdown, so that a long answer costs no more than a short one. */
const REACH = 500;

const FENCE = /^\s*(```|~~~)/;
const LINE_MARKS = /^\s*(?:(?:>|#{1,6}\s|[-*+]\s|\d+[.)]\s|\[[ xX]\]\s)\s*)+/;
const RULE = /^[\s|:*_=-]*$/;

/** Returns about a line of `text`, starting shortly before the character `at`. */
export function snippetOf(text: string, at: number): string {
  const lineStart = at > 0 ? text.lastIndexOf("\n", at - 1) + 1 : 0;
  const earliest = Math.max(lineStart, at - LEAD);
  // The snippet starts after a space if it can, so that it does not begin in the middle of a word.
  const from = earliest > lineStart ? earliest + text.slice(earliest, at).indexOf(" ") + 1 : earliest;
  const words = text
    .slice(from, from + SNIPPET)
    .toWellFormed()
    .replaceAll(/\s+/g, " ")
    .trim();
  return `${from > lineStart ? "…" : ""}${words}${from + SNIPPET < text.trimEnd().length ? "…" : ""}`;
}

function wordsOf(tokens: Token[]): string {
  const textOf = (token: MarkedToken) =>
    "tokens" in token && token.tokens ? wordsOf(token.tokens) : "text" in token ? token.text : " ";
  return tokens.map((token) => textOf(token as MarkedToken)).join("");
}

function withoutMarks(line: string): string {
  const cells = /^\s*\|/.test(line) ? line.replaceAll(/(?<!\\)\|/g, " ") : line;
  return RULE.test(line) ? "" : wordsOf(Lexer.lexInline(cells.replace(LINE_MARKS, "")));
}

/**
 * Like `snippetOf`, but leaves out Markdown's marks. `wanted` is the folded text at `at`. If it is itself part of the
 * marks, as a link's address is, they stay.
 */
export function markdownSnippetOf(markdown: string, at: number, wanted: string): string {
  const start = Math.max(at > 0 ? markdown.lastIndexOf("\n", at - 1) + 1 : 0, at - REACH);
  const earlierLines = markdown.slice(0, start).split("\n");
  let isInCode = earlierLines.filter((line) => FENCE.test(line)).length % 2 === 1;
  const lines = markdown
    .slice(start, at + wanted.length + REACH)
    .split("\n")
    .map((line) => {
      if (!FENCE.test(line)) return isInCode ? line : withoutMarks(line);
      isInCode = !isInCode;
      return "";
    });
  const plain = lines.join("\n");
  const place = folded(plain).indexOf(wanted);
  return place < 0 ? snippetOf(markdown, at) : snippetOf(plain, place);
}
