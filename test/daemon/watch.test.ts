import { spawn } from "node:child_process";
import { appendFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { recordUnder } from "../../src/agents/claude-code/locations.ts";
import { readBatch, START } from "../../src/agents/claude-code/transcript.ts";
import { startToken } from "../../src/platform/process-identity.ts";
import { claudeRows } from "../support/claude-transcript.ts";
import { savePiSession } from "../support/saved-session.ts";
import { put } from "../support/scratch.ts";
import { createWorld } from "../support/world.ts";

const gist = ({ blocks }) =>
  blocks.map(({ kind, text, title, subagent }) =>
    kind === "end" ? kind : [subagent, text ?? title].filter(Boolean).join(": "),
  );

test("whole records are shown once, with a marker for each gap, and our copy outlives the file @slow", async () => {
  const world = await createWorld();
  const rows = claudeRows(world.project);
  const first = rows.prompt("Hello") + rows.bookkeeping("x") + rows.bash("ls", "a");
  const subagent = rows.bash("echo sub", "sub").replace(/"parentUuid":"[^"]*"/, '"parentUuid":null');
  rows.bookkeeping("lost");
  const [answer, next] = [rows.answer("Hi"), rows.prompt("Again é")];
  const text = `\uFEFF${first}${first}{"type":"novel"}\n${answer.replace("\n", "\r\n")}{"broken\n\n${next.slice(0, 30)}`;
  const file = put(join(world.root, "odd name", `${rows.sessionId}.jsonl`), text);
  put(file.replace(".jsonl", "/subagents/agent-a.jsonl"), subagent);
  put(file.replace(".jsonl", "/subagents/agent-a.meta.json"), '{"description":"Scout"}');

  const { id, ...session } = await world.json("watch", file);
  expect(session).toMatchObject({
    agent: "claude-code",
    cwd: world.project,
    turns: 1,
    capabilities: { prompts: false },
  });
  const gap = (cause) => expect.stringMatching(new RegExp(`^Gap.*${cause}`));
  const whole = ["Hello", "ls", "Scout: echo sub", gap("missing"), "Hi", gap("damaged"), "end", gap("half-written")];
  expect(gist(await world.json("show", id))).toEqual(whole);
  expect(await world.awb("run", "hi", "--session", id)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("read-only"),
  });

  appendFileSync(file, next.slice(30));
  await world.shows(id, "Again é");
  await world.awb("kill-server");
  appendFileSync(file, first + rows.answer("Late"));
  expect(gist(await world.json("show", id))).toEqual([...whole, "Again é", "Late", "end"]);
  rmSync(file);
  await world.awb("kill-server");
  expect((await world.awb("show", id)).stdout).toContain("Late");
  expect((await world.awb("watch", file)).stderr).toContain("no file");
  expect((await world.awb("watch", world.write("notes.txt", "hello\n"))).stderr).toContain(
    "not a Claude Code transcript",
  );
});

test("a file that is cut short goes on as its session, and one that is replaced becomes another", async () => {
  const world = await createWorld();
  const [one, other] = [claudeRows(world.project), claudeRows(world.project)];
  const start = one.prompt("One") + one.answer("First");
  const file = world.write("t.jsonl", start + one.prompt("Two") + one.answer("Second"));
  const { id } = await world.json("watch", file);
  world.write("t.jsonl", start + one.prompt("Three"));
  expect(await world.json("watch", file)).toMatchObject({ id, turns: 3 });

  renameSync(world.write("new", other.prompt("Other") + other.bookkeeping("x".repeat(9000))), file);
  const second = await world.json("watch", file);
  expect(gist(await world.json("show", second.id))).toEqual(["Other"]);
  expect(gist(await world.json("show", id)).slice(-3)).toEqual([
    "Three",
    "end",
    expect.stringContaining("something else"),
  ]);
});

test("damage hides no whole record, and no leftover of another conversation joins", async () => {
  const world = await createWorld();
  const [rows, other] = [claudeRows(world.project), claudeRows(world.project)];
  const torn = (row) => row.slice(0, 40);
  const start = `${torn(rows.prompt("Lost"))}\n${rows.answer("Orphan")}`;
  const [use, result] = rows.bash("ls", "listed").split("\n");
  const rest = `${torn(use)}\n${result}\n${torn(rows.answer("Cut"))}${rows.prompt("Whole")}`;
  world.write("t/subagents/agent-old.jsonl", other.bash("echo old", "old"));
  const file = world.write("t.jsonl", start + rest);
  const { id } = await world.json("watch", file);
  expect(gist(await world.json("show", id)).filter((text) => !/^(Gap|end|$)/.test(text))).toEqual([
    "(the prompt is missing)",
    "Orphan",
    "Whole",
  ]);
  expect(await world.outputs(id)).toEqual(["listed"]);

  world.write("t.jsonl", start + other.prompt("Other"));
  expect((await world.json("watch", file)).id).not.toBe(id);
});

test("a transcript gives the same turns however its bytes arrive", async () => {
  const world = await createWorld();
  const rows = claudeRows("/p");
  const bytes = Buffer.from(
    rows.prompt("é\u2028😀") +
      rows.read("a", "x".repeat(40_000)) +
      rows.edit("a", "\tb", "\tc", "a\n\tb\n") +
      rows.answer("Done"),
  );
  function eventsAfter(cuts) {
    let progress = START;
    const seen = new Set();
    return [...cuts.toSorted((a, b) => a - b), bytes.length].flatMap((cut) => {
      const batch = readBatch(world.write("t.jsonl", bytes.subarray(0, cut)), progress, seen);
      progress = batch?.progress ?? progress;
      return batch?.events.filter(({ text }) => !text?.includes("half-written")) ?? [];
    });
  }
  const whole = eventsAfter([]);
  expect(whole.find(({ diff }) => diff).diff.patch.text).toContain("+\tc");
  const cut = fc.oneof(
    fc.nat(bytes.length),
    fc.nat(600),
    fc.nat(1500).map((back) => bytes.length - back),
  );
  await fc.assert(
    fc.property(fc.array(cut, { maxLength: 6 }), (cuts) => void expect(eventsAfter(cuts)).toEqual(whole)),
    { seed: 8, numRuns: 60 },
  );
});

test("a process record counts only when its name, ancestry and start agree, and it is the only one", async () => {
  const { home } = await createWorld();
  const [a, b] = [spawn("cat"), spawn("cat")];
  onTestFinished(() => void [a.kill(), b.kill()]);
  const record = (name, pid, procStart = startToken(pid)) =>
    put(join(home, `sessions/${name}.json`), JSON.stringify({ pid, procStart, sessionId: `s${pid}` }));
  const found = (ancestor = process.pid) => recordUnder(home, ancestor)?.sessionId;
  record(b.pid, a.pid);
  record(a.pid, a.pid, "1");
  expect(found()).toBeUndefined();
  record(a.pid, a.pid);
  expect([found(), found(b.pid)]).toEqual([`s${a.pid}`, undefined]);
  record(b.pid, b.pid);
  expect(found()).toBeUndefined();
});

test("search finds plain text in every agent's prompts, answers and output, also on disk", async () => {
  const world = await createWorld();
  const saved = savePiSession(world, 3);
  const rows = claudeRows(world.project);
  const long = `needle-in-a-blob\n${"filler\n".repeat(3000)}`;
  const text =
    rows.prompt("修复购物车的总价") +
    rows.answer('Use a => b, "quoted" NOT (x*) 100%') +
    rows.prompt("ÜBER") +
    rows.bash("cat log", long);
  const { id } = await world.json("watch", world.write("t.jsonl", text));
  const client = await world.connect();
  const found = async (query) =>
    (await client.call("search.query", { text: query, launch: world.launch })).map(({ session, turn }) => [
      session,
      turn,
    ]);

  expect(await world.json("search", "ROW 7 of case 1")).toContainEqual(
    expect.objectContaining({ session: saved.id, turn: 2, snippet: expect.stringContaining("row 7 of case 1") }),
  );
  expect((await found("row 7 of case 1"))[0]).toEqual([saved.id, 2]);
  for (const query of ["购物车", "总价", "车", "=>", '"quoted" NOT (x*)', "100%", "uote", "quoted use"])
    expect(await found(query), query).toEqual([[id, 1]]);
  for (const query of ["über", "needle-in-a"]) expect(await found(query), query).toEqual([[id, 2]]);
  for (const query of ["a_b", "购总价", '"""', "quoted nowhere"]) expect(await found(query), query).toEqual([]);
  await expect(found(" ")).rejects.toThrow("empty");

  await client.call("rewind.to", { session: saved.id, turn: 3, apply: true });
  expect(await found("END-OF-HISTORY")).toEqual([]);
  await client.call("rewind.undo", { session: saved.id, apply: true });
  expect(await found("END-OF-HISTORY")).toEqual([[saved.id, 3]]);
});
