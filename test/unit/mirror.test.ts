import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { clockOffsetOf } from "../../src/hosts/entries.ts";
import { Mirror } from "../../src/hosts/mirror.ts";
import { FEED_LIMITS } from "../../src/protocol/feed.ts";
import { AgentCapabilities } from "../../src/protocol/sessions.ts";
import { formatMoment } from "../../src/protocol/wording.ts";
import { Database } from "../../src/store/database.ts";

const HOUR = 3_600_000;

const infoOf = (id, fields = {}) => ({
  ...{ id, agent: "pi", cwd: "/p", preset: "ask", status: "idle", title: id, turns: 1, createdAt: 1, updatedAt: 1 },
  ...{ live: false, shown: false, unread: false, heldElsewhere: false },
  ...{ roots: [], queue: [], statuses: [], widgets: [], jobs: [], ports: [] },
  capabilities: Object.fromEntries(Object.keys(AgentCapabilities.shape).map((name) => [name, true])),
  ...fields,
});
const requestOf = (id, session, fields = {}) => ({
  id,
  session,
  kind: "command",
  title: "Run",
  detail: "",
  at: 1,
  ...fields,
});
const entryOf = (id, { requests = [], ending = undefined, ...fields } = {}) => ({
  info: infoOf(id, fields),
  details: { group: "Read", changedFiles: 0 },
  requests,
  ending,
});

function setUp() {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const db = new Database(join(folder, "store.db"));
  const here = [{ id: "local-session" }];
  const local = {
    sessions: { get: (id) => here.find((each) => each.id === id), all: () => here },
    requests: { list: () => [{ id: "local-request" }] },
  };
  const events = [];
  function start() {
    const mirror = new Mirror(db, local);
    for (const name of ["big", "small"]) mirror.addHost(name);
    for (const name of ["changed", "opened", "closed", "ended", "deleted"])
      mirror.on(name, (first) => events.push(`${name} ${first.id ?? first}`));
    return mirror;
  }
  return { db, here, start, mirror: start(), heard: () => events.splice(0) };
}

const listed = (mirror) => mirror.entries().map(({ info }) => `${info.host} ${info.id}`);

test("a host has only its own ids, and cannot choose how it is marked", () => {
  const { mirror, here, heard } = setUp();
  mirror.replace("big", [entryOf("big-session", { requests: [requestOf("big-request", "big-session")] })], [], 0);
  const requests = [
    ...["local-request", "big-request", "../../etc"].map((id) => requestOf(id, "small-session")),
    requestOf("for-another", "local-session"),
    requestOf("too-large", "small-session", { detail: "x".repeat(FEED_LIMITS.requestSize) }),
    requestOf("small-request", "small-session", { host: "big", buffer: "edit", unreachable: "no" }),
  ];
  const ports = [{ port: 22, url: "http://localhost:22", command: "" }];
  heard();
  mirror.replace(
    "small",
    [
      ...["local-session", "big-session", "a/path/as/id", "local-se"].map((id) => entryOf(id)),
      entryOf("small-session", { host: "big", unreachable: "no", title: "a\nb", updatedAt: 1e300, ports, requests }),
      entryOf("new-status", { status: "dreaming" }),
      entryOf("too-large", { problem: "x".repeat(FEED_LIMITS.sessionSize) }),
      null,
    ],
    [],
    0,
  );
  mirror.delete("small", "big-session");
  mirror.delete("small", "local-session");
  expect(heard()).toEqual(["changed local-se", "opened small-request", "changed small-session"]);
  expect(listed(mirror)).toEqual(["big big-session", "small local-se", "small small-session"]);
  expect(mirror.requests().at(-1)).toEqual(requestOf("small-request", "small-session", { host: "small" }));
  const stamped = mirror.session("small-session");
  expect(stamped).toMatchObject({ title: "a b", ports: [{ url: "" }], updatedAt: Date.UTC(9999, 0) });
  expect(stamped.unreachable).toBeUndefined();
  expect(mirror.notices()).toEqual([{ host: "small", text: expect.stringContaining("too large or unreadable") }]);
  for (const id of ["local-session", "big-session"]) {
    expect(mirror.admitSession("small", infoOf(id))).toBeUndefined();
    expect(mirror.admitRequest("small", requestOf("a-request", id))).toBeUndefined();
  }

  expect(mirror.findSession("b")).toEqual({ host: "big", id: "big-session" });
  expect(mirror.findRequest("s")).toEqual({ host: "small", id: "small-request" });
  for (const prefix of ["local-session", "local-ses", "nothing"]) expect(mirror.findSession(prefix)).toBeUndefined();
  expect(() => mirror.findSession("local-se")).toThrow("fits 2 sessions, on this machine and small");

  here.push({ id: "big-session" });
  expect([mirror.findSession("big"), mirror.ownerOf("big-session")]).toEqual([undefined, undefined]);
  expect(listed(mirror)).not.toContain("big big-session");
});

test("after a gap only the difference is reported, also by the next daemon", () => {
  const { mirror, start, heard, db } = setUp();
  const ending = (id) => ({ id, event: "finished", detail: "" });
  const asking = (id, fields) => entryOf("session-1", { requests: [requestOf(id, "session-1", fields)] });
  const told = entryOf("session-2", { unread: true, ending: ending("a") });
  mirror.replace("big", [asking("request-1"), told, entryOf("session-3"), entryOf("session-4")], [], 0);
  expect(heard()).toContain("ended session-2");
  mirror.update("big", told);
  mirror.update("big", asking("request-1", { problem: "It conflicts." }));
  expect(heard()).toEqual(["opened request-1"]);
  mirror.setUnreachable("big", "Cut.");
  mirror.setUnreachable("big", "Still cut.");
  expect(heard()).toHaveLength(4);

  const next = start();
  expect(next.requests()).toMatchObject([{ id: "request-1", unreachable: expect.any(String) }]);
  const [read, unread] = [false, true].map((unread) => entryOf(`unread-${unread}`, { unread, ending: ending("b") }));
  next.replace("big", [asking("request-2"), told, read, unread], ["session-4"], 0);
  expect(heard().filter((event) => !event.startsWith("changed"))).toEqual([
    "deleted session-3",
    "closed request-1",
    "opened request-2",
    "ended unread-true",
  ]);

  const afterRestart = entryOf("session-2", { unread: true, turns: 2, lastTurn: { outcome: "completed" } });
  for (const _ of [1, 2]) {
    next.setUnreachable("big", "Restarting.");
    next.replace("big", [afterRestart], [], 0);
  }
  expect(heard().filter((event) => event.startsWith("ended"))).toEqual(["ended session-2"]);
  next.keepHosts(["small"]);
  expect([listed(next), db.all("SELECT * FROM host_sessions")]).toEqual([[], []]);
});

test("a call's result and the feed may come in either order", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { mirror, heard } = setUp();
  expect(mirror.admitSession("big", infoOf("session-1")).host).toBe("big");
  mirror.replace("big", [], [], 0);
  expect(mirror.ownerOf("session-1")).toBe("big");

  mirror.admitSession("big", infoOf("session-1", { status: "attention" }));
  const requests = mirror.caughtUp().then(() => mirror.requests());
  mirror.update("big", entryOf("session-1", { status: "attention", requests: [requestOf("request-1", "session-1")] }));
  expect(await requests).toHaveLength(1);

  heard();
  mirror.admitSession("big", infoOf("session-1", { status: "working" }));
  await vi.runAllTimersAsync();
  expect([heard(), mirror.caughtUp()]).toEqual([["changed session-1"], undefined]);

  mirror.delete("big", "session-1");
  mirror.admitSession("big", infoOf("session-1"));
  expect(listed(mirror)).toEqual([]);

  mirror.admitSession("big", infoOf("deleted-in-a-cut"));
  mirror.setUnreachable("big", "Cut.");
  mirror.replace("big", [], [], 0);
  expect(listed(mirror)).toEqual([]);
});

test("a host's times are moved to our clock", () => {
  const { mirror } = setUp();
  const now = Date.now();
  expect(clockOffsetOf(now + 100, now, now + 5000)).toBe(0);
  const offset = clockOffsetOf(now + HOUR + 50, now, now + 100);
  const entry = entryOf("session-1", {
    updatedAt: now + HOUR,
    lastTurn: { outcome: "failed" },
    recovery: { state: "waiting", until: now + 3 * HOUR, summary: "in another zone" },
    requests: [requestOf("request-1", "session-1", { at: now + HOUR })],
  });
  mirror.replace("big", [entry], [], offset);
  const recovery = { summary: `waiting, goes on ${formatMoment(now + 2 * HOUR)}` };
  expect(mirror.entries()).toMatchObject([{ info: { updatedAt: now, recovery }, requests: [{ at: now }] }]);
});

test("a full mirror gives up its oldest quiet session, and does not call it deleted", () => {
  const { mirror, heard } = setUp();
  const many = Array.from({ length: FEED_LIMITS.sessions + 1 }, (_, n) =>
    entryOf(`session-${n}`, { updatedAt: n, unread: n === 0 }),
  );
  mirror.replace("big", many, [], 0);
  heard();
  mirror.update("big", entryOf("the-newest"));
  expect(heard()).toEqual(["changed the-newest"]);
  expect(["session-0", "session-1"].map((id) => mirror.ownerOf(id))).toEqual(["big", undefined]);
  expect(mirror.sizeOf("big")).toBe(FEED_LIMITS.sessions);
  expect(mirror.notices(true)[0].text).toContain("big has older sessions");
  expect(mirror.notices().map(({ host }) => host)).not.toContain("big");

  const problem = "x".repeat(FEED_LIMITS.sessionSize - 1000);
  for (let n = 0; n < 70; n++) mirror.update("small", entryOf(`large-one-${n}`, { status: "working", problem }));
  expect(mirror.sizeOf("small")).toBe(FEED_LIMITS.totalSize / FEED_LIMITS.sessionSize);
});
