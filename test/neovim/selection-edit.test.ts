import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, edit, held, numbered, tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("edits of selections run beside the user's typing and each other, and can be cancelled or continued", async () => {
  const world = await createWorld();
  const saved = `\uFEFF${numbered(12).replaceAll("\n", "\r\n")}`;
  world.write("a.txt", saved);
  const [first, second, dropped, late] = ["Two.", "Eight.", "No.", "Late."].map(held);
  const inBuffer = (oldText, newText) => tool("nvim_edit_buffer", { edits: [{ oldText, newText }] });
  const outside = [edit("a.txt", "line 4;", "no"), write("b.txt", "no\n"), bash("touch c.txt")];
  world.script("first", [...outside, edit("a.txt", "line 2;", "two\nmore"), inBuffer("line 3;", "three"), first.step]);
  world.script("second", [inBuffer("line 8;", "eight"), second.step]);
  world.script("dropped", [inBuffer("line 12;", "never"), dropped.step]);
  world.script("late", [inBuffer("line 12;", "twelve"), late.step]);
  const editor = await startEditor(world, {
    args: ["a.txt"],
    init: 'vim.cmd("nmap gA <Plug>(agent-workbench-edit-operator)")',
  });
  const text = () => editor.lua("return vim.fn.join(vim.fn.getbufline('a.txt', 1, '$'), ' ')");
  await editor.lua(`vim.keymap.set("n", "<CR>", "own", { buffer = true })
    vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, { { lnum = 2, col = 0, message = "too plain" } })`);

  await editor.command("2,3AgentWorkbenchEdit play:first");
  await editor.sees(/line 2;.*● play:first <C-c> cancel · <CR> chat/i);
  await world.modelCalled(6);
  expect(world.modelSaw()).toMatch(
    /line 1;\n<\/lines_above>.*>\nline 2;\nline 3;\n<\/selection>.*line 3, error: too plain/s,
  );
  expect(world.modelSaw()).toMatch(/(only lines 2-3 of a\.txt.*){2}may only read the project/s);
  await editor.command("3,4AgentWorkbenchEdit again");
  await editor.sees("already editing");
  await editor.type("8GgAj");
  await editor.sees("Change these lines how?");
  await editor.type("play:second<CR>");
  await world.modelCalled(8);
  await editor.command("12AgentWorkbenchEdit play:dropped");
  await world.modelCalled(10);
  await editor.sees("● play:dropped");
  await editor.type("G");
  await editor.until(() => editor.lua("return vim.fn.maparg('<C-c>', 'n') ~= ''"));
  await editor.type("<C-c>");
  await editor.loses("play:dropped");
  await editor.command("12AgentWorkbenchEdit play:dropped");
  await world.modelCalled(12);
  await editor.sees("● play:dropped");
  await editor.type("gg:AgentWorkbenchCancelEdit<CR>");
  await editor.loses("● play:dropped");
  dropped.finish("");
  expect(await editor.lua("return vim.fn.maparg('<CR>', 'n')")).toBe("own");

  await editor.type("4GImine ");
  await editor.sees("mine line 4;");
  second.finish("");
  await editor.sees("eight");
  first.finish("");
  await editor.sees("three");
  await editor.type("too <Esc>");
  const rest = "line 5; line 6; line 7; eight line 9; line 10; line 11;";
  await editor.sees("mine too line 4;");
  await editor.until(async () => (await editor.api("hunk_count()")) === 2);
  await editor.type("uu");
  await editor.loses("three");
  expect(await text()).toBe(`line 1; line 2; line 3; mine line 4; ${rest} line 12;`);
  const client = await world.connect();
  expect([world.read("a.txt"), Object.keys(world.tree()), client.heard("request.opened")]).toEqual([
    saved,
    ["a.txt"],
    [],
  ]);
  expect([await world.json("ls"), await client.call("sessions.overview", {})]).toEqual([[], []]);

  await editor.type("<C-r>:$AgentWorkbenchEdit play:late<CR>");
  await world.modelCalled(14);
  await editor.type("GAtyped<Esc>:w<CR>");
  await editor.sees("written");
  late.finish("");
  await editor.sees("The edit was not made. The same lines");
  expect(world.read("a.txt")).toMatch(/^\uFEFFline 1;\r\ntwo\r\nmore\r\nthree\r\n.*line 12;typed\r\n$/s);
  expect(await world.json("blame", "a.txt:3")).toMatchObject({ prompt: "play:first" });
  await editor.command("AgentWorkbenchContinueEdit");
  await editor.sees(/❯ play:late[\s\S]*would have become:\s+twelve/);
  expect(await world.json("ls")).toMatchObject([{ title: "play:late", preset: "ask" }]);
});

test("an edit that is cancelled after its agent has finished stays out of the buffer", async () => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  const answer = held("Done.");
  world.script("edit", [tool("nvim_edit_buffer", { edits: [{ oldText: "old", newText: "new" }] }), answer.step]);
  const editor = await startEditor(world, { args: ["a.txt"] });
  await editor.command("AgentWorkbenchEdit play:edit");
  await world.modelCalled(2);
  await editor.lua(`local calls = require("agent-workbench.editor.calls")
    local read = calls.read
    function calls.read(params) vim.g.is_landing = true return read(params) end
    require("agent-workbench.daemon").on("selection.ended", function(ended) vim.g.outcome = ended.outcome end)`);

  // The command-line window holds the result back, so the user's cancel crosses it.
  await editor.type("q:");
  await editor.sees("[Command Line]");
  answer.finish("");
  await expect.poll(() => editor.lua("return vim.g.is_landing")).toBe(true);
  await editor.type(":AgentWorkbenchCancelEdit<CR>:q<CR>");
  await expect.poll(() => editor.lua("return vim.g.outcome")).toBeTruthy();

  expect(await editor.lua("return { vim.g.outcome, vim.fn.getline(1) }")).toEqual(["cancelled", "old"]);
  expect(await world.json("ls")).toEqual([]);
});
