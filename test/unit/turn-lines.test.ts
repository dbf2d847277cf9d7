import { expect, test } from "vitest";
import { renderTurn } from "../../src/transcript/turn-lines.ts";

const prompt = { kind: "prompt", text: "Look around" };
const answer = { kind: "answer", text: "It is under way.", done: true };
const call = (id, fields = {}) => ({
  kind: "tool",
  call: id,
  name: "read",
  action: "read",
  title: id,
  input: { text: "" },
  status: "ok",
  output: { text: "" },
  ...fields,
});
const subagent = (id, fields) => call(id, { name: "subagent", action: "other", ...fields });

/** Renders a turn whose blocks are numbered from 1, with the folds of `opened` open. */
function render(blocks, { opened = [], stepsFolded = false } = {}) {
  const placed = blocks.map((block, index) => ({ ...block, id: index + 1, turn: 1, seq: 0, at: 0 }));
  const isOpen = (fold, byDefault) => opened.includes(fold) || byDefault;
  const options = { stepsFolded, width: 80, isOpen, whole: ({ text }) => text };
  return renderTurn(1, placed, options)
    .lines.map(({ text }) => text)
    .filter(Boolean)
    .slice(1);
}

test("a subagent is one line with its progress, and opens to its calls and then its report", () => {
  const blocks = [
    prompt,
    subagent("Survey", { status: "running", output: { text: "So far, so good." } }),
    call("a.js", { parent: "Survey" }),
    subagent("Deeper", { parent: "Survey" }),
    call("b.js", { parent: "Deeper" }),
    call("c.js", { parent: "Survey", status: "waiting" }),
  ];
  expect(render(blocks)).toEqual(["▸ • subagent Survey  3 calls, waiting for you: read c.js"]);
  expect(render(blocks, { opened: ["1:2", "1:4"] }).slice(1)).toEqual([
    "    ▸ ✓ read a.js",
    "    ▾ ✓ subagent Deeper  1 call",
    "        ▸ ✓ read b.js",
    "    ▸ ? read c.js  waiting for you",
    "    So far, so good.",
  ]);
});

test("a subagent's late call hides neither the answer nor a failure, and one from an earlier turn still shows", () => {
  const late = call("a.js", { parent: "Survey", subagent: "Survey", status: "failed" });
  expect(render([prompt, subagent("Survey"), answer, late], { stepsFolded: true })).toEqual([
    "▸ 1 read, 1 tool call  1 step failed",
    "It is under way.",
  ]);
  expect(render([prompt, late])).toEqual(["▸ ✗ Survey ↳ read a.js"]);
});

test("a to-do list names its current step until it is opened, and an empty one shows nothing", () => {
  const items = ["completed", "in_progress", "pending"].map((status, index) => ({ status, text: `Step ${index}` }));
  const listOf = (listed, opened) => render([prompt, { kind: "todos", items: listed }], { opened });
  expect(listOf(items, ["1:2"])).toEqual(["▾ To-do list  1 of 3 done", "    ✓ Step 0", "    ● Step 1", "    ○ Step 2"]);
  expect(listOf(items)).toEqual(["▸ To-do list  1 of 3 done, now: Step 1"]);
  expect(listOf([])).toEqual([]);
});
