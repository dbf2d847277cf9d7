// Whose change it is, asked of the code that decides, with real files and git but no daemon or agent.
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { ChangeLog } from "../../src/changes/change-log.ts";
import { SpoolIntake } from "../../src/changes/observed/spool-intake.ts";
import { unexplained } from "../../src/changes/snapshots/attribution.ts";
import { WatchedTree } from "../../src/changes/snapshots/watched-tree.ts";
import { keep, load, PLAIN } from "../../src/changes/versions.ts";
import { SpoolWriter } from "../../src/observer/spool.ts";
import { Database } from "../../src/store/database.ts";
import { put } from "../support/scratch.ts";

const TURN = { turn: 1, seq: 1 };

function setUp() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "awb-test-")));
  const root = join(folder, "project");
  mkdirSync(root);
  vi.stubEnv("AWB_HOME", folder);
  const log = new ChangeLog(new Database(join(folder, "store.db")));
  onTestFinished(() => {
    vi.unstubAllEnvs();
    log.db.close();
    rmSync(folder, { recursive: true });
  });
  const textOf = (version) => load(log.db, version)?.bytes.toString() ?? "nothing";
  const listener = { recorded() {}, isContested: () => false, flushObservers: async () => {} };
  return {
    folder,
    root,
    log,
    tree: new WatchedTree(root, log, listener),
    caller: (session) => ({ key: { session, ...TURN }, root }),
    write: (name, text) => put(join(root, name), text),
    version: (text) => keep(log.db, { bytes: Buffer.from(text), mode: PLAIN }),
    /** A session's changes as `name: before > after`, with a question mark on those that are uncertain. */
    changes: async (session) =>
      (await log.ofTurns(session))
        .map(
          ({ path, before, after, uncertain }) =>
            `${basename(path)}: ${textOf(before)} > ${textOf(after)}${uncertain ? "?" : ""}`,
        )
        .sort(),
  };
}

test.each([
  ["no known write", [], ["start > end"]],
  ["an edit in the middle", [["early", "edited", 50]], ["start > early", "edited > end"]],
  ["an edit that explains everything", [["start", "end", 50]], []],
  ["a save, which explains all before it", [[undefined, "saved", 50]], ["saved > end"]],
  ["a write that the first snapshot already had", [["older", "start", 1]], ["start > end"]],
  ["a write that the second snapshot saw while it was taken", [["start", "end", 150]], []],
])("with %s, a command is given only the rest of a file's change", (_, writes, expected) => {
  const version = (hash) => hash && { hash, mode: PLAIN };
  const known = new Map([["a", writes.map(([from, to, at]) => ({ before: version(from), after: version(to), at }))]]);
  const segments = unexplained([{ path: "a", before: version("start"), after: version("end") }], known, 100);
  expect(segments.map(({ before, after }) => `${before.hash} > ${after.hash}`)).toEqual(expected);
  expect(known.size).toBe(0);
});

test("a write after the snapshot is kept for the next one, and a moved file names its origin", () => {
  const [moved, later] = ["moved", "later"].map((hash) => ({ hash, mode: PLAIN }));
  const known = new Map([["new", [{ before: moved, after: later, at: 150 }]]]);
  const files = [
    { path: "old", before: moved, after: null },
    { path: "new", before: null, after: moved },
  ];
  expect(unexplained(files, known, 100)).toMatchObject([{ path: "old" }, { path: "new", origin: "old" }]);
  expect(known.get("new")).toHaveLength(1);
});

test("what changes while two commands run is uncertain for both, unless a sandbox rules one out", async () => {
  const { tree, caller, write, changes } = setUp();
  await tree.open(caller("a"), "call");
  write("alone", "1");
  await tree.open(caller("b"), "call", { canWrite: (path) => !path.endsWith("closed-to-b") });
  write("shared", "2");
  write("closed-to-b", "3");
  await tree.close("a", "call");
  await tree.close("b", "call");
  expect(await changes("a")).toEqual(["alone: nothing > 1", "closed-to-b: nothing > 3", "shared: nothing > 2?"]);
  expect(await changes("b")).toEqual(["shared: nothing > 2?"]);
});

test("a save during a command, and anything during one that never ran, stays the user's", async () => {
  const { tree, caller, write, version, changes } = setUp();
  write("a", "start");
  await tree.open(caller("s"), "refused");
  write("mine", "1");
  await tree.close("s", "refused", "unrun");
  await tree.open(caller("s"), "ran");
  tree.noteKnownWrite("a", { after: version("saved"), at: Date.now() - 1 });
  write("a", "saved, then changed");
  await tree.close("s", "ran");
  expect(await changes("s")).toEqual(["a: saved > saved, then changed"]);
});

test("a reviewed edit stays certain when the agent announces its next call before the edit's snapshot", async () => {
  const { tree, caller, write, changes } = setUp();
  await tree.open(caller("s"));
  await tree.open(caller("s"), "edit");
  const reviewed = write("reviewed", "1");
  write("other", "2");
  const closing = tree.close("s", "edit", undefined, [reviewed]);
  tree.watches.get("s").unasked.add("next");
  await closing;
  expect(await changes("s")).toEqual(["other: nothing > 2?", "reviewed: nothing > 1"]);
});

test("an observed write is recorded once across a restart, and a file that a dead observer left open is uncertain", async () => {
  const { folder, root, log, write, changes } = setUp();
  const prefix = join(folder, "spool/observer");
  mkdirSync(join(folder, "spool"));
  const spool = new SpoolWriter();
  spool.open(prefix);
  const copy = (type, name, text) =>
    spool.write({ type, path: join(root, name), mode: PLAIN, turn: TURN, at: 1 }, Buffer.from(text));
  const intake = () => new SpoolIntake(prefix, log, { session: "s", root, recorded() {} });
  copy("before", "done", "old");
  copy("before", "open", "precious");
  copy("after", "done", "new");
  await intake().read();
  expect(await changes("s")).toEqual(["done: old > new"]);

  write("open", "half");
  await intake().read(true);
  expect(await changes("s")).toEqual(["done: old > new", "open: precious > half?"]);
  expect(readdirSync(join(folder, "spool"))).toEqual([]);
});
