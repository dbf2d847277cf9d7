import { chmodSync, readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Client } from "../../src/cli/client/client.ts";
import { put } from "../support/scratch.ts";
import { bash, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** The blocks that a client holds after `batches`. */
function assemble(batches) {
  const blocks = new Map();
  for (const { reset, changes } of batches) {
    if (reset) blocks.clear();
    for (const change of changes) {
      if (change.op === "put") blocks.set(change.block.id, { ...change.block });
      else blocks.get(change.id).text += change.text;
    }
  }
  return [...blocks.values()];
}
const texts = (blocks) => blocks.map((block) => block.text ?? block.outcome);

/** Real pi, with its output passed on by `relay`, a function of each chunk. */
function relayPi(world, relay) {
  const script = `#!/usr/bin/env node
    const { writeSync } = require("node:fs");
    const pi = require("node:child_process").spawn("pi", process.argv.slice(2), { stdio: ["inherit", "pipe", "inherit"] });
    pi.stdout.on("data", ${relay});`;
  chmodSync(put(join(world.root, "relay.cjs"), script), 0o755);
  world.config(JSON.stringify({ agents: { pi: { command: join(world.root, "relay.cjs") } } }));
}

test("output that comes a byte at a time, among stray lines, arrives intact", async () => {
  const world = await createWorld({ pi: "real" });
  relayPi(
    world,
    `(chunk) => { for (const byte of chunk) process.stdout.write(byte === 10 ? "\\na stray log line\\n{broken\\n" : Buffer.of(byte)); }`,
  );
  const text = "one\u2028two\u2029😀 größe";
  world.script("odd", [{ text, chunk: 3 }]);
  expect(await world.awb("run", "play:odd")).toMatchObject({ code: 0, stdout: `${text}\n` });
  expect(readFileSync(join(world.state, "daemon.log"), "utf8")).toContain("noise: a stray log line");
});

test("a 10 MB line arrives intact, and the turn ends @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const text = "0123456789".repeat(2 ** 20);
  world.script("huge", [{ text, chunk: text.length }]);
  const { id, status } = await world.json("run", "play:huge");
  expect(status).toBe("idle");
  expect((await world.json("show", id)).blocks[1].text === text).toBe(true);
});

test("20,000 deltas in an unclosed fence send the editor each line about once", async () => {
  const world = await createWorld();
  const text = `\`\`\`js\n${"abcd\n".repeat(20_000)}`;
  world.script("fence", [{ text, chunk: 5 }]);
  const client = await world.connect();
  const { id: session } = await client.call("sessions.create", { cwd: world.project });
  await client.call("history.open", { session });
  await world.awb("run", "play:fence", "--session", session);
  await client.call("sessions.get", { session });

  const splices = client.heard("history.changed").flatMap((changed) => changed.splices);
  const rows = splices.reduce((all, { at, remove, lines }) => all.toSpliced(at, remove, ...lines), []);
  expect(rows.filter((row) => row.text === "abcd")).toHaveLength(20_000);
  expect(Math.max(...splices.map(({ remove }) => remove))).toBeLessThanOrEqual(1);
});

test("two clients see a session live, and one that returns resumes from its number", async () => {
  const world = await createWorld();
  const { id: session } = await world.json("run", "earlier");
  const { step, finish } = held("first half");
  world.script("talk", [step]);
  const [stays, leaves] = [await world.connect(), await world.connect()];
  const tail = await stays.call("sessions.subscribe", { session });
  await leaves.call("sessions.subscribe", { session });
  const view = (client) => assemble([tail, ...client.heard("blocks.changed")]);

  await world.awb("run", "play:talk", "--session", session, "--detach");
  for (const client of [stays, leaves]) await client.until(() => texts(view(client)).includes("first half"));
  leaves.close();
  finish(", second half");
  await stays.until(() => view(stays).at(-1).kind === "end");

  const before = leaves.heard("blocks.changed");
  const resumed = await (await world.connect()).call("sessions.subscribe", { session, since: before.at(-1).seq });
  expect(resumed.reset).toBe(false);
  expect(texts(assemble([resumed]))).toEqual(["first half, second half", "completed"]);
  expect(assemble([tail, ...before, resumed])).toEqual(view(stays));
});

test("a client that stops reading does not hold the agent up, and gets a fresh tail", async () => {
  const world = await createWorld();
  const { id: session } = await world.json("run", "earlier");
  const socket = createConnection(world.discovery().socket);
  const client = new Client(socket);
  await client.call("hello", { token: world.discovery().token });
  await client.call("sessions.subscribe", { session });
  const fresh = new Promise((resolve) => client.on("blocks.changed", (batch) => batch.reset && resolve(batch)));
  socket.pause();

  world.script("flood", [{ text: "x".repeat(3_000_000), chunk: 100_000 }]);
  expect(await world.json("run", "play:flood", "--session", session)).toMatchObject({ status: "idle" });
  await world.awb("run", "later", "--session", session);
  socket.resume();
  expect(texts(assemble([await fresh])).slice(-3)).toEqual(["later", "ok", "completed"]);
});

test("sessions run side by side without mixing", async () => {
  const world = await createWorld();
  const turns = ["a", "b", "c"].map((name) => ({ name, ...held(name.repeat(100)) }));
  for (const { name, step } of turns) world.script(name, [step]);
  const running = Promise.all(turns.map(({ name }) => world.awb("run", `play:${name}`)));
  await world.modelCalled(3);
  for (const { name, finish } of turns) finish(name.toUpperCase());
  expect((await running).map(({ stdout }) => stdout)).toEqual(
    turns.map(({ name }) => `${name.repeat(100)}${name.toUpperCase()}\n`),
  );
});

test("prompts sent during a turn run after it, in order", async () => {
  const world = await createWorld();
  const { step, finish } = held("busy");
  world.script("talk", [step]);
  const { id } = await world.json("run", "play:talk", "--detach");
  for (const prompt of ["second", "third"]) await world.awb("run", prompt, "--session", id, "--detach");
  finish("");
  await world.awb("wait", id);
  const { blocks } = await world.json("show", id);
  expect(texts(blocks.filter(({ kind }) => kind === "prompt"))).toEqual(["play:talk", "second", "third"]);
});

test("long output is left out of the tail, and shown whole on request", async () => {
  const world = await createWorld();
  world.script("long", [bash("seq 100001 101500")]);
  const { id: session } = await world.json("run", "play:long", "--allow", "shell");
  const client = await world.connect();
  const { output } = assemble([await client.call("sessions.subscribe", { session })])[1];
  expect(output.text).not.toContain("100001");
  expect((await client.call("blobs.get", { blob: output.blob })).text).toMatch(/^100001\n/);
  expect((await world.awb("show", session)).stdout).toContain("100001\n100002");
});
