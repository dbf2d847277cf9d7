import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, edit, held, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** An editor that shows the first proposal of `steps`. */
async function reviewing(world, steps, options) {
  world.script("review", [...steps, { text: "The end." }]);
  const editor = await startEditor(world, options);
  await editor.open();
  await editor.type("play:review<CR>");
  await editor.sees(/accept .* reject/);
  await editor.type("<Esc>");
  return editor;
}

test("saving is not consent, however often an autosave plugin does it", async () => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  const init = `local saves = 0
    vim.uv.new_timer():start(100, 100, vim.schedule_wrap(function()
      vim.cmd("silent! wall")
      saves = vim.bo.buftype == "acwrite" and saves + 1 or saves
      vim.o.tabline = "saves=" .. math.min(saves, 10)
    end))`;
  const editor = await reviewing(world, [edit("a.txt", "old", "new")], { init });
  await editor.type("A and mine<Esc>:w<CR>");
  await editor.sees("saves=10");
  expect(world.read("a.txt")).toBe("old\n");
  expect((await world.awb("requests")).stdout).toContain("+new and mine");

  await editor.type("\\da\\da");
  await editor.sees("The end.");
  expect(world.read("a.txt")).toBe("new and mine\n");
  expect(world.modelSaw().match(/Edited a\.txt/g)).toHaveLength(1);
});

test("changing a proposal keeps the file's BOM, line ends and foreign bytes", async () => {
  const world = await createWorld();
  world.write("a b%.txt", Buffer.from("\xef\xbb\xbfcaf\xe9\r\nb\nc\r\nlast", "latin1"));
  const editor = await reviewing(world, [edit("a b%.txt", "b", "B")]);
  await editor.type("ggA!<Esc>jjoadded<Esc>\\da");
  await editor.sees("The end.");
  expect(world.read("a b%.txt", "latin1")).toBe("\xef\xbb\xbfcaf\xe9!\r\nB\nc\r\nadded\r\nlast");
});

test("notes on a line and a range go to the agent, and the turn goes on @slow", async () => {
  const world = await createWorld();
  const editor = await reviewing(world, [write("a.txt", "one\ntwo\nthree\nfour\n")]);
  await editor.type("gg\\dnrename this<CR>jVj\\dnmerge these<CR>G\\dnnever mind<CR>");
  await editor.sees(/rename this[\s\S]*merge these[\s\S]*never mind/);
  await editor.type("\\dx\\dr");
  await editor.sees(/rejected[\s\S]*The end\./);
  expect(world.modelSaw()).toContain(
    "Line 1 of the proposal: rename this\n> one\nLines 2-3 of the proposal: merge these\n> two\n> three",
  );
  expect(world.modelSaw()).not.toContain("never mind");
});

test("a rejection without a note ends the turn; keys can be changed, and ? lists them @slow", async () => {
  const world = await createWorld();
  const editor = await reviewing(world, [write("a.txt", "x\n")], { options: '{ diff = { keys = { reject = "R" } } }' });
  await editor.type("?");
  await editor.sees(/R +Reject the proposal, which ends the turn/);
  await editor.type("qR");
  await editor.sees("Rejected, so the turn ended");
  expect(world.modelCalls).toHaveLength(1);
});

test("a failed write keeps the review and the user's changes, and names the cause", async () => {
  const world = await createWorld();
  const editor = await reviewing(world, [write("folder/a.txt", "new\n")], { width: 200 });
  const obstacle = world.write("folder", "a file");
  await editor.type("A and mine<Esc>\\da");
  await editor.sees(/Agent Workbench: Could not write .*not a directory/);
  expect(editor.screen.text).toContain("new and mine");
  rmSync(obstacle);
  await editor.type("\\da");
  await editor.sees("The end.");
  expect(world.read("folder/a.txt")).toBe("new and mine\n");
});

test("closing the review leaves it pending with its changes, which outlive an answer from elsewhere", async () => {
  const world = await createWorld();
  const editor = await reviewing(world, [write("a.txt", "new\n")]);
  await editor.type("A and mine<Esc>:tabclose<CR>");
  await editor.sees("needs you");
  await editor.command("AgentWorkbenchAttention");
  await editor.sees("new and mine");

  await world.awb("approve", (await world.json("requests"))[0].id);
  await editor.sees(/Your unsaved version[\s\S]*new and mine/);
  expect(world.read("a.txt")).toBe("new\n");
  const unnamed =
    'return vim.iter(vim.api.nvim_list_bufs()):filter(function(b) return vim.bo[b].modified end):map(function(b) return vim.fn.getbufline(b, 1, "$") end):totable()';
  expect(await editor.lua(unnamed)).toEqual([["new and mine"]]);
});

test("a command asks in a float: Esc does not answer, and allowing for the session stops the asking @slow", async () => {
  const world = await createWorld();
  world.script("commands", [bash("echo one > a"), bash("echo two >> a"), { text: "The end." }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:commands<CR>");
  await editor.sees(/Run this command\?[\s\S]*echo one > a/);
  await editor.type("<Esc><Esc>j<CR>");
  await editor.sees("The end.");
  expect(world.read("a")).toBe("one\ntwo\n");
  await editor.until(() => editor.screen.mode === "insert");
});

test("a request does not interrupt typing, and waits for a later Neovim", async () => {
  const world = await createWorld();
  const { step, finish } = held("Thinking aloud");
  world.script("late", [{ ...step, ...write("a.txt", "new\n") }, { text: "The end." }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:late<CR>half a thou");
  await editor.sees("Thinking aloud");
  finish("");
  await editor.sees("needs you");
  await editor.type("ght");
  await editor.sees("half a thought");
  await editor.quit();

  const later = await startEditor(world);
  await later.command("AgentWorkbench");
  await later.sees(/needs you.*\nhalf a thought/);
  await later.command("AgentWorkbenchAttention");
  await later.sees(/accept .* reject/);
  await later.type("\\da");
  await later.sees("The end.");
  expect(world.read("a.txt")).toBe("new\n");
});

test("both sides open at the change, in line with each other @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(60));
  const editor = await reviewing(world, [edit("a.txt", "line 30;", "changed")], { width: 80, height: 24 });
  await editor.sees(/line 30; +│ +changed/);
});

test("a conflict shows the file as it is now, and is resolved in the proposal", async () => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  const editor = await reviewing(world, [edit("a.txt", "old", "new")]);
  world.write("a.txt", "mine\n");
  await editor.type("\\da");
  await editor.sees(/<<<<<<< on disk\n +mine +│ +mine[\s\S]*new[\s\S]*>>>>>>> proposed/);
  expect(world.read("a.txt")).toBe("mine\n");
  await editor.type("ggcGmine and new<Esc>\\da");
  await editor.sees("The end.");
  expect(world.read("a.txt")).toBe("mine and new\n");
});

test.each(["<C-w>h:bdelete<CR>", ":edit b.txt<CR>"])(
  "after %s the review comes back with its changes and notes",
  async (keys) => {
    const world = await createWorld();
    const editor = await reviewing(world, [write("a.txt", "new\n")]);
    await editor.type(`A and mine<Esc>\\dna note<CR>${keys}`);
    await editor.loses("and mine");
    await editor.command("AgentWorkbenchAttention");
    await editor.sees(/new and mine.*a note/);
  },
);

test("notes come back to the prompt when the request closes unanswered", async () => {
  const world = await createWorld({ pi: "scripted" });
  const editor = await reviewing(world, [write("a.txt", "one\n")]);
  await editor.type("\\dnrename this<CR>");
  await editor.sees(/one.*rename this/);
  await world.awb("abort", (await world.json("ls"))[0].id);
  await editor.sees("Line 1 of the proposal: rename this");
});

test("a prompt typed just as a command asks goes to the prompt, and allows nothing", async () => {
  const world = await createWorld();
  world.script("command", [bash("touch ran")]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:command<CR>");
  await editor.sees("Run this command?");
  await editor.type("just check the docs<CR>");
  await editor.sees("1 queued");
  expect(await world.json("ls")).toMatchObject([{ status: "attention", queue: [{ title: "just check the docs" }] }]);
});
