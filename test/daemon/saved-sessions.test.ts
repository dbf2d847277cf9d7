import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { savePiSession } from "../support/saved-session.ts";
import { bash, edit, held } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const prompts = ({ blocks }) => blocks.filter(({ kind }) => kind === "prompt").map(({ text }) => text);
const terminalPi = (world, ...args) => world.exec("sh", ["-c", 'pi --print "$@" < /dev/null', "pi", ...args]);

test("a saved session is listed and shown whole without an agent, and goes on in the same file", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, file } = savePiSession(world, 40);
  expect(await world.json("ls")).toMatchObject([
    { id, agent: "pi", cwd: world.project, title: "Fix case 0", live: false },
  ]);
  expect(prompts(await world.json("show", id.slice(0, 8)))).toHaveLength(40);
  expect(world.agents()).toEqual([]);

  expect(await world.json("run", "one more", "--session", id)).toMatchObject({ id, file, turns: 41 });
  expect(world.modelSaw()).toContain("END-OF-HISTORY");
  expect(await world.json("ls")).toHaveLength(1);
});

test("a turn reads the same whether it ran here or in pi's own terminal @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.script("work", [
    { thinking: "hm", text: "Editing.", ...edit("a.txt", "old", "new") },
    bash("echo The user rejected it; exit 3"),
    { text: "Done." },
  ]);
  world.write("a.txt", "old\n");
  await terminalPi(world, "play:work");
  const [imported] = await world.json("ls");
  world.write("a.txt", "old\n");
  const live = await world.json("run", "play:work", "--allow", "write,shell");

  const gist = async ({ id }) =>
    (await world.json("show", id)).blocks.map(({ kind, text, title, status, diff, usage }) => ({
      kind,
      text,
      title,
      status,
      diff,
      usage,
    }));
  expect(await gist(imported)).toEqual(await gist(live));
  expect(await gist(live)).toHaveLength(7);
  expect((await gist(live)).flatMap(({ status }) => status ?? [])).toEqual(["ok", "failed"]);
});

test("turns run in the terminal in between are taken in once, and reach the model @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, file } = await world.json("run", "first", "--name", "my work");
  await terminalPi(world, "--session", file, "in the terminal");
  await world.awb("run", "third", "--session", id);
  expect(world.modelSaw()).toContain("in the terminal");
  await world.awb("kill-server");
  const shown = await world.json("show", id);
  expect(prompts(shown)).toEqual(["first", "in the terminal", "third"]);
  expect(shown.blocks.filter(({ kind }) => kind === "notice")).toEqual([]);
  expect(readFileSync(file, "utf8")).toContain('"name":"my work"');
});

test("a BOM, CRLF, a damaged line and a half-written last one hide nothing whole", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, file } = savePiSession(world, 3);
  const lines = readFileSync(file, "utf8").trimEnd().split("\n");
  writeFileSync(file, `\uFEFF${lines.with(7, "{damaged").join("\r\n")}\r\n{"type":"mess`);
  const shown = await world.json("show", id);
  expect(prompts(shown)).toEqual(["Fix case 0", "Fix case 1", "Fix case 2"]);
  expect(shown.blocks.filter(({ kind }) => kind === "notice")).toMatchObject([
    { turn: 2, text: expect.stringContaining("damaged") },
  ]);
});

test("only the active branch is shown", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, file } = savePiSession(world, 3);
  const message = { role: "user", content: "another way" };
  appendFileSync(file, `${JSON.stringify({ type: "message", id: "branch", parentId: "00000004", message })}\n`);
  expect(prompts(await world.json("show", id))).toEqual(["Fix case 0", "another way"]);
});

test("directories that share a pi folder keep their own sessions", async () => {
  const world = await createWorld({ pi: "real" });
  savePiSession({ home: world.home, project: `${world.root}-project` }, 1);
  world.write(join(world.home, ".pi/agent/sessions/stray.txt"), "");
  expect(await world.json("ls")).toEqual([]);
  expect(await world.json("ls", "--all")).toMatchObject([{ cwd: `${world.root}-project` }]);
});

test("when pi's file is deleted the history stays, and says that the model has lost it @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, file } = await world.json("run", "first");
  await world.awb("stop", id);
  rmSync(file);
  expect((await world.awb("run", "second", "--session", id)).code).toBe(0);
  expect((await world.awb("show", id)).stdout).toMatch(/first[\s\S]*is gone/);
});

test("a turn from a prompt template is not shown twice after the daemon was killed @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.write(join(world.home, ".pi/agent/prompts/slow.md"), "play:slow");
  world.script("slow", [held("Half").step]);
  const { id } = await world.json("run", "first");
  await world.awb("run", "/slow", "--session", id, "--detach");
  await world.shows(id, "Half");
  await world.killDaemon();
  expect(prompts(await world.json("show", id))).toEqual(["first", "/slow"]);
});

test("a long session shows its end before it is imported, and then becomes what a later opening shows", async () => {
  const world = await createWorld({ pi: "real" });
  const { id: session } = savePiSession(world, 600);
  const client = await world.connect();
  await client.call("sessions.list", { launch: world.launch });
  const { lines, session: info } = await client.call("history.open", { session });
  const texts = (some) => some.map(({ text }) => text);
  const preview = texts(lines);
  expect([info.turns, preview[0]]).toEqual([0, "Reading earlier turns…"]);

  const { splices } = await client.until(() => client.heard("history.changed")[0]);
  for (const splice of splices) lines.splice(splice.at, splice.remove, ...splice.lines);
  expect(texts(splices[0].lines)).toEqual(preview.slice(1));
  expect(lines).toEqual((await client.call("history.open", { session })).lines);
  expect(lines[0].text).toBe("▸ 570 earlier turns");
});

test("a long import that fails says why and is tried again, and a name given meanwhile stays", async () => {
  const world = await createWorld({ pi: "real" });
  const { id: session, file } = savePiSession(world, 600);
  const parentId = (600 * 4).toString(16).padStart(8, "0");
  appendFileSync(file, `${JSON.stringify({ type: "session_info", id: "named", parentId, name: "old" })}\n`);
  const client = await world.connect();
  await client.call("sessions.list", { launch: world.launch });
  const store = new DatabaseSync(join(world.state, "store.db"), { timeout: 10_000 });
  store.exec("CREATE TRIGGER refuse BEFORE INSERT ON blocks BEGIN SELECT raise(ABORT, 'no room'); END");
  await client.call("history.open", { session });
  const shows = (text) => client.until(() => JSON.stringify(client.heard("history.changed")).includes(text));
  await shows("no room");
  await client.call("sessions.rename", { session, name: "new" });
  store.exec("DROP TRIGGER refuse");
  store.close();
  await shows("570 earlier turns");
  expect(await client.call("sessions.get", { session })).toMatchObject({ name: "new", turns: 600 });
});

test("other calls are answered while a subscription waits for a long import", async () => {
  const world = await createWorld({ pi: "real" });
  const { id: session } = savePiSession(world, 2500);
  const client = await world.connect();
  await client.call("sessions.list", { launch: world.launch });
  const subscribed = client.call("sessions.subscribe", { session });
  expect((await client.call("sessions.get", { session })).turns).toBeLessThan(2500);
  expect((await subscribed).changes.at(-1).block.turn).toBe(2500);
});

test("a session goes on with the provider that pi's terminal chose, whatever its model's name looks like @slow", async () => {
  const world = await createWorld({ pi: "real" });
  world.piSettings("models.json", ({ providers }) => {
    providers.router = { ...providers.scripted, models: [{ id: "vendor/big" }] };
    providers.vendor = { ...providers.scripted, models: [{ id: "big" }] };
  });
  const { id, file } = await world.json("run", "one");
  const parentId = JSON.parse(readFileSync(file, "utf8").trim().split("\n").at(-1)).id;
  await world.awb("stop", id);
  const change = { type: "model_change", id: "chosen", parentId, provider: "router", modelId: "vendor/big" };
  appendFileSync(file, `${JSON.stringify(change)}\n`);
  await terminalPi(world, "--session", file, "two");
  for (const session of [(await world.json("fork", id)).id, id]) {
    const after = await world.json("run", "three", "--session", session);
    expect(after).toMatchObject({ provider: "router", model: "vendor/big" });
  }
});

test("an import that a kill cuts short goes on along the active branch, with no turn lost or doubled @slow", async () => {
  const world = await createWorld({ pi: "real" });
  const { id: session, file } = savePiSession(world, 2500);
  const entry = { type: "message", id: "branch", parentId: (2400 * 4).toString(16).padStart(8, "0") };
  appendFileSync(file, `${JSON.stringify({ ...entry, message: { role: "user", content: "another way" } })}\n`);
  const client = await world.connect();
  await client.call("sessions.list", { launch: world.launch });
  const { pid } = world.discovery();
  const begun = client.until(() => client.heard("session.changed").some(({ turns }) => turns > 0));
  await client.call("history.open", { session });
  await begun;
  process.kill(pid, "SIGKILL");
  await client.closed;

  const shown = await world.json("show", session);
  expect(prompts(shown)).toEqual([...Array.from({ length: 2400 }, (_, n) => `Fix case ${n}`), "another way"]);
  expect(shown.blocks.filter(({ kind }) => kind === "notice")).toEqual([]);
});

test("a version 1 file shows its edits as diffs, and its conversation can be rewound", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, file } = savePiSession(world, 3);
  const diff = "   ...\n 9 above\n-10 old\n+10 new\n+11 newer\n 11 below\n    ...\n 40 far\n-41 gone";
  const entries = world
    .read(file)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  Object.assign(entries[2].message.content[1], { name: "edit", arguments: { path: "a.txt" } });
  entries[3].message.details = { diff };
  const old = entries.map(({ version, parentId, ...entry }, index) =>
    index > 0 ? { ...entry, id: undefined } : entry,
  );
  world.write(file, old.map((entry) => `${JSON.stringify(entry)}\n`).join(""));

  expect((await world.json("show", id)).blocks.find(({ kind }) => kind === "tool").diff.patch.text).toBe(
    "--- a.txt\n+++ a.txt\n@@ -9,3 +9,4 @@\n above\n-old\n+new\n+newer\n below\n@@ -40,2 +41,1 @@\n far\n-gone\n",
  );
  for (const turn of ["3", "2"]) expect((await world.awb("rewind", id, "--turn", turn, "--yes")).code).toBe(0);
  expect(await world.json("run", "next", "--session", id)).toMatchObject({ turns: 2 });
  expect(world.modelSaw().match(/Fix case \d/g)).toEqual(["Fix case 0"]);
});
