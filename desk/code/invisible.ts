// Marks the characters that a reader could not see, or that would reorder the text around them.
import { createElement, type ReactNode } from "react";

/** The selector and the joiner that are part of an emoji are left alone, as are tabs and line feeds. */
export const INVISIBLE =
  /(?![\t\n]|(?<=\p{Extended_Pictographic})\ufe0f|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d\p{Extended_Pictographic})[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/u;
export const REORDERING = /\p{Bidi_Control}/u;
const ODD_SPACE = /(?! )[\p{Zs}\u2800]/u;
const TRAILING_SPACE = /(?<![ \t])[ \t]+(?=\r?(?:\n|$))/u;

const anyOf = (...patterns: RegExp[]) => new RegExp(`(${patterns.map(({ source }) => source).join("|")})`, "u");

const MARKED = {
  reordering: anyOf(REORDERING),
  controls: anyOf(INVISIBLE),
  /** This is for a part of a line, whose end is not the line's end. */
  inner: anyOf(INVISIBLE, ODD_SPACE),
  all: anyOf(INVISIBLE, ODD_SPACE, TRAILING_SPACE),
};

export const hasInvisible = (text: string): boolean => MARKED.inner.test(text);

export function labelOf(hidden: string): string {
  if (/^[ \t]/.test(hidden)) return hidden.replaceAll(" ", "·").replaceAll("\t", "→");
  return `U+${hidden.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** A marked character stays in the page, so that copied text is exact. */
export function withMarks(text: string, marked: keyof typeof MARKED = "all"): ReactNode {
  return text
    .split(MARKED[marked])
    .map((piece, key) =>
      key % 2 === 0 ? piece : createElement("span", { key, "data-invisible": labelOf(piece) }, piece),
    );
}

/** Replaces the characters that reorder text with their labels, for a place that takes only plain text. */
export function labelReordering(text: string): string {
  return text.replaceAll(new RegExp(REORDERING, "gu"), (control) => `<${labelOf(control)}>`);
}
