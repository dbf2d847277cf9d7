import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, openDesk, pasteImage } from "../support/desk.ts";
import { bash, held, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const promptsOf = async (world, id) =>
  (await world.json("show", id)).blocks.filter(({ kind }) => kind === "prompt").map(({ text }) => text);

test("after an abort and a restart the queue waits whole, and words in it never become a command @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  world.write("mine.txt", "mine\n");
  world.script("wait", [held("Waiting").step]);
  const id = await world.turn([]);
  const { page, press, sees, loses, send, prompt } = await openDesk(world, id);
  const queue = page.getByRole("region", { name: "Queue" });
  const rows = () => queue.getByRole("listitem").allTextContents();
  const words = "rm mine.txt is what I would avoid";
  await send("play:wait");
  await sees("Waiting");
  await send("!echo listed", "Alt+Enter");
  await pasteImage(prompt, "red.png");
  await send(words, "Alt+Enter");
  await send("Third", "Alt+Enter");

  const other = await world.connect();
  const third = { session: id, item: (await other.call("queue.list", { session: id }))[2].id };
  const isEditing = async () => (await other.call("queue.list", { session: id })).map(({ editing }) => editing);
  await other.call("queue.pause", third);
  await press("Edit: Third");
  await sees("being edited in another window");
  await press("Dismiss");
  await other.call("queue.endEdit", third);
  await press("Edit: Third");
  await press("Cancel");
  await eventually(isEditing).toEqual([false, false, false]);
  await press("Edit: Third");
  const second = await page.context().newPage();
  await second.goto(page.url());
  await sees("being edited in another window", second);
  await press("Cancel", second);
  await second.close();
  await eventually(isEditing).toEqual([false, false, false]);
  await press("Edit: Third");
  await page.getByLabel("Queued text").fill("Last");
  await press("Save");
  await eventually(rows).toEqual(["queuedshell!echo listed", `queued${words}`, "queuedLast"]);
  await press("Abort");
  await sees("3 paused", page.getByRole("navigation"));
  expect(await prompt.inputValue()).toBe("");
  await prompt.press("Enter");
  await world.killDaemon();
  await sees("Reconnecting");
  await world.awb("ls");
  await loses("Reconnecting");

  await press(`Edit: ${words}`);
  await page.getByLabel("Queued text").fill("!rm mine.txt");
  await page.reload();
  await page.getByLabel("Queued text").waitFor();
  const restarted = await world.connect();
  await eventually(() => restarted.call("queue.list", { session: id })).toMatchObject([{}, { editing: true }, {}]);
  await page.getByLabel("Queued text").press("Control+Enter");
  await eventually(rows).toEqual(["pausedshell!echo listed", "paused!rm mine.txt", "pausedLast"]);
  await queue.getByRole("img", { name: "1 image" }).waitFor();
  await press("Move up: Last");
  await eventually(rows).toEqual(["pausedshell!echo listed", "pausedLast", "paused!rm mine.txt"]);
  await press("Send: Last");
  await sees("Turn 3 ·");
  await press("Send all");
  await sees("Turn 5 ·");
  await page.getByRole("img", { name: "red.png" }).waitFor();
  expect((await promptsOf(world, id)).slice(2)).toEqual(["Last", "!echo listed", "!rm mine.txt"]);
  expect([world.read("mine.txt"), await world.outputs(id)]).toEqual(["mine\n", ["listed\n"]]);
});

test("a steering prompt outlives a rejection with its image, and 22 queued prompts leave Abort in reach @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  const { id } = await world.propose([bash("touch made")]);
  const { page, press, button, sees, send, prompt } = await openDesk(world, id, {
    viewport: { width: 1000, height: 600 },
  });
  await pasteImage(prompt, "red.png");
  await send("Steer this way");
  const daemon = await world.connect();
  for (let n = 2; n <= 22; n++)
    await daemon.call("sessions.prompt", { session: id, text: `Number ${n}`, launch: world.launch });
  await sees("22 prompts queued");
  const { y, height } = await button("Abort").boundingBox();
  expect(y + height).toBeLessThanOrEqual(600);

  await press("Deny");
  await sees("22 prompts paused");
  // The page's clock stands still, so that the second click comes soon after the first however slow the machine is.
  await button("Drop: Number 22").click({ trial: true });
  await page.clock.pauseAt(Date.now() + 60_000);
  await press("Drop: Number 22");
  await sees("21 prompts paused");
  // The row above is now under the pointer, and the browser does not count this click as the second of two.
  await page.mouse.down();
  await page.mouse.up();
  await page.clock.resume();
  await page.waitForFunction(() => document.activeElement.closest(".queue"));
  const queue = await daemon.call("queue.list", { session: id });
  expect([queue.length, queue[0]]).toMatchObject([21, { text: "Steer this way", paused: true, attachments: [{}] }]);
});

test("a rewound prompt comes back once with its image, and is never joined to the draft @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  const id = await world.turn([]);
  const { page, press, sees, loses, send, prompt, dialog } = await openDesk(world, id);
  await pasteImage(prompt, "red.png");
  await send("rm everything is a bad idea");
  async function rewindAndUndo() {
    await press("Rewind to before turn 2");
    await press("Rewind", dialog);
    await loses("Turn 2 ·");
    await world.awb("rewind", id, "--undo", "--yes");
  }
  const draft = async () => [await prompt.inputValue(), await page.locator(".composer > .attachment").count()];
  await rewindAndUndo();
  await rewindAndUndo();
  await eventually(draft).toEqual(["rm everything is a bad idea", 1]);
  expect(await page.getByRole("region", { name: "Queue" }).count()).toBe(0);

  await prompt.fill("!git status");
  await rewindAndUndo();
  await sees("waits in the queue");
  await rewindAndUndo();
  expect(await prompt.inputValue()).toBe("!git status");
  expect(await (await world.connect()).call("queue.list", { session: id })).toMatchObject([
    { kind: "message", text: "rm everything is a bad idea", paused: true, attachments: [{}] },
  ]);
});

test("a prompt whose reply is lost runs once, and its draft clears", async () => {
  const world = await createWorld({ pi: "scripted" });
  const id = await world.turn([]);
  const { page, sees, send } = await openDesk(world, id);
  let tries = 0;
  await page.routeWebSocket(/socket/, (socket) => {
    const daemon = socket.connectToServer();
    let lostReply: number | undefined;
    socket.onMessage((message) => {
      const { id: call, method } = JSON.parse(message);
      if (/^prompts.send|sessions.prompt/.test(method) && ++tries === 1) lostReply = call;
      daemon.send(message);
    });
    daemon.onMessage((message) =>
      lostReply && JSON.parse(message).id === lostReply ? socket.close() : socket.send(message),
    );
  });
  await page.reload();
  await send("Only once");
  await sees("Turn 2 ·");
  await world.awb("wait", id);
  expect([tries, await promptsOf(world, id), await page.locator(".toast").count()]).toEqual([
    2,
    ["play:turn-1", "Only once"],
    0,
  ]);
});

test("slash commands do what they say, and none reaches the model unless it is sent twice @slow", async () => {
  const world = await createWorld({ pi: "scripted" });
  await world.sh("git init -q; git commit -q --allow-empty -m one");
  const id = await world.turn([write("a.txt", "one\n")]);
  await world.turn([write("b.txt", "two\n")], "--session", id);
  const calls = world.modelCalls.length;
  const { page, press, sees, loses, send, prompt, dialog, view, pick } = await openDesk(world, id);
  const shownSession = () => page.url().split("session=")[1];

  await send("/help");
  await sees("/rewind [turn", dialog);
  await press("Close", dialog);
  await send("/session");
  await sees("2 from you", dialog);
  await press("Close", dialog);
  await prompt.fill("/review nonsense");
  await prompt.press("Enter");
  await sees("nonsense", page.locator(".toast"));
  expect(await prompt.inputValue()).toBe("/review nonsense");
  await press("Dismiss");
  await send("/diff turn=2");
  await sees("b.txt", view);
  expect(await view.getByText("a.txt").count()).toBe(0);
  await send("/review");
  await sees("a.txt", view);
  await send("!!ls; echo lis''ted");
  await sees("listed", view);
  await send("/preset preset=auto");
  await send("/preset");
  await dialog.getByRole("option", { name: "Auto", selected: true }).waitFor();
  await pick("Accept edits");
  await send("/agents");
  await page.getByLabel("Search sessions").and(page.locator(":focus")).waitFor();

  await send("/rewind");
  await pick("2. play");
  await press("Rewind", dialog);
  await eventually(() => prompt.inputValue()).toBe("play:turn-2");
  expect(existsSync(join(world.project, "b.txt"))).toBe(false);
  await send("/rewind undo");
  await press("Undo", dialog);
  await sees("Turn 2 ·");
  await send("/tree");
  await pick("play:turn-1");
  await press("Go there", dialog);
  await loses("Turn 2 ·");
  expect(world.read("b.txt")).toBe("two\n");
  await send("/merge");
  await sees(/worktree/, dialog.getByRole("alert"));
  await press("Cancel", dialog);

  await prompt.fill("/clear");
  await prompt.press("Enter");
  await sees("What shall we work on?");
  const daemon = await world.connect();
  expect(await daemon.call("sessions.get", { session: shownSession() })).toMatchObject({
    turns: 0,
    preset: "accept-edits",
  });
  await send("/resume side");
  await sees("one layout");
  await pick("play:turn-1");
  await sees("stopped", page.getByRole("main"));
  expect([shownSession(), await prompt.inputValue()]).toEqual([id, ""]);
  await send("/new noproject agent=pi");
  await page.getByRole("region", { name: "No project" }).waitFor();
  expect(world.modelCalls.length).toBe(calls);

  await prompt.fill("!echo one\necho two");
  await prompt.press("Enter");
  await page.locator(".composer > .banner.warning").waitFor();
  expect(await prompt.inputValue()).toBe("!echo one\necho two");
  await prompt.fill("/nonsense please");
  await prompt.press("Enter");
  await sees("has a command /nonsense");
  expect([await prompt.inputValue(), world.modelCalls.length]).toEqual(["/nonsense please", calls]);
  await send("/nonsense please");
  await sees("Turn 1 ·");
  expect(world.modelSaw()).toContain("/nonsense please");
});
