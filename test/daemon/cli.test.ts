import { chmodSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import which from "which";
import { AWB, put, ROOT } from "../support/scratch.ts";
import { bash, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

function expectOneLine({ code, stderr }, exit, pattern) {
  expect(stderr).toMatch(/^awb: [^\n]+\n$/);
  expect(stderr).toMatch(pattern);
  expect(code).toBe(exit);
}

function program(world, name, script) {
  const path = put(join(world.root, "bin", name), `#!/bin/sh\n${script}\n`);
  chmodSync(path, 0o755);
  return { path, env: { PATH: `${join(world.root, "bin")}:${world.env.PATH}` } };
}

test("wrong usage exits 2 and an unknown id 1, each with one line @slow", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  expectOneLine(await world.awb("run"), 2, /missing required argument/);
  expectOneLine(await world.awb("run", " "), 2, /must not be empty/);
  expectOneLine(await world.awb("run", "x", "--allow", "all"), 2, /write, shell, network/);
  expectOneLine(await world.awb("lss"), 2, /neither a command nor a directory/);
  expectOneLine(await world.awb("run", "x", "--agent", "nope"), 1, /no agent "nope".*pi/);
  for (const name of ["show", "wait", "abort", "stop"])
    expectOneLine(await world.awb(name, "%"), 1, /No session.*awb ls/);
  for (const name of ["approve", "deny"])
    expectOneLine(await world.awb(name, "%"), 1, /No pending request.*awb requests/);
  expect(await world.json("show", "nope")).toEqual({ error: expect.stringContaining("No session") });
  expect(await world.awb("run", "--help")).toMatchObject({ code: 0, stdout: expect.stringContaining("--allow") });
});

test("--version also works after a subcommand", async () => {
  const world = await createWorld();
  expect(await world.awb("ls", "--version")).toMatchObject({ code: 0, stdout: expect.stringMatching(/^\d+\.\d+/) });
});

test("status and kill-server never start the daemon", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  expect(await world.json("kill-server")).toEqual({ pid: null });
  expect(await world.json("status")).toEqual({ pid: null });
  await world.awb("ls");
  const { pid } = await world.json("status");
  expect(await world.json("kill-server")).toEqual({ pid });
  expect((await world.awb("status")).code).toBe(1);
});

test("a bad config names the file and the value; one saved on Windows works", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  world.config('{ "idle_minutes": "soon" }');
  expectOneLine(await world.awb("run", "x"), 1, /config\.json: idle_minutes: .*number/);
  world.config("{\n  nonsense\n}");
  expectOneLine(await world.awb("ls"), 1, /config\.json: .*JSON/);
  world.config('\uFEFF{\r\n"agents": { "pi": { "command": "no-such-pi" } }\r\n}\r\n');
  expectOneLine(await world.awb("run", "x"), 1, /"no-such-pi".*agents\.pi\.command/);
});

test("with no model, run and doctor offer login and demo @slow", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  expect(await world.json("doctor")).toMatchObject({ ok: true });
  rmSync(join(world.home, ".pi"), { recursive: true });
  expectOneLine(await world.awb("run", "x"), 1, /no model.*awb login.*awb demo/);
  expect(await world.awb("doctor")).toMatchObject({ code: 1, stdout: expect.stringMatching(/✗ +model .*awb login/) });
});

test("an unknown model and a failing one give the cause, and the session goes on @slow", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  expectOneLine(await world.awb("run", "x", "--model", "nope"), 1, /"nope" not found/);
  const [{ id }] = await world.json("ls");
  world.script("refuse", [{ status: 400 }]);
  expectOneLine(await world.awb("run", "play:refuse", "--session", id), 1, /scripted failure/);
  expect((await world.awb("run", "x", "--session", id, "--model", "scripted/scripted")).code).toBe(0);
});

test("an installed pi wins over the bundled one only when it is new enough @slow", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  for (const [version, origin] of [
    ["0.50.0", "bundled"],
    ["1.99.0", "installed"],
  ]) {
    const { env } = program(world, "pi", `[ "$1" = --version ] && echo ${version}`);
    const { checks } = JSON.parse((await world.exec(AWB, ["doctor", "--json"], { env })).stdout);
    expect(checks.find(({ name }) => name === "pi").detail).toContain(origin);
  }
});

test("awb works through a link, with a useless Node first on PATH @slow", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  const { env } = program(world, "node", "exit 9");
  symlinkSync(AWB, join(world.root, "bin/awb"));
  expect(await world.exec("awb", ["run", "hello"], { env })).toMatchObject({ code: 0, stdout: "ok\n" });
});

test("text from agents cannot control the terminal", async () => {
  const world = await createWorld({ awb: "real" });
  world.script("evil", [{ text: "a\x1b]0;title\x07b\x9b2J", chunk: 2, ...bash("printf '\\033[2Jcleared'; false") }]);
  const ran = await world.awb("run", "play:evil", "--allow", "shell");
  const [{ id }] = await world.json("ls");
  for (const { stdout } of [ran, await world.awb("show", id), await world.awb("show", id, "--json")]) {
    expect(stdout).toContain("cleared");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  }
});

test.each([
  ["is killed", (world) => world.killDaemon(), /ended unexpectedly/],
  ["is stopped", (world) => world.awb("kill-server"), /was stopped/],
])("run exits 1 with the cause when the daemon %s", async (_, end, cause) => {
  const world = await createWorld({ awb: "real" });
  world.script("talk", [held("half").step]);
  const running = world.awb("run", "play:talk");
  await world.modelCalled(1);
  await end(world);
  expectOneLine(await running, 1, cause);
});

test("the demo plays with no model configured, and says that it is scripted @slow", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  rmSync(join(world.home, ".pi"), { recursive: true });
  const { code, stdout } = await world.exec(AWB, ["demo"], { env: { TMPDIR: world.root } });
  expect(stdout).toMatch(
    /scripted demo[\s\S]*✓ read cart.mjs[\s\S]*✓ edit cart.mjs[\s\S]*✓ run node check.mjs[\s\S]*test passes/,
  );
  expect(stdout).toMatch(
    /careful +done +passed +1 file \+1 -1 +1 .*\n.*hasty +done +passed +1 file \+1 -1 +2 .*\n.*sly.*\n +Changed the tests/,
  );
  expect(code).toBe(0);
  expect(await world.json("ls", "--all")).toEqual([]);
});

test("set-up with nothing to install from says what is missing", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  await world.sh(`mkdir scripts; cp "${ROOT}/scripts/setup" scripts; cp "${ROOT}/environment.yml" .`);
  const PATH = join(world.root, "bin");
  mkdirSync(PATH);
  for (const name of ["dirname", "mkdir", "grep", "head", "sed", "git", "uname"])
    symlinkSync(which.sync(name), join(PATH, name));
  expect(await world.exec("scripts/setup", [], { env: { PATH } })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/node 22\.19 or later\n {2}nvim 0\.10 or later\nInstall them, or install micromamba/),
  });
});

test("a queued prompt that is never sent is a failure", async () => {
  const world = await createWorld({ awb: "real" });
  world.script("first", [held("Thinking. ").step]);
  const { id } = await world.json("run", "play:first", "--detach");
  const client = await world.connect();
  const second = world.awb("run", "second", "--session", id);
  await client.until(() => client.heard("session.changed").some(({ queue }) => queue.length > 0));
  await world.awb("abort", id);
  expect(await second).toMatchObject({ code: 1, stderr: expect.stringContaining("was not sent") });
});

test("an extension that asks while pi starts is named as the cause @slow", async () => {
  const world = await createWorld({ pi: "real", awb: "real" });
  put(
    join(world.home, ".pi/agent/extensions/eager.js"),
    'export default (pi) => pi.on("session_start", (_, ctx) => ctx.ui.confirm("Ready?", ""));',
  );
  const { id } = await world.json("run", "hello", "--detach");
  const client = await world.connect();
  const ended = await client.until(async () => (await client.call("sessions.get", { session: id })).lastTurn);
  expect(ended).toMatchObject({ outcome: "failed", cause: expect.stringContaining('asked "Ready?"') });
});
