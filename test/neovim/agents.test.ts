import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { DIALECTS } from "../support/contract.ts";
import { startEditor } from "../support/editor.ts";
import { tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("Claude is picked, takes a changed proposal, asks questions, lists its tools and gives its own sessions @slow", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const { edit, question } = DIALECTS.claude;
  const questions = question("Which colour is the wall?");
  for (const more of [question("Which colours are the doors?", true), question("And the roof?")])
    questions.tools[0].args.questions.push(...more.tools[0].args.questions);
  world.script("edit", [
    ...edit(world.write("a.txt", "one\ntwo\n"), "two", "three"),
    questions,
    tool("Bash", { command: "touch odd", dangerouslyDisableSandbox: true }),
    { text: "The end." },
  ]);
  world.config(JSON.stringify({ agents: { gemini: { command: "no-such-agent" } } }));
  const editor = await startEditor(world);
  await editor.command("AgentWorkbenchSelectAgent");
  await editor.sees(/2: claude[\s\S]*gemini.*not installed/);
  await editor.type("2<CR>");
  await editor.until(() => editor.screen.mode === "insert" && /● ready.*claude/.test(editor.screen.text));
  await editor.type("play:edit<CR>");
  await editor.sees(/accept .* reject[\s\S]*one.*one.*\n.*two.*three/);
  await editor.type("<Esc>GA!<Esc>\\da");

  await editor.sees(/1 of 3 · Colour[\s\S]*the wall\?[\s\S]*1: Red · \w+[\s\S]*<CR> choose/);
  expect(world.read("a.txt")).toBe("one\nthree!\n");
  await editor.type("<CR><Space>j<CR>");
  await editor.sees(/the doors\?[\s\S]*\[x\] Red.*\n.*\[x\] Green/);
  // What has been chosen outlasts the menu.
  await editor.type("q<CR>4<CR>3<CR>slate, 100%<CR>");
  await editor.sees(/Your answers[\s\S]*2: Red · .*\n.*3: Red, Green · .*\n.*4: slate, 100% · /);
  await editor.type("2<CR>2<CR><CR>");
  await editor.sees(/All that the agent sent[\s\S]*"dangerouslyDisableSandbox": true[\s\S]*<CR> choose/);
  expect(world.modelSaw()).toMatch(/wall\?"="Green".*doors\?"="Red, Green".*roof\?"="slate, 100%"/);
  await editor.type("<CR>");
  await editor.sees(/The end\.[\s\S]*● ready/);

  world.write("../home/.claude/settings.json", JSON.stringify({ sandbox: { enabled: true } }));
  await editor.command("AgentWorkbenchPreset preset=auto");
  await editor.sees(/Commands cannot be sandboxed[\s\S]*auto \(not sandboxed\)/);
  rmSync(`${world.home}/.claude/settings.json`);
  await editor.command("AgentWorkbenchPreset preset=ask");

  await editor.type("i/tools<CR>");
  await editor.sees(/MCP servers[\s\S]*Skills[\s\S]*\/\w+ {2}\w/);
  await editor.type("q");
  await editor.loses("MCP servers");
  await editor.command("AgentWorkbenchAgentTools");
  await editor.sees(/MCP servers[\s\S]*Skills/);
  await editor.type("q");
  await editor.command("AgentWorkbenchSelectMode plan");
  await editor.sees(/● ready.*planning/);

  // With our store gone, the conversation is one that only the agent knows.
  await editor.quit();
  await world.awb("kill-server");
  rmSync(world.state, { recursive: true });
  const later = await startEditor(world);
  await later.command("AgentWorkbenchResume");
  await later.sees("1: Fetch the sessions that began in claude's own terminal");
  expect(later.screen.text).not.toContain("gemini");
  await later.type("<CR>");
  await later.sees(/1: .*\[claude\]/);
  await later.type("<CR>");
  await later.sees("Loading this session's turns from claude");
  await later.sees(/The end\.[\s\S]*● ready/);
});

test("what pi and Claude change unasked shows as hunks, what was accepted does not, and both are told of reverts @slow", async () => {
  const world = addAgents(await createWorld({ pi: "real" }));
  const path = world.write("a.txt", "one\n-\ntwo\n-\nthree\n-\nfour\n");
  const editor = await startEditor(world, { args: ["a.txt"] });
  await editor.command("AgentWorkbenchHunks");
  await editor.sees("Nothing is unreviewed.");
  const { edit, run } = DIALECTS.claude;
  const pi = await world.turn([tool("bash", { command: "sed -i s/one/ONE/ a.txt" })], "--name", "By pi");
  const { id: claude } = await world.propose(edit(path, "two", "TWO"), "--agent", "claude", "--name", "By Claude");
  await world.answer(claude);
  await world.turn([...edit(path, "three", "THREE"), run("sed -i s/four/FOUR/ a.txt")], "--session", claude);
  await editor.sees(/one\n▌ ONE +By pi\n.*\n {2}TWO\n.*\n +three\n▌ THREE +By Claude\n.*\n +four\n▌ FOUR +By Claude/);

  await editor.command("5AgentWorkbenchKeepHunk");
  await editor.command("AgentWorkbenchRevertFile");
  await editor.sees(/^one\n-\nTWO\n-\nTHREE\n-\nfour$/m);
  expect(world.read("a.txt")).toBe("one\n-\nTWO\n-\nTHREE\n-\nfour\n");
  for (const [session, line] of Object.entries({ [pi]: "ONE", [claude]: "FOUR" })) {
    await world.awb("run", "Go on", "--session", session);
    expect(world.modelSaw()).toMatch(new RegExp(`The user reverted this change of yours[^+]*\\+${line}`));
  }
});
