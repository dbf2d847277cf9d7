// Styles one line of Markdown outside a code fence. The text is never changed, so a yank gives the original.
import { Lexer, type Token } from "marked";
import type { Line, Span } from "../protocol/history.ts";

const EMPHASIS_STYLES: Record<string, string> = { strong: "Bold", em: "Italic", del: "Strike" };
const HORIZONTAL_RULE = /^ {0,3}([-*_])(?: *\1){2,} *$/;
/** Matches what comes before a line's words: quote marks, and then a heading's marks or a list item's. */
const LINE_START = /^((?: {0,3}> ?)*)(?:(#{1,6} +)|(\s*)([-*+]|\d+[.)]) +(?:(\[[ xX]\]) )?)?/;

/** Like a `Span`, but `from` and `to` are indexes into the string, not byte columns. */
export type TextSpan = Span;

/** Finds emphasis, code and links in `text` from the index `start` on. An outer span comes before those inside it. */
export function inlineSpans(text: string, start = 0): TextSpan[] {
  const spans: TextSpan[] = [];
  const conceal = (from: number, to: number, symbol = "") => spans.push([from, to, "Marker", symbol]);

  function visitLink(token: Token & { text: string; href: string; tokens?: Token[] }, from: number, to: number): void {
    const labelStart = from + (token.type === "image" ? 2 : 1);
    const labelEnd = from + token.raw.indexOf("](", token.text.length);
    if (token.raw.startsWith("<")) {
      spans.push([from, to, "Link"]);
      conceal(from, from + 1);
      conceal(to - 1, to);
    } else if (labelEnd < labelStart || !/^!?\[/.test(token.raw)) {
      spans.push([from, to, "Link"]);
    } else {
      conceal(from, labelStart);
      spans.push([labelStart, labelEnd, "Link"]);
      visit(token.tokens ?? [], labelStart);
      // The address stays in sight unless the label repeats it: a label alone could hide where an agent's link leads.
      if (token.text.replaceAll("`", "") === token.href) conceal(labelEnd, to);
      else spans.push([labelEnd, labelEnd + 1, "Dim", " "], [labelEnd + 1, to, "Dim"]);
    }
  }

  function visit(tokens: Token[], first: number): void {
    let from = first;
    for (const token of tokens) {
      if (!text.startsWith(token.raw, from)) return;
      const to = from + token.raw.length;
      // In talk about code, `__init__` is a name and not bold text.
      const emphasis = token.raw.startsWith("__") ? undefined : EMPHASIS_STYLES[token.type];
      if (emphasis && "text" in token) {
        const marker = (token.raw.length - token.text.length) / 2;
        spans.push([from, to, emphasis]);
        conceal(from, from + marker);
        conceal(to - marker, to);
        visit(("tokens" in token && token.tokens) || [], from + marker);
      } else if (token.type === "codespan") {
        const marker = token.raw.search(/[^`]/);
        spans.push([from, to, "Code"]);
        conceal(from, from + marker);
        conceal(to - marker, to);
      } else if ((token.type === "link" || token.type === "image") && "href" in token && "text" in token) {
        visitLink({ ...token, text: token.text, href: token.href }, from, to);
      } else if (token.type === "escape") {
        conceal(from, from + 1);
      }
      from = to;
    }
  }

  if (/[*_`~[<\\]|:\/\//.test(text)) visit(Lexer.lexInline(text.slice(start)), start);
  return spans;
}

/** Returns a line whose spans count bytes, as Neovim does. */
function lineWithSpans(text: string, spans: TextSpan[]): Line {
  const column = (index: number) => Buffer.byteLength(text.slice(0, index));
  const inBytes = spans.map(([from, to, ...look]): Span => [column(from), column(to), ...look]);
  return inBytes.length > 0 ? { text, spans: inBytes } : { text };
}

export function styleProse(text: string): Line {
  if (HORIZONTAL_RULE.test(text)) return { text, spans: [[0, text.length, "Dim"]], rule: 0 };

  const spans: TextSpan[] = [];
  const [start = "", quotes = "", heading, indent = "", bullet, checkbox] = LINE_START.exec(text) ?? [];
  if (quotes) spans.push([quotes.length, text.length, "Quote"]);
  for (const { index } of quotes.matchAll(/>/g)) spans.push([index, index + 1, "Marker", "│"]);
  if (heading) spans.push([quotes.length, text.length, "Heading"], [quotes.length, start.length, "Marker", ""]);
  if (bullet) {
    const at = quotes.length + indent.length;
    const isNumber = bullet.length > 1;
    if (isNumber) spans.push([at, at + bullet.length, "Marker"]);
    // A checkbox takes the place of a bullet, so that the item's wrapped rows hang under its first word.
    const boxStart = isNumber ? start.length - 4 : at;
    if (checkbox === "[ ]") spans.push([boxStart, start.length - 1, "Marker", "☐"]);
    else if (checkbox) spans.push([boxStart, start.length - 1, "Success", "☑"]);
    else if (!isNumber) spans.push([at, at + 1, "Marker", "•"]);
  }
  return lineWithSpans(text, [...spans, ...inlineSpans(text, start.length)]);
}
