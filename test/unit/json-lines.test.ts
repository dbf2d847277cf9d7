import * as fc from "fast-check";
import { expect, test } from "vitest";
import { splitLines, toLine } from "../../src/platform/json-lines.ts";

function collect(limit, chunks) {
  const seen = [];
  const feed = splitLines(limit, {
    line: (line) => seen.push(JSON.parse(line)),
    overflow: () => seen.push("overflow"),
  });
  for (const chunk of chunks) feed(Buffer.from(chunk));
  return seen;
}

test("values survive any chunking", async () => {
  const values = fc.array(fc.string({ unit: "binary" }).map((text) => ({ text: `${text}\u2028😀` })));
  await fc.assert(
    fc.property(values, fc.integer({ min: 1, max: 40 }), (sent, size) => {
      const bytes = Buffer.from(sent.map(toLine).join(""));
      const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
        bytes.subarray(n * size, (n + 1) * size),
      );
      expect(collect(1e6, chunks)).toEqual(sent);
    }),
    { seed: 1 },
  );
});

test("a line over the limit is reported once, and the next is read", () => {
  expect(collect(10, ['"0123456', "789012345", '6789"\n"next"\n'])).toEqual(["overflow", "next"]);
});

test("half a surrogate pair never reaches the wire", () => {
  expect(toLine({ text: "a\ud83d" })).toBe('{"text":"a\uFFFD"}\n');
});
