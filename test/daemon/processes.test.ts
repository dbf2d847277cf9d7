import { once } from "node:events";
import { readFileSync, statSync } from "node:fs";
import { createConnection } from "node:net";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Client } from "../../src/cli/client/client.ts";
import { AWB } from "../support/scratch.ts";
import { bash, held, write } from "../support/steps.ts";
import { createWorld, isAlive } from "../support/world.ts";

/** Starts a turn whose command has a child in another process group, and one with no environment. */
async function busyWithCommand(world) {
  const detach = `node -e 'const c = require("child_process").spawn("sleep", [process.argv[1]], { detached: true, stdio: "ignore" }); c.unref()'`;
  // A sandbox numbers its processes by itself, so they are known by how long they sleep.
  const seconds = `300.${world.root.replaceAll(/./g, (letter) => letter.charCodeAt(0))}`;
  world.script("sleep", [bash(`${detach} ${seconds}; env -i sleep ${seconds} & echo run''ning; wait`)]);
  const { id } = await world.json("run", "play:sleep", "--allow", "shell", "--detach");
  await world.shows(id, "running");
  const pids = (await world.sh(`ps -A -ww -o pid=,args= | awk '/[s]leep ${seconds}/ { print $1 }'`)).trim().split("\n");
  expect(pids.filter(isAlive).length).toBeGreaterThanOrEqual(3);
  return { id, pids };
}

test("when pi is killed during a command, the turn is interrupted, its processes end, and the next prompt works @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, pids } = await busyWithCommand(world);
  process.kill(world.agents()[0], "SIGKILL");

  expect(await world.awb("wait", id)).toMatchObject({
    code: 1,
    stderr: "awb: Interrupted: pi was killed by SIGKILL\n",
  });
  expect(await world.json("ls")).toMatchObject([{ status: "interrupted" }]);
  expect(await world.awb("run", "again", "--session", id)).toMatchObject({ code: 0, stdout: "ok\n" });
  expect(pids.filter(isAlive)).toEqual([]);
  expect(world.modelSaw()).toContain("play:sleep");
  expect((await world.awb("show", id)).stdout).toMatch(/cancelled[\s\S]*running[\s\S]*Interrupted[\s\S]*again/);
});

test("when the daemon is killed, the next one keeps what was shown, closes requests and ends leftovers @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const command = await busyWithCommand(world);
  const proposal = await world.propose([write("a.txt", "x")]);
  world.script("talk", [held("half an answer").step]);
  const talk = await world.json("run", "play:talk", "--detach");
  await world.shows(talk.id, "half an answer");
  await world.awb("run", "queued behind it", "--session", talk.id, "--detach");
  const agents = world.agents();
  await world.killDaemon();

  const lastTurn = { outcome: "interrupted", cause: "the daemon ended unexpectedly", failure: "daemon-crashed" };
  expect(await world.json("ls")).toMatchObject(Array(3).fill({ status: "interrupted", lastTurn }));
  expect([...agents, ...command.pids].filter(isAlive)).toEqual([]);
  expect((await world.awb("approve", proposal.request.id)).stderr).toContain("already closed");
  expect((await world.awb("run", "again", "--session", talk.id)).code).toBe(0);
  const { blocks } = await world.json("show", talk.id);
  expect(blocks.map((block) => block.text ?? block.outcome)).toEqual([
    "play:talk",
    "half an answer",
    "interrupted",
    "again",
    "ok",
    "completed",
  ]);
  expect(await world.json("queue", talk.id)).toMatchObject([{ text: "queued behind it", paused: true }]);
});

test.each([true, false])(
  "stop ends the agent's whole tree, and a prompt revives the session (sandbox: %s) @slow",
  async (enabled) => {
    const world = await createWorld({ pi: "real" });
    world.config(JSON.stringify({ sandbox: { enabled } }));
    const { id, pids } = await busyWithCommand(world);
    const agents = world.agents();
    expect(await world.json("stop", id)).toMatchObject({ status: "stopped", live: false });
    expect([...agents, ...pids].filter(isAlive)).toEqual([]);
    expect(await world.json("run", "again", "--session", id)).toMatchObject({ status: "idle", turns: 2 });
  },
);

test("abort closes a pending request, pauses the queue, and keeps the agent", async () => {
  const world = await createWorld({ pi: "real" });
  const { id } = await world.propose([write("a.txt", "x")]);
  await world.awb("run", "queued", "--session", id, "--detach");
  const agents = world.agents();
  expect(await world.json("abort", id)).toMatchObject({
    status: "idle",
    unsent: ["queued"],
    lastTurn: { outcome: "aborted" },
  });
  expect(await world.json("requests")).toEqual([]);
  await world.awb("run", "again", "--session", id);
  expect(world.modelSaw()).not.toContain("queued");
  expect(world.agents()).toEqual(agents);
});

test("an abort while the agent starts keeps the prompt from the model @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const client = await world.connect();
  const { id: session } = await client.call("sessions.create", { cwd: world.project });
  await Promise.all([
    client.call("sessions.prompt", { session, text: "too soon", launch: world.launch }),
    client.call("sessions.abort", { session }),
  ]);
  await world.awb("run", "second", "--session", session);
  expect(world.modelCalls).toHaveLength(1);
  expect(world.modelSaw()).not.toContain("too soon");
});

test("racing clients start one daemon, and twenty reconnects one agent", async () => {
  const world = await createWorld();
  const racers = await Promise.all(Array.from({ length: 6 }, () => world.awb("ls")));
  expect(racers.map(({ code }) => code)).toEqual(Array(6).fill(0));
  expect(readFileSync(join(world.state, "daemon.log"), "utf8").match(/started/g)).toHaveLength(1);

  const { id: session } = await (await world.connect()).call("sessions.create", { cwd: world.project });
  async function reconnect() {
    const client = await world.connect();
    await client.call("history.open", { session });
    await client.call("sessions.warm", { session, launch: world.launch });
    client.close();
  }
  for (let pair = 0; pair < 10; pair++) await Promise.all([reconnect(), reconnect()]);
  await world.awb("run", "hello", "--session", session);
  expect(world.agents()).toHaveLength(1);
});

test("an idle agent is released, and comes back with its memory @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.config('{ "idle_minutes": 0.001 }');
  const { id } = await world.json("run", "remember this");
  const client = await world.connect();
  await client.until(async () => !(await client.call("sessions.get", { session: id })).live);
  await world.awb("run", "again", "--session", id);
  expect(world.modelSaw()).toContain("remember this");
  expect((await world.json("show", id)).turns).toBe(2);
});

test("a session gets its client's environment and directory, and the environment is never stored @slow", async () => {
  const world = await createWorld({ pi: "real" });
  await world.exec(AWB, ["ls"], { cwd: world.root, env: { MARK: "of the daemon" } });
  world.script("env", [bash('echo "$MARK in $PWD"')]);
  await world.exec(AWB, ["run", "play:env", "--allow", "shell"], { env: { MARK: "of the client", SECRET: "hunter2" } });
  expect(world.modelSaw()).toContain(`of the client in ${world.project}`);
  await world.awb("kill-server");
  expect(await world.exec("grep", ["-r", "hunter2", world.state])).toMatchObject({ code: 1 });
});

test.each([
  ["no token", { method: "daemon.stop" }],
  ["a wrong token", { method: "hello", params: { token: "guess" } }],
])("with %s a connection is refused before any effect", async (_, first) => {
  const world = await createWorld({ pi: "real" });
  await world.exec("sh", ["-c", 'umask 000; "$0" ls', AWB]);
  const { socket: path, pid, token } = world.discovery();
  const socket = createConnection(path);
  socket.write(`${JSON.stringify({ id: 1, ...first })}\n${JSON.stringify({ id: 2, method: "daemon.stop" })}\n`);
  expect(JSON.parse(await text(socket))).toMatchObject({ id: 1, error: { code: 2 } });
  expect(await world.json("status")).toMatchObject({ pid });

  const mode = (file) => statSync(file).mode & 0o777;
  expect([dirname(path), join(world.state, "daemon.json"), join(world.state, "store.db")].map(mode)).toEqual([
    0o700, 0o600, 0o600,
  ]);
  expect(readFileSync(join(world.state, "daemon.log"), "utf8")).not.toContain(token);
});

test("an outdated daemon says so while busy, and leaves when idle", async () => {
  const world = await createWorld();
  const { id } = await world.propose([write("a.txt", "x")]);
  async function greetAsNewer() {
    const { socket: path, token } = world.discovery();
    const socket = createConnection(path);
    await once(socket, "connect");
    const client = new Client(socket);
    return { client, ...(await client.call("hello", { token, build: { version: "999.0.0", builtAt: 0 } })) };
  }
  const { pid } = world.discovery();
  expect((await greetAsNewer()).daemon).toBe("outdated");
  await world.awb("abort", id);
  const { client, daemon } = await greetAsNewer();
  expect(daemon).toBe("leaving");
  await client.closed;
  expect(await world.json("ls")).toMatchObject([{ id, status: "idle" }]);
  expect(world.discovery().pid).not.toBe(pid);
});

test("a state folder too deep for a socket path works", async () => {
  const world = await createWorld({ pi: "real" });
  const options = { env: { XDG_STATE_HOME: join(world.root, "deep".repeat(30)) } };
  expect((await world.exec(AWB, ["ls"], options)).code).toBe(0);
  expect((await world.exec(AWB, ["kill-server"], options)).stdout).toContain("Ended the daemon");
});
