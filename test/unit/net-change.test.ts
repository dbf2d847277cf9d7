import * as fc from "fast-check";
import { expect, test } from "vitest";
import { netChange } from "../../src/changes/net-change.ts";

/** A file of one letter a line. */
const file = (letters) =>
  letters === null
    ? null
    : { bytes: Buffer.from([...letters].map((letter) => `${letter}\n`).join("")), mode: 0o100644 };
const lettersOf = (content) => content?.bytes.toString().replaceAll("\n", "") ?? null;

function reverse(steps, now) {
  const { without, conflict } = netChange(
    steps.map(([before, after]) => ({ before: file(before), after: file(after) })),
    file(now),
  );
  return conflict ? "conflict" : lettersOf(without);
}

test.each([
  ["nothing since", [["abc", "aBc"]], "aBc", "abc"],
  ["a line added right above", [["abc", "aBc"]], "auBc", "aubc"],
  ["a line added right below", [["abc", "aBc"]], "aBuc", "abuc"],
  ["both neighbours changed", [["abc", "aBc"]], "uBv", "ubv"],
  ["the line after a deletion changed", [["abc", "ac"]], "au", "abu"],
  [
    "a change between two of ours",
    [
      ["abc", "Abc"],
      ["Auc", "AuC"],
    ],
    "AuC",
    "auc",
  ],
  ["our line rewritten", [["abc", "aBc"]], "auc", "conflict"],
  ["a line amid ours", [["ad", "aBCd"]], "aBuCd", "conflict"],
  ["something else where we deleted", [["abc", "ac"]], "auc", "conflict"],
  ["the block around our line deleted", [["abcde", "abCde"]], "ae", "conflict"],
  ["the block around our deletion deleted", [["abcde", "abde"]], "ae", "conflict"],
  ["our line moved", [["abc", "Abc"]], "bcA", "conflict"],
  ["our line deleted", [["ac", "aBc"]], "acu", "acu"],
  ["one of two changes put back by hand", [["abcde", "aBcDe"]], "abcDeu", "abcdeu"],
  ["our new file, untouched", [[null, "A"]], "A", null],
  ["our new file, added to", [[null, "A"]], "Au", "conflict"],
  ["our new file, deleted", [[null, "A"]], null, null],
  ["a file that we changed, deleted", [["a", "A"]], null, "conflict"],
  ["a file that we deleted, made again", [["a", null]], "u", "conflict"],
  ["a file that we deleted, put back", [["a", null]], "a", "a"],
])("%s", (_, steps, now, expected) => {
  expect(reverse(steps, now)).toBe(expected);
});

test("a restored last line does not run into one added after it", () => {
  const content = (text) => ({ bytes: Buffer.from(text), mode: 0o100644 });
  expect(
    netChange([{ before: content("a\nb"), after: content("a\nB\n") }], content("a\nB\nu\n")).without.bytes.toString(),
  ).toBe("a\nb\nu\n");
});

test("taking ours out keeps each line of the user's, drops each of ours, and brings back what we removed", async () => {
  const change = fc.record({ ours: fc.boolean(), at: fc.nat(), remove: fc.nat(2), add: fc.nat(2) });
  let reversed = 0;
  await fc.assert(
    fc.property(fc.array(change, { maxLength: 8 }), (changes) => {
      let next = 0x4e00;
      const fresh = (count) => Array.from({ length: count }, () => String.fromCodePoint(next++));
      let lines = fresh(12);
      const expected = new Set(lines);
      const steps = [];
      for (const { ours, at, remove, add } of [{ ours: true, at: 0, remove: 0, add: 1 }, ...changes]) {
        const [before, added] = [lines.join(""), fresh(add)];
        lines = [...lines];
        const removed = lines.splice(at % (lines.length + 1), remove, ...added);
        if (ours) steps.push([before, lines.join("")]);
        for (const line of ours ? [] : removed) expected.delete(line);
        for (const line of ours ? [] : added) expected.add(line);
      }
      const result = reverse(steps, lines.join(""));
      if (result === "conflict") return;
      reversed++;
      expect([...result].sort()).toEqual([...expected].sort());
      expect([...result].filter((line) => lines.includes(line))).toEqual(lines.filter((line) => expected.has(line)));
    }),
    { seed: 5, numRuns: 2000 },
  );
  expect(reversed).toBeGreaterThan(1000);
});
