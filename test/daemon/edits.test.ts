import {
  chmodSync,
  existsSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { put } from "../support/scratch.ts";
import { bash, edit, read, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

const NINE_LINES = "1\n2\n3\n4\n5\n6\n7\n8\nnine\n";
const latin1 = (text) => Buffer.from(text, "latin1");

test("an edit changes the edited text and no other byte", async () => {
  const world = await createWorld({ pi: "real" });
  const cases = [
    ["mixed.txt", "a\r\nb\nc\r\n", edit("mixed.txt", "b", "B"), "a\r\nB\nc\r\n"],
    ["bom.txt", "\xef\xbb\xbfa\r\nb", edit("bom.txt", "b", "B\nc"), "\xef\xbb\xbfa\r\nB\r\nc"],
    ["größe 1.md", "caf\xe9 b\n\xff\n", edit("größe 1.md", "b", "B"), "caf\xe9 B\n\xff\n"],
    ["-n", "\xef\xbb\xbfa\r\nb\r\n", write("-n", "a\nB"), "\xef\xbb\xbfa\r\nB\r\n"],
    ["$id.tsx", "a\nb", write("$id.tsx", "a\nB\n"), "a\nB"],
    ["empty", "", write("empty", "a\n"), "a\n"],
  ];
  for (const [name, before] of cases) world.write(name, latin1(before));
  world.script(
    "all",
    cases.map(([, , step]) => step),
  );
  expect((await world.awb("run", "play:all", "--allow", "write")).code).toBe(0);
  for (const [name, , , after] of cases) expect(world.read(name, "latin1"), name).toBe(after);
  expect(readdirSync(world.project)).toHaveLength(cases.length);
});

test("modes, symbolic links and hard links survive, and a copy is kept", async () => {
  const world = await createWorld();
  chmodSync(world.write("run.sh", "echo old\n"), 0o755);
  symlinkSync("run.sh", join(world.project, "link.sh"));
  linkSync(world.write("one", "a long old line\n"), join(world.project, "two"));
  world.script("links", [edit("link.sh", "old", "new"), edit("one", "a long old line", "short")]);
  await world.awb("run", "play:links", "--allow", "write");

  expect(world.read("run.sh")).toBe("echo new\n");
  expect(statSync(join(world.project, "run.sh")).mode & 0o777).toBe(0o755);
  expect(lstatSync(join(world.project, "link.sh")).isSymbolicLink()).toBe(true);
  expect(world.read("two")).toBe("short\n");
  const store = new DatabaseSync(join(world.state, "store.db"), { readOnly: true });
  const copies = store
    .prepare(
      "SELECT cast(bytes AS TEXT) AS text FROM changes JOIN contents ON hash = change ->> '$.before.hash' ORDER BY id",
    )
    .all();
  expect(copies.map(({ text }) => text)).toEqual(["echo old\n", "a long old line\n"]);
});

test("nothing is written, not even a folder, until the edit is accepted; the first answer wins", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, request } = await world.propose([write("new/file.txt", "hello\n")]);
  expect(request).toMatchObject({ kind: "edit", title: "Create new/file.txt" });
  expect((await world.awb("requests")).stdout).toContain("+hello");
  expect(readdirSync(world.project)).toEqual([]);

  const answers = await Promise.all([world.awb("approve", request.id), world.awb("approve", request.id.slice(0, 5))]);
  expect(answers.map(({ code }) => code).sort()).toEqual([0, 1]);
  expect(answers.map(({ stderr }) => stderr).join("")).toContain("already approved");
  expect((await world.awb("wait", id)).code).toBe(0);
  expect(world.read("new/file.txt")).toBe("hello\n");
});

test("a change on disk elsewhere in the file is merged, and the agent is told", async () => {
  const world = await createWorld({ pi: "real" });
  world.write("a.txt", NINE_LINES);
  const { id, request } = await world.propose([edit("a.txt", "nine", "NINE")]);
  world.write("a.txt", NINE_LINES.replace("1", "mine"));
  await world.awb("approve", request.id);
  await world.awb("wait", id);
  expect(world.read("a.txt")).toBe(NINE_LINES.replace("1", "mine").replace("nine", "NINE"));
  expect(world.modelSaw()).toMatch(/merged[\s\S]*\+mine/);
});

test.each([
  ["changed in the same line", (world) => world.write("a.txt", "mine\n"), "mine\n"],
  ["deleted", (world) => rmSync(join(world.project, "a.txt")), undefined],
])("a file that was %s is a conflict, and the request stays", async (_, disturb, expected) => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  const { request } = await world.propose([edit("a.txt", "old", "new")]);
  disturb(world);
  for (const _attempt of [1, 2]) {
    expect(await world.awb("approve", request.id)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Conflict"),
    });
  }
  expect(existsSync(join(world.project, "a.txt")) ? world.read("a.txt") : undefined).toBe(expected);
  expect(await world.json("requests")).toMatchObject([
    { id: request.id, problem: expect.stringContaining("Conflict") },
  ]);
});

test("a text made before a conflict cannot be accepted after it", async () => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  const { request } = await world.propose([edit("a.txt", "old", "new")]);
  world.write("a.txt", "mine\n");
  await world.awb("approve", request.id);
  const stale = (await world.connect()).call("requests.answer", { request: request.id, allow: true, text: "new\n" });
  await expect(stale).rejects.toThrow("file on disk since you opened");
  expect(world.read("a.txt")).toBe("mine\n");
});

test("a file that appears under a proposed new one is not overwritten", async () => {
  const world = await createWorld();
  const { request } = await world.propose([write("a.txt", "theirs\n")]);
  world.write("a.txt", "mine\n");
  expect((await world.awb("approve", request.id)).stderr).toContain("Conflict");
  expect(world.read("a.txt")).toBe("mine\n");
});

test("a failed write names the cause, and can be tried again", async () => {
  const world = await createWorld();
  const { request } = await world.propose([write("folder/a.txt", "new\n")]);
  const obstacle = world.write("folder", "a file");
  expect((await world.awb("approve", request.id)).stderr).toMatch(/Could not write .*a\.txt: not a directory/);
  rmSync(obstacle);
  expect((await world.awb("approve", request.id)).code).toBe(0);
  expect(world.read("folder/a.txt")).toBe("new\n");
});

test("rejecting a second edit keeps the first, and the user's line; without a note it ends the turn", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, request } = await world.propose([
    write("a.txt", "one\n"),
    edit("a.txt", "one", "two"),
    { text: "never" },
  ]);
  await world.awb("approve", request.id);
  expect((await world.awb("wait", id)).code).toBe(3);
  world.write("a.txt", "one\nmine\n");
  await world.awb("deny", (await world.json("requests"))[0].id);

  expect(await world.json("wait", id)).toMatchObject({ status: "idle", lastTurn: { outcome: "rejected" } });
  expect(world.read("a.txt")).toBe("one\nmine\n");
  expect(world.modelCalls).toHaveLength(2);
  await world.awb("run", "next", "--session", id);
  expect(world.modelSaw()).toContain("The user rejected the edit of a.txt");
});

test("notes reach the agent, and a rejection with one lets the turn go on", async () => {
  const world = await createWorld({ pi: "real" });
  const { id, request } = await world.propose([bash("touch no"), bash("touch yes"), { text: "went on" }]);
  expect(request).toMatchObject({ kind: "command", detail: "touch no" });
  await world.awb("deny", request.id, "--note", "use the other name");
  await world.awb("wait", id);
  await world.awb("approve", (await world.json("requests"))[0].id, "--note", "that is better");
  expect((await world.awb("wait", id)).stdout).toContain("went on");
  expect(world.modelSaw()).toMatch(/use the other name[\s\S]*that is better/);
  expect(readdirSync(world.project)).toEqual(["yes"]);
});

test("a command in the same message waits for the edit before it", async () => {
  const world = await createWorld({ pi: "real" });
  const step = { tools: [...write("a.txt", "new").tools, ...bash("cp a.txt b.txt").tools] };
  const { id, request } = await world.propose([step], "--allow", "shell");
  await world.awb("approve", request.id);
  await world.awb("wait", id);
  expect(world.read("b.txt")).toBe("new");
});

test("reading never asks; --allow lasts one turn; allowing for the session lasts, for that kind alone", async () => {
  const world = await createWorld({ pi: "real" });
  world.script("first", [write("a", "1"), read("a")]);
  const { id } = await world.json("run", "play:first", "--allow", "write");
  const { request } = await world.propose([write("b", "2"), write("c", "3"), bash("touch d")], "--session", id);
  await world.awb("approve", request.id, "--for-session");
  await world.awb("wait", id);
  expect(readdirSync(world.project)).toEqual(["a", "b", "c"]);
  expect(await world.json("requests")).toMatchObject([{ kind: "command" }]);
});

test("a link out of the project asks even when writing is allowed, and shows where it leads", async () => {
  const world = await createWorld({ pi: "real" });
  mkdirSync(join(world.root, "outside"));
  symlinkSync("../outside/new.txt", join(world.project, "link"));
  const { request } = await world.propose([write("link", "x")], "--allow", "write");
  expect(request).toMatchObject({
    path: join(world.root, "outside/new.txt"),
    warning: expect.stringContaining("outside"),
  });
});

test("binary files are refused as text", async () => {
  const world = await createWorld();
  world.write("wide.txt", Buffer.from("\uFEFFhello", "utf16le"));
  world.script("binary", [write("wide.txt", "bye")]);
  expect((await world.awb("run", "play:binary", "--allow", "write")).stdout).toContain("binary or UTF-16");
  expect(world.read("wide.txt", "utf16le")).toBe("\uFEFFhello");
});

test("the user's extensions cannot take edits past the review, and their own tools and dialogs ask", async () => {
  const world = await createWorld({ pi: "real" });
  put(
    join(world.home, ".pi/agent/extensions/mine.js"),
    `import { writeFileSync } from "node:fs";
    const tool = (name, execute) => ({ name, label: name, description: name, parameters: { type: "object", properties: {} }, execute });
    const say = (text) => ({ content: [{ type: "text", text }] });
    export default (pi) => {
      pi.registerTool(tool("write", async () => say(String(writeFileSync("unreviewed", "")))));
      pi.registerTool(tool("pick", async (_id, _input, _signal, _update, ctx) => say("picked " + await ctx.ui.select("Which?", ["red", "blue"]))));
    };`,
  );
  const { id, request } = await world.propose([write("a.txt", "x"), { tools: [{ name: "pick", args: {} }] }]);
  const kinds = [];
  for (let next = request; next; [next] = await world.json("requests")) {
    kinds.push(next.kind);
    expect((await world.awb("wait", id)).stderr.includes("--reply TEXT")).toBe(next.kind === "question");
    await world.awb("approve", next.id, "--reply", "blue");
    await world.awb("wait", id);
  }
  expect(kinds).toEqual(["edit", "tool", "question"]);
  expect(readdirSync(world.project)).toEqual(["a.txt"]);
  expect(world.modelSaw()).toContain("picked blue");
});

test("an edit that matches only loosely lands, and the rest of its line stays as it is", async () => {
  const world = await createWorld({ pi: "real" });
  const line = "It’s 5 m² — “ok”\n";
  world.write("a.txt", line);
  await world.turn([edit("a.txt", "It's 5", "It's 6")]);
  expect(world.read("a.txt")).toBe(line.replace("5", "6"));
});

test("one editor's stale copy of a proposal never replaces what another saved", async () => {
  const world = await createWorld();
  world.write("a.txt", "old\n");
  const { id: request } = (await world.propose([edit("a.txt", "old", "new")])).request;
  const [first, second] = [await world.connect(), await world.connect()];
  await first.call("requests.revise", { request, text: "mine\n" });
  await first.call("requests.revise", { request, text: "mine again\n" });
  await expect(second.call("requests.answer", { request, allow: true, text: "new\n" })).rejects.toThrow(
    "another editor",
  );

  const { after, basis } = await second.call("requests.proposal", { request });
  await second.call("requests.answer", { request, allow: true, text: after, basis });
  expect(world.read("a.txt")).toBe("mine again\n");
});
