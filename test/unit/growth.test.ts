// Nothing may be kept, or read again, just because a daemon has run for long.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { readFromLineBefore } from "../../src/agents/pi/session-file.ts";
import { hashOf } from "../../src/changes/versions.ts";
import { Connection } from "../../src/daemon/connection.ts";
import { newRecord } from "../../src/sessions/record.ts";
import { SessionStore } from "../../src/sessions/session-store.ts";
import { deleteUnusedContents, getContent, putContent } from "../../src/store/contents.ts";
import { Database } from "../../src/store/database.ts";
import { put } from "../support/scratch.ts";
import { numbered } from "../support/steps.ts";

function folder() {
  const made = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(made, { recursive: true }));
  return made;
}

test("a subscription that is made after its client has left is closed at once", async () => {
  const socket = new PassThrough();
  const connection = new Connection(socket, () => null);
  await once(socket.destroy(), "close");
  let isClosed = false;
  connection.hold("late", {
    close() {
      isClosed = true;
    },
  });
  expect([isClosed, connection.held("late")]).toEqual([true, undefined]);
});

test("a journal leaves memory once nobody uses it, and comes back whole", () => {
  const record = newRecord({ id: "s", agent: "pi", cwd: "/" });
  const store = new SessionStore(new Database(join(folder(), "store.db")), record);
  const sweepTwice = () => [store.evictJournal(), store.evictJournal()];
  store.add({ type: "turn_started", prompt: "Hello" });
  expect(sweepTwice()).toEqual([false, false]);
  store.add({ type: "turn_ended", outcome: "completed" });
  const [blocks, unsubscribe] = [store.journal.blocks(1), store.journal.subscribe(() => {})];
  expect(sweepTwice()).toEqual([false, false]);
  unsubscribe();
  expect([store.evictJournal(), store.journal.blocks(1)]).toEqual([true, blocks]);
});

test("a pi file that has grown is read from the line before the cursor, however long that line is", () => {
  const [first, second] = ["first\n", `${"x".repeat(200_000)}\n`];
  const file = put(join(folder(), "session.jsonl"), `${first}${second}new\n`);
  const read = (offset) => {
    const { start, bytes } = readFromLineBefore(file, offset);
    return [start, bytes.toString()];
  };
  expect(read(first.length + second.length)).toEqual([first.length, `${second}new\n`]);
  expect(read(Number.POSITIVE_INFINITY)).toEqual([first.length + second.length, "new\n"]);
  expect([read(0)[0], read(first.length)[0]]).toEqual([0, 0]);
});

test("pruning one version of a long file keeps the chunks that another shares, and frees the rest", () => {
  const db = new Database(join(folder(), "store.db"));
  const [old, kept] = [numbered(30_000), numbered(30_000).replace("line 15000;", "edited")].map((text) =>
    Buffer.from(text),
  );
  const stored = () => db.get("SELECT sum(length(bytes)) AS size FROM chunks").size;
  for (const bytes of [old, kept]) putContent(db, hashOf(bytes), bytes);
  expect(stored()).toBeLessThan(old.length * 1.1);
  deleteUnusedContents(db, `SELECT '${hashOf(kept)}'`);
  expect([getContent(db, hashOf(old)), getContent(db, hashOf(kept)).equals(kept), stored()]).toEqual([
    undefined,
    true,
    kept.length,
  ]);
});
