import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { createWorld } from "../support/world.ts";

const WINDOWS = "return #vim.api.nvim_tabpage_list_wins(0)";

async function editing(options) {
  const world = await createWorld();
  world.write("first.txt", "the first file\n");
  world.write("second.txt", "the second file\n");
  return startEditor(world, { args: ["first.txt"], init: "vim.o.number = true", ...options });
}

test.each([
  ["buffer", /^ {2}Agent Workbench$/m, false],
  ["side", /│ {2}Agent Workbench/, true],
  ["float", /╭ New session ─/, true],
])("the %s layout opens, keeps its draft, and leaves the editor as it was", async (layout, look, fileShows) => {
  const editor = await editing();
  await editor.open(`AgentWorkbench layout=${layout}`);
  await editor.sees(look);
  expect(editor.screen.text.includes("the first file")).toBe(fileShows);

  await editor.type("a draft");
  await editor.command("AgentWorkbench");
  await editor.loses("a draft");
  await editor.sees("1 the first file");
  expect(await editor.lua(WINDOWS)).toBe(1);
  await editor.open();
  await editor.sees("a draft");
  await editor.sees(look);
});

test.each(["buffer", "side", "float"])(
  "in the %s layout, :edit from the prompt opens the file, and the session returns",
  async (layout) => {
    const editor = await editing();
    await editor.open(`AgentWorkbench layout=${layout}`);
    await editor.type("a draft");
    await editor.command("edit second.txt");
    await editor.sees(/^ +1 the second file/);
    expect(await editor.lua("return vim.fn.bufname()")).toBe("second.txt");
    await editor.command('lua require("agent-workbench").show()');
    await editor.sees("a draft");
  },
);

test("closing one window of the chat closes the other; its history buffer brings it back", async () => {
  const editor = await editing();
  await editor.open();
  await editor.command("quit");
  await editor.sees("the first file");
  expect(await editor.lua(WINDOWS)).toBe(1);
  await editor.command("bnext");
  await editor.sees(/Agent Workbench[\s\S]*● ready/);
  await editor.command("AgentWorkbenchToggleLayout");
  await editor.sees("╭ New session");
});

test("deleting the history detaches without an error, and keeps the draft for the next chat", async () => {
  const editor = await editing();
  await editor.open();
  await editor.type("a draft<Esc><C-w>k:bdelete<CR>");
  await editor.sees("the first file");
  await editor.open("AgentWorkbenchNewSession");
  await editor.sees("a draft");
});

test(":edit with no file keeps the draft and the history, and :quit in the history only hides them", async () => {
  const editor = await editing();
  await editor.open();
  await editor.type("hello<CR>");
  await editor.sees("done in");
  await editor.type("a draft<Esc>:edit<CR><C-w>k:edit<CR>:echo 'reread'<CR>");
  await editor.sees(/❯ hello[\s\S]*a draft[\s\S]*\nreread/);
  await editor.command("quit");
  await editor.sees("the first file");
  await editor.open();
  await editor.sees("a draft");
});

test("it fits a small terminal", async () => {
  const editor = await editing({ width: 40, height: 12 });
  for (const layout of ["side", "float", "buffer"]) {
    await editor.open(`AgentWorkbench layout=${layout}`);
    expect(await editor.lua('return require("agent-workbench").layout()')).toBe(layout);
  }
});

test.each(["buffer", "side"])(
  "in the %s layout, :only keeps the chat, and buffer commands work from the prompt",
  async (layout) => {
    const editor = await editing();
    await editor.open(`AgentWorkbench ${layout}`);
    await editor.command("only");
    await editor.sees(/^ {2}Agent Workbench$[\s\S]*● ready/m);
    for (const command of ["bnext", "bprevious"]) {
      await editor.api("focus_chat_prompt()");
      await editor.loses("the first file");
      await editor.command(command);
      await editor.sees("the first file");
      expect(await editor.lua(WINDOWS)).toBe(1);
    }
  },
);
