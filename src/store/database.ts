// Wraps the SQLite file: opening, migrating, transactions and blobs.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { close, closeSync, existsSync, openSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { orNothing, syncFile } from "../platform/disk.ts";
import { Refusal } from "../protocol/errors.ts";
import { explainError } from "./errors.ts";
import { migrations } from "./migrations.ts";

const SETTINGS = `
  -- Most rows are a few kilobytes, and would spill out of smaller pages.
  PRAGMA page_size = 16384;
  PRAGMA auto_vacuum = INCREMENTAL;
  -- A row that is deleted or replaced is overwritten with zeros.
  PRAGMA secure_delete = ON;
  -- A commit survives the daemon's death at once, and a power cut after the next checkpoint.
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  -- A checkpoint holds the event loop while it waits for the disk, so each is kept to 4 MB.
  PRAGMA wal_autocheckpoint = 256;
  -- The write-ahead log keeps a file of about 4 MB, because writing over it is far cheaper than growing it again.
  PRAGMA journal_size_limit = 4500000`;

/** The program of a thread that writes a compact copy of the store. */
const COPY_STORE = `const { file, copy } = require("node:worker_threads").workerData;
  const store = new (require("node:sqlite").DatabaseSync)(file, { readOnly: true });
  try { store.prepare("VACUUM INTO ?").run(copy); } finally { store.close(); }`;

/** Gives the values of `?1`, `?2` and so on by name, because Node 22.19 cannot bind those by position. */
const byNumber = (values: SQLInputValue[]) =>
  [Object.fromEntries(values.map((value, index) => [`?${index + 1}`, value]))] as unknown as SQLInputValue[];

export function requireKnownVersion(file: string, version: number, steps: readonly string[] = migrations): void {
  if (version > steps.length)
    throw new Refusal(`${file} was written by a newer Agent Workbench and is left untouched. Upgrade to open it.`);
}

export class Database {
  /** Is called after `compact` has put a new file in the store's place. */
  onReplaced: (() => void) | undefined;
  readonly #file: string;
  #sqlite: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  readonly #textListeners = new Set<(text: string) => void>();

  constructor(file: string, steps: readonly string[] = migrations) {
    // The file is created private first, because SQLite gives its side files the same mode.
    closeSync(openSync(file, "a", 0o600));
    this.#file = file;
    this.#sqlite = new DatabaseSync(file);
    const version = Number(this.get<{ user_version: number }>("PRAGMA user_version")?.user_version);
    if (version > steps.length) this.#sqlite.close();
    requireKnownVersion(file, version, steps);
    this.#sqlite.exec(SETTINGS);
    for (const [from, step] of steps.entries()) {
      if (from >= version) this.transaction(() => this.#sqlite.exec(`${step}; PRAGMA user_version = ${from + 1}`));
    }
  }

  run(sql: string, ...values: SQLInputValue[]): void {
    this.#using(sql, values, (statement, bound) => statement.run(...bound));
  }

  /**
   * Runs an `INSERT` and returns the new row's id. Inside a transaction this is far cheaper than `RETURNING`, for which
   * SQLite first copies every page that the statement changes to a temporary file.
   */
  insert(sql: string, ...values: SQLInputValue[]): number {
    return Number(this.#using(sql, values, (statement, bound) => statement.run(...bound)).lastInsertRowid);
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#using(sql, values, (statement, bound) => statement.all(...bound)) as Row[];
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#using(sql, values, (statement, bound) => statement.get(...bound)) as Row | undefined;
  }

  /** Runs a query that has a column named `json`, and returns that column's parsed values. */
  documents<Value>(sql: string, ...values: SQLInputValue[]): Value[] {
    return this.all<{ json: string }>(sql, ...values).map((row) => JSON.parse(row.json));
  }

  /** Stores all of the writes of `work`, or none if it throws. Transactions may be nested. */
  transaction<T>(work: () => T): T {
    this.run("SAVEPOINT work");
    try {
      const result = work();
      this.run("RELEASE work");
      return result;
    } catch (error) {
      // On a full disk SQLite has rolled back by itself.
      if (this.#sqlite.isTransaction) this.#sqlite.exec("ROLLBACK TO work; RELEASE work");
      throw error;
    }
  }

  /** Runs a transaction that is on the disk when it returns, for the only copy of something about to be overwritten. */
  durably<T>(work: () => T): T {
    this.#sqlite.exec("PRAGMA synchronous = FULL");
    try {
      return this.transaction(work);
    } finally {
      this.#sqlite.exec("PRAGMA synchronous = NORMAL");
    }
  }

  /** If the store is a symlink, its write-ahead log lies beside the target. */
  get #target(): string {
    return orNothing(() => realpathSync(this.#file)) ?? this.#file;
  }

  /** How many rows have been written since the file was opened. */
  get changeCount(): number {
    return this.get<{ count: number }>("SELECT total_changes() AS count")?.count ?? 0;
  }

  /** Resolves once all that has been committed is on the disk. Unlike `durably`, it does not hold the event loop. */
  async flush(): Promise<void> {
    await syncFile(`${this.#target}-wal`).catch((error) => error.code === "ENOENT" || Promise.reject(error));
  }

  /** Calls `listener` with each text that is given to a statement, until the returned function is called. */
  onText(listener: (text: string) => void): () => void {
    this.#textListeners.add(listener);
    return () => this.#textListeners.delete(listener);
  }

  /** Ties a blob to a session, so that it lasts as long as the session does even if no other row refers to it. */
  ownBlob(session: string, hash: string): string {
    this.run("INSERT OR IGNORE INTO session_blobs VALUES (?, ?)", session, hash);
    return hash;
  }

  putBlob(bytes: Uint8Array): string {
    const hash = createHash("sha256").update(bytes).digest("hex");
    // `coalesce` is needed because an empty array is bound as NULL.
    this.run("INSERT OR IGNORE INTO blobs VALUES (?, coalesce(?, x''))", hash, bytes);
    return hash;
  }

  blob(hash: string): Buffer {
    const row = this.get<{ bytes: Uint8Array }>("SELECT bytes FROM blobs WHERE hash = ?", hash);
    if (!row) throw new Refusal(`The store has no blob ${hash}.`);
    return Buffer.from(row.bytes);
  }

  /** Gives the space of deleted rows back to the disk. */
  shrink(): void {
    this.#sqlite.exec("PRAGMA incremental_vacuum");
  }

  /** Moves the write-ahead log, which holds earlier versions of pages, into the file. Returns false if a reader is in the way. */
  emptyLog(): boolean {
    return this.get<{ busy: number }>("PRAGMA wal_checkpoint(TRUNCATE)")?.busy === 0;
  }

  /**
   * Replaces the file with a copy that has only the living rows, because SQLite leaves stray bytes behind when it moves
   * a row. Another thread writes the copy. It is dropped, and this resolves with false, if the store changed meanwhile.
   */
  async compact(): Promise<boolean> {
    const [file, sqlite, changes] = [this.#target, this.#sqlite, this.changeCount];
    const copy = `${file}.compacted`;
    try {
      for (const part of ["", "-journal"]) await rm(copy + part, { force: true });
      writeFileSync(copy, "", { mode: 0o600 });
      await once(new Worker(COPY_STORE, { eval: true, env: {}, execArgv: [], workerData: { file, copy } }), "exit");
      await syncFile(copy);
      if (!this.emptyLog() || sqlite !== this.#sqlite || changes !== this.changeCount) return false;
      // Freeing a large file takes long. While this descriptor is open, the rename does not have to wait for that.
      const old = openSync(file, "r");
      try {
        this.#replaceWith(copy, file);
      } finally {
        this.onReplaced?.();
        await promisify(close)(old);
      }
      await syncFile(dirname(file));
      return true;
    } finally {
      await rm(copy, { force: true });
    }
  }

  /**
   * Writes the open store back to its path after the file was deleted. A file that has taken its place is kept beside
   * it.
   */
  restore(): void {
    const copy = `${this.#file}.restored`;
    writeFileSync(copy, "", { mode: 0o600 });
    this.#sqlite.prepare("VACUUM INTO ?").run(copy);
    if (existsSync(this.#file)) renameSync(this.#file, `${this.#file}.replaced-${Date.now()}`);
    this.#replaceWith(copy, this.#file);
  }

  #replaceWith(copy: string, file: string): void {
    this.#sqlite.close();
    this.#statements.clear();
    try {
      for (const part of ["-wal", "-shm"]) rmSync(file + part, { force: true });
      renameSync(copy, file);
    } finally {
      this.#sqlite = new DatabaseSync(this.#file);
      this.#sqlite.exec(SETTINGS);
      // This read makes SQLite create the write-ahead log's file.
      this.get("SELECT 1 FROM sqlite_schema");
    }
  }

  close(): void {
    this.#sqlite.close();
  }

  #using<T>(sql: string, values: SQLInputValue[], use: (statement: StatementSync, bound: SQLInputValue[]) => T): T {
    for (const listener of this.#textListeners)
      for (const value of values) if (typeof value === "string") listener(value);
    try {
      const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
      this.#statements.set(sql, statement);
      return use(statement, sql.includes("?1") ? byNumber(values) : values);
    } catch (error) {
      throw explainError(error, this.#file);
    }
  }
}
