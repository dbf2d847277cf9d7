// Opens a store that may be damaged. A damaged one is kept aside, and never deleted.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { DatabaseSync, type DatabaseSyncOptions, type SQLInputValue } from "node:sqlite";
import { messageOf } from "../protocol/errors.ts";
import { Database, requireKnownVersion } from "./database.ts";
import { damageMarkerOf, explainError, isDamage } from "./errors.ts";

/** The suffixes of a store's files. The store itself is moved last, so that its log is never left beside another. */
const PARTS = ["-shm", "-wal", ""];
/** Selects the tables to salvage. The search index is left out, because it is rebuilt. */
const TABLES = `SELECT name FROM sqlite_schema
  WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'block_text*'`;

/** Yields the rows that can be read before any damage is met. It leaves the file as it is. */
function* readableRows(file: string, sql: string): Generator<Record<string, SQLInputValue>> {
  const store = new DatabaseSync(file, { readOnly: true, defensive: false } as DatabaseSyncOptions);
  try {
    // Without this pragma, a file that is shorter than its header says cannot be read at all.
    store.exec("PRAGMA writable_schema = ON");
    const statement = store.prepare(sql);
    yield* statement.iterate();
  } catch (error) {
    // A store of an earlier version lacks the later tables.
    if (!isDamage(error) && !/no such table/.test(messageOf(error))) throw explainError(error, file);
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

function isDamaged(file: string): boolean {
  if (!existsSync(file)) return false;
  const [header] = readableRows(file, "PRAGMA user_version");
  requireKnownVersion(file, Number(header?.user_version ?? 0));
  const [verdict] = readableRows(file, "PRAGMA integrity_check(1)");
  return verdict?.integrity_check !== "ok";
}

/**
 * Moves a damaged store aside and returns its new path. The marker file records that, so a salvage cut short resumes.
 */
function keepAside(file: string): string | undefined {
  const noted = readFileSync(damageMarkerOf(file), "utf8");
  if (noted && existsSync(noted)) return noted;
  if (!isDamaged(file)) return undefined;
  const kept = noted || join(dirname(file), `damaged-${new Date().toISOString().replaceAll(":", "")}`, basename(file));
  mkdirSync(dirname(kept), { recursive: true, mode: 0o700 });
  writeFileSync(damageMarkerOf(file), kept);
  for (const part of PARTS) if (existsSync(file + part)) renameSync(file + part, kept + part);
  return kept;
}

export function openStore(file: string): { db: Database; warning?: string } {
  try {
    if (!existsSync(damageMarkerOf(file))) {
      const db = new Database(file);
      // This query finds damage in the tables that no daemon can start without.
      db.get("SELECT (SELECT sum(length(record)) FROM sessions), (SELECT max(state) FROM requests)");
      return { db };
    }
  } catch (error) {
    if (!existsSync(damageMarkerOf(file))) throw error;
  }
  const kept = keepAside(file);
  const db = new Database(file);
  if (kept) db.transaction(() => salvage(kept, db));
  rmSync(damageMarkerOf(file));
  const saved = db.get<{ count: number }>("SELECT count(*) AS count FROM sessions")?.count;
  return { db, warning: kept && `The store was damaged, and is kept as ${kept}. Sessions saved from it: ${saved}.` };
}
