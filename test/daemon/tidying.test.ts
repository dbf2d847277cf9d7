import { copyFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync } from "node:zlib";
import sharp from "sharp";
import { expect, test } from "vitest";
import { claudeRows } from "../support/claude-transcript.ts";
import { openReview } from "../support/review.ts";
import { savePiSession } from "../support/saved-session.ts";
import { put } from "../support/scratch.ts";
import { bash, edit, held, numbered, write } from "../support/steps.ts";
import { createWorld } from "../support/world.ts";

/** The search index holds three characters at a time, and may leave out the first where a neighbour shares it. */
const MARKER = "zebra𓀀𓁐𓃒";
const TRACE = "𓁐𓃒";
const ids = (sessions) => sessions.map(({ id }) => id).sort();

function inStore(world, sql, ...values) {
  const store = new DatabaseSync(join(world.state, "store.db"));
  try {
    return store.prepare(sql).all(...values);
  } finally {
    store.close();
  }
}

test("a deleted session leaves no byte in the state folder, and takes nothing of another's", async () => {
  const world = await createWorld();
  const [long, job] = [numbered(9000), `sleep 600.${process.pid}`];
  world.write("long.txt", long);
  world.write("only.txt", `${MARKER} of the user\n`);
  world.write("mentioned.txt", `${MARKER} mentioned\n`);
  const doomed = await world.turn([
    edit("long.txt", "line 10;", "the doomed one's"),
    write("new.txt", `${long}${MARKER}\n`),
    bash(`rm only.txt; echo ${MARKER} > $TMPDIR/note; seq 4000; echo ${MARKER}; ${job} &`),
    { text: `I said ${MARKER}` },
  ]);
  const fork = await world.json("fork", doomed);
  await world.awb("run", `Read @mentioned.txt ${MARKER}`, "--session", doomed);
  const client = await world.connect();
  await client.call("artifacts.list", { session: doomed, turn: 1 });
  const other = await world.turn([edit("long.txt", "line 20;", "the other's"), { text: "Unharmed." }]);
  expect(await world.json("search", MARKER)).not.toEqual([]);
  await world.json("rewind", doomed, "--turn", "2", "--yes");
  await client.call("sessions.show", { session: doomed, shown: true });
  world.script("ask", [bash("touch asked")]);
  expect((await world.awb("run", "play:ask", "--session", doomed)).code).toBe(3);
  const { step } = held("Thinking");
  world.script("aside", [step]);
  const aside = world.awb("ask", doomed, `play:aside ${MARKER}`);
  await expect.poll(() => world.modelSaw()).toContain("play:aside");
  const [spent, files] = [await world.json("usage"), world.tree()];
  expect(spent.total.turns).toBe(4);

  const isRunning = async () => (await world.sh("ps -Awwo args=")).includes(job);
  expect(await isRunning()).toBe(true);
  const asked = await world.awb("delete", doomed);
  expect(asked).toMatchObject({ code: 2, stderr: expect.stringContaining("--yes") });
  expect(asked.stdout).toMatch(
    /only copy of 1 file that it deleted: only\.txt.*waits for your answer.*1 background job.*open in a window/s,
  );
  expect(await world.awb("delete", doomed, "nonsense", "--yes")).toMatchObject({ code: 1 });
  expect(await world.json("delete", doomed, "--yes")).toMatchObject({ sessions: [doomed], erased: true });
  expect((await aside).code).toBe(1);
  expect(client.heard("session.deleted")).toEqual([{ session: doomed }, { session: expect.any(String) }]);
  expect([await isRunning(), await world.json("requests"), world.tree()]).toEqual([false, [], files]);
  expect((await world.outputs(fork.id)).at(-1)).toMatch(new RegExp(`3999\n4000\n${MARKER}`));
  expect(new Set((await world.json("search", MARKER)).map(({ session }) => session))).toEqual(new Set([fork.id]));

  await world.json("delete", fork.id, "--yes");
  for (const trace of [TRACE, doomed, fork.id]) expect(world.stateHolding(trace), trace).toEqual([]);
  expect(await world.json("search", MARKER)).toEqual([]);
  expect(ids(await world.json("ls", "--all"))).toEqual([other]);
  expect(await world.json("usage")).toEqual(spent);
  const attachments = [{ blob: "0".repeat(64), mimeType: "image/png", label: "shot.png" }];
  await expect(
    client.call("prompts.send", { session: other, text: "Look", attachments, launch: world.launch }),
  ).rejects.toThrow(/shot\.png .* Attach it again/);
  expect(await world.json("search", "unharmed")).toMatchObject([{ session: other }]);
  expect((await world.json("blame", "long.txt")).flatMap(({ session }) => session ?? [])).toEqual([other]);
  await world.rewindFiles(other);
  expect(world.read("long.txt")).toBe(long.replace("line 10;", "the doomed one's"));
  expect(readdirSync(world.state).filter((name) => /replaced|compacted/.test(name))).toEqual([]);
});

test("a deletion leaves an image to the draft that also has it, and a prompt to the session that also sent it", async () => {
  const world = await createWorld();
  const [client, { launch, project: cwd }] = [await world.connect(), world];
  const [kept, doomed] = [(await world.json("run", "shared")).id, (await world.json("run", "shared")).id];
  const create = { width: 2, height: 2, channels: 3, background: "red" };
  const base64 = (await sharp({ create }).png().toBuffer()).toString("base64");
  const attach = () => client.call("attachments.add", { name: "red.png", base64 });
  const send = (session, text, image) => client.call("prompts.send", { session, text, attachments: [image], launch });
  const inDraft = await attach();
  await send(doomed, "own", await attach());
  expect(await client.call("prompts.recent", { cwd })).toEqual(["own", "shared"]);

  await world.json("delete", doomed, "--yes");
  expect(await client.call("prompts.recent", { cwd })).toEqual(["shared"]);
  expect(await send(kept, "look", inDraft)).toMatchObject({ outcome: "sent" });
  await world.json("delete", kept, "--yes");
  expect([await client.call("prompts.recent", { cwd }), world.stateHolding(inDraft.blob)]).toEqual([[], []]);
});

test("an archived session is hidden until it needs the user, and a deleted one never comes back", async () => {
  const world = await createWorld();
  world.infer();
  const saved = savePiSession(world, 2);
  const rows = claudeRows(world.project);
  const transcript = put(join(world.root, `${rows.sessionId}.jsonl`), rows.prompt(MARKER) + rows.answer("Hi"));
  const watched = (await world.json("watch", transcript)).id;
  const own = await world.turn([bash(`echo ${MARKER} > a.txt`), bash("rm a.txt")]);
  const { id: asking } = await world.propose([bash("touch asked")]);

  expect((await world.awb("archive", saved.id, own, asking)).stdout).toContain("1 will stay listed until you answer");
  expect(ids(await world.json("ls"))).toEqual([asking, watched].sort());
  expect(await world.json("search", "END-OF-HISTORY")).toMatchObject([{ session: saved.id }]);
  expect(ids(await world.json("ls", "--archived"))).toEqual([saved.id, own, asking].sort());
  expect((await world.json("usage", "--by", "agent")).rows).toMatchObject([{ agent: "pi", turns: 4 }]);
  await world.awb("archive", "--undo", saved.id);
  await world.awb("run", "again", "--session", own);
  expect(ids(await world.json("ls", "--archived"))).toEqual([asking]);

  // The daemon is killed as soon as the first session has gone.
  const client = await world.connect();
  const { pid } = world.discovery();
  client.on("session.deleted", () => {
    // More notifications may be on their way, and a second kill would fail.
    client.on("session.deleted", () => {});
    process.kill(pid, "SIGKILL");
  });
  const sessions = [watched, saved.id, own, asking];
  await client.call("sessions.delete", { sessions, apply: true, launch: world.launch }).catch(() => {});
  await client.closed;
  inStore(world, "INSERT INTO waits (session, until, tries) VALUES (?, 1, 1)", watched);
  copyFileSync(saved.file, saved.file.replace(".jsonl", "-copy.jsonl"));
  expect(await world.json("ls", "--all")).toEqual([]);
  await expect.poll(() => world.stateHolding(own)).toEqual([]);
  expect([world.stateHolding(TRACE), readdirSync(join(world.state, "snapshots"))]).toEqual([[], []]);
  expect(await world.json("search", "END-OF-HISTORY")).toEqual([]);
  expect(await world.awb("watch", transcript)).toMatchObject({ code: 1, stderr: expect.stringContaining("deleted") });
  expect(existsSync(saved.file)).toBe(true);
});

test("usage counts each turn once, under its main checkout, and keeps the cost of background sessions @slow", async () => {
  const world = await createWorld();
  await world.sh("git init -q; echo a > a.txt; git add .; git commit -qm first");
  const first = await world.turn([write("b.txt", "b\n"), { text: "Done." }]);
  await world.awb("run", "second", "--session", first);
  await world.awb("fork", first);
  await world.json("rewind", first, "--turn", "2", "--yes");
  await world.json("rewind", first, "--undo", "--yes");
  await world.json("rewind", first, "--turn", "2", "--yes");
  const isolated = await world.json("run", "apart", "--worktree");
  put(join(isolated.cwd, "unmerged.txt"), "mine\n");
  await (await world.connect()).call("commit.draft", { session: first, cwd: world.project, launch: world.launch });
  await world.awb("kill-server");
  const background = () => inStore(world, "SELECT id FROM sessions WHERE record ->> 'background' NOT NULL");
  expect(background()).toHaveLength(1);
  const client = await world.connect();
  await client.until(() => background().length === 0);
  const rows = claudeRows(world.project);
  await world.json("watch", put(join(world.root, "old.jsonl"), rows.prompt("Long ago") + rows.answer("Hi")));

  const counted = {
    rows: [
      { project: world.project, agent: "claude", turns: 1, tokens: 120, cost: null },
      { project: world.project, agent: "pi", turns: 4, input: 500, cost: null, unpricedTurns: 4 },
    ],
  };
  expect(await world.json("usage", "--all", "--by", "project,agent")).toMatchObject(counted);
  expect((await world.awb("usage", "--by", "agent", "--days", "2")).stdout).toMatch(/^pi +4 +500 .* unknown$/m);
  const inZone = (TZ) => client.call("usage.report", { until: "2026-01-01", launch: { env: { ...world.env, TZ } } });
  expect((await inZone("America/New_York")).rows).toMatchObject([{ day: "2025-12-31" }]);
  expect(await world.awb("usage", "--since", "2026-02-30")).toMatchObject({ code: 2 });

  expect((await world.awb("delete", isolated.id, "--yes")).stdout).toContain(`${isolated.cwd} stays, but`);
  expect(readFileSync(join(isolated.cwd, "unmerged.txt"), "utf8")).toBe("mine\n");
  expect(await world.json("usage", "--all", "--by", "project,agent")).toMatchObject(counted);
});

test("a worktree remembers the updates and merges of a deleted session, and a review forgets its discards @slow", async () => {
  const world = await createWorld();
  await world.sh("git init -q; echo a > a.txt; git add .; git commit -qm first");
  const old = await world.turn([write("a.txt", "agent\n"), write("b.txt", "b\n")], "--worktree");
  const next = await world.json("handoff", old, "--agent", "pi");
  world.write("a.txt", "user\n");
  world.write("draft.txt", "draft\n");
  const review = await openReview(world, ["session", old], next.cwd);
  await review.call("revert", { path: "b.txt" });
  expect(await world.json("update", old)).toMatchObject({ applied: true, remedy: "resolve" });

  expect((await world.awb("delete", old)).stdout).toContain("The session that took over from it");
  expect((await world.json("delete", old, "--yes")).summary).toEqual([`The worktree ${next.cwd} stays.`]);
  expect(inStore(world, "SELECT * FROM discards")).toEqual([]);
  expect(await world.json("merge", next.id)).toMatchObject({ applied: false, remedy: "resolve" });
  expect((await world.awb("rewind", next.id, "--undo", "--yes")).code).toBe(1);
  put(join(next.cwd, "a.txt"), "agreed\n");
  world.write("draft.txt", "final\n");
  expect(await world.json("merge", next.id)).toMatchObject({ applied: true });
  expect([world.read("a.txt"), world.read("draft.txt")]).toEqual(["agreed\n", "final\n"]);
});

test("sessions from version 1 of the store are counted, and erased", async () => {
  const world = await createWorld();
  put(join(world.state, "store.db"), gunzipSync(readFileSync(join(import.meta.dirname, "../released/store-1.db.gz"))));
  const old = inStore(world, "SELECT id, record ->> '$.usage.input' AS input FROM sessions");
  const prompts = inStore(world, "SELECT text FROM prompts").map(({ text }) => text);
  const { total } = await world.json("usage", "--all");
  expect([total.input, prompts.length > 0]).toEqual([old.reduce((sum, { input }) => sum + input, 0), true]);
  const again = await world.json("run", prompts[0]);
  await world.json("delete", again.id, "--yes");
  expect(inStore(world, "SELECT text FROM prompts").map(({ text }) => text)).toEqual(prompts);
  const spent = (await world.json("usage", "--all")).total;
  await world.json("delete", ...ids(old), "--yes");
  for (const text of [...prompts, "notes.txt"]) expect(world.stateHolding(text), text).toEqual([]);
  expect((await world.json("usage", "--all")).total).toEqual(spent);
});
