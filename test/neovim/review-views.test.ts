import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { AWB } from "../support/scratch.ts";
import { numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const LONG = "a changed line that would wrap in a third of the screen, but not in all";
const CURSOR_LINE = "return vim.fn.getline('.')";

async function repository(before, after) {
  const world = await createWorld({ pi: "scripted" });
  world.write("a.txt", before);
  await world.sh("git init -q; git add .; git commit -qm one");
  world.write("a.txt", after);
  return world;
}

test("at 80x24 a review is unified, and comments, hunk actions and navigation work in it", async () => {
  const changed = numbered(40).replace("line 2;", LONG).replace("line 20;\n", "").replace("line 38;", "late");
  const world = await repository(numbered(40), changed);
  world.write("new.txt", "fresh\n");
  const editor = await startEditor(world, { width: 80, height: 24 });
  const isOn = (text) => editor.until(async () => (await editor.lua(CURSOR_LINE)) === text, `the cursor is on ${text}`);
  await editor.command("AgentWorkbenchReview");
  await editor.sees(new RegExp(`\nM a.txt [^]*\n 1   line 1;\n 2 - line 2;\n 2 \\+ ${LONG}\n[^]*⋯ 11 unchanged lines`));

  await editor.type("aon the old<CR>");
  await editor.sees(/- line 2;\n +▌ You: on the old\n/);
  await editor.type("Vjjaon the new<CR>");
  await editor.sees(/line 3;\n +▌ You: on the new\n/);
  const placesOf = ({ comments }) => comments.map(({ side, first, last }) => `${side} ${first}-${last}`).sort();
  expect(placesOf(await world.json("review"))).toEqual(["after 2-3", "before 2-2"]);
  await editor.type("gg]c");
  await isOn("line 2;");
  await editor.type("]cR");
  await editor.sees("You, resolved: on the new");

  await editor.type("]h");
  await isOn("line 20;");
  await editor.type("U");
  await editor.sees(/before: a\.txt +│ after: a\.txt/);
  await isOn("line 20;");
  await editor.type("U");
  await editor.loses("before: a.txt");
  await editor.type("-");
  await editor.sees(/M a\.txt \+2 -2[\s\S]*Staged/);
  await editor.loses("- line 20;");
  expect(await world.sh("git diff --cached -U0 | tail -n +6")).toBe("-line 20;\n");
  await editor.type("]hdo");
  await editor.sees("Discard this hunk of a.txt?");
  await editor.type("<CR>");
  await editor.sees("M a.txt +1 -1");
  expect(world.read("a.txt")).toBe(changed.replace("late", "line 38;"));

  await editor.type("G]h");
  await editor.sees("1 + fresh");
  await editor.type("[f");
  await isOn("line 2;");
  await editor.type("<CR>");
  await isOn(LONG);
  expect(await editor.lua('return vim.fn.expand("%:t")')).toBe("a.txt");
});

test("the view follows the screen's width and the option, and no option of the user's hides a change in either", async () => {
  const indented = `${numbered(20)}if ok:\n    check()\n    launch()\n${numbered(20)}`;
  const world = await repository(indented, indented.replace("    launch()", "launch()"));
  const init = `vim.opt.diffopt:append({ "iwhiteall", "icase" })
    vim.api.nvim_create_autocmd("BufWinEnter", { command = "call matchadd('Conceal', 'launch')" })
    vim.o.conceallevel, vim.o.concealcursor = 3, "n"`;
  const editor = await startEditor(world, { width: 160, init });
  await editor.command("AgentWorkbenchReview");
  await editor.sees(/ {4}launch\(\) +│ +launch\(\)/);
  await editor.resize(110, 30);
  await editor.sees(/│23 - {5}launch\(\)\n.*│23 \+ launch\(\)\n/);
  await editor.type(":tabfirst<CR>");
  await editor.loses("launch()");
  await editor.resize(160, 40);
  await editor.type(":tablast<CR>");
  await editor.sees(/ {4}launch\(\) +│ +launch\(\)/);

  await editor.type("q");
  await editor.api('setup({ diff_review = { view = "unified" } })');
  await editor.command("AgentWorkbenchReview");
  await editor.sees("23 + launch()");
});

test("at 80x24 the timeline shows a file's lines whole, even when the chat was at the side", async () => {
  const world = await createWorld({ pi: "scripted" });
  await world.turn([write("a.txt", "a line of forty characters or thereabouts\n")]);
  const editor = await startEditor(world, { width: 80, height: 24 });
  await editor.open("AgentWorkbenchContinue side");
  await editor.command("AgentWorkbenchTimeline");
  await editor.sees(/Tool Calls.*\n.*│ +1 a line of forty characters or thereabouts/);
});

test("q in awb review quits Neovim, and a comment that was not saved is there the next time", async () => {
  const world = await repository("one\n", "two\n");
  const terminal = await startEditor(world, { env: { AWB, SHELL: "/bin/sh", TMPDIR: world.root } });
  await terminal.command('terminal "$AWB" review; echo "exit code $?"; cat');
  await terminal.type("i");
  await terminal.sees(/M a\.txt[\s\S]*two/);
  await terminal.type("ahalf a thought");
  await terminal.sees("half a thought");
  await terminal.type("<C-c>");
  await terminal.loses("half a thought");
  await terminal.type("q");
  await terminal.sees("exit code 0");

  await terminal.command("AgentWorkbenchReview");
  await terminal.sees(/M a\.txt[\s\S]*two/);
  await terminal.type("a");
  await terminal.sees("half a thought");
});
