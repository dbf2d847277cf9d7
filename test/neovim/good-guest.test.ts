// The plugin waits while Neovim cannot take a change, opens files as :edit does, and survives Vim's own commands.
import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { edit, held, read, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const SIDE = '{ layout = { default = "side", side = { width = 60 } } }';
const windows = (editor) =>
  editor.lua(`return vim.tbl_map(function(win)
    local buf = vim.api.nvim_win_get_buf(win)
    return vim.bo[buf].filetype:match("workbench%-(.*)") or vim.fn.fnamemodify(vim.fn.bufname(buf), ":t")
  end, vim.api.nvim_tabpage_list_wins(0))`);
const hasWindows = (editor, wanted) =>
  editor.until(async () => `${await windows(editor)}` === `${wanted}`, `the windows are ${wanted}`);

test("an agent's edit waits for the command-line window, an operator, a prompt, a text lock and a slow autocommand", async () => {
  const world = await createWorld({ pi: "scripted" });
  const blocks = [
    ["q:", ":q<CR>"],
    ["y", "<Esc>"],
    [":call input('Name: ')<CR>", "<CR>"],
    ["<F2>"],
    [":doautocmd User Slow<CR>"],
  ];
  const init = `function Wait() vim.g.waiting = true vim.wait(60000, function() return not vim.g.waiting end) return "" end
    vim.keymap.set("n", "<F2>", Wait, { expr = true })
    vim.api.nvim_create_autocmd("User", { pattern = "Slow", callback = function() Wait() end })`;
  world.write("a.txt", "version 0\n");
  const editor = await startEditor(world, { args: ["a.txt"], options: SIDE, init });
  await editor.open();
  await editor.type("<Esc><C-w>h");
  const text = () => editor.lua("return vim.fn.getbufoneline('a.txt', 1)");
  for (const [index, [enter, leave]] of blocks.entries()) {
    await editor.type(enter);
    await world.turn([edit("a.txt", `version ${index}`, `version ${index + 1}`)]);
    expect(await text(), enter).toBe(`version ${index}`);
    await (leave ? editor.type(leave) : editor.lua("vim.g.waiting = false"));
    await editor.sees(`version ${index + 1}`);
  }
  expect(await editor.lua("return vim.fn.execute('messages')")).not.toMatch(/E\d+/);
});

test("in the command-line window an agent still reads unsaved text, and the chat catches up afterwards", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("a.txt", "saved\n");
  const { step, finish } = held("Looking");
  world.script("work", [{ ...step, ...read("a.txt") }, { text: "The end." }]);
  const init = 'vim.keymap.set("n", "<F2>", "<Plug>(agent-workbench-toggle)")';
  const editor = await startEditor(world, { args: ["a.txt"], options: SIDE, init });
  await editor.type("ccunsaved<Esc>");
  await editor.open();
  await editor.type("play:work<CR>");
  await editor.sees("Looking");
  await editor.type("<Esc>q:<F2>");
  await editor.sees("Close the command-line window first");
  finish("");
  await world.modelCalled(2);
  expect(world.modelSaw()).toContain("unsaved");
  await editor.type(":q<CR>");
  await editor.sees("The end.");
});

test("gf asks about a swap file as :edit does, and goes on as the user chooses", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("a.py", "one = 1\ntwo = 2\n");
  const swapping =
    "vim.g.loaded_python3_provider, vim.o.updatecount = 0, 200 vim.api.nvim_del_augroup_by_name(vim.fn.has('nvim-0.11') == 1 and 'nvim.swapfile' or 'nvim_swapfile')";
  const other = await startEditor(world);
  await other.lua(swapping);
  world.write("b.py", "three = 3\n");
  await other.type(":edit b.py | edit a.py<CR>");
  await other.sees("two = 2");
  world.script("point", [{ text: "See a.py:2" }]);
  const editor = await startEditor(world, { height: 50 });
  await editor.lua(swapping);
  await editor.open();
  await editor.ask("play:point");

  await editor.type("<Esc><C-w>k/a.py<CR>gf");
  await editor.sees("[O]pen Read-Only");
  await editor.type("q");
  await editor.sees(/See a\.py:2[\s\S]*● ready/);
  await editor.type("/a.py<CR>gf");
  await editor.sees("[O]pen Read-Only");
  await editor.type("o");
  await editor.sees("two = 2");
  await hasWindows(editor, ["a.py"]);
  expect(await editor.lua("return { vim.bo.readonly, vim.bo.filetype, vim.fn.line('.') }")).toEqual([
    true,
    "python",
    2,
  ]);
  await editor.type("<C-o>");
  await hasWindows(editor, ["history", "prompt"]);

  // An agent's opening must not ask, because the question would take the user's next key.
  await world.turn([tool("nvim_open_buffer", { path: "b.py" })]);
  await editor.sees(/three = 3[\s\S]*b\.py has a swap file/);
});

test.each(["buffer", "side"])(
  "loading a session while its chat is open in the %s layout gives one chat",
  async (kind) => {
    const world = await createWorld({ pi: "scripted" });
    world.write("a.txt", "a file\n");
    world.script("hello", [{ text: "Good day." }]);
    const editor = await startEditor(world, { args: ["a.txt"] });
    await editor.open(`AgentWorkbench ${kind}`);
    await editor.ask("play:hello");
    await editor.type("a draft");
    const before = await windows(editor);
    const names = () =>
      editor.lua("return vim.tbl_map(function(info) return info.name end, vim.fn.getbufinfo({ buflisted = 1 }))");
    const listed = await names();
    const file = join(world.root, "Session.vim");
    await editor.command(`mksession ${file} | source ${file} | let g:loaded = 1`);
    await editor.until(() => editor.lua("return vim.g.loaded or vim.v.errmsg ~= ''"));
    expect(await editor.lua("return vim.v.errmsg")).toBe("");
    await hasWindows(editor, before);
    await editor.sees(/Good day\.[\s\S]*● ready[\s\S]*a draft/);
    expect(await names()).toEqual(listed);
  },
);

test("the side chat gets its width back, has one prompt after :split, and gf avoids the quickfix list", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("a.txt", "a file\n");
  world.write("b.txt", "another file\n");
  const editor = await startEditor(world, { args: ["a.txt"], options: SIDE });
  await editor.open();
  const hasWidth = (width) =>
    editor.until(async () => (await editor.lua("return vim.fn.winwidth(0)")) === width, `the width is ${width}`);
  for (const width of [60, 45]) {
    await editor.command(`vertical resize ${width}`);
    await hasWidth(width);
    await editor.resize(40, 12);
    await editor.until(() => editor.screen.text.split("\n").length === 12);
    await editor.resize(120, 40);
    await editor.until(() => editor.screen.text.split("\n").length === 40);
    await hasWidth(width);
  }

  await editor.resize(80, 24);
  await editor.api("workspace_sidebar()");
  await editor.sees("Workspaces");
  await editor.type("<C-w>p");
  await hasWidth(33);
  await editor.api("workspace_sidebar()");
  await hasWidth(45);
  await editor.resize(120, 40);

  for (const command of ["split", "vsplit"]) {
    await editor.command(`${command} | echo "did ${command}"`);
    await editor.sees(new RegExp(`^did ${command}`, "m"));
    await hasWindows(editor, ["a.txt", "history", "prompt"]);
    expect(await editor.lua("return vim.bo.filetype")).toBe("agent-workbench-prompt");
  }
  await editor.command("vsplit b.txt");
  await hasWindows(editor, ["b.txt", "a.txt", "history", "prompt"]);

  await editor.type(":close<CR>:botright copen<CR>");
  await editor.api("focus_chat_prompt()");
  await editor.until(() => editor.screen.mode === "insert");
  await editor.type("b.txt<Esc>gf");
  await hasWindows(editor, ["b.txt", "history", "prompt", ""]);
});
