import { expect, test } from "vitest";
import { titleAfter, titleOf } from "../../src/transcript/titles.ts";

test.each([
  ["fix the total", "fix the total"],
  ["Hi! Could you please fix the flaky login test? It fails on CI.", "Fix the flaky login test"],
  ["Why does parse() drop the last field? See the log.", "Why does parse() drop the last field?"],
  ["Urgent. Roll back the release. It breaks login.", "Urgent. Roll back the release"],
  ["Hello,\r\n\r\n# Add dark mode\r\nDetails follow.", "Add dark mode"],
  ["```\nTypeError: x is undefined\n```\nplease explain this:", "Explain this"],
  ["```js\nonly(code)\n```", "only(code)"],
  ["please parseDate is broken", "parseDate is broken"],
  [
    "Move @packages/server/src/http/routes/login.ts into its own package",
    "Move …/routes/login.ts into its own package",
  ],
  [`Rename ${"every single thing ".repeat(9)}`, "Rename every single thing every single thing every single…"],
  [
    "ログインのテストが時々失敗するので直してください。CIで起きます。",
    "ログインのテストが時々失敗するので直してください",
  ],
  ["😀".repeat(99), `${"😀".repeat(59)}…`],
  ["a\u001b[2Jb", "a [2Jb"],
  ["!ls .", "!ls ."],
  ["please ?", "please ?"],
])("%j is titled %j", (prompt, title) => {
  expect(titleOf(prompt)).toBe(title);
});

test("a greeting or a shell command is the title only until there is a task", () => {
  expect(["hi", "!git status", "Fix the total", "Now the docs"].reduce(titleAfter, "")).toBe("Fix the total");
  expect(["!git status", "hi"].reduce(titleAfter, "")).toBe("!git status");
});
