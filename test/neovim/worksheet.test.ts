import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { bash, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

async function inWorksheet(world, shell = "bash", more = {}) {
  const editor = await startEditor(world, { options: `{ worksheet = { shell = "${shell}" } }`, ...more });
  await editor.open();
  await editor.type("!!<CR>");
  await editor.sees(`● worksheet · ${shell}`);
  return Object.assign(editor, {
    lines: () => editor.lua("return vim.fn.getline(1, '$')"),
    /** The command must differ from those on the screen. */
    async run(command) {
      await editor.type(`${command.replaceAll("<", "<lt>")}<CR>`);
      await editor.sees(new RegExp(`❯ ${command.replaceAll(/\W/g, "\\$&")} [✓✗]`));
      await editor.sees("● worksheet");
    },
  });
}

test("cells are plain text that is coloured, folded and protected, and reach the model only when sent", async () => {
  const world = await createWorld();
  world.write("sub/größe 1.txt", "one\ntwo\n");
  world.write("sub/b.txt", "first\nsecond\n");
  const editor = await inWorksheet(world);

  await editor.run("cd sub; n=7");
  await editor.sees(/● worksheet · bash · .*project\/sub/);
  await editor.run("printf '\\e[31mre%s\\e[m b.txt:2\\n' d$n; false");
  await editor.sees(/✗ exit 1 · \d+ms\n {2}red7 b.txt:2/);
  expect(editor.screen.lookOf("red7").foreground).toBe(0xe0555f);
  const cells = ["cd sub; n=7", "printf '\\e[31mre%s\\e[m b.txt:2\\n' d$n; false", "red7 b.txt:2"];

  await editor.type("<BS><C-w>kept<Esc>kk<CR>");
  await editor.sees("… 1 more");
  await editor.type("Gdgg");
  await editor.sees("Cells cannot be changed");
  expect(await editor.lines()).toEqual([...cells, "kept"]);
  await editor.type("ggo too<Esc>ggi!<Esc>");
  await editor.sees("❯ kept too!");
  await editor.type("dd");
  await editor.loses("kept");
  await editor.type("u");
  await editor.sees("❯ kept too!");
  await editor.type("S");
  await editor.run("ls");
  expect(editor.screen.text).toContain("… 1 more");
  await editor.command("edit");
  await editor.type("zR?b.txt:<CR>gf");
  await editor.sees("second");
  expect(await editor.lua("return vim.fn.getline('.')")).toBe("second");

  await editor.command("AgentWorkbench");
  await editor.sees("● worksheet");
  await editor.type("<Up><Up>");
  await editor.until(async () => (await editor.lines()).at(-1) === cells[1]);
  await editor.type("<C-u><C-d>");
  await editor.sees("● ready");
  await editor.ask("hello");
  expect(world.modelSaw()).not.toContain("red7");
  await editor.type("<C-g>t<Esc>2G<C-s>");
  await editor.sees("```console");
  await editor.ask("why");
  expect(world.modelSaw()).toContain("red7 b.txt:2");
});

test("the live shell completes, and an unfinished command goes on in the input @slow", async () => {
  const world = await createWorld();
  world.write("notes.txt", "the notes\n");
  const editor = await inWorksheet(world, "fish");
  await editor.run("function greet_me -d 'Says hello'; end;");
  await editor.type("gree");
  await editor.sees(/greet_me +Says hello/);
  await editor.type("<C-u>cat n<Tab>");
  await editor.sees("❯ cat notes.txt");
  await editor.type("<CR><CR>");
  await editor.sees("the notes");
  await editor.sees("● worksheet");

  await editor.type("for n in 1 2<CR>");
  await editor.sees("not complete yet");
  await editor.type("echo round-$n<CR>end<CR>");
  await editor.sees("round-1\n  round-2");

  await editor.sees("● worksheet");
  await editor.type("seq 5000<CR>");
  await editor.sees(/ 5000\n❯/);
  await editor.type("<Esc><Tab>");
  await editor.sees("q close");
  expect(await editor.lines()).toEqual(Array.from({ length: 5000 }, (_, n) => `${n + 1}`));
});

test("a running command takes input, hides secrets, and outlives Neovim and a request @slow", async () => {
  const world = await createWorld();
  const first = await inWorksheet(world, "zsh");
  await first.type("printf 'Key: '; read -s key; echo $#key letters<CR>draft");
  await first.sees("input hidden");
  await first.type("hunter2");
  await first.sees("Key: *******");
  await first.type("<CR>");
  await first.sees(/7 letters[\s\S]*❯ draft/);
  await first.type("<Esc>Sprintf 'Again: '; read -s key; echo $#key pasted<CR>");
  await first.sees("input hidden");
  await first.paste("swordfish");
  await first.sees("Again: *********");
  await first.type("<CR>");
  // Until the command is known to have ended, what is typed still counts as hidden input.
  await first.sees(/pasted ✓.*\n.*9 pasted/);
  await first.loses("input hidden");
  await first.type("<Esc>");
  const traces = "return vim.fn.execute({ 'silent! undo', 'registers', 'history all', 'messages', '%print' })";
  expect(await first.lua(traces)).not.toMatch(/unter|swordfish/);

  await first.type("Ased -u 's/^/got /'<CR>");
  await first.sees("● running");
  await first.type("one<CR>");
  await first.sees("got one");
  await first.quit();

  const second = await startEditor(world);
  await second.open();
  // A request that came before the refusal would find the input empty, and open by itself.
  const { step, finish } = held("");
  world.script("touch", [{ ...step, ...bash("touch made") }, { text: "Done." }]);
  await second.type("play:touch<CR>!!ls<CR>");
  await second.sees("A command is still running");
  await second.sees("got one");
  await second.sees("the agent works");
  finish("");
  await second.sees("the agent needs you");
  await second.command("AgentWorkbenchAttention");
  await second.sees("<CR> choose");
  await second.type("<CR>");
  await second.sees("Done.");
  await second.type("<Esc>Stwo<CR>");
  await second.sees("got two");
  await second.type("<C-c>");
  await second.sees("✗ exit 130");
  await second.type("<C-c>");
  await second.until(() => second.screen.mode === "normal");

  await second.command("AgentWorkbenchWorksheet exit");
  await second.sees("zsh exited; the next cell starts a new one");
  await second.command("AgentWorkbenchWorksheetEnd");
  await second.sees("● ready");
});

test("a full-screen program goes through the float and back", async () => {
  const world = await createWorld();
  const editor = await inWorksheet(world);
  const size = (columns, rows) =>
    editor.type(":echo &columns &lines<CR>").then(() => editor.sees(`${columns} ${rows}`));

  await editor.type("nvim --clean -n edited.txt<CR>");
  await editor.sees(/╭ Terminal[\s\S]*edited.txt/);
  await editor.until(() => editor.screen.mode === "terminal" || editor.screen.text.includes("-- TERMINAL --"));
  await editor.type("ifrom the float<Esc>");
  await editor.sees(/from the float[\s\S]*1,14/);
  await size(118, 37);
  await editor.resize(100, 30);
  await editor.sees(/^╭.{98}╮[\s\S]*All│\n│.{98}│\n╰/);
  await size(98, 27);
  await editor.type("<C-g>p");
  await editor.sees("● full screen");
  expect(editor.screen.text).not.toContain("from the float");
  await editor.type("<C-g>t");
  await editor.sees("from the float");
  await editor.type(":wq<CR>");
  await editor.sees("edited.txt ✓");
  await editor.run("cat edited.txt");
  await editor.sees("from the float");

  await editor.type("read -n 1 key; echo; echo pressed-$key; sleep 300<CR>");
  await editor.sees("● running");
  await editor.type("<C-g>t");
  await editor.sees("-- TERMINAL --");
  await editor.type("y");
  await editor.sees("pressed-y");
  await editor.type("<C-g>c");
  await editor.sees("✗ exit 130");

  await editor.type("printf '\\e[?1049h'; sleep 301<CR>");
  await editor.sees("-- TERMINAL --");
  await editor.type("<C-\\><C-n>q");
  await editor.sees("sleep 301 ✗ exit 130");
});

test("a missing shell is named, and the command is kept @slow", async () => {
  const world = await createWorld();
  const editor = await startEditor(world, {
    options: `{ worksheet = { shell = "/nowhere/fish" }, layout = { default = "float" } }`,
  });
  await editor.open();
  await editor.type("!!echo %{x}<CR>");
  await editor.sees('"/nowhere/fish" was not found');
  await editor.sees("❯ echo %{x}");
  await editor.lua(`require("agent-workbench").setup({ worksheet = { shell = "bash" } })`);
  await editor.type("<CR>");
  await editor.sees(/✓.*\n.*│ {2}%\{x\}/);
  await world.killDaemon();
  await editor.sees("The shell ended with the daemon");
  await editor.sees("● worksheet");
  await editor.command("bdelete");
  await editor.loses("● worksheet");
  expect(await editor.lua("return vim.fn.execute('buffers!')")).not.toContain("worksheet");
  await editor.open();
});
