import * as fc from "fast-check";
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
    "> ",
    "x".repeat(3000),
  );
  await fc.assert(
    fc.property(fc.array(piece, { maxLength: 40 }), (pieces) => {
      const stream = new MarkdownStream();
      const lines = [];
      for (const text of pieces) {
        const change = stream.append(text);
        lines.splice(lines.length - change.drop, change.drop, ...change.lines);
      }
      expect(lines).toEqual(new MarkdownStream().append(pieces.join("")).lines);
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

test("a table is padded up to the column that would not fit, and a row that widens nothing changes no other", () => {
  const stream = new MarkdownStream();
  const { lines } = stream.append(`| a | b |\n|:-:|---|\n| 日本語 | ${"long ".repeat(20)}|\n`);
  expect(lines.map(({ pads }) => pads)).toEqual([[[4, "     "]], [[2, "-----"]], undefined]);
  expect(stream.append("| x \\|y | z |\n")).toMatchObject({ drop: 0, lines: [{ pads: [[8, " "]] }] });
  expect(stream.append("| - | - |\n").lines[0].pads).toEqual([[4, "     "]]);
});
