import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { findMentions } from "../../src/prompts/mentions.ts";
import { kindAfterEdit, meaningOf, toUnsent } from "../../src/sessions/typed-text.ts";

test.each([
  ["fix it", { is: "prompt", kind: "message" }],
  [" !ls", { is: "prompt", kind: "message" }],
  ["!", { is: "prompt", kind: "message" }],
  ["! ls", { is: "prompt", kind: "shell" }],
  ["!!ls -l", { is: "command", name: "terminal", argument: "ls -l" }],
  ["/compact keep the plan", { is: "prompt", kind: "compact" }],
  ["/replace", { is: "command", name: "clear", argument: "" }],
  ["/new worktree agent=claude\n", { is: "command", name: "new", argument: "worktree agent=claude" }],
  ["/new approach, please", { is: "misuse" }],
  ["/clear the cache", { is: "misuse", usage: "/clear takes no argument" }],
  ["![shot](a.png) is wrong", { is: "prompt", kind: "message" }],
  ["/review this function for bugs", { is: "misuse" }],
  ["/review branch main", { is: "command", name: "review", argument: "branch main" }],
  ["/name x\nsecond paragraph", { is: "misuse", usage: "/name takes one line" }],
  ["/plan make it\nwell", { is: "prompt", text: "make it\nwell", plan: true }],
  ["/rewind 3", { is: "command", name: "rewind", argument: "3" }],
  ["/skill:deploy now", { is: "prompt", kind: "message", word: "skill:deploy" }],
  ["/constructor", { is: "prompt", kind: "message", word: "constructor" }],
  ["//review 12", { is: "prompt", kind: "message", text: "/review 12" }],
  ["//todo is a comment", { is: "prompt", kind: "message", text: "//todo is a comment" }],
])("%j means %j", (text, meaning) => expect(meaningOf(text)).toMatchObject(meaning));

test("a path at the start of a prompt is no slash command", () => {
  expect(meaningOf("/usr/bin/env fails")).toEqual({ is: "prompt", kind: "message", text: "/usr/bin/env fails" });
});

test("a message stays a message, however it is edited or handed back", () => {
  const texts = fc.array(fc.constantFrom("!", "/", " ", "\n", "clear", "compact", "rm x", "new"), { minLength: 1 });
  fc.assert(
    fc.property(texts, (parts) => {
      const text = parts.join("");
      const again = meaningOf(toUnsent({ kind: "message", text, attachments: [] }).typed);
      expect([again.kind, again.text.trim(), kindAfterEdit("message", text)]).toEqual([
        "message",
        text.trim(),
        "message",
      ]);
    }),
    { seed: 1, numRuns: 2000 },
  );
  expect([kindAfterEdit("shell", "!pwd"), kindAfterEdit("shell", "rm is what I would avoid")]).toEqual([
    "shell",
    "message",
  ]);
});

test.each([
  ["看看 @a.txt，然后修复", ["a.txt"]],
  ["看看@a.txt然后修复", ["a.txt"]],
  ["「@a.txt」、@説明・一.md。", ["a.txt", "説明・一.md"]],
  ["@a.txt#L1를 보세요", ["a.txt#L1"]],
  ["@a.txt,@app; and “@a.txt”…", ["a.txt", "app"]],
  ["(see @a.txt), then @app's end", ["a.txt", "app"]],
  ["@app.route me@a.txt josé@a.txt", []],
])("%j mentions %j", async (text, names) => {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of ["a.txt", "app", "説明・一.md"]) writeFileSync(join(folder, name), "text\n");
  const found = await findMentions(text, folder, [], { env: {} }, async () => undefined);
  expect(found.map(({ name }) => name)).toEqual(names);
});
