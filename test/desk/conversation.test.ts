import { existsSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { addAgents } from "../support/agents.ts";
import { eventually, openDesk, retype } from "../support/desk.ts";
import { startEditor } from "../support/editor.ts";
import { savePiSession } from "../support/saved-session.ts";
import { bash, edit, held, numbered, tool } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

test("a turn streams, its edit is noted, changed and accepted, and it is rewound", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("a.txt", numbered(9));
  const hostile = `<img src=x onerror="document.title='run'"> ![pic](${world.modelUrl}/pic.png) [go](javascript:alert(1))`;
  const first = held(`I see a **typo**.\n\n${hostile}\n\n\`\`\`js\nconst é = 1;`);
  world.script("fix", [
    { ...first.step, ...edit("a.txt", "line 2;", "two") },
    bash("seq 3000"),
    { text: "All fixed." },
  ]);
  const { page, press, sees, send, prompt, dialog, command } = await openDesk(world);
  await press("Start a session");
  await press("Start", dialog);
  await send("play:fix");
  await page.locator(".markdown strong", { hasText: "typo" }).waitFor();
  await sees("<img src=x onerror=");
  expect(await page.locator(".markdown img, .markdown a[href^=javascript]").count()).toBe(0);
  first.finish("\n```\n");
  await page.locator(".code-block .is-Keyword", { hasText: "const" }).waitFor();

  await press("Line 2");
  expect(await page.title()).toBe("(1) Needs you · play:fix · project · Agent Workbench");
  await page.getByLabel("Note on line 2").fill("spell it out");
  await press("Add the note");
  await press("Change the proposal");
  await retype(page.getByLabel("The proposed file"), numbered(9).replace("line 2;", "TWO"));
  await page.reload();
  await press("Accept");
  await sees("All fixed.");
  expect([world.read("a.txt"), world.modelSaw()]).toEqual([
    numbered(9).replace("line 2;", "TWO"),
    expect.stringContaining("spell it out"),
  ]);
  await sees("1 file +1 -1");
  await sees("3000 lines");
  expect(await page.getByText("2999").count()).toBe(0);
  await page.getByRole("button", { name: "run seq 3000" }).click();
  await sees("2999");

  await press("Rewind to before turn 1");
  await sees("a.txt", dialog);
  await press("Rewind", dialog);
  await sees("Rewound.");
  await eventually(() => prompt.inputValue()).toBe("play:fix");
  expect([world.read("a.txt"), await page.getByText("All fixed.").count()]).toEqual([numbered(9), 0]);
  await command("Undo the last rewind");
  await press("Undo", dialog);
  await sees("All fixed.");
});

test("a request answered on a phone closes in Neovim, and the other way round @slow", async () => {
  const world = await createWorld();
  world.script("two", [bash("touch one"), bash("touch two"), { text: "Both done." }]);
  const editor = await startEditor(world);
  await editor.open();
  await editor.type("play:two<CR>");
  await editor.sees(/Run this command[\s\S]*touch one/);
  const { page, press, sees, loses, button } = await openDesk(world, undefined, {
    viewport: { width: 375, height: 667 },
  });
  await page.getByRole("button", { name: /play:two.*needs you/ }).click();
  const { x, y, width, height } = await button("Allow once").boundingBox();
  expect([x + width <= 375, y + height <= 667, await page.evaluate("document.documentElement.scrollWidth")]).toEqual([
    true,
    true,
    375,
  ]);
  await press("Allow once");
  await editor.sees(/Run this command[\s\S]*touch two/);
  await sees("touch two", page.locator(".request"));
  await editor.sees("<CR> choose");
  await editor.type("<CR>");
  await loses("Run this command?");
  await sees("Both done.");
  expect((await world.json("decisions")).map(({ client }) => client)).toEqual([
    "the desk",
    expect.stringContaining("Neovim"),
  ]);
});

test("the composer completes, attaches, queues and aborts, and outlasts a reload and the daemon @slow", async () => {
  const world = await createWorld();
  world.write("my notes.txt", "remember the milk\n");
  world.script("wait", [held("Waiting").step]);
  const id = await world.turn([{ text: "Hello" }]);
  const { page, press, sees, loses, send, prompt, pick, url } = await openDesk(world, id);
  await prompt.pressSequentially("é @not");
  await page.getByRole("option", { name: "my notes" }).waitFor();
  await prompt.press("Tab");
  const buffer = await sharp({ create: { width: 9, height: 9, channels: 3, background: "red" } })
    .png()
    .toBuffer();
  await page.locator("input[type=file]").setInputFiles({ name: "red.png", mimeType: "image/png", buffer });
  await sees("red.png 9×9");
  await page.reload();
  expect(await prompt.inputValue()).toBe('é @"my notes.txt" ');

  await world.killDaemon();
  await sees("Reconnecting");
  await prompt.press("Enter");
  await sees("cannot be reached");
  await world.awb("ls");
  await loses("Reconnecting");
  await prompt.press("Enter");
  await sees("Turn 2");
  await page.getByRole("img", { name: "red.png" }).waitFor();
  expect(JSON.stringify(world.modelCalls.at(-1))).toMatch(/remember the milk.*image/);

  await send("play:wait");
  await sees("Waiting");
  await send("Later", "Alt+Enter");
  await sees("queued");
  await press("Abort");
  await sees("Aborted");
  await sees("1 prompt paused");

  await page.getByLabel("Consent preset").selectOption("auto");
  await send("/thinking");
  await pick("high");
  await send("/name Groceries");
  await page.getByRole("heading", { name: "Groceries" }).waitFor();
  expect((await world.json("ls"))[0]).toMatchObject({ preset: "auto", thinking: "high" });

  const stranger = await page.context().browser().newPage();
  await stranger.goto(url);
  await sees("not signed in", stranger);
  await stranger.close();
});

test("sessions are grouped, searched, marked unread, forked and stopped, and their roots changed @slow", async () => {
  const world = await createWorld();
  const { id } = savePiSession(world, 70);
  const lib = join(world.write("../lib/x", ""), "..");
  await world.sh("git init -q; git commit -q --allow-empty -m one");
  const { page, press, sees, loses, dialog, command, pick } = await openDesk(world, id, {
    permissions: ["notifications"],
  });
  const lane = page.getByRole("navigation", { name: "Sessions" });
  await sees("END-OF-HISTORY");
  await press("50 earlier turns");
  await sees("Fix case 30");
  await page.keyboard.press("Alt+1");
  await page.getByLabel("Search sessions").fill("row 7 of case 3 ");
  await lane.getByRole("button", { name: /turn 4 ·/ }).click();
  await page.locator(".target", { hasText: "row 7 of case 3" }).waitFor();
  await page.getByLabel("Search sessions").fill("");

  await press("Timeline");
  await sees("70/70");
  await page.getByRole("slider").fill("12");
  await page.locator(".target", { hasText: "case11" }).waitFor();
  expect(await (await world.connect()).call("timeline.open", { session: id })).toMatchObject({ step: 12 });
  await press("Tokens and cost");
  await press("Turn 70: 240 tokens, $0.00");

  await page.evaluate(
    "window.Notification = class extends Notification { constructor(...told) { super(...told); window.told = told } }",
  );
  await press("Desktop notifications");
  await sees("notifications are on");
  await world.sh('"$AWB" run Elsewhere', lib);
  await page.waitForFunction(() => window.told?.[0] === "Elsewhere");
  await lane.getByRole("region", { name: "lib" }).getByRole("img", { name: "unread" }).click();
  await lane.getByRole("img", { name: "unread" }).waitFor({ state: "detached" });

  await press("Project roots: lib");
  await dialog.getByLabel("Folder to attach").fill(world.project);
  await press("Attach");
  await press("Remove");
  await loses(world.project, dialog);
  await world.sh("mv ../lib ../moved");
  await page.reload();
  await press("Project roots: lib");
  await press("Relocate…");
  await dialog.getByLabel("Where it is now").fill(join(world.root, "moved"));
  await press("Save");
  await press("Session actions");
  await pick("Fork");
  await lane.getByRole("region", { name: "moved" }).locator(".session").nth(1).waitFor();
  await command("Stop the session");
  await press("Stop", dialog);
  await sees("stopped", lane);

  await press("New session in project");
  await dialog.getByLabel("In a git worktree").check();
  await press("Start", dialog);
  await lane.getByRole("region", { name: "project" }).getByLabel("in a worktree").waitFor();
  const resizer = page.getByRole("separator", { name: "Width of the sessions" });
  for (let step = 0; step < 4; step++) await resizer.press("ArrowLeft");
  expect((await lane.boundingBox()).width).toBe(200);
});

test("a patch of several files is applied wholly or not at all @slow", async () => {
  const world = addAgents(await createWorld());
  world.write("a.txt", "one\n");
  const patchText = "*** Begin Patch\n*** Update File: a.txt\n@@\n-one\n+two\n*** Add File: b.txt\n+new\n*** End Patch";
  const { id } = await world.propose([tool("apply_patch", { patchText })], "--agent", "opencode", "--model", "gpt-5");
  const { page, press, sees, send } = await openDesk(world, id);
  const card = (name) => page.getByRole("region", { name, exact: true });
  await sees("If you reject one file, the agent writes none.");
  await press("Accept", card("Edit a.txt"));
  await press("Reject", card("Create b.txt"));
  await sees("Rejected, so the turn ended");
  expect([world.read("a.txt"), existsSync(join(world.project, "b.txt"))]).toEqual(["one\n", false]);
  await send("play:proposal");
  await press("Accept", card("Edit a.txt"));
  await press("Accept", card("Create b.txt"));
  await sees("2 files +2 -1");
  expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["two\n", "new\n"]);
});

test("nothing is applied that was not shown, nothing typed is lost, and no text blanks the page", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\n");
  const id = await world.turn([{ text: `${">".repeat(6000)} deep` }]);
  const { page, press, sees, dialog, prompt } = await openDesk(world, id);
  await sees(/> deep/);
  await press("Rewind to before turn 1");
  await sees("1 turn", dialog);
  await world.turn([bash("touch made")], "--session", id);
  await press("Rewind", dialog);
  await sees("The plan has changed", dialog);
  await sees("made", dialog);
  await press("Cancel");

  const { request } = await world.propose([edit("a.txt", "one", "two")], "--session", id);
  const other = await world.connect();
  await expect(other.call("requests.answer", { request: request.id, allow: true, shown: "else\n" })).rejects.toThrow(
    "changed",
  );
  await press("Change the proposal");
  await retype(page.getByLabel("The proposed file"), "mine\n");
  await world.awb("abort", id);
  await press("Move it to the prompt");
  await page.locator(".leftover").waitFor({ state: "detached" });
  expect([await prompt.inputValue(), world.read("a.txt")]).toEqual([expect.stringContaining("mine"), "one\n"]);
});
