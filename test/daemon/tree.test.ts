import { expect, test } from "vitest";
import { AWB } from "../support/scratch.ts";
import { bash, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const prompts = async (world, id) =>
  (await world.json("show", id)).blocks.filter(({ kind }) => kind === "prompt").map(({ text }) => text);

test("the tree leads to any turn of any branch, for the model too, and a move can be undone @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const { id: session } = await world.json("run", "one");
  const say = (text) => world.awb("run", text, "--session", session);
  const client = await world.connect();
  async function go(title, options) {
    const node = (await client.call("tree.list", { session })).find((each) => each.title === title)?.id;
    return client.call("tree.go", { session, node, apply: true, launch: world.launch, ...options });
  }
  await say("two");
  await say("three");
  await go("one");
  await say("other");
  expect(world.modelSaw()).toMatch(/\none\nok\nother$/);
  expect(
    (await client.call("tree.list", { session })).map(({ title, depth, active }) => [title, depth, active]),
  ).toEqual([
    ["one", 0, true],
    ["two", 1, false],
    ["three", 1, false],
    ["other", 1, true],
  ]);

  expect(await go("two")).toMatchObject({ conversation: { removed: 1, restored: 1 } });
  await go("three");
  expect(await prompts(world, session)).toEqual(["one", "two", "three"]);
  await expect(go("three")).rejects.toThrow("already");
  await go(undefined, { summarize: true });
  await say("afresh");
  expect(world.modelSaw()).toMatch(/summary/);
  expect(world.modelSaw()).not.toContain("three");

  await world.awb("rewind", session, "--undo", "--yes");
  await say("four");
  expect(world.modelSaw()).toMatch(/\none\nok\ntwo\nok\nthree\nok\nfour$/);
  expect(await prompts(world, session)).toEqual(["one", "two", "three", "four"]);
});

test("a session that a terminal pi is writing is followed or forked, and never gets a second writer @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, file } = await world.json("run", "ours");
  const { step, finish } = held("Half");
  world.script("theirs", [bash("echo stepped"), step]);
  const terminal = world.exec("sh", ["-c", 'pi --print --session "$0" play:theirs < /dev/null', file]);
  await world.modelCalled(3);

  const client = await world.connect();
  expect((await client.call("history.open", { session: id })).session).toMatchObject({
    heldElsewhere: true,
    live: false,
  });
  const written = world.read(file);
  for (const args of [
    ["run", "mine", "--session", id],
    ["rewind", id, "--turn", "1", "--yes"],
  ])
    expect(await world.exec(AWB, args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("open in another pi"),
    });
  const fork = await world.json("fork", id);
  expect((await world.awb("run", "in the fork", "--session", fork.id)).code).toBe(0);
  expect(world.read(file)).toBe(written);

  finish(" and the rest");
  await terminal;
  await client.until(() => JSON.stringify(client.heard("history.changed")).includes("Half and the rest"));
  expect((await world.awb("run", "mine", "--session", id)).code).toBe(0);
  expect(
    (await world.json("show", id)).blocks.filter(({ kind }) => kind === "end").map(({ outcome }) => outcome),
  ).toEqual(Array(3).fill("completed"));
});

test("in the tree, steering is part of its turn, and a !command is a turn of its own @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const { step, finish } = held("Starting");
  world.script("work", [{ ...step, ...bash("ls") }]);
  const { id: session } = await world.json("run", "play:work", "--detach");
  const client = await world.connect();
  const send = (text, more) => client.call("sessions.prompt", { session, text, launch: world.launch, ...more });
  await send("go left", { steer: true });
  await send("!echo hu''sh", { kind: "shell" });
  await send("last");
  finish("");
  await world.awb("wait", session);
  const nodes = await client.call("tree.list", { session });
  expect(nodes.map(({ title }) => title)).toEqual(["play:work", "!echo hu''sh", "last"]);

  await client.call("tree.go", { session, node: nodes[0].id, apply: true, launch: world.launch });
  await world.awb("run", "again", "--session", session);
  expect(await prompts(world, session)).toEqual(["play:work", "again"]);
  expect(world.modelSaw()).toMatch(/go left\nok\nagain$/);
});

test("an extension cannot move the model to another conversation unseen @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const source = 'export default (pi) => pi.registerCommand("fresh", { handler: (_, ctx) => ctx.newSession() });';
  world.write(`${world.home}/.pi/agent/extensions/fresh.js`, source);
  const { id } = await world.json("run", "one");
  expect((await world.awb("run", "/fresh", "--session", id)).stdout).toContain("tried to switch sessions");
  await world.awb("run", "two", "--session", id);
  expect(world.modelSaw()).toMatch(/\none\nok\ntwo$/);
});
