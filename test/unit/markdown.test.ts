import * as fc from "fast-check";
import stringWidth from "fast-string-width";
import { expect, test } from "vitest";
import { MAX_LINE_LENGTH } from "../../src/transcript/lines.ts";
import { MarkdownStream, renderMarkdown } from "../../src/transcript/markdown.ts";

const styledParts = ({ text, spans = [] }) =>
  spans.map(([from, to, style, conceal]) => [
    Buffer.from(text).subarray(from, to).toString(),
    conceal === undefined ? style : "hidden",
  ]);

test("spans are in UTF-8 bytes, and markers are hidden, not removed", () => {
  const [line] = renderMarkdown("größe **fett** `x`");
  expect(line.text).toBe("größe **fett** `x`");
  expect(styledParts(line)).toEqual([
    ["**fett**", "Bold"],
    ["**", "hidden"],
    ["**", "hidden"],
    ["`x`", "Code"],
    ["`", "hidden"],
    ["`", "hidden"],
  ]);
});

test("fenced code is highlighted, and Markdown in it is not", () => {
  const lines = renderMarkdown('```ts\nconst a = "**b**";\n```');
  expect(styledParts(lines[1])).toEqual([
    ["const", "Keyword"],
    ['"**b**"', "String"],
  ]);
});

test("streaming in any pieces gives the lines of the whole text", async () => {
  const piece = fc.constantFrom(
    "```",
    "js",
    "\n",
    "\r\n",
    "**",
    "let x",
    "é😀",
    "- ",
    "# ",
    "`",
    "|",
    "| a |\n",
    "| wider | b |\n",
    "|-|\n",
    "| a |\n|-|\n",
    "> ",
    "x".repeat(3000),
  );
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 40 }), (pieces) => {
      const stream = new MarkdownStream(30);
      const lines = [];
      for (const text of pieces) {
        const change = stream.append(text);
        lines.splice(lines.length - change.drop, change.drop, ...change.lines);
      }
      expect(lines).toEqual(new MarkdownStream(30).append(pieces.join("")).lines);
    }),
    { seed: 3, numRuns: 300 },
  );
});

test.each([
  ["short lines", "abcd\n"],
  ["one endless line", "abcde"],
])("in an unclosed fence of %s, the last of 20,000 deltas changes no more than the first", (_, delta) => {
  const stream = new MarkdownStream();
  stream.append("```js\n");
  const changes = Array.from({ length: 20_000 }, () => stream.append(delta));
  const size = ({ lines }) => lines.reduce((sum, { text }) => sum + text.length, 0);
  expect(Math.max(...changes.map(({ drop }) => drop))).toBeLessThanOrEqual(1);
  expect(Math.max(...changes.map(size))).toBeLessThanOrEqual(MAX_LINE_LENGTH + delta.length);
});

const texts = (lines) => lines.map(({ text }) => text);

test("a table wraps to the width, follows its alignment, and keeps every row's Markdown", () => {
  const rows = ["| a | b |", "|--:|---|", "| 日本語 | **one** two<br>`x\\|y` three four five | extra |"];
  const lines = renderMarkdown(rows.join("\n"), 28);
  expect(texts(lines)).toEqual([
    "┌────────┬─────────────────┐",
    "│      a │ b               │",
    "├────────┼─────────────────┤",
    "│ 日本語 │ one two         │",
    "│        │ x|y three four  │",
    "│        │ five | extra    │",
    "└────────┴─────────────────┘",
  ]);
  expect(styledParts(lines[3])).toContainEqual(["one", "Bold"]);
  expect(lines.map(({ source }) => source).filter(Boolean)).toEqual(rows);
  expect(texts(renderMarkdown(rows.join("\n")))).toEqual(rows);
});

test("at any width a table loses no character, and its grid is no wider than the window", () => {
  const cell = fc.array(fc.constantFrom("x", "é", "語", "😀", " ", "x".repeat(40)), { maxLength: 12 });
  const row = fc.array(cell, { minLength: 3, maxLength: 3 }).map((cells) => cells.map((each) => each.join("")));
  const count = (text) => [...text.replaceAll(/[^xé語😀]/gu, "")].length;
  fc.assert(
    fc.property(fc.array(row, { maxLength: 4 }), fc.integer({ min: 1, max: 120 }), (rows, width) => {
      const markdown = ["a | b | c", "-|-|-", ...rows.map((cells) => `| ${cells.join(" | ")} |`)].join("\n");
      const drawn = texts(renderMarkdown(markdown, width));
      expect(count(drawn.join(""))).toBe(count(markdown));
      const gridWidths = new Set(drawn.filter((text) => /^[┌│├└]/.test(text)).map((text) => stringWidth(text)));
      expect([...gridWidths].filter((each, index) => index > 0 || each > width)).toEqual([]);
    }),
    { seed: 3, numRuns: 300 },
  );
});

test("a table's row that widens no column changes only the bottom border, and a part of a row changes nothing", () => {
  const stream = new MarkdownStream(40);
  stream.append(`| a | b |\n|---|---|\n${"| one | two |\n".repeat(1000)}`);
  expect(stream.append("| six | te")).toEqual({ drop: 0, lines: [] });
  const { drop, lines } = stream.append("n |\n");
  expect([drop, texts(lines)]).toEqual([1, ["│ six │ ten │", "└─────┴─────┘"]]);
});
