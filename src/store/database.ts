// Wraps the SQLite file: opening, migrating, transactions and blobs.
import { createHash } from "node:crypto";
import { closeSync, existsSync, openSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { orNothing, syncFile } from "../platform/disk.ts";
import { Refusal } from "../protocol/errors.ts";
import { explainError } from "./errors.ts";
import { migrations } from "./migrations.ts";

const SETTINGS = `
  -- Most rows are a few kilobytes, and would spill out of smaller pages.
  PRAGMA page_size = 16384;
  PRAGMA auto_vacuum = INCREMENTAL;
  -- A commit survives the daemon's death at once, and a power cut after the next checkpoint.
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  -- A checkpoint holds the event loop while it waits for the disk, so each is kept to 4 MB.
  PRAGMA wal_autocheckpoint = 256;
  PRAGMA journal_size_limit = 0`;

export function requireKnownVersion(file: string, version: number, steps: readonly string[] = migrations): void {
  if (version > steps.length)
    throw new Refusal(`${file} was written by a newer Agent Workbench and is left untouched. Upgrade to open it.`);
}

export class Database {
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
    this.#using(sql, values, (statement) => statement.run(...values));
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#using(sql, values, (statement) => statement.all(...values)) as Row[];
  }

  get<Row>(sql: string, ...values: SQLInputValue[]): Row | undefined {
    return this.#using(sql, values, (statement) => statement.get(...values)) as Row | undefined;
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

  /** The path of the write-ahead log. If the store is a symlink, the log lies beside its target. */
  get #log(): string {
    return `${orNothing(() => realpathSync(this.#file)) ?? this.#file}-wal`;
  }

  /** Resolves once all that has been committed is on the disk. Unlike `durably`, it does not hold the event loop. */
  async flush(): Promise<void> {
    await syncFile(this.#log).catch((error) => error.code === "ENOENT" || Promise.reject(error));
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

  /**
   * Writes the open store back to its path after the file was deleted. A file that has taken its place is kept beside
   * it.
   */
  restore(): void {
    const copy = `${this.#file}.restored`;
    writeFileSync(copy, "", { mode: 0o600 });
    this.#sqlite.prepare("VACUUM INTO ?").run(copy);
    if (existsSync(this.#file)) renameSync(this.#file, `${this.#file}.replaced-${Date.now()}`);
    this.#sqlite.close();
    this.#statements.clear();
    for (const part of ["-wal", "-shm"]) rmSync(this.#file + part, { force: true });
    renameSync(copy, this.#file);
    this.#sqlite = new DatabaseSync(this.#file);
    this.#sqlite.exec(SETTINGS);
    // This read makes SQLite create the write-ahead log's file.
    this.get("SELECT 1 FROM sqlite_schema");
  }

  close(): void {
    this.#sqlite.close();
  }

  #using<T>(sql: string, values: SQLInputValue[], use: (statement: StatementSync) => T): T {
    for (const listener of this.#textListeners)
      for (const value of values) if (typeof value === "string") listener(value);
    try {
      const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
      this.#statements.set(sql, statement);
      return use(statement);
    } catch (error) {
      throw explainError(error, this.#file);
    }
  }
}
