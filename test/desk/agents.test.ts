// The desk with the real agents: what they ask, what they print, and what they are sent.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createAgentWorld, DIALECTS } from "../support/contract.ts";
import { eventually, openDesk, pasteImage, retype } from "../support/desk.ts";
import { addGitHub } from "../support/github.ts";
import { tool, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("Claude's edits, commands, questions, subagents, plans, tools and own sessions @slow", {
  timeout: 180_000,
}, async () => {
  const world = await createAgentWorld();
  const { edit, run, question, todo, plan } = DIALECTS.claude;
  const file = world.write("a.txt", "one\n");
  const [reading, editing] = edit(file, "one", "two");
  world.script("work", [reading, editing, editing, run("touch made; seq 41 43"), { text: "All **done**." }]);
  const id = (await (await world.connect()).call("sessions.create", { cwd: world.project, agent: "claude" })).id;
  const { page, press, sees, loses, send, prompt, dialog } = await openDesk(world, id);
  const card = page.locator(".request");
  const region = (name) => page.getByRole("region", { name });
  async function changeProposal(text) {
    await press("Change the proposal");
    await retype(page.getByRole("textbox", { name: "The proposed file" }), text);
  }
  await pasteImage(prompt, "red.png");
  await send("play:work");
  await world.modelCalled(2);
  await sees("two", card.locator(".diff"));
  await changeProposal("second thoughts\n");
  await page.getByLabel("Note for the agent").fill("Try again");
  await press("Reject with the note");
  await sees("The diff keeps your version.");
  await changeProposal("mine\n");
  await press("Accept");
  await sees("touch made; seq 41 43", card);
  await press("Allow once");
  await sees("2 files +1 -1");
  const settings = world.write("../home/.claude/settings.json", JSON.stringify({ sandbox: { enabled: true } }));
  await page.getByLabel("Consent preset").selectOption("auto");
  await sees("not sandboxed");
  rmSync(settings);
  await page.getByLabel("Consent preset").selectOption("ask");
  await loses("not sandboxed");
  await page.locator(".tool.rejected .toggle").click();
  await sees("+second thoughts");
  await page.getByRole("button", { name: /run touch made/ }).click();
  await sees(/41\s+42\s+43/);
  expect([world.read("a.txt"), JSON.stringify(world.modelCalls[0])]).toEqual([
    "mine\n",
    expect.stringContaining("image/png"),
  ]);

  await prompt.fill("/tree");
  await prompt.press("Enter");
  await sees("keeps no branches", page.locator(".toast.error"));
  await page.locator(".toast.error").getByRole("button", { name: "Dismiss" }).click();
  await send("/rewind 1");
  await press("Rewind", dialog);
  await eventually(() => [world.read("a.txt"), existsSync(join(world.project, "made"))]).toEqual(["one\n", false]);
  await loses("All done");
  await eventually(() => prompt.inputValue()).toBe("play:work");

  const questions = question("Which colour is the wall?");
  questions.tools[0].args.questions.push(question("Which colours are the doors?", true).tools[0].args.questions[0]);
  world.script("sub", [
    tool("Bash", { command: "touch by-subagent", dangerouslyDisableSandbox: true }),
    { text: "Sub is done." },
  ]);
  const subagent = tool("Agent", { description: "Survey", prompt: "play:sub", subagent_type: "general-purpose" });
  world.script("paint", [questions, ...plan("# Paint it"), todo("Buy paint"), subagent, { text: "Painted." }]);
  await send("/plan play:paint");
  const [wall, doors] = [/wall/, /doors/].map((name) => card.getByRole("group", { name }));
  await wall.getByLabel("Paint it Red").check();
  await wall.getByLabel("Paint it Red").click();
  await wall.getByLabel("Your own answer").fill("ochre");
  for (const colour of ["Red", "Green"]) await doors.getByLabel(`Paint it ${colour}`).check();
  await sees("planning", page.getByRole("main"));
  await page.reload();
  await wall.getByLabel("Your own answer").press("Control+Enter");
  await card.getByRole("heading", { name: "Paint it" }).waitFor();
  expect(world.modelSaw()).toMatch(/wall\?"="ochre".*doors\?"="Red, Green"/);
  await press("Approve");
  await sees('"dangerouslyDisableSandbox": true', card);
  await sees("Buy paint", region("To-do list"));
  await sees("1 call, waiting for you: run touch by-subagent", region("subagent Survey"));
  expect([await region("run touch by-subagent").count(), await page.locator(".chip.planning").count()]).toEqual([0, 0]);
  await send("Afterwards", "Alt+Enter");
  await sees("1 prompt queued");
  await press("Allow once");
  await sees("Turn 2 ·");
  await region("subagent Survey").getByRole("button").click();
  await region("subagent Survey").getByRole("region", { name: "run touch by-subagent" }).waitFor();
  for (const text of [/^play:sub$/, "Sub is done."]) await sees(text, region("subagent Survey"));

  await send("/tools");
  await sees("delete_issue", region("MCP servers"));
  await dialog.getByLabel("Filter").fill("compact");
  await sees("/compact", region("Commands"));
  await loses("delete_issue");

  // With our store gone, the conversation is one that only the agent knows.
  await world.awb("kill-server");
  rmSync(world.state, { recursive: true });
  const empty = await (await world.connect()).call("sessions.create", { cwd: world.project });
  const later = await openDesk(world, empty.id);
  await later.send("/resume");
  await later.pick("Fetch the sessions from claude's own terminal");
  await later.pick(/claude · /);
  await later.sees("Loading the conversation from claude");
  await later.sees("Painted.");
});

test("pi asks for trust, its extension's questions are answered, and a suggestion never joins the draft @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write(
    ".pi/extensions/ask.js",
    `export default (pi) => pi.registerTool({
      name: "ask", label: "ask", description: "ask", parameters: { type: "object", properties: {} },
      async execute(_id, _input, _signal, _update, { ui }) {
        const replies = [
          await ui.select("Which colour?", ["red", "blue"]),
          await ui.confirm("Go on?", "It takes a while."),
          await ui.input("Your name?", "such as Ada"),
          await ui.editor("The message", "Fix the parser"),
        ];
        ui.setEditorText("rm mine.txt, perhaps");
        return { content: [{ type: "text", text: replies.join("|") }] };
      },
    });`,
  );
  const { id } = await world.propose([tool("ask"), { text: "Thanks." }]);
  const { page, press, sees, send, prompt } = await openDesk(world, id);
  const card = (name) => page.getByRole("region", { name });
  await sees(".pi/extensions", card("Trust this project's agent settings?"));
  await press("Trust them");
  await press("Allow once");
  await press("blue", card("Which colour?"));
  await sees("It takes a while.");
  await press("No", card("Go on?"));
  await card("Your name?").getByPlaceholder("such as Ada").fill("Grace");
  await press("Reply");
  const message = card("The message").getByRole("textbox");
  await message.fill(`${await message.inputValue()} again`);
  await prompt.fill("!git status");
  await press("Reply");
  await sees("Thanks.");
  await sees("rm mine.txt, perhaps", card("Queue"));
  expect([world.modelSaw(), await prompt.inputValue()]).toEqual([
    expect.stringContaining("blue|false|Grace|Fix the parser again"),
    "!git status",
  ]);

  await pasteImage(prompt, "red.png");
  await send("Look");
  await sees("Turn 2 ·");
  await page.getByRole("img", { name: "red.png" }).waitFor();
  expect(JSON.stringify(world.modelCalls.at(-1))).toContain("data:image/png;base64");
});

test("a worktree session works apart, is reviewed there, and is merged once nothing conflicts @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("a.txt", "one\n");
  await world.sh("git init -q; git add .; git commit -q -m one");
  const github = await addGitHub(world);
  world.script("apart", [write("a.txt", "from the worktree\n")]);
  const { id } = await (await world.connect()).call("sessions.create", { cwd: world.project });
  const { page, press, sees, send, dialog, view } = await openDesk(world, id);
  await send("/new worktree");
  await page.getByRole("region", { name: "project" }).getByLabel("in a worktree").waitFor();
  await send("play:apart");
  await press("Accept");
  await sees("Turn 1 ·");
  await send("/review");
  await sees("from the worktree", view);
  expect(world.read("a.txt")).toBe("one\n");

  world.write("a.txt", "from the user\n");
  await send("/merge");
  await press("Update, and open the conflicts", dialog);
  await sees("<<<<<<< worktree", view);
  await send("/merge");
  await sees("Have the agent resolve", dialog);
  await page.keyboard.press("Enter");
  await sees("Turn 2 ·");
  const [{ path }] = await world.json("worktrees");
  world.write(`${path}/a.txt`, "from both\n");
  await send("/merge");
  await press("Merge", dialog);
  await sees("Merged into the main checkout");
  expect(world.read("a.txt")).toBe("from both\n");

  world.script("apart", [{ text: "Drafted title\n\nDrafted body" }]);
  await send("/pr");
  await eventually(() => dialog.getByLabel("Title").inputValue()).toBe("Drafted title");
  await dialog.getByLabel("Title").fill("My title");
  await press("Push and open", dialog);
  await sees("Opened the pull request");
  expect(github.pulls).toMatchObject([{ title: "My title", body: "Drafted body" }]);
  github.comments.push({ author: { login: "reviewer" }, body: "Rename it" });
  await send("/pr feedback");
  await sees("Rename it", dialog);
  await press("Send to the agent", dialog);
  await sees("Turn 3 ·");

  await send("/clear");
  const client = await world.connect();
  const inWorktree = async () =>
    (await client.call("sessions.list", { launch: world.launch })).filter((each) => each.worktree);
  const [fresh, old] = await client.until(() => inWorktree().then((all) => all[1]?.status === "stopped" && all));
  expect(fresh).toMatchObject({ cwd: old.cwd, turns: 0 });
  await page.getByText("Turn 1 ·").waitFor({ state: "hidden" });
  await send("/new noworktree");
  await page.getByRole("button", { name: "Project roots: project", exact: true }).waitFor();
  await send("/isolate branch=later");
  await press("Move", dialog);
  await page.getByRole("button", { name: "Project roots: project on later" }).waitFor();
});
