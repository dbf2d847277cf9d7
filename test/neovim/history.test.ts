import { test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { savePiSession } from "../support/saved-session.ts";
import { bash, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const PLACE = 'return vim.fn.expand("%:t") .. ":" .. vim.fn.line(".")';

test("gf opens paths, mentions and line references", async () => {
  const world = await createWorld();
  world.write("src/a.ts", numbered(30));
  world.write("größe 1.md", numbered(30));
  await world.turn([
    { text: "one src/a.ts:12, two @src/a.ts#L20-22. three `größe 1.md:7` four [x](src/a.ts#L3) five nothing.ts" },
  ]);
  const editor = await startEditor(world);
  for (const [word, place] of [
    ["one", "a.ts:12"],
    ["two", "a.ts:20"],
    ["three", "größe 1.md:7"],
    ["four", "a.ts:3"],
  ]) {
    await editor.open();
    await editor.sees("five");
    await editor.type(`<Esc><C-w>kgg/\\<lt>${word} <CR>Wlgf`);
    await editor.until(async () => (await editor.lua(PLACE)) === place, place);
  }
  await editor.type("<C-o>");
  await editor.sees(/five[\s\S]*● ready/);
});

test("search results go to the quickfix list, and a step's whole output opens in a split @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("src/a.ts", numbered(30));
  world.script("find", [
    bash("grep -rn 'line 2[12]' src"),
    bash("seq 3000"),
    { thinking: "Hm.\nDeep down.", text: "Found." },
  ]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.ask("play:find");
  await editor.command("AgentWorkbenchToggleThinking");
  await editor.sees("Deep down.");
  await editor.type("<C-w>kgg/run seq<CR><Tab>");
  await editor.sees(/^1\n2\n[\s\S]*run seq 3000 +q close/);
  await editor.type("qgg/run grep<CR>Q");
  await editor.sees("2 in the quickfix list");
  await editor.command("clast");
  await editor.until(async () => (await editor.lua(PLACE)) === "a.ts:22");
});

test("one action loads all turns; times, steps and the state line follow the options", async () => {
  const world = await createWorld();
  savePiSession(world, 140);
  const options = `{ timestamp_format = "at %Y", statusline = { layout = { left = { "state", "  ", "mine" }, right = { "tokens" } },
    components = { mine = function(session) return session.turns .. "% done", "Title" end } } }`;
  const editor = await startEditor(world, { options });
  await editor.open("AgentWorkbenchContinue");
  await editor.sees(/❯ Fix case 139 at 20\d\d[\s\S]*● ready · 140% done +↑28\.0k ↓5\.6k/);
  await editor.api("toggle_history_blocks()");
  await editor.sees("parses row 39 of case 139");
  await editor.api("scroll_chat_history_to_last_agent_response()");
  await editor.sees(/^Step 139/);
  await editor.command("AgentWorkbenchLoadHistory");
  await editor.api('scroll_chat_history("up", 1)');
  await editor.command("AgentWorkbenchToggleLayout");
  await editor.api("focus_chat_history()");
  await editor.until(async () => (await editor.lua("return vim.fn.getline(1)")) === "▸ 1 Fix case 0");
});

test("what pi's grep tool finds becomes the quickfix list by itself @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("src/a.ts", numbered(30));
  world.script("find", [{ tools: [{ name: "grep", args: { pattern: "line 17", path: "src" } }] }]);
  const editor = await startEditor(world, { options: '{ cli = { args = { "--tools", "grep" } } }' });
  await editor.open();
  await editor.ask("play:find");
  await editor.command("cfirst");
  await editor.until(async () => (await editor.lua(PLACE)) === "a.ts:17");
});
