import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { Journal } from "../../src/sessions/journal.ts";
import { Database } from "../../src/store/database.ts";
import { migrations } from "../../src/store/migrations.ts";

function storeFile() {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, "store.db");
}

test("an older store is migrated with its contents", () => {
  const file = storeFile();
  const old = new Database(file);
  const blob = old.putBlob(Buffer.from("kept"));
  old.close();
  const db = new Database(file, [...migrations, "CREATE TABLE later (x)"]);
  expect(db.blob(blob).toString()).toBe("kept");
  expect(db.all("SELECT * FROM later")).toEqual([]);
});

test("a failed migration leaves the store at its version", () => {
  const file = storeFile();
  expect(() => new Database(file, [...migrations, "CREATE TABLE later (x); nonsense"])).toThrow();
  expect(new Database(file).all("SELECT name FROM sqlite_master WHERE name = 'later'")).toEqual([]);
});

test("a newer store is refused untouched", () => {
  const file = storeFile();
  new Database(file, [...migrations, "CREATE TABLE later (x)"]).close();
  const before = readFileSync(file);
  expect(() => new Database(file)).toThrow("newer Agent Workbench");
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("a journal loaded from the store equals the live one, wherever it was cut off and however it was chunked", async () => {
  const call = fc.constantFrom("a", "b");
  const output = fc.string().map((text) => ({ text }));
  const event = fc.oneof(
    fc.record({
      type: fc.constant("text"),
      kind: fc.constantFrom("answer", "thinking"),
      text: fc.string({ minLength: 1 }),
    }),
    fc.constant({ type: "message_ended" }),
    call.map((id) => ({
      type: "tool_started",
      call: id,
      name: "bash",
      action: "execute",
      title: "ls",
      input: { text: "{}" },
    })),
    fc.record({ type: fc.constant("tool_updated"), call, output }),
    fc.record({ type: fc.constant("tool_ended"), call, output, status: fc.constantFrom("ok", "failed") }),
    fc.constant({ type: "notice", level: "info", text: "note" }),
    fc.constant({ type: "turn_started", prompt: "next" }),
  );
  const db = new Database(storeFile());
  let sessions = 0;
  await fc.assert(
    fc.property(fc.array(event, { maxLength: 30 }), (events) => {
      const id = String(sessions++);
      const live = new Journal(db, id);
      const all = [{ type: "turn_started", prompt: "go" }, ...events].map((each) => ({ ...each, at: 1 }));
      for (const each of all) live.commit([each]);
      expect(new Journal(db, id).blocks(0)).toEqual(live.blocks(0));

      const [whole, pieces] = [new Journal(db, `${id} whole`), new Journal(db, `${id} pieces`)];
      whole.commit(all);
      expect(whole.blocks(0)).toEqual(live.blocks(0));
      for (const each of all)
        pieces.commit(each.type === "text" ? [...each.text].map((text) => ({ ...each, text })) : [each]);
      const unnumbered = (journal) => journal.blocks(0).map(({ seq: _, ...block }) => block);
      expect(unnumbered(pieces)).toEqual(unnumbered(live));
    }),
    { seed: 4, numRuns: 200 },
  );
});
