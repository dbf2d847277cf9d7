import { mkdtempSync, rmSync, utimesSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readBatch, START } from "../../src/agents/claude-code/transcript.ts";
import { blocksOf } from "../../src/transcript/reducer.ts";
import { claudeRows } from "../support/claude-transcript.ts";
import { put } from "../support/scratch.ts";

test("a transcript has clean prompts, subagents' diffs, full token counts, and ends with no stop reason", () => {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const rows = claudeRows(folder);
  const prompt = rows.prompt(
    "<ide_opened_file>a.ts</ide_opened_file>\n<ide_selection>line\n2</ide_selection>\nFix this",
  );
  const edit = rows.call("Edit", { file_path: `${folder}/a.ts`, old_string: "old", new_string: "new" }, "Updated.");
  const answer = (text, tokens) =>
    rows
      .answer(text)
      .replace(/"id":"[^"]*"/, '"id":"msg"')
      .replace('"end_turn"', "null")
      .replace('"output_tokens":20', `"output_tokens":${tokens}`);
  const subagent = edit
    .replaceAll('"type":"assistant"', '$&,"isSidechain":true')
    .replace('"type":"user"', '$&,"isSidechain":true');
  const file = put(join(folder, "t.jsonl"), prompt + subagent + answer("Nearly", 1) + answer("Done", 300));

  const seen = new Set();
  const first = readBatch(file, START, seen);
  expect([first.events.at(-1).type, readBatch(file, first.progress, seen)]).toEqual(["message_ended", undefined]);
  utimesSync(file, 0, 0);
  const second = readBatch(file, first.progress, seen);
  expect(readBatch(file, second.progress, seen)).toBeUndefined();
  expect(blocksOf([...first.events, ...second.events])).toMatchObject([
    { text: "Fix this" },
    { subagent: "subagent", diff: { added: 1, removed: 1 } },
    { text: "Nearly" },
    { text: "Done" },
    { outcome: "completed", usage: { input: 100, output: 300 } },
  ]);
});
