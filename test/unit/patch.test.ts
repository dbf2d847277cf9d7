import * as fc from "fast-check";
import { expect, test } from "vitest";
import { partialSides, readPatch, wholeSides } from "../../src/changes/review/patch.ts";
import { Refusal } from "../../src/protocol/errors.ts";
import { unifiedDiff } from "../../src/transcript/patch.ts";

const line = fc.constantFrom("a", "b", "", " ", "-- x", "++ y", "@@ -1 +1 @@", "\\ z", "é😀", "diff --git a/x b/x");
const text = fc
  .tuple(fc.array(line, { minLength: 1, maxLength: 25 }), fc.constantFrom("\n", "."))
  .map(([rows, end]) => rows.join("\n") + end);
const sides = fc.tuple(text, text).filter(([before, after]) => before !== after);

test("a patch is read as one file, and gives a pair of sides that it is the patch of", async () => {
  const property = fc.property(sides, ([before, after]) => {
    const files = readPatch(unifiedDiff("some dir/f.txt", before, after), "p");
    expect(files.map(({ path }) => path)).toEqual(["some dir/f.txt"]);
    // One text may fit both ways round, but never both texts wrongly.
    expect([before, after].map((known) => wholeSides(files[0], [known]))).toContainEqual([before, after]);
  });
  await fc.assert(property, { seed: 10, numRuns: 300 });
});

test("a patch that is cut or spliced anywhere is read or refused by name", async () => {
  const property = fc.property(sides, fc.nat(300), fc.nat(40), fc.string(), ([before, after], at, length, noise) => {
    const patch = unifiedDiff("f", before, after);
    try {
      for (const file of readPatch(patch.slice(0, at) + noise + patch.slice(at + length), "the.patch"))
        expect(wholeSides(file, [before]) ?? partialSides(file)).toHaveLength(2);
    } catch (error) {
      expect([error instanceof Refusal, error.message]).toEqual([true, expect.stringMatching(/^the\.patch /)]);
    }
  });
  await fc.assert(property, { seed: 10, numRuns: 500 });
});
