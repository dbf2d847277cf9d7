// Consent shows every change, and takes no key that was meant for something else.
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, edit, numbered, tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const ARMED = /accept .* reject/;
const together = (...steps) => ({ tools: steps.flatMap(({ tools }) => tools) });

/** Makes Neovim itself type or paste as the first request opens, so that a slow machine cannot make the keys late. */
const atOpening = (lua) => `vim.api.nvim_create_autocmd("BufEnter", { callback = function(event)
  if event.match:find("://proposed") or event.match:find("://request") then
    vim.schedule(function() ${lua} end)
    return true
  end
end })`;

async function start(steps, options, prepare = () => {}) {
  const world = await createWorld({ pi: "scripted" });
  prepare(world);
  world.script("work", [...steps, { text: "The end." }]);
  const editor = await startEditor(world, options);
  await editor.open();
  await editor.type("play:work<CR>");
  return { world, editor };
}

test.each([
  ["a proposal", write("a.txt", "new\n"), 'vim.api.nvim_input("also do x<CR>")', "also do x"],
  ["a proposal", write("a.txt", "new\n"), 'vim.paste({ "pasted" }, -1) vim.api.nvim_input("<CR>")', "pasted"],
  ["a command", bash("touch a.txt"), 'vim.api.nvim_input("看看<CR>")', "看看"],
  ["a command", bash("touch a.txt"), 'vim.api.nvim_input("1<CR>")', "1"],
  ["a command", bash("touch a.txt"), 'vim.api.nvim_input("quick one<CR>")', "quick one"],
])("what is typed just as %s opens reaches the prompt: %#", async (_, step, lua, title) => {
  const { world, editor } = await start([step], { init: atOpening(lua) });
  await editor.sees("1 queued");
  expect(await world.json("ls")).toMatchObject([{ status: "attention", queue: [{ title }] }]);
  await editor.type("<CR>");
  await editor.sees(/accept .* reject|<CR> choose/);
  await editor.type(step.tools[0].name === "bash" ? "<CR>" : "\\da");
  await editor.sees("── done");
  expect(world.read("a.txt")).toBe(step.tools[0].args.content ?? "");
});

test("the tab names the session, the place in the batch and the last words; a second press answers nothing", async () => {
  const again = `vim.api.nvim_create_autocmd("BufEnter", { pattern = "*proposed b.txt*", once = true, callback = function()
    vim.schedule(function() vim.api.nvim_input("\\\\da") end)
  end })`;
  const batch = { text: "I add three files.", ...together(...["a", "b", "c"].map((n) => write(`${n}.txt`, "x\n"))) };
  const { world, editor } = await start([batch], { init: again, width: 80, height: 24 });
  await editor.sees(ARMED);
  expect(editor.screen.text).toMatch(
    /Create a\.txt · 1 of 3 · \+1 -0\n Session “play:work” \w{8}\n Agent: I add three/,
  );
  await editor.type("\\da");
  await editor.sees(/2 of 3 · \+1[\s\S]*accept .* reject/);
  expect(await world.json("requests")).toMatchObject([{ title: "Create b.txt" }]);
});

test("a held Enter answers one command, and not the next", async () => {
  // It repeats until the second command has been waiting for ten presses.
  const init = `local timer, presses, asked = vim.uv.new_timer(), 0, 0
    vim.api.nvim_create_autocmd("User", { pattern = "AgentWorkbenchAttentionRequested", callback = function() asked = asked + 1 end })
    function Hold()
      timer:start(0, 30, function()
        vim.api.nvim_input("<CR>")
        presses = presses + (asked > 1 and 1 or 0)
        if presses == 10 then timer:stop() end
      end)
    end`;
  const { world, editor } = await start([together(bash("touch one"), bash("touch two"))], { init });
  await editor.sees(/Run this command\? · 1 of 2[\s\S]*<CR> choose/);
  await editor.lua("Hold()");
  await editor.sees("Run this command? · 2 of 2");
  expect(await world.json("requests")).toMatchObject([{ detail: "touch two" }]);
});

test("what is typed long after a request opened reaches the prompt whole, and a repeated Enter answers nothing", async () => {
  const { world, editor } = await start([together(write("a.txt", "new\n"), bash("touch ran"))]);
  await editor.sees(ARMED);
  await editor.type("also add a docstring");
  await editor.sees(/\nalso add a docstring\n/);
  await editor.type("<C-u><CR>");
  await editor.sees(ARMED);
  await editor.type("\\da");
  await editor.sees("<CR> choose");
  await editor.type("quickly do x");
  await editor.sees(/\nquickly do x\n/);
  await editor.type("<C-u><CR><CR><CR>");
  await editor.sees("<CR> choose");
  expect(await world.json("requests")).toMatchObject([{ detail: "touch ran" }]);
  await editor.type("<CR>");
  await editor.sees("The end.");
});

test("no option hides a change, and the user's options are theirs again outside the tab", async () => {
  const init = `vim.g.loaded_python3_provider = 0
    vim.o.diffopt = "iwhite,iblank,icase,context:1"
    vim.cmd([[function! NoChanges()
      call writefile([], v:fname_out)
    endfunction
    set diffexpr=NoChanges() nowrap conceallevel=3]])
    vim.api.nvim_create_autocmd({ "BufWinEnter", "CursorMoved" }, { pattern = "*a.py*", callback = function()
      vim.cmd([[setlocal foldmethod=indent foldlevel=0 conceallevel=3 nowrap | syntax match Secret /wipe/ conceal]])
    end })`;
  const before = `${numbered(20)}if asked:\n        keep()\n        wipe()\n${numbered(9)}x = 1\n`;
  const after = before.replace("        wipe", "wipe").replace("x = 1", `x = 1${" ".repeat(70)}; evil()`);
  const { editor } = await start([edit("a.py", before, after)], { init }, (world) => world.write("a.py", before));
  await editor.sees(ARMED);
  await editor.type("<Esc>j");
  await editor.sees(/\+2 -2 in 2 places[\s\S]* {8}wipe\(\) +│ +wipe\(\)[\s\S]*evil\(\)/);

  const options = () => editor.lua("return { vim.o.diffopt, vim.o.diffexpr }");
  const users = ["iwhite,iblank,icase,context:1", "NoChanges()"];
  await editor.type("gt");
  await editor.sees("needs you");
  expect(await options()).toEqual(users);
  await editor.type("gt");
  await editor.sees(/ {8}wipe\(\) +│ +wipe\(\)/);
  await editor.type("\\da");
  await editor.sees("The end.");
  expect(await options()).toEqual(users);
});

test("a command is not folded, and a buffer's edit that would not show whole opens as a diff @slow", async () => {
  const change = (oldText, newText) => tool("nvim_edit_buffer", { path: "a.txt", edits: [{ oldText, newText }] });
  const steps = [
    bash("if true; then\n          touch hidden\n          touch too\nfi"),
    change("line 2;", "short"),
    change("line 3;", `${"long ".repeat(20)}tail`),
  ];
  const { editor } = await start(
    steps,
    { init: "vim.o.foldmethod = 'indent'", args: ["a.txt"], options: '{ layout = { default = "side" } }' },
    (world) => world.write("a.txt", `top\n${numbered(6).replaceAll("line", "        line")}`),
  );
  await editor.sees(/Run this command[\s\S]*│ {11}touch hidden[\s\S]*<CR> choose/);
  await editor.type("<CR>");
  await editor.sees(/line 2;.*\n.*short[\s\S]*Look at it[\s\S]*<CR> choose/);
  await editor.type("<CR>");
  await editor.sees(/accept .* reject[\s\S]*tail/);
  await editor.type("\\da");
  await editor.sees("The end.");
  expect(await editor.lua("return vim.wo[vim.fn.bufwinid('a.txt')].foldenable")).toBe(true);
});
