// Styles one line of Markdown outside a code fence. The text is never changed, so a yank gives the original.
import { Lexer, type Token } from "marked";
import type { Line, Span } from "../protocol/history.ts";
import { CELL_BAR, isTableRow, isTableRule } from "./table.ts";

const INLINE_STYLES: Record<string, string> = { strong: "Bold", em: "Italic", del: "Strike" };

export function styleProse(text: string): Line {
  const spans: Span[] = [];
  const column = (index: number) => Buffer.byteLength(text.slice(0, index));
  const style = (from: number, to: number, name: string) => spans.push([column(from), column(to), name]);
  const isInTable = isTableRow(text);

  function conceal(from: number, to: number, symbol = ""): void {
    // Hiding characters would pull a table's columns out of line.
    if (isInTable) style(from, to, "Dim");
    else spans.push([column(from), column(to), "Marker", symbol]);
  }

  function styleInline(tokens: Token[], start: number): void {
    let from = start;
    for (const token of tokens) {
      if (!text.startsWith(token.raw, from)) return;
      const to = from + token.raw.length;
      // In talk about code, `__init__` is a name.
      const emphasis = token.raw.startsWith("__") ? undefined : INLINE_STYLES[token.type];
      if (emphasis && "text" in token) {
        const marker = (token.raw.length - token.text.length) / 2;
        style(from, to, emphasis);
        conceal(from, from + marker);
        conceal(to - marker, to);
        styleInline(("tokens" in token && token.tokens) || [], from + marker);
      } else if (token.type === "codespan") {
        const marker = token.raw.search(/[^`]/);
        style(from, to, "Code");
        conceal(from, from + marker);
        conceal(to - marker, to);
      } else if (token.type === "link" || token.type === "image") {
        // The address stays in sight: a label alone could hide where an agent's link leads.
        const address = token.raw.indexOf("](") + 1;
        style(from, address ? from + address : to, "Link");
        if (address) style(from + address, to, "Dim");
      } else if (token.type === "escape") {
        conceal(from, from + 1);
      }
      from = to;
    }
  }

  if (/^ {0,3}([-*_])(?: *\1){2,} *$/.test(text) || isTableRule(text)) {
    return { text, spans: [[0, column(text.length), "Dim"]] };
  }

  const [lead = "", quotes = "", heading, indent = "", bullet] =
    /^((?: {0,3}> ?)*)(?:(#{1,6} +)|(\s*)([-*+]|\d+[.)]) +)?/.exec(text) ?? [];
  if (quotes) style(quotes.length, text.length, "Quote");
  for (const { index } of quotes.matchAll(/>/g)) conceal(index, index + 1, "│");
  if (heading) {
    style(quotes.length, text.length, "Heading");
    conceal(quotes.length, lead.length);
  } else if (bullet) {
    const at = quotes.length + indent.length;
    if (bullet.length === 1) conceal(at, at + 1, "•");
    else style(at, at + bullet.length, "Marker");
  }
  if (isInTable) for (const { index } of text.matchAll(CELL_BAR)) style(index, index + 1, "Dim");
  if (/[*_`~[<\\]|:\/\//.test(text)) styleInline(Lexer.lexInline(text.slice(lead.length)), lead.length);
  return spans.length > 0 ? { text, spans } : { text };
}
