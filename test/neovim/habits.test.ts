// What a Vim user's fingers expect of menus, the history and a terminal.
import { test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const cursorLine = (editor) => editor.lua("return vim.fn.getline('.')");
const isOn = (editor, pattern) =>
  editor.until(async () => pattern.test(await cursorLine(editor)), `the cursor is on ${pattern}`);

test("menus open on the current choice and take numbers, and one key cycles presets", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("lib/a", "");
  const editor = await startEditor(world, { width: 80, height: 24 });
  await editor.open();
  await editor.type("<C-g>p");
  await isOn(editor, /2: ● ask/);
  await editor.type("9<CR>4<CR>");
  await editor.sees("● ready · auto");
  await editor.type("<S-Tab><S-Tab>");
  await editor.command("AgentWorkbenchCyclePreset");
  await editor.sees("● ready · accept-edits");

  await editor.command("AgentWorkbenchNewWorkspace lib");
  await editor.command("AgentWorkbenchWorkspaces");
  await isOn(editor, /^2: lib/);
  await editor.type("1<CR>");
  await editor.sees("● ready");

  await editor.lua("vim.ui.select = function(items, options) print(options.prompt, 'in my picker:', #items) end");
  await editor.command("AgentWorkbenchWorkspaces");
  await editor.sees("Workspace in my picker: 2");
});

test("the history searches backward, moves by turns, and folds everything @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  const editor = await startEditor(world, { height: 60 });
  await editor.open();
  for (const name of ["one", "two", "three"]) {
    world.script(name, [bash(`echo ${name} | tr a-z A-Z`), { text: `Answer ${name}.` }]);
    await editor.ask(`play:${name}`);
  }
  await editor.type("<Esc><C-w>k?Answer two<CR>");
  await isOn(editor, /Answer two/);
  for (const [keys, line] of [
    ["[[", /play:two/],
    ["[[", /play:one/],
    ["2]]", /play:three/],
    ["<C-o>", /play:one/],
    ["]]jj", /command/],
  ]) {
    await editor.type(keys);
    await isOn(editor, line);
  }
  await editor.type("zM");
  await editor.sees(/▸ 1 play:one\n▸ 2 play:two\n▸ 3 play:three\n/);
  await isOn(editor, /play:two/);
  await editor.type("zR");
  await editor.sees(/ONE[\s\S]*TWO[\s\S]*THREE[\s\S]*Answer three/);
  await editor.type("g?");
  await editor.sees(/zM +Collapse every turn/);
});

test("a program in the worksheet gets Shift+Enter as it would in :terminal, also after the terminal is reopened", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write(
    "keys.cjs",
    `process.stdin.setRawMode(true);
    process.stdout.write("\\x1b[?1049h\\x1b[>1u\\x1b[?u\\x1b[c");
    process.stdin.on("data", (data) => process.stdout.write(String(data).replaceAll("\\x1b", "ESC").replaceAll("\\r", "CR")));`,
  );
  const editor = await startEditor(world, { options: '{ worksheet = { shell = "bash" } }' });
  const hasKitty = await editor.lua("return vim.fn.has('nvim-0.11') == 1");
  const shiftEnter = hasKitty ? "ESC[13;2u" : "ESC[13;2u|CR";
  await editor.command("AgentWorkbenchWorksheet node keys.cjs");
  await editor.sees(hasKitty ? /│ESC\[\?1uESC\[\?[\d;]+c/ : /│ESC\[\?[\d;]+c/);
  for (const mark of ["a", "b"]) {
    await editor.until(() => editor.lua("return vim.fn.mode() == 't'"));
    await editor.type(`${mark}<S-CR>.`);
    await editor.sees(new RegExp(`${mark}(${shiftEnter.replace("[", "\\[")})\\.`));
    await editor.type("<C-g>p");
    await editor.sees("● full screen");
    await editor.type("<C-g>t");
    await editor.sees(new RegExp(`│ESC.*${mark}.*\\.`));
  }
});
