// Opening a store that may be damaged. A damaged one is kept aside, and never deleted.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync, type SQLInputValue } from "node:sqlite";
import { Database } from "./database.ts";
import { doubtOf } from "./faults.ts";

/** The store itself last: the log of one store must never be left beside another. */
const PARTS = ["-shm", "-wal", ""];
/** The search index is made anew. */
const TABLES = `SELECT name FROM sqlite_schema
  WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'block_text*'`;

/** The rows that come before any damage. Reading alone leaves the file as it is. */
function* readableRows(file: string, sql: string): Generator<Record<string, SQLInputValue>> {
  const store = new DatabaseSync(file, { readOnly: true });
  try {
    const statement = store.prepare(sql);
    yield* statement.iterate();
  } catch {
    // The damage begins here.
  } finally {
    store.close();
  }
}

function salvage(from: string, db: Database): void {
  for (const { name } of db.all<{ name: string }>(TABLES)) {
    for (const order of ["ASC", "DESC"]) {
      for (const row of readableRows(from, `SELECT rowid AS rowid, * FROM ${name} ORDER BY rowid ${order}`)) {
        const columns = Object.keys(row);
        const sql = `INSERT OR IGNORE INTO ${name} ("${columns.join('", "')}") VALUES (${columns.map(() => "?")})`;
        db.run(sql, ...Object.values(row));
      }
    }
  }
}

function keepAside(file: string): string {
  const folder = join(dirname(file), `damaged-${new Date().toISOString().replaceAll(":", "")}`);
  mkdirSync(folder, { mode: 0o700 });
  const kept = join(folder, basename(file));
  for (const part of PARTS) if (existsSync(file + part)) renameSync(file + part, kept + part);
  return kept;
}

export function openStore(file: string): { db: Database; warning?: string } {
  try {
    if (!existsSync(doubtOf(file))) {
      const db = new Database(file);
      // No daemon starts without these.
      db.get("SELECT (SELECT sum(length(record)) FROM sessions), (SELECT max(state) FROM requests)");
      return { db };
    }
  } catch (error) {
    if (!existsSync(doubtOf(file))) throw error;
  }
  const [verdict] = existsSync(file) ? readableRows(file, "PRAGMA integrity_check(1)") : [{ integrity_check: "ok" }];
  const kept = verdict?.integrity_check === "ok" ? undefined : keepAside(file);
  rmSync(doubtOf(file));
  const db = new Database(file);
  if (!kept) return { db };
  db.transaction(() => salvage(kept, db));
  const saved = db.get<{ count: number }>("SELECT count(*) AS count FROM sessions")?.count;
  const warning = `The store was damaged, and is kept as ${kept}. Sessions saved from it: ${saved}. Those of pi are also in pi's own files.`;
  return { db, warning };
}
