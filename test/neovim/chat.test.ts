import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { savePiSession } from "../support/saved-session.ts";
import { bash, held, read } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("Markdown is rendered and code coloured, while a yank gives the original", async () => {
  const world = await createWorld();
  const markdown =
    '# Plan\n\n- use **bold** and `code`\n\n```js\nconst a = "text";\n```\n\n| a | b |\n|---|---|\n| wider | c |';
  world.script("answer", [{ text: markdown }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:answer 100%{x}<C-j>second line<CR>");
  await editor.sees("done in");
  await editor.sees(/● ready · ask · scripted · thinking medium · context 0%.*project/);

  const { screen } = editor;
  expect(screen.text).toMatch(/❯ play:answer 100%\{x\}\n {2}second line\n\nPlan\n\n• use bold and code/);
  expect(screen.text).toContain("│ a     │ b │\n├───────┼───┤\n│ wider │ c │");
  expect(screen.lookOf("bold and").bold).toBe(true);
  expect(screen.lookOf('"text"').foreground).toBe(
    await editor.lua('return vim.api.nvim_get_hl(0, { name = "String" }).fg'),
  );
  await editor.type("<Esc><C-w>kggyG");
  expect(await editor.lua("return vim.fn.getreg()")).toContain(markdown);
  expect(await editor.lua("return { vim.bo.buflisted, vim.bo.buftype, vim.bo.modifiable }")).toEqual([
    true,
    "nofile",
    false,
  ]);
});

test("steps start collapsed and expand; a failure shows why, also once its turn is folded", async () => {
  const world = await createWorld();
  world.write("notes.txt", "the contents\n");
  world.script("steps", [
    { thinking: "First line.\nHidden reasoning.", ...read("notes.txt") },
    read("missing.txt"),
    { text: "Done." },
  ]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:steps<CR>");
  await editor.sees("done in");
  expect(editor.screen.text).toMatch(
    /▸ thought: First line\.…\n▸ ✓ read notes\.txt {2}1 line\n▸ ✗ read missing\.txt\n +ENOENT/,
  );

  await editor.type("<Esc><C-w>kgg/read notes<CR><CR>");
  await editor.sees("the contents");
  await editor.type("jzc");
  await editor.loses("the contents");
  await editor.type("kza");
  await editor.sees("Hidden reasoning.");
  await editor.type("inext<CR>");
  await editor.sees(/▸ 2 reads {2}1 step failed\n\nDone\./);
});

test("Continue opens the newest saved session at its end with no agent, and scrolling up loads the rest @slow", async () => {
  const world = await createWorld();
  await world.awb("run", "an older session");
  await world.awb("kill-server");
  savePiSession(world, 150);
  const editor = await startEditor(world);
  await editor.open("AgentWorkbenchContinue");
  await editor.sees("END-OF-HISTORY");
  expect(world.agents()).toEqual([]);

  await editor.type("<Esc><C-w>kgg");
  await editor.until(async () => (await editor.lua("return vim.fn.getline(1)")) === "▸ 20 earlier turns");
  expect(await editor.lua('return vim.fn.getline(".")')).toBe("▸ 121 Fix case 120");
  await editor.type("gg");
  await editor.until(async () => (await editor.lua("return vim.fn.getline(1)")) === "▸ 1 Fix case 0");
  await editor.type("ggza");
  await editor.sees("export function parse0");

  await editor.command("AgentWorkbenchResume");
  await editor.sees(/1: .*Fix case 0\n2: .*an older session/);
  await editor.type("2<CR>");
  await editor.sees("❯ an older session");
});

test("two editors that start together share one daemon, and both see a session live", async () => {
  const world = await createWorld();
  savePiSession(world, 1);
  const { step, finish } = held("seen by both");
  world.script("talk", [step]);
  const editors = [await startEditor(world), await startEditor(world)];
  await Promise.all(editors.map((editor) => editor.open("AgentWorkbenchContinue")));
  await editors[0].type("play:talk<CR>");
  for (const editor of editors) await editor.sees("seen by both");
  expect(readFileSync(join(world.state, "daemon.log"), "utf8").match(/started/g)).toHaveLength(1);
  expect(world.agents()).toHaveLength(1);

  await editors[1].command("AgentWorkbenchToggleChat");
  await editors[1].loses("seen by both");
  finish(", and the rest");
  await editors[0].sees("and the rest");
  await editors[1].command("AgentWorkbenchToggleChat");
  await editors[1].sees(/seen by both, and the rest\s+── done in/);
});

test("when the daemon is killed the editor comes back by itself, with the text and the cause", async () => {
  const world = await createWorld();
  world.script("talk", [held("half an answer").step]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:talk<CR>");
  await editor.sees("half an answer");
  await world.killDaemon();
  await editor.sees(/half an answer\s+── Interrupted: the daemon ended unexpectedly/);

  await world.awb("kill-server");
  await editor.sees("daemon not running");
  await editor.type("again<CR>");
  await editor.sees(/❯ again\s+ok\s+── done in/);
});

test("a running command shows its output, and Stop ends it", async () => {
  const world = await createWorld();
  world.script("slow", [bash("echo $((40 + 2)) so far; sleep 300")]);
  const { id } = await world.json("run", "play:slow", "--allow", "shell", "--detach");
  const editor = await startEditor(world);
  await editor.open();
  await editor.sees("42 so far");
  await editor.command("AgentWorkbenchStop");
  await editor.loses("42 so far");
  expect(await world.json("wait", id)).toMatchObject({ status: "stopped" });
});

test("with no model, the chat says so and offers login and demo @slow", async () => {
  const world = await createWorld({ pi: "real" });
  rmSync(join(world.home, ".pi"), { recursive: true });
  const editor = await startEditor(world);
  await editor.command("AgentWorkbench");
  await editor.sees(/no model configured.*awb login.*awb demo/);
});

test("a prompt that cannot be sent stays in the prompt, beside the cause", async () => {
  const world = await createWorld();
  world.config("{ broken");
  const editor = await startEditor(world, { init: "vim.notify = function() end" });
  await editor.command("AgentWorkbench");
  await editor.sees("config.json");
  await editor.type("my words<CR>");
  await editor.sees("my words");
  world.config("{}");
  await editor.until(async () => (await editor.lua('return vim.fn.getline(".")')) === "my words");
  await editor.type("<CR>");
  await editor.sees(/❯ my words\s+ok/);
});

test("checkhealth reports programs, bad options and options without effect @slow", async () => {
  const world = await createWorld();
  const options =
    '(function() vim.notify = function() end; return { layout = { default = "wide" }, labels = {} } end)()';
  const editor = await startEditor(world, { options, width: 200 });
  await editor.command("checkhealth agent-workbench");
  await editor.sees(
    /layout\.default must be one of buffer, side, float[\s\S]*without effect: labels[\s\S]*OK pi: .*bundled[\s\S]*OK model/,
  );
});

test("the view follows a paragraph that is taller than the window @slow", async () => {
  const world = await createWorld();
  world.script("long", [{ text: Array.from({ length: 900 }, (_, n) => `word${n}`).join(" "), chunk: 40, delayMs: 5 }]);
  const editor = await startEditor(world, { width: 80, height: 24 });
  await editor.open();
  await editor.type("play:long<CR>");
  await editor.sees(/word899\s+── done in/);
});
