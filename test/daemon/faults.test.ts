import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { claudeRows } from "../support/claude-transcript.ts";
import { put, ROOT } from "../support/scratch.ts";
import { bash, held, write } from "../support/steps.ts";
import { createWorld, isAlive } from "../support/world.ts";

const failure = (pattern) => ({ code: 1, stderr: expect.stringMatching(pattern) });

test("a full disk ends the turn with its cause, changes no file, and passes once there is room", async () => {
  const world = await createWorld();
  const small = join(world.root, "small");
  mkdirSync(world.state, { recursive: true });
  symlinkSync(join(small, "store.db"), join(world.state, "store.db"));
  const disk = await world.serveWithSmallDisk(small, 8);
  world.write("a.txt", "mine\n");
  const other = await world.turn([{ text: "Earlier" }]);
  const { step, finish } = held("So far");
  world.script("work", [{ ...step, ...write("a.txt", "theirs\n") }]);
  const { id } = await world.json("run", "play:work", "--allow", "write", "--detach");
  await world.shows(id, "So far");
  await world.awb("run", "Queued", "--session", id, "--detach");

  disk.fill();
  finish(", and on");
  expect(await world.awb("wait", id)).toMatchObject(failure(/Interrupted: The disk .* is full/));
  expect(await world.awb("run", "Refused", "--session", other)).toMatchObject(failure(/is full/));
  expect([world.read("a.txt"), (await world.awb("show", other)).stdout]).toEqual([
    "mine\n",
    expect.stringContaining("Earlier"),
  ]);

  disk.free();
  await world.awb("stop", id);
  expect(readFileSync(join(disk.seen, "store.db-wal")).includes('"paused":true')).toBe(true);
  expect(await world.json("queue", id)).toMatchObject([{ text: "Queued", paused: true }]);
  for (const session of [id, other]) expect((await world.awb("run", "Again", "--session", session)).code).toBe(0);
  expect((await world.awb("show", id)).stdout).toMatch(/So far, and on[\s\S]*is full[\s\S]*Again/);
});

test("a read-only project, a deleted directory and a failing model each say so, and other sessions go on @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.piSettings("settings.json", (settings) =>
    Object.assign(settings, { retry: { maxRetries: 1, baseDelayMs: 1, provider: { maxRetries: 0 } } }),
  );
  await world.serveUnder("bwrap", "--dev-bind", "/", "/", "--ro-bind", world.project, world.project);
  const id = await world.turn([write("a.txt", "x"), bash("touch b")]);
  expect(await world.outputs(id)).toEqual([
    expect.stringMatching(/read-only file system/),
    expect.stringMatching(/Read-only file system/),
  ]);

  const doomed = join(put(join(world.root, "doomed/x"), ""), "..");
  const gone = JSON.parse(await world.sh('"$AWB" run hi --json', doomed)).id;
  rmSync(doomed, { recursive: true });
  expect(await world.awb("run", "hi", "--session", gone)).toMatchObject(failure(/doomed does not exist/));

  world.script("limit", [{ status: 429 }]);
  expect(await world.awb("run", "play:limit", "--session", id)).toMatchObject(
    failure(/pi has reached a usage limit: .* 429 \(rate limit or quota\): scripted failure\. Wait for it to reset/),
  );
  const cut = Promise.withResolvers();
  world.script("drop", [{ text: "Half an ans", rest: cut.promise }]);
  await world.awb("run", "play:drop", "--session", id, "--detach");
  await world.shows(id, "Half an ans");
  cut.reject(new Error("dropped"));
  expect(await world.awb("wait", id)).toMatchObject(failure(/connection/i));
  expect(await world.awb("run", "hi", "--session", id)).toMatchObject({ code: 0, stdout: "ok\n" });
});

test("a damaged store is kept aside and what can be read of it is saved; a newer one is left untouched", async () => {
  const world = await createWorld();
  const store = join(world.state, "store.db");
  const watch = async (name, turns) => {
    const rows = claudeRows(world.project);
    const text = Array.from(
      { length: turns },
      (_, n) => rows.prompt(`${name} ${n} ${"x".repeat(3000)}`) + rows.answer("Done"),
    );
    return (await world.json("watch", world.write(name, text.join("")))).id;
  };
  const [first, hurt, last] = [await watch("first", 1), await watch("hurt", 60), await watch("last", 1)];
  await world.awb("kill-server");
  const bytes = readFileSync(store);
  const page = bytes.readUInt16BE(16);
  const start = Math.floor(bytes.indexOf('"text":"hurt 30 ') / page) * page;
  writeFileSync(store, bytes.fill(0xff, start, start + page));
  const aside = () =>
    readdirSync(world.state)
      .filter((name) => name.startsWith("damaged-"))
      .map((name) => readFileSync(join(world.state, name, "store.db")));

  expect(await world.awb("show", hurt)).toMatchObject(failure(/is damaged. Run `awb kill-server`/));
  expect((await world.awb("show", first)).code).toBe(0);
  await world.awb("kill-server");
  expect((await world.awb("ls")).stderr).toMatch(/kept as .*damaged-.*saved from it: 3/);
  expect((await world.awb("show", hurt)).stdout).toMatch(/hurt 0 [\s\S]*hurt 59 /);
  expect([(await world.json("search", "last 0"))[0].session, aside()[0].includes("hurt 31")]).toEqual([last, true]);

  await world.awb("kill-server");
  truncateSync(store, statSync(store).size - page);
  expect((await world.awb("ls")).stderr).toContain("saved from it: 3");
  await world.awb("kill-server");
  writeFileSync(store, "not a database at all");
  expect(await world.awb("ls")).toMatchObject({ code: 0, stderr: expect.stringContaining("saved from it: 0") });
  expect(aside()[2].toString()).toBe("not a database at all");

  await world.awb("kill-server");
  const newer = new DatabaseSync(store);
  newer.exec("PRAGMA user_version = 999");
  newer.close();
  const before = readFileSync(store);
  expect(await world.awb("ls")).toMatchObject(failure(/newer Agent Workbench/));
  writeFileSync(`${store}.doubted`, "");
  expect(await world.awb("ls")).toMatchObject(failure(/newer Agent Workbench/));
  expect(readFileSync(store).equals(before)).toBe(true);
});

/** Resolves once the file is there again. */
const restored = (path) => expect.poll(() => existsSync(path)).toBe(true);

test("a deleted store is written again, with what was recorded before and after", async () => {
  const world = await createWorld();
  const id = await world.turn([write("a.txt", "1\n")]);
  await world.sh(`rm ${world.state}/store.db*`);
  await world.turn([write("b.txt", "2\n")], "--session", id);
  await world.awb("kill-server");
  expect(await world.changed(id)).toEqual(["added a.txt", "added b.txt"]);
});

test("a daemon listens again when its socket is deleted, and stops when its whole folder is", async () => {
  const world = await createWorld();
  await world.turn([]);
  const { pid, socket } = world.discovery();
  const [agent] = world.agents();
  for (const file of [socket, join(world.state, "daemon.json")]) {
    rmSync(file);
    await restored(file);
    expect((await world.json("status")).pid).toBe(pid);
  }
  const client = await world.connect();
  rmSync(world.state, { recursive: true });
  await client.closed;
  expect([isAlive(agent), existsSync(world.state)]).toEqual([false, false]);
});

test("a daemon's socket accepts as soon as it is there, and is left alone when only daemon.json is deleted", async () => {
  const world = await createWorld();
  // This widens the moment between making a socket's file and listening on it.
  const preload = `const { prototype } = process.binding("pipe_wrap").Pipe, { listen } = prototype;
    prototype.listen = function (backlog) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
      return listen.call(this, backlog);
    };`;
  await world.serveUnder("env", `NODE_OPTIONS=--require ${world.write("../slow-listen.cjs", preload)}`);
  const { pid, socket } = world.discovery();
  rmSync(socket);
  await restored(socket);
  expect((await world.json("status")).pid).toBe(pid);

  const { birthtimeMs } = statSync(socket);
  rmSync(join(world.state, "daemon.json"));
  await restored(join(world.state, "daemon.json"));
  expect(statSync(socket).birthtimeMs).toBe(birthtimeMs);
});

test("a daemon that has lost its folder leaves the sockets of the next one alone", async () => {
  const world = await createWorld();
  const client = await world.connect();
  const old = world.discovery().pid;
  process.kill(old, "SIGSTOP");
  rmSync(world.state, { recursive: true });
  await world.awb("ls");
  const { socket } = world.discovery();
  const made = statSync(socket).birthtimeMs;
  process.kill(old, "SIGCONT");
  await client.closed;
  expect(statSync(socket).birthtimeMs).toBe(made);
});

test("a daemon starts with a typo in the config, and rewinds", async () => {
  const world = await createWorld();
  const id = await world.turn([bash("touch made")]);
  await world.awb("kill-server");
  world.config("{ typo");
  expect(await world.rewindFiles(id)).toMatchObject({ files: [{ path: "made", action: "delete" }] });
});

test("a config with a typo leaves running sessions on the last valid one, and tells them so", async () => {
  const world = await createWorld();
  const id = await world.turn([]);
  world.config("{ typo");
  await world.turn([bash("touch made")], "--session", id);
  expect(await world.changed(id)).toEqual(["added made"]);
  expect((await world.awb("show", id)).stdout).toMatch(/config\.json: .*the last valid config holds/);
});

test("a daemon whose installation is upgraded under it still starts sessions @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const install = join(world.root, "install");
  mkdirSync(install);
  await world.sh(`cp -r bin dist package.json ${install}; ln -s "$PWD/node_modules" "$PWD/.tools" ${install}`, ROOT);
  await world.exec(join(install, "bin/awb"), ["ls"]);
  for (const name of ["pi-extension.ts", "observer.cjs"])
    put(join(install, "dist", name), "throw new Error('a later build')");
  const id = await world.turn([bash("touch made")]);
  expect([await world.changed(id), (await world.json("show", id)).recording]).toEqual([
    ["added made"],
    { method: "observed" },
  ]);
});
