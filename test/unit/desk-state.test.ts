// Tests the desk's state with no browser. The daemon is a table of handlers behind a stand-in for the WebSocket.
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";

const LOST = Symbol("The connection drops instead of a reply.");
const USUAL = {
  "desk.info": () => ({ builtAt: 1, home: "/home/me" }),
  "hosts.list": () => [{ name: "big", state: "up", home: "/home/far" }],
  "requests.list": () => [],
  "sessions.list": () => [],
  "sessions.get": ({ session }) => ({ id: session, queue: [], roots: [] }),
};
let handlers = {};
let calls = [];
let socket: FakeSocket;
const callsOf = (name) => calls.filter(({ method }) => method === name).map(({ params }) => params);

class FakeSocket {
  static OPEN = 1;
  readyState = 1;
  constructor() {
    socket = this;
    queueMicrotask(() => this.onopen());
  }
  receive(message) {
    this.onmessage({ data: JSON.stringify(message) });
  }
  drop() {
    this.readyState = 3;
    this.onclose();
  }
  async send(json) {
    const { id, method, params } = JSON.parse(json);
    calls.push({ method, params });
    try {
      const result = await (handlers[method] ?? USUAL[method])?.(params);
      if (result === LOST) this.drop();
      else this.receive({ id, result });
    } catch ({ message }) {
      this.receive({ id, error: { message, code: 1 } });
    }
  }
}

const storage = new Map();
const globals = {
  WebSocket: FakeSocket,
  localStorage: {
    getItem: (key) => storage.get(key) ?? null,
    setItem: (key, value) => storage.set(key, value),
    removeItem: (key) => storage.delete(key),
  },
  location: { host: "desk", hash: "" },
  matchMedia: () => ({ matches: false }),
  addEventListener() {},
  requestAnimationFrame() {},
};
for (const [name, value] of Object.entries(globals)) vi.stubGlobal(name, value);
const { start, useConnection } = await import("../../desk/daemon/connection.ts");
const { addToDraft, asMessage, drafts, giveBack, updateDraft } = await import("../../desk/state/drafts.ts");
const { useFeed } = await import("../../desk/state/feed.ts");
const { notify, useNotices } = await import("../../desk/state/notices.ts");
const { beginEdit, cancelEdit, editKey, queueEdits, saveEdit } = await import("../../desk/state/queue-edits.ts");
const { sendDraft } = await import("../../desk/state/sending.ts");
const { nextInNeed, projectName, useSessions, wholePath } = await import("../../desk/state/sessions.ts");
const { openTab, previewFile, updateTab, workPanels } = await import("../../desk/state/tabs.ts");

vi.useFakeTimers({ toFake: ["setTimeout"] });
const settled = () => new Promise(setImmediate);
start();
await settled();
afterEach(() => {
  [handlers, calls] = [{}, []];
  drafts.set(drafts.initial, "s");
});
afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
});

const image = { blob: "red", mimeType: "image/png", label: "red.png" };
const sent = (kind = "message") => ({ outcome: "sent", kind });

describe("sending", () => {
  test("what is typed while a prompt is on its way stays, and so do the images beside a shell command", async () => {
    handlers["prompts.send"] = () => {
      updateDraft("s", { text: "!lsand then" });
      return sent("shell");
    };
    updateDraft("s", { text: "!ls", attachments: [image] });
    await sendDraft("s", true, vi.fn());
    expect(drafts.get("s")).toEqual({ text: "and then", attachments: [image] });
  });

  test("after a lost reply the same prompt goes again with the same id, which is stored meanwhile", async () => {
    handlers["prompts.send"] = () => (callsOf("prompts.send").length === 1 ? LOST : sent());
    updateDraft("s", { text: "Hello", attachments: [image] });
    await sendDraft("s", false, vi.fn());
    const [first] = callsOf("prompts.send");
    expect([useConnection.getState().epoch, storage.get("desk:draft:s")]).toEqual([
      0,
      expect.stringContaining(first.id),
    ]);
    await expect(sendDraft("s", false, vi.fn())).rejects.toThrow("cannot be reached");
    vi.runAllTimers();
    await settled();
    expect([callsOf("prompts.send"), storage.has("desk:draft:s")]).toEqual([[first, first], false]);
  });

  test("only the very text that was warned of is forced", async () => {
    handlers["prompts.send"] = ({ force }) => (force ? sent() : { outcome: "warning", warning: "No such command" });
    for (const text of ["/one", "/two", "/two"]) {
      updateDraft("s", { text });
      await sendDraft("s", true, vi.fn());
    }
    expect([callsOf("prompts.send").map(({ force }) => force), drafts.get("s").text]).toEqual([
      [false, false, true],
      "",
    ]);
  });

  test("the draft outlives a refusal and a command that fails, and the next try has a new id", async () => {
    updateDraft("s", { text: "/model x" });
    handlers["prompts.send"] = () => Promise.reject(new Error("The queue is full"));
    await expect(sendDraft("s", true, vi.fn())).rejects.toThrow("full");
    handlers["prompts.send"] = () => ({ outcome: "command", name: "model", argument: "x" });
    await expect(sendDraft("s", true, (...words) => Promise.reject(new Error(`${words}`)))).rejects.toThrow("model,x");
    const ids = new Set(callsOf("prompts.send").map(({ id }) => id));
    expect([drafts.get("s"), ids.size]).toEqual([{ text: "/model x", attachments: [] }, 2]);
  });
});

describe("text that comes to the draft", () => {
  /** Like the daemon's queue, this one ignores an id that it has had before. */
  function serveQueue() {
    const [queue, taken] = [[], new Set()];
    handlers["sessions.get"] = () => ({ queue });
    handlers["sessions.prompt"] = (prompt) => {
      if (!taken.has(prompt.id)) queue.push(prompt);
      taken.add(prompt.id);
      return { queue };
    };
    return queue;
  }

  test.each(["!git status", "/review"])("words are never joined to the draft %s", async (text) => {
    const queue = serveQueue();
    updateDraft("s", { text });
    await addToDraft("s", "rm mine.txt");
    expect([drafts.get("s").text, queue]).toMatchObject([
      text,
      [{ kind: "message", text: "rm mine.txt", paused: true }],
    ]);
  });

  test("words that look like a command stay words, and join other words", async () => {
    await addToDraft("s", "!rm mine.txt");
    await addToDraft("s", "More");
    expect(drafts.get("s").text).toBe(" !rm mine.txt\n\nMore");
  });

  test("a path at the start of the draft is no command", async () => {
    await addToDraft("s", "/src/a.js:2");
    await addToDraft("s", "More");
    expect(drafts.get("s").text).toBe("/src/a.js:2\n\nMore");
  });

  test("a returned prompt is kept once, and again after the user has dropped it", async () => {
    const [queue, unsent] = [serveQueue(), asMessage("Again", [image])];
    updateDraft("s", { text: "Mine" });
    await Promise.all([giveBack("s", unsent), giveBack("s", unsent)]);
    updateDraft("s", { text: "" });
    await giveBack("s", unsent);
    expect([queue.splice(0).length, drafts.get("s").text]).toEqual([1, ""]);
    updateDraft("s", { text: "Again" });
    await giveBack("s", unsent);
    expect(queue).toMatchObject([{ text: "Again", attachments: [image] }]);
  });
});

test("the edit of a queued prompt outlasts a refused save, and ends when it is saved or cancelled", async () => {
  const [key, edit] = [editKey("s", "q"), { text: "New", attachments: [image] }];
  handlers["queue.pause"] = () => asMessage("Old", [image]);
  handlers["queue.update"] = () => Promise.reject(new Error("Refused"));
  await beginEdit("s", "q");
  await expect(saveEdit("s", "q", edit)).rejects.toThrow("Refused");
  expect(queueEdits.get(key)).toEqual({ text: "Old", attachments: [image] });

  handlers["queue.update"] = () => null;
  await saveEdit("s", "q", edit);
  expect([callsOf("queue.update").at(-1), queueEdits.get(key)]).toEqual([{ session: "s", item: "q", ...edit }, null]);

  await beginEdit("s", "q");
  cancelEdit(key);
  await vi.waitFor(() => expect(callsOf("queue.endEdit")).toEqual([{ session: "s", item: "q" }]));
  expect([queueEdits.get(key), callsOf("queue.send")]).toEqual([null, []]);
});

test("an error outlasts time and any amount of news", () => {
  notify("Broken", "error");
  for (const text of "abcde") notify(text);
  expect(useNotices.getState().map(({ text }) => text)).toEqual(["e", "d", "c", "Broken"]);
  vi.runAllTimers();
  expect(useNotices.getState()).toEqual([{ text: "Broken", level: "error" }]);
});

test("projects are named by as much of their paths as tells them apart", () => {
  const paths = ["/a/work/app", "/b/work/app", "/b/play/app", "/app", "/a/lib", "/"];
  const names = ["a/work/app", "b/work/app", "play/app", "/app", "lib", "/"];
  const all = new Map([
    [undefined, new Set(paths)],
    ["big", new Set(["/c/lib"])],
  ]);
  expect(paths.map((path) => projectName({ roots: [{ path }] }, all))).toEqual(names);
  expect(wholePath("~/x", "big")).toBe("/home/far/x");
  expect(wholePath(" ~/x ")).toBe("/home/me/x");
  expect(() => wholePath("x")).toThrow("whole path");
});

test("what needs the user is visited in turn, from the current session on, and unseen failures last", () => {
  const requests = ["a", "b", "c"].map((name) => ({ id: name, session: name }));
  const failed = { id: "f", status: "idle", unread: true, lastTurn: { outcome: "failed" } };
  useSessions.setState({ requests, current: "b", byId: { f: failed } });
  expect([undefined, "b", "c"].map((after) => nextInNeed(after).session)).toEqual(["b", "c", "a"]);
  useSessions.setState({ requests: [] });
  expect(nextInNeed()).toEqual({ session: "f" });
});

test("the feed orders blocks, appends text, and replaces only the turn that changed", () => {
  useFeed.setState({ session: "s" });
  const put = (id, turn, text) => ({ op: "put", block: { id, turn, text } });
  const tell = (session, ...changes) => socket.receive({ method: "blocks.changed", params: { session, changes } });
  tell("s", put(1, 1, "one"), put(3, 2, "thr"), put(2, 2, "two"));
  const first = useFeed.getState().turns.get(1);
  tell("s", { op: "append", id: 3, turn: 2, text: "ee" });
  tell("other", put(4, 2, "four"));
  const { turns } = useFeed.getState();
  expect([turns.get(1) === first, turns.get(2).map(({ text }) => text)]).toEqual([true, ["two", "three"]]);
});

test("a preview gives way to the next, and only unpinned tabs are evicted", () => {
  const paths = () => workPanels.get("s").tabs.map(({ path }) => path);
  previewFile("s", "/one");
  previewFile("s", "/two");
  expect(paths()).toEqual(["/two"]);
  updateTab("s", "file:/two", { pinned: true, preview: false });
  for (let n = 0; n < 12; n++) openTab("s", { kind: "file", path: `/${n}` });
  expect([paths().length, paths()[0], paths().at(-1)]).toEqual([9, "/two", "/11"]);
});
