import { expect, test } from "vitest";
import * as z from "zod";
import { TO_FIRST_FAULT } from "../../src/hosts/entries.ts";
import { LineCopy } from "../../src/hosts/routing/line-copy.ts";
import { terminalFilter } from "../../src/hosts/routing/terminal-filter.ts";

test("the check of a host's message ends at its first fault", () => {
  const lists = z.array(z.object({ a: z.string(), b: z.array(z.number()) }));
  expect(lists.safeParse(Array(1000).fill({}), TO_FIRST_FAULT).error.issues).toHaveLength(1);
});

test.each([
  ["colours and moves stay", "\x1b[31ma\x1b[0m\x1b[2J\x1bc\x1b(B\x07é", "\x1b[31ma\x1b[0m\x1b[2J\x1bc\x1b(B\x07é"],
  ["reading the clipboard", "a\x1b]52;c;?\x07b", "ab"],
  ["a new directory", "a\x1b]7;file:///etc\x1b\\b", "ab"],
  ["a device string", "a\x1bP+q4d73\x1b\\\x1b_G\x1b\\b", "ab"],
  ["a string that another sequence ends", "a\x1b]52;c;\x1b[1mb", "a\x1b[1mb"],
  ["a string around a string", "\x1b\x1b]0;\x07]52;c;?", "]52;c;?"],
  ["a control inside the escape", "\x1b\n]52;c;?", "\n]52;c;?"],
  ["an 8-bit introducer", "\x9d52;c;?\x9c", "52;c;?"],
])("a host's terminal output is filtered wherever it is split: %s", (_, sent, shown) => {
  for (let at = 0; at <= sent.length; at++) {
    const filter = terminalFilter();
    expect(filter(sent.slice(0, at)) + filter(sent.slice(at))).toBe(shown);
  }
});

test("a view is brought up to date with one splice, and a host's splices stay within it", () => {
  const lines = (texts) => [...texts].map((text) => ({ text }));
  const words = ["", "a", "aa", "aba", "abc", "axc", "bc"];
  for (const [old, now] of words.flatMap((old) => words.map((now) => [old, now]))) {
    const [copy, target] = [new LineCopy(lines(old)), new LineCopy(lines(now))];
    copy.apply(copy.splicesTo(target));
    expect(copy).toEqual(target);
  }
  const copy = new LineCopy(lines("abc"));
  expect(copy.splicesTo(new LineCopy(lines("axc")))).toEqual([{ at: 1, remove: 1, lines: lines("x") }]);
  expect(copy.apply([{ at: -4.5, remove: 1e15, lines: [] }])).toEqual([{ at: 0, remove: 3, lines: [] }]);
  const huge = Array(300).fill({ text: "x".repeat(2 ** 20) });
  expect(() => copy.apply([{ at: 0, remove: 0, lines: huge }])).toThrow("too many lines");
});
