import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, openDesk, retype } from "../support/desk.ts";
import { bash, edit, numbered } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const editorOf = (page) => page.getByRole("textbox", { name: "The proposed file" });
const rowsOf = (page) => page.locator(".cm-line").allTextContents();

test("a proposal is changed in a code editor that loads on demand, and opens focused at the change @slow", async () => {
  const world = await createWorld();
  const original = `const é = "\r";\n${numbered(799)}`;
  world.write("a.js", original);
  const { id } = await world.propose([edit("a.js", "line 600;", 'const é = "six";'), { text: "Landed." }]);
  const { page, press, sees, button } = await openDesk(world, id);
  await button("Change the proposal").waitFor();
  const hasLoadedEditor = () =>
    page.evaluate(() => performance.getEntriesByType("resource").some(({ name }) => name.includes("/editor-")));
  expect(await hasLoadedEditor()).toBe(false);
  await press("Change the proposal");
  await page.locator(".cm-focused .cm-line.added .is-String", { hasText: /^"six"$/ }).waitFor();
  const [frame, line] = await Promise.all(
    [".cm-scroller", ".cm-line.added"].map((part) => page.locator(part).boundingBox()),
  );
  expect([await hasLoadedEditor(), line.y > frame.y, line.y < frame.y + frame.height]).toEqual([true, true, true]);
  const [accept, feed] = await Promise.all([button("Accept").boundingBox(), page.locator(".feed").boundingBox()]);
  expect(accept.y + accept.height).toBeLessThan(feed.y + feed.height);
  await page.keyboard.type("export ");
  await page.keyboard.press("Control+Enter");
  await sees("Landed.");
  expect(world.read("a.js")).toBe(original.replace("line 600;", 'export const é = "six";'));
});

test("a changed proposal that conflicts shows markers around the user's version, and lands once resolved @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\ntwo\nthree\n");
  const { id, request } = await world.propose([edit("a.txt", "two", "agent's"), { text: "Landed." }]);
  const { page, press, sees, button } = await openDesk(world, id);
  await press("Change the proposal");
  await retype(editorOf(page), "one\nmine\nthree\n");
  world.write("a.txt", "one\non disk\nthree\n");
  await press("Accept");
  await sees("resolve the markers", page.locator(".request"));
  await eventually(async () => (await rowsOf(page)).join("\n")).toMatch(/^one\n<{7}.*\nmine\n.*>{7}.*\nthree/s);
  expect(await rowsOf(page)).toContain("on disk");

  await retype(editorOf(page), "one\nboth\nthree\n");
  const other = await world.connect();
  const { basis } = await other.call("requests.proposal", { request: request.id });
  await other.call("requests.revise", { request: request.id, text: "someone else's\n", basis });
  await sees("was changed elsewhere");
  expect([await rowsOf(page), await button("Accept").isEnabled()]).toEqual([["one", "both", "three", ""], false]);
  await press("Keep my changes and show the diff");
  await sees("both", page.locator(".diff"));
  await press("Accept");
  await sees("Landed.");
  expect(world.read("a.txt")).toBe("one\nboth\nthree\n");
});

test("Ctrl Enter with a note rejects, and the card shows which answer the key gives @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\n");
  const { id } = await world.propose([edit("a.txt", "one", "two"), { text: "Understood." }]);
  const { page, sees, prompt } = await openDesk(world, id);
  const keyed = page.locator(".request button", { hasText: "Ctrl Enter" });
  await sees("Accept", keyed);
  await page.getByLabel("Note for the agent").fill("No, do not do this");
  await sees("Reject with the note", keyed);
  await page.keyboard.press("Control+Enter");
  await sees("Understood.");
  await prompt.and(page.locator(":focus")).waitFor();
  expect([world.read("a.txt"), world.modelSaw()]).toEqual(["one\n", expect.stringContaining("No, do not do this")]);
});

test("a proposal can be read from the moment that it can be accepted, and a new page has the focus in its prompt @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\n");
  const { id } = await world.propose([edit("a.txt", "one", "two")]);
  const { page, button, prompt } = await openDesk(world, id);
  await page.routeWebSocket(/socket/, (socket) => {
    const daemon = socket.connectToServer();
    socket.onMessage((message) => JSON.parse(message).method !== "code.compare" && daemon.send(message));
  });
  await page.reload();
  await button("Accept").click({ trial: true });
  expect(await page.locator(".request").innerText()).toContain("-one\n+two");
  await prompt.and(page.locator(":focus")).waitFor();
});

test("characters that cannot be seen are marked in a proposal, a command and lists", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("a.js", "same\u00a0\r\nline 100\r\n");
  const { id } = await world.propose([
    edit("a.js", "line 100", "line\u00a0\u202e001\u202c  "),
    bash("touch a\u200bb\u202e"),
  ]);
  const { page, press, command } = await openDesk(world, id);
  const marks = (within) => () =>
    page
      .locator(`.request ${within} [data-invisible]`)
      .evaluateAll((all) => all.map(({ dataset }) => dataset.invisible));
  await eventually(marks(".diff")).toEqual(["U+00A0", "U+202E", "U+202C", "··"]);
  const lefts = await page.locator(".diff [data-invisible]").evaluateAll((all) => all.map((each) => each.offsetLeft));
  expect(lefts).toEqual(lefts.toSorted((a, b) => a - b));
  await press("Change the proposal");
  await eventually(marks(".code-editor")).toEqual(["U+202E", "U+202C"]);
  await press("Accept");
  await eventually(marks(".command")).toEqual(["U+200B", "U+202E"]);

  await (await world.connect()).call("sessions.rename", { session: id, name: "fix \u202esj.exe" });
  await eventually(() => page.title()).toContain("fix <U+202E>sj.exe");
  const unmarked = () =>
    page.evaluate(() =>
      [...document.body.querySelectorAll(":not([data-invisible])")]
        .flatMap((each) => [each.title, ...[...each.childNodes].map((node) => node.nodeValue)])
        .filter((text) => text?.includes("\u202e")),
    );
  await page.locator("nav .session [data-invisible]").waitFor({ state: "attached" });
  expect(await unmarked()).toEqual([]);
  await command("Go to the inbox");
  await page.locator(".inbox-preview pre [data-invisible]").first().waitFor({ state: "attached" });
  await page.keyboard.press("Control+k");
  await page.locator("[cmdk-item] [data-invisible]").waitFor({ state: "attached" });
  expect(await unmarked()).toEqual([]);
});

test("a double click answers one request of a batch, however soon the next one comes", async () => {
  const world = await createWorld();
  const { id } = await world.propose([{ tools: ["one", "two"].flatMap((name) => bash(`touch ${name}`).tools) }]);
  const { page, press, button, sees } = await openDesk(world, id);
  const card = page.locator(".request");
  await button("Allow once").hover();
  for (const clickCount of [1, 2]) {
    await sees(`touch ${clickCount === 1 ? "one" : "two"}`, card);
    await button("Allow once").hover();
    await page.mouse.down({ clickCount });
    await page.mouse.up({ clickCount });
  }
  await sees("2 of 2", card);
  await press("Deny");
  await sees("Rejected, so the turn ended");
  expect(readdirSync(world.project)).toEqual(["one"]);
});

test("changes that the daemon never got are offered back after a rejection @slow", async () => {
  const world = await createWorld();
  world.write("a.txt", "one\n");
  const { id, request } = await world.propose([edit("a.txt", "one", "two")]);
  const { page, press, sees, prompt } = await openDesk(world, id);
  await press("Change the proposal");
  await retype(editorOf(page), "mine\n");
  await (await world.connect()).call("requests.revise", { request: request.id, text: "someone else's\n" });
  await sees("was changed elsewhere");
  await press("Reject");
  await sees("The diff keeps your version.");
  await press("Move it to the prompt");
  await eventually(() => prompt.inputValue()).toContain("mine");
});
