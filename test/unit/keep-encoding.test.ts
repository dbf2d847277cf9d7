import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyKeepingEncoding, readable } from "../../src/changes/keep-encoding.ts";

const bytes = (latin1) => Buffer.from(latin1, "latin1");

test.each([
  ["mixed line ends", "a\r\nb\nc\r\n", "a\nB\nc\n", "a\r\nB\nc\r\n"],
  ["a new line takes its neighbour's end", "a\r\nb\r\n", "a\nnew\nb\n", "a\r\nnew\r\nb\r\n"],
  ["a line after an unfinished last one", "a\r\nb", "a\nb\nc", "a\r\nb\r\nc"],
  ["a BOM", "\xef\xbb\xbfa\nb\n", "A\nb\n", "\xef\xbb\xbfA\nb\n"],
  ["Latin-1 on another line", "caf\xe9\nb\n", "caf\uFFFD\nB\n", "caf\xe9\nB\n"],
  ["Latin-1 on the changed line", "caf\xe9 = 1 \xe4\xf6\n", "caf\uFFFD = 2 \uFFFD\uFFFD\n", "caf\xe9 = 2 \xe4\xf6\n"],
  ["emptying the file", "a\nb\n", "", ""],
])("keeps what was not edited: %s", (_, original, text, expected) => {
  expect(applyKeepingEncoding(bytes(original), text).toString("latin1")).toBe(expected);
});

test("refuses to turn foreign bytes into replacement characters", () => {
  expect(() => applyKeepingEncoding(bytes("caf\xe9\nb\n"), "caf\uFFFD\nb\ncaf\uFFFD\n")).toThrow("not UTF-8");
});

test("refuses to guess which of two lines that read alike is deleted", () => {
  expect(() => applyKeepingEncoding(bytes("# \xe4\xe0\n# \xe9\xe5\nx\n"), "# \uFFFD\uFFFD\nx\n")).toThrow("not UTF-8");
  expect(applyKeepingEncoding(bytes("# \xe4\nx\n# \xe9\n"), "x\n# \uFFFD\n").toString("latin1")).toBe("x\n# \xe9\n");
});

test("changing one line of any bytes leaves all other bytes alone", async () => {
  const line = fc.tuple(fc.uint8Array({ maxLength: 8 }), fc.constantFrom("\n", "\r\n"));
  await fc.assert(
    fc.property(fc.array(line, { minLength: 1, maxLength: 12 }), fc.nat(), (lines, pick) => {
      const rows = lines.map(
        ([noise, end], n) =>
          `${n}:${Buffer.from(noise)
            .toString("latin1")
            .replaceAll(/[\r\n]/g, "")};${end}`,
      );
      const target = pick % rows.length;
      const text = readable(bytes(rows.join(""))).split("\n");
      text[target] = `changed ${text[target]}`;
      const expected = rows.with(target, `changed ${rows[target]}`).join("");
      expect(applyKeepingEncoding(bytes(rows.join("")), text.join("\n")).toString("latin1")).toBe(expected);
    }),
    { seed: 2, numRuns: 500 },
  );
});
