// Drives a session directly. Its agent does nothing until the test says so, which puts every race in a chosen order.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as settle } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { NOTHING_SAVED } from "../../src/agents/nothing-saved.ts";
import { Requests } from "../../src/sessions/requests.ts";
import { Sessions } from "../../src/sessions/sessions.ts";
import { Database } from "../../src/store/database.ts";

const LAUNCH = { env: {} };

function setUp({ holdsStart = false } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  vi.stubEnv("XDG_CONFIG_HOME", folder);
  const db = new Database(join(folder, "store.db"));
  const [agents, sent] = [[], []];
  const receipt = { next: undefined };
  const driver = {
    capabilities: { prompts: true, steer: true },
    saved: NOTHING_SAVED,
    start(_, host) {
      const ready = Promise.withResolvers();
      if (!holdsStart) ready.resolve();
      const agent = {
        host,
        ready: ready.promise,
        becomeReady: ready.resolve,
        failToStart: ready.reject,
        prompt: async ({ text, images }) => void sent.push(text + " +image".repeat(images.length)),
        shell: async (command) => void sent.push(`shell: ${command}`),
        abort: async () => host.emit({ type: "turn_ended", outcome: "aborted" }),
        close: async () => Object.assign(agent, { isClosed: true }),
      };
      agents.push(agent);
      return agent;
    },
  };
  function load() {
    const sessions = new Sessions(db, new Requests(db), () => driver);
    sessions.load({
      createGate: () => ({}),
      makeReceipt: async () => receipt.next,
      followTranscript: async () => {},
      overlapping: () => [],
      describe: () => ({}),
    });
    return sessions;
  }
  const session = load().create(folder, "pi");
  const image = { blob: db.putBlob(Buffer.from("png")), mimeType: "image/png", label: "a.png" };
  return {
    session,
    agents,
    sent,
    image,
    db,
    receipt,
    load,
    queue: (of = session) => of.info().queue.map(({ title, paused }) => (paused ? `(${title})` : title)),
    async send(text, fields) {
      const defaults = { id: text, kind: "message", steer: false, attachments: [], allow: [], labels: [] };
      session.prompt({ ...defaults, text, ...fields }, LAUNCH);
      await settle();
    },
    async end(outcome = "completed") {
      agents.at(-1).host.emit({ type: "turn_ended", outcome });
      await settle();
    },
  };
}

test("prompts run one at a time and in order, and steering ones join the running turn as one message", async () => {
  const { session, agents, sent, send, end, queue } = setUp();
  await send("one");
  await send("two");
  await send("left", { steer: true });
  await send("!ls", { kind: "shell", steer: true });
  await send("right", { steer: true });
  expect(queue()).toEqual(["left", "right", "two", "!ls"]);
  expect([agents[0].host.steering().text, agents[0].host.steering()]).toEqual(["left\n\nright", undefined]);
  for (let turn = 0; turn < 3; turn++) await end();
  expect([sent, agents.length]).toEqual([["one", "two", "shell: ls"], 1]);
  expect(session.info()).toMatchObject({ status: "idle", turns: 3, queue: [] });
  expect(session.history.prompts().map(({ promptKind }) => promptKind)).toEqual([undefined, undefined, "shell"]);
});

test.each([
  ["is aborted", ({ session }) => session.abort(), { outcome: "aborted" }],
  ["is rejected", ({ session }) => session.abort("rejected"), { outcome: "rejected" }],
  ["fails", ({ end }) => end("failed"), { outcome: "failed" }],
  ["is stopped", ({ session }) => session.stop(), { outcome: "aborted", failure: "session-stopped" }],
  [
    "loses its agent",
    ({ agents, session }) => [agents[0].host.died("it crashed"), session.whenTurnEnds()][1],
    { outcome: "interrupted", failure: "agent-exited", cause: "it crashed" },
  ],
])("when a turn %s, the queue waits whole until the user sends it", async (_, endTurn, lastTurn) => {
  const parts = setUp();
  const { session, sent, send, end, queue, image } = parts;
  await send("one");
  await send("!git status", { kind: "shell" });
  await send("rm mine.txt is what I would avoid", { steer: true, attachments: [image] });
  await endTurn(parts);
  expect(session.info()).toMatchObject({ lastTurn });

  await send("meanwhile");
  expect(parts.agents.at(-1).host.steering()).toBeUndefined();
  await end();
  expect([sent, queue()]).toEqual([
    ["one", "meanwhile"],
    ["(rm mine.txt is what I would avoid)", "(!git status)"],
  ]);

  session.sendQueued(undefined, LAUNCH);
  await settle();
  await end();
  expect(sent.slice(2)).toEqual(["rm mine.txt is what I would avoid +image", "shell: git status"]);
});

test("the next daemon ends the turn that a killed one left, and pauses its queue", async () => {
  const { session, send, load, queue, sent } = setUp();
  await send("one");
  await send("two");
  const next = load();
  await next.interruptAll({ failure: "daemon-crashed", cause: "it ended" });
  const again = next.find(session.id);
  expect([again.info().status, queue(again), sent]).toEqual(["interrupted", ["(two)"], ["one"]]);
  expect(load().find(session.id).needsCleanUp).toBe(false);
});

test("a prompt or a send that is repeated takes effect once, also after a restart", async () => {
  const { session, sent, send, end, load } = setUp();
  await send("one");
  await send("one");
  await end();
  await send("one");
  await send("kept", { paused: true });
  expect(sent).toEqual(["one"]);
  for (let time = 0; time < 2; time++) session.sendQueued("kept", LAUNCH);
  await settle();
  await end();
  expect([sent, load().find(session.id).queue.hasTaken("one")]).toEqual([["one", "kept"], true]);
});

test("a prompt that is being edited holds the queue, even if all are sent, and no other client can change it", async () => {
  const { session, sent, send, end, queue } = setUp();
  const [mine, other] = [{}, {}];
  for (const text of ["one", "two", "three", "four"]) await send(text);
  session.beginEdit("two", mine);
  session.queue.move("four", 1);
  await end();
  session.sendQueued(undefined, LAUNCH);
  await settle();
  expect([sent, queue()]).toEqual([["one"], ["(two)", "four", "three"]]);
  expect(() => session.queue.findFor("two", other)).toThrow("being edited in another window");
  expect(() => session.queue.take("t")).toThrow("more than one");

  session.updateQueued("two", { text: "2" });
  session.endEdit("two");
  await settle();
  expect(() => session.queue.take("two")).toThrow("has left the queue");
  session.beginEdit("four", mine);
  session.endEdit("four", true);
  await end();
  expect([sent, queue()]).toEqual([
    ["one", "2"],
    ["(four)", "(three)"],
  ]);
});

test("a full queue refuses the next prompt and loses none", async () => {
  const { send, queue } = setUp();
  for (let count = 0; count < 200; count++) await send(`prompt ${count}`, { paused: true });
  await expect(send("one more")).rejects.toThrow("at most 200");
  expect(queue()).toHaveLength(200);
});

test("an abort while the agent starts keeps the prompt from it, and the next prompt runs", async () => {
  const { session, agents, sent, send } = setUp({ holdsStart: true });
  await send("one");
  await session.abort();
  await send("two");
  agents[0].becomeReady();
  await settle();
  expect([sent, agents.length]).toEqual([["two"], 1]);
});

test("an agent that cannot start fails the turn with its cause, and the next turn gets a new one", async () => {
  const { session, agents, send, queue } = setUp({ holdsStart: true });
  await send("one");
  await send("two");
  agents[0].failToStart(new Error("no model"));
  await session.whenTurnEnds();
  expect(session.info()).toMatchObject({
    problem: "no model",
    lastTurn: { failure: "agent-start", cause: "no model" },
  });
  await send("three");
  expect([agents.length, agents[0].isClosed, queue()]).toEqual([2, true, ["(two)"]]);
});

test("a prompt that arrives while an aborted turn waits for its receipt is meant to run", async () => {
  const { session, sent, send, receipt, queue } = setUp();
  const slow = Promise.withResolvers();
  receipt.next = slow.promise;
  await send("one");
  await send("before");
  const aborted = session.abort();
  await send("after");
  expect(sent).toEqual(["one"]);
  slow.resolve();
  await aborted;
  await settle();
  expect([sent, queue()]).toEqual([["one", "after"], ["(before)"]]);
});

test("what a released agent still says reaches neither the history nor the next turn", async () => {
  const { session, agents, send } = setUp();
  await send("one");
  await session.stop();
  await send("two");
  await send("steer", { steer: true });
  const [{ host: old }] = agents;
  old.emit({ type: "notice", level: "info", text: "late" });
  old.emit({ type: "turn_ended", outcome: "completed" });
  old.died("late");
  expect([old.steering(), (await old.permit({})).allowed]).toEqual([undefined, false]);
  expect(session.info()).toMatchObject({ status: "working", queue: [{ title: "steer" }] });
  expect(JSON.stringify(session.history.blocks(0))).not.toContain("late");
});

test("an agent that ignores an abort is ended after five seconds", async () => {
  const { session, agents, send } = setUp();
  await send("one");
  agents[0].abort = async () => {};
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const aborted = session.abort();
  vi.advanceTimersByTime(5000);
  vi.useRealTimers();
  await aborted;
  expect([session.info().lastTurn, agents[0].isClosed]).toMatchObject([{ failure: "agent-unresponsive" }, true]);
});

test("a prompt waits behind a rewind, and a second rewind is refused", async () => {
  const { session, sent, send } = setUp();
  const work = Promise.withResolvers();
  const rewind = session.exclusively("rewinding", () => work.promise);
  await send("one");
  await expect(session.exclusively("merging", async () => {})).rejects.toThrow("busy rewinding");
  expect(sent).toEqual([]);
  work.resolve();
  await rewind;
  await settle();
  expect(sent).toEqual(["one"]);
});

test("what the model is to be told is kept until a turn that carried it gets an answer", async () => {
  const { session, agents, send, end } = setUp();
  session.tellModel("a.txt was rewound");
  const news = [];
  for (const outcome of ["failed", "completed", "completed"]) {
    await send(`prompt ${news.length}`);
    news.push(agents[0].host.briefing().news);
    await end(outcome);
  }
  expect(news).toEqual(["a.txt was rewound", "a.txt was rewound", undefined]);
});

test("when the store fails, the turn is interrupted and the queue does not run", async () => {
  const { session, agents, send, db, queue, sent } = setUp();
  await send("one");
  await send("two");
  db.run("PRAGMA query_only = ON");
  agents[0].host.emit({ type: "notice", level: "info", text: "lost?" });
  await session.whenTurnEnds();
  expect([session.info().lastTurn.failure, queue(), sent]).toEqual(["storage", ["(two)"], ["one"]]);
  db.run("PRAGMA query_only = OFF");
  session.rename("any write");
  expect(JSON.stringify(session.history.blocks(1))).toContain("lost?");
});

test("clients get no private field of the record", async () => {
  const { session, send } = setUp();
  session.tellModel("private");
  await send("one");
  expect(JSON.stringify(session.info())).not.toMatch(/briefing|spawned|takenIds|pointer/);
});
