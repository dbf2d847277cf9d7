import * as fc from "fast-check";
import { expect, test } from "vitest";
import { withoutReplies } from "../../src/terminals/shell/screen-feed.ts";
import { splicesBetween } from "../../src/terminals/shell/view.ts";

test("splices turn one list of lines into another, and carry only the new ones", async () => {
  await fc.assert(
    fc.property(fc.array(fc.constantFrom("old", "new", "both")), (kinds) => {
      const lines = kinds.map((kind, index) => ({ text: `${kind} ${index}` }));
      const [before, after] = ["new", "old"].map((other) => lines.filter(({ text }) => !text.startsWith(other)));
      const splices = splicesBetween(before, after);
      for (const { at, remove, lines: added } of splices) before.splice(at, remove, ...added);
      expect(before).toEqual(after);
      expect(splices.flatMap((splice) => splice.lines)).toHaveLength(kinds.filter((kind) => kind === "new").length);
    }),
    { seed: 6 },
  );
});

test("a second terminal's replies are dropped, and its keys are not", () => {
  const keys = "a\x1b\x1b[A\x1b[1;5C\x1b[<0;3;4M\x1b[97;5u\x1b[200~x\x1b[201~\x1b]\x1bP\x1b\\";
  const replies = "\x1b[?62;22c\x1b[12;1R\x1b[?0u\x1b[?2026;2$y\x1b]11;rgb:0/0/0\x07\x1bP>|vterm\x1b\\";
  expect(withoutReplies(replies + keys + replies)).toBe(keys);
});
