// Erases a session's rows from every table, and then the blobs and copies of files that nothing refers to any more.
// A table takes part by naming a column `session`, or `something_session`. A row keeps a blob or a copy alive by having
// its hash anywhere in its text. All of this runs in slices, and can begin again after a kill.
import { randomUUID } from "node:crypto";
import { inSlices } from "../platform/slices.ts";
import type { Database } from "./database.ts";

/** The tables that have no column for a session, each with what a deletion does about it. */
export const SHARED_TABLES: Record<string, string> = {
  sessions: "the row goes when the session is removed from the collection",
  blobs: "swept",
  contents: "swept",
  chunked_contents: "swept",
  chunks: "swept",
  grants: "deleted by owner",
  comments: "deleted by scope",
  viewed: "deleted by scope",
  hunk_actions: "the session's changes are taken out of them",
  blame_checkpoints: "deleted for the files that the session changed",
  authorship: "holds no text, and blame passes over an author that is gone",
  discards: "the session's reverts are deleted, and the rest is the user's own work",
  open_calls: "emptied when the session's turn ends",
  spool_cursors: "emptied when the session's observer ends",
  clones: "holds only the folders of repositories",
  deletions: "emptied when the deletion is finished",
  deleted_conversations: "holds only hashes, by which a deleted session is kept from coming back",
};

/** These tables hold hashes without needing what they stand for. */
const WITHOUT_REFERENCES = new Set(["blobs", "contents", "chunked_contents", "reads", "session_blobs"]);
/** The owner, in `session_blobs`, of a blob that is to go unless something else refers to it. */
const NOBODY = "";
/** Begins the owner of a blob that is in some client's draft. Each time that it was attached has an owner of its own. */
const DRAFT = "draft ";
const PAGE_ROWS = 50;
const HASH = /[0-9a-f]{64}/g;
/** Finds the blobs that hold turns which a rewind set aside. Those turns refer to further blobs. */
const SHELF = /"(?:blocks|restored)":"([0-9a-f]{64})"/g;

interface Table {
  name: string;
  sessionColumns: string[];
  /** An SQL expression for all the text of a row. */
  text: string;
}

export function tablesOf(db: Database): Table[] {
  const sql = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT GLOB 'sqlite_*'";
  return db.all<{ name: string }>(sql).map(({ name }) => {
    const columns = db.all<{ name: string; type: string }>("SELECT name, type FROM pragma_table_info(?)", name);
    const texts = columns.filter(({ type }) => type === "TEXT").map((column) => `"${column.name}"`);
    return {
      name,
      sessionColumns: columns.map((column) => column.name).filter((column) => /(^|_)session$/.test(column)),
      text: `concat_ws(' ', '', ${texts.join(", ") || "''"})`,
    };
  });
}

/** Yields the hashes in a row's text, and those in the turns that it has set aside. */
function* hashesIn(db: Database, text: string): Generator<string> {
  yield* text.match(HASH) ?? [];
  for (const [, shelf = ""] of text.matchAll(SHELF))
    yield* db
      .get<{ text: string }>("SELECT CAST(bytes AS TEXT) AS text FROM blobs WHERE hash = ?", shelf)
      ?.text.match(HASH) ?? [];
}

/** Calls `step` until it returns false. Each slice is a transaction. */
export function repeatInSlices(db: Database, step: () => boolean): Promise<void> {
  let hasMore = true;
  const steps = { [Symbol.iterator]: () => ({ next: () => ({ done: !hasMore, value: undefined }) }) };
  const work = () => {
    hasMore = step();
  };
  return inSlices(steps, work, { around: (slice) => db.transaction(slice) });
}

/** Passes `visit` each row of a table, with these columns. That includes rows that are added meanwhile. */
function eachRow<Row>(db: Database, table: string, columns: string, visit: (row: Row) => void): Promise<void> {
  const sql = `SELECT rowid AS place, ${columns} FROM ${table} WHERE rowid > ? ORDER BY rowid LIMIT ${PAGE_ROWS}`;
  let last = Number.MIN_SAFE_INTEGER;
  return repeatInSlices(db, () => {
    const rows = db.all<Row & { place: number }>(sql, last);
    for (const row of rows) visit(row);
    last = rows.at(-1)?.place ?? last;
    return rows.length > 0;
  });
}

/** Stores a blob that only a client's draft refers to. It outlives every deletion until `releaseFromDraft` is called. */
export function keepForDraft(db: Database, bytes: Uint8Array): string {
  return db.ownBlob(DRAFT + randomUUID(), db.putBlob(bytes));
}

/** Notes that one of the drafts that held this blob has been sent. */
export function releaseFromDraft(db: Database, hash: string): void {
  const one = `SELECT rowid FROM session_blobs WHERE session GLOB '${DRAFT}*' AND hash = ? LIMIT 1`;
  db.run(`DELETE FROM session_blobs WHERE rowid = (${one})`, hash);
}

/** Notes the blobs that `text` refers to, so that the next sweep deletes those that nothing else needs. */
export function releaseBlobs(db: Database, text: string): void {
  for (const hash of hashesIn(db, text))
    db.run("INSERT OR IGNORE INTO session_blobs SELECT ?, hash FROM blobs WHERE hash = ?", NOBODY, hash);
}

/**
 * Deletes the rows that are keyed by a session whose erasure was cut short. Features load such rows when the daemon
 * starts, and expect their sessions to exist.
 */
export function eraseLeftoverState(db: Database): void {
  const gone = "SELECT id FROM deletions WHERE id NOT IN (SELECT id FROM sessions)";
  if (!db.get(gone)) return;
  db.transaction(() => {
    for (const { name, sessionColumns, text } of tablesOf(db)) {
      const [key, ...more] = db.all<{ name: string }>("SELECT name FROM pragma_table_info(?) WHERE pk", name);
      if (!key || more.length > 0 || !sessionColumns.includes(key.name)) continue;
      const sql = `DELETE FROM ${name} WHERE ${key.name} IN (${gone}) RETURNING ${text} AS text`;
      for (const row of db.all<{ text: string }>(sql)) releaseBlobs(db, row.text);
    }
  });
}

/** Deletes every row that names the session. */
export async function eraseRows(db: Database, session: string): Promise<void> {
  for (const { name, sessionColumns, text } of tablesOf(db))
    for (const column of sessionColumns) {
      const some = `SELECT rowid FROM ${name} WHERE ${column} = ? LIMIT ${PAGE_ROWS}`;
      const sql = `DELETE FROM ${name} WHERE rowid IN (${some}) RETURNING ${text} AS text`;
      await repeatInSlices(db, () => {
        const rows = db.all<{ text: string }>(sql, session);
        for (const row of rows) releaseBlobs(db, row.text);
        return rows.length > 0;
      });
    }
}

/**
 * Deletes the released blobs and all the copies of files that no row refers to. Call it only while nobody holds a copy
 * that is stored but not yet referred to. Whatever is stored or referred to after the call is safe.
 */
export async function sweep(db: Database): Promise<void> {
  const [mentioned, unused] = [new Set<string>(), new Set<string>()];
  // The sweep's own statements mention hashes too, but only once it has made up its mind about them.
  const stopListening = db.onText((text) => {
    for (const hash of text.length === 64 ? [text] : hashesIn(db, text)) mentioned.add(hash);
  });
  try {
    type Owned = { session: string; hash: string };
    await eachRow<Owned>(db, "session_blobs", "session, hash", ({ session, hash }) =>
      (session === NOBODY ? unused : mentioned).add(hash),
    );
    const released = [...unused];
    for (const table of ["contents", "chunked_contents"])
      await eachRow<{ hash: string }>(db, table, "hash", ({ hash }) => unused.add(hash));
    for (const { name, text } of tablesOf(db)) {
      // A history refers only to blobs, and is most of the store.
      const isNeedless = released.length === 0 && (name === "events" || name === "blocks");
      if (isNeedless || WITHOUT_REFERENCES.has(name) || name === "chunks") continue;
      await eachRow<{ text: string }>(db, name, `${text} AS text`, (row) => {
        for (const hash of hashesIn(db, row.text)) unused.delete(hash);
      });
    }
    const isReleased = new Set(released);
    const around = (slice: () => void) => db.transaction(slice);
    const remove = (hash: string) => {
      if (mentioned.has(hash)) return;
      for (const table of ["contents", "chunked_contents", ...(isReleased.has(hash) ? ["blobs"] : [])])
        db.run(`DELETE FROM ${table} WHERE hash = ?`, hash);
    };
    await inSlices(unused, remove, { around });
    const forget = (hash: string) => db.run("DELETE FROM session_blobs WHERE session = ? AND hash = ?", NOBODY, hash);
    await inSlices(released, forget, { around });
  } finally {
    stopListening();
  }
  await sweepChunks(db);
}

async function sweepChunks(db: Database): Promise<void> {
  const used = new Set<number>();
  let [lastCopy, lastChunk] = [0, 0];
  await repeatInSlices(db, () => {
    // No chunk goes while there is a copy that has not been looked at, such as one stored since the last slice.
    const next = "SELECT rowid AS place, chunks FROM chunked_contents WHERE rowid > ? ORDER BY rowid LIMIT 1";
    const copy = db.get<{ place: number; chunks: string }>(next, lastCopy);
    if (copy) {
      for (const id of JSON.parse(copy.chunks)) used.add(id);
      lastCopy = copy.place;
      return true;
    }
    const chunk = db.get<{ id: number }>("SELECT id FROM chunks WHERE id > ? ORDER BY id LIMIT 1", lastChunk);
    if (chunk && !used.has(chunk.id)) db.run("DELETE FROM chunks WHERE id = ?", chunk.id);
    lastChunk = chunk?.id ?? lastChunk;
    return chunk !== undefined;
  });
}
