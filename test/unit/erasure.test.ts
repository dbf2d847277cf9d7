import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { keep, load } from "../../src/changes/versions.ts";
import { Database } from "../../src/store/database.ts";
import { eraseRows, SHARED_TABLES, sweep, tablesOf } from "../../src/store/erasure.ts";

function openStore() {
  const folder = mkdtempSync(join(tmpdir(), "awb-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return new Database(join(folder, "store.db"));
}

test("every table names its sessions in a column, or says what a deletion does about it", () => {
  const shared = tablesOf(openStore()).filter(({ sessionColumns }) => sessionColumns.length === 0);
  expect(shared.map(({ name }) => name).sort()).toEqual(Object.keys(SHARED_TABLES).sort());
});

test("no table keeps an erased session's rows, and each keeps the others'", async () => {
  const db = openStore();
  db.run("CREATE TABLE later (from_session TEXT, to_session TEXT)");
  const tables = tablesOf(db).filter(({ sessionColumns }) => sessionColumns.length > 0);
  let unique = 0;
  for (const { name, sessionColumns } of tables)
    for (const column of sessionColumns)
      for (const session of ["gone", "kept"]) {
        const values = db.all("SELECT name, type FROM pragma_table_info(?)", name).map((each) => {
          if (each.name === column) return session;
          return { TEXT: `${++unique}`, BLOB: Buffer.from("x") }[each.type] ?? ++unique;
        });
        db.run(`INSERT INTO ${name} VALUES (${values.map(() => "?")})`, ...values);
      }
  await eraseRows(db, "gone");
  for (const { name, sessionColumns } of tables) {
    const left = db.all(`SELECT * FROM ${name}`).flatMap(Object.values);
    expect(left, name).not.toContain("gone");
    expect(left.filter((value) => value === "kept").length, name).toBe(sessionColumns.length);
  }
});

test("a sweep keeps what others share, what a draft holds, and what is stored while it runs", async () => {
  const db = openStore();
  let seq = 0;
  const refer = (session, value) =>
    db.run("INSERT INTO events VALUES (?, ?, ?)", session, ++seq, JSON.stringify(value));
  const blob = (text) => db.putBlob(Buffer.from(text));
  const long = Array.from({ length: 30_000 }, (_, line) => `line ${line}\n`).join("");
  const copy = (text) => keep(db, { bytes: Buffer.from(text), mode: 0o100644 });
  const [own, shared, late] = [copy(`${long}secret`), copy(`${long}shared`), copy(`late${long}`)];
  refer("gone", [own, shared, late, blob("own"), blob("shared"), blob("shelved by both"), blob("late")]);
  refer("gone", { blocks: blob(JSON.stringify([blob("own, shelved")])) });
  const shelf = JSON.stringify([blob("shelved by both")]);
  refer("kept", [shared, blob("shared"), { blocks: blob(shelf) }]);
  db.ownBlob("gone", blob("mention"));
  for (const session of ["gone", "kept"]) db.ownBlob(session, blob("artifact"));
  blob("draft");

  await eraseRows(db, "gone");
  const sweeping = sweep(db);
  copy(`late${long}`);
  blob("late");
  await sweeping;

  const blobs = db.all("SELECT CAST(bytes AS TEXT) AS text FROM blobs").map(({ text }) => text);
  expect(blobs.sort()).toEqual([shelf, "artifact", "draft", "late", "shared", "shelved by both"]);
  expect([shared, late].map((version) => `${load(db, version).bytes}`)).toEqual([`${long}shared`, `late${long}`]);
  expect(db.all("SELECT id FROM chunks WHERE instr(bytes, CAST('secret' AS BLOB))")).toEqual([]);
});
