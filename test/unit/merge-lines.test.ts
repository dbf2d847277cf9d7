import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { merge, mergeFile } from "../../src/changes/merge.ts";
import { mergeLines } from "../../src/changes/merge-lines.ts";
import { seeded } from "../support/functions.ts";

const home = mkdtempSync(join(tmpdir(), "awb-test-"));
vi.stubEnv("AWB_HOME", home);
mkdirSync(join(home, "scratch"));
afterAll(() => rmSync(home, { recursive: true }));

const style = { labels: ["ours", "theirs"] };
const bytes = (text) => Buffer.from(text.replaceAll(" ", "\n"));
const merged = (...sides) => `${mergeLines(...sides.map(bytes), style).bytes}`.replaceAll("\n", " ");

test.each([
  ["the same change twice", "a b c ", "a x b c ", "a x b c d ", "a x b c d "],
  ["no last line end", "a b c", "x b c", "a b c d", "x b c d"],
  ["both sides kept by hand", "a ", "a x y ", "a y ", "a x y "],
  ["a kept line that they replaced", "a b ", "a b y ", "a y ", "a <<<<<<< ours b ======= >>>>>>> theirs y "],
  ["only a closing line in common", "a ", "a x } ", "a } ", "a <<<<<<< ours x ======= >>>>>>> theirs } "],
  ["a conflict in an unended line", "a", "x", "y", "<<<<<<< ours x ======= y >>>>>>> theirs "],
])("%s", (_, base, ours, theirs, result) => expect(merged(base, ours, theirs)).toBe(result));

// `AWB_CASES=5000 scripts/test merge-lines` is the long form.
test("random edits merge as they do in git", () => {
  const random = seeded(1);
  const outcomes = new Set();
  for (let round = 0; round < Number(process.env.AWB_CASES ?? 25); round++) {
    const base = Array.from({ length: 14 }, (_, at) => `line ${at}\n`);
    const edited = (side) =>
      base.map((line, at) => [`${side} ${at}\n`, "", `${line}${side} ${at}\n`][random(22)] ?? line);
    const sides = [base, edited("ours"), edited("theirs")].map((lines) => Buffer.from(lines.join("")));
    const [own, gits] = [mergeLines(...sides, style), merge(...sides)];
    expect([own.clean, own.clean && `${own.bytes}`], sides.join("\n")).toEqual([
      gits.clean,
      gits.clean && `${gits.bytes}`,
    ]);
    outcomes.add(own.clean);
  }
  expect(outcomes.size).toBe(2);
});

test("a change that is too large to merge at once is left to git, in the same style", async () => {
  const file = (first, filler) => ({ bytes: bytes(`${first} a b ${`${filler} `.repeat(500)}`), mode: 0o100644 });
  const sides = [file("base", "old"), file("x", "new"), file("y", "old")];
  expect(mergeLines(...sides.map((side) => side.bytes), style)).toBeUndefined();
  expect(`${(await mergeFile(...sides, style)).content.bytes}`).toMatch(
    /^<<<<<<< ours\nx\n=======\ny\n.*>>>>>>> theirs\n/s,
  );
  const favoured = await mergeFile(...sides, { ...style, favoursTheirs: true });
  expect(favoured).toEqual({ content: file("y", "new"), conflict: "lines" });
});
