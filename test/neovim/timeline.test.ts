import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { claudeRows } from "../support/claude-transcript.ts";
import { startEditor } from "../support/editor.ts";
import { bash, edit, numbered, read } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("all panes follow one playhead, by keys, mouse and play, and share their slots", async () => {
  const world = await createWorld();
  const rows = claudeRows(world.project);
  const steps = [
    rows.prompt("Go"),
    rows.read("a.txt", "-- captured\nold\n"),
    rows.bash("make", "one\n10%\r\x1b[32m100%\x1b[0m\nwrong\n\x1b[1A\x1b[2Kright\n"),
    rows.call("Grep", { pattern: "needle" }, "a.txt:1"),
    rows.edit("a.txt", "old", "new", "-- whole\nold\ntail\n"),
    rows.bash("clear; ls", "\x1b[H\x1b[2J\x1b[3Jfresh\n"),
    rows.call("WebFetch", { url: "nowhere" }, "no route", undefined, true),
    rows.edit("b.txt", "left", "right"),
  ];
  const file = world.write("t.jsonl", steps.join(""));
  world.write("a.txt", "on disk now\n");
  const { id } = await world.json("watch", file);
  const editor = await startEditor(world, { options: "{ timeline = { interval_ms = 30 } }" });
  const kinds = () => editor.lua('return require("agent-workbench.editor.state").snapshot().panels');

  await editor.command("AgentWorkbenchTimeline");
  await editor.sees(/b\.txt {2}the edit's patch[\s\S]*-left[\s\S]*\$ clear; ls.*\n.*fresh[\s\S]*7\/7/);
  expect(editor.screen.text).not.toContain("100%");
  expect(editor.screen.lookOf("WebFetch")).not.toEqual(editor.screen.lookOf("Grep"));
  await editor.click("Edit a.txt");
  await editor.sees(
    /after the edit[\s\S]*-- whole.*\n.*new.*\n.*tail[\s\S]*\$ make.*\n.*one.*\n.*│100%.*\n.*right[\s\S]*4\/7/,
  );
  expect(editor.screen.text).not.toMatch(/wrong|WebFetch/);
  await editor.click("$ make");
  await editor.sees(/as read[\s\S]*-- captured[\s\S]*2\/7/);
  await editor.click("2/7", -2);
  await editor.sees("7/7");

  await editor.command("AgentWorkbenchToolInfo");
  await editor.sees(/WebFetch {2}failed[\s\S]*"url": "nowhere"[\s\S]*Error.*\n.*no route/);
  await editor.click("Parameters");
  await editor.type("<Left>");
  await editor.sees(/Grep {2}ok[\s\S]*3\/7/);
  expect(await kinds()).toEqual(["tool-calls", "agent-view", "tool-info", "scrubber"]);
  const other = await world.connect();
  expect(await other.call("timeline.open", { session: id })).toMatchObject({ step: 3, live: false });

  appendFileSync(file, rows.bash("seq 60", numbered(60)));
  await editor.sees("3/8");
  await editor.command("AgentWorkbenchAgentTerm");
  await editor.click("▷");
  await editor.sees(/line 60;[\s\S]*8\/8/);
  await other.until(() => other.heard("timeline.changed").at(-1)?.live);
  await editor.click("line 60;");
  await editor.type("gg");
  await other.until(() => !other.heard("timeline.changed").at(-1).live);
  await editor.type("G");
  await other.until(() => other.heard("timeline.changed").at(-1).live);

  await editor.command("topleft 30vnew | set filetype=neo-tree");
  await editor.loses("Tool Calls");
  await editor.command("close");
  await editor.sees(/Tool Calls[\s\S]*seq 60/);
  await editor.command("botright new | set filetype=snacks_terminal");
  await editor.loses("Agent Terminal");
  await editor.command("close | AgentWorkbenchTools | AgentWorkbenchScrubber | AgentWorkbenchAgentView");
  await editor.type("q");
  await editor.until(async () => (await kinds()).length === 0);
});

test("scrolling the terminal up pauses a playback", async () => {
  const world = await createWorld();
  const rows = claudeRows(world.project);
  const steps = [rows.prompt("Go"), rows.bash("seq 60", numbered(60)), rows.bash("true", "")];
  await world.json("watch", world.write("t.jsonl", steps.join("")));
  const editor = await startEditor(world, { options: "{ timeline = { interval_ms = 60000 } }" });
  const playhead = () => editor.lua('return require("agent-workbench.editor.state").playhead()');
  await editor.command("AgentWorkbenchAgentTerm");
  await editor.sees("2/2");
  await editor.click("▷");
  await editor.sees(/line 60;[\s\S]*1\/2/);
  expect(await playhead()).toMatchObject({ playing: true });
  await editor.click("line 60;");
  await editor.type("gg");
  await editor.sees(/\$ seq 60[\s\S]*▷/);
  expect(await playhead()).toMatchObject({ step: 1, playing: false, live: false });
});

test("pi's own steps are on the timeline, and a search opens the turn", async () => {
  const world = await createWorld();
  world.write("a.txt", numbered(30));
  const id = await world.turn([
    read("a.txt"),
    edit("a.txt", "line 20;", "twenty"),
    bash("echo changed > a.txt; echo out''put"),
  ]);
  await world.turn([{ text: "Something else" }], "--session", id);
  const editor = await startEditor(world);
  await editor.command("AgentWorkbenchAgentView");
  await editor.sees(/after the edit[\s\S]*14 line 14;[\s\S]*20 twenty[\s\S]*3\/3/);
  await editor.type("[S");
  await editor.sees(/as read[\s\S]*20 line 20;[\s\S]*1\/3/);

  await editor.command("AgentWorkbenchSearch OUTPUT");
  await editor.sees(/turn 1: output/);
  await editor.type("1<CR>");
  await editor.until(async () => (await editor.lua('return vim.fn.getline(".")')) === "❯ play:turn-1");
});

test("the timeline follows the chat, keeps its sizes, and does not keep Neovim open", async () => {
  const world = await createWorld();
  const rows = claudeRows(world.project);
  await world.awb("watch", world.write("t.jsonl", rows.prompt("Go") + rows.bash("make", "built")));
  const editor = await startEditor(world);
  const height = () =>
    editor.lua('return vim.fn.winheight(require("agent-workbench.timeline.slots").window("terminal"))');
  await editor.command("AgentWorkbenchTimeline");
  await editor.sees(/built[\s\S]*1\/1/);
  const before = await height();
  await editor.open("AgentWorkbenchNewSession");
  await editor.sees("0/0");
  await editor.command("AgentWorkbenchSearch built");
  await editor.sees(/turn 1: built/);
  await editor.type("1<CR>");
  await editor.sees(/❯ Go[\s\S]*1\/1/);
  expect(await height()).toBe(before);

  await editor.command("AgentWorkbench");
  await editor.loses("❯ Go");
  await editor.quit("q");
});
