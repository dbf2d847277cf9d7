// The stored record of who changed which file from what to what.
import { join, relative } from "node:path";
import { isInside } from "../platform/paths.ts";
import type { Gap } from "../protocol/changes.ts";
import type { Database } from "../store/database.ts";
import type { Version } from "./versions.ts";

/** A turn for good. Its number is used again after a rewind; the `seq` of its prompt is not. */
export interface TurnKey {
  session: string;
  turn: number;
  seq: number;
}

export interface NewChange extends TurnKey {
  /** Absolute, with the links in its folders resolved. */
  path: string;
  before: Version;
  after: Version;
  /**
   * `agent` and `revert`, the user's taking back of a hunk, add up to what the turn changed.
   * `restore` and `merge` are kept so that they can be undone.
   */
  kind: "agent" | "revert" | "restore" | "merge";
  at: number;
  /** It may be another session's or the user's. */
  uncertain?: boolean;
  /** It was made in an editor's buffer, and reaches the disk only with the user's save. */
  unsaved?: boolean;
  /** The file that its lines came from, by a rename or merge. */
  origin?: string;
  /** The rewind, revert or merge that made it. */
  action?: number;
}

export interface Change extends NewChange {
  id: number;
}

export class ChangeLog {
  readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  add(change: NewChange): number {
    const { session, seq, path, kind, at, action = null } = change;
    const sql =
      "INSERT INTO changes (session, seq, path, kind, at, action, change) VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
    return this.db.get<{ id: number }>(sql, session, seq, path, kind, at, action, JSON.stringify(change))?.id as number;
  }

  remove(id: number): void {
    this.db.run("DELETE FROM changes WHERE id = ?", id);
  }

  /** What the turns whose prompts have these numbers changed, less what was taken back. */
  ofTurns(session: string, firstSeq = 0, lastSeq: number = Number.MAX_SAFE_INTEGER): Change[] {
    const condition = "session = ? AND seq BETWEEN ? AND ? AND kind IN ('agent', 'revert') AND undone_by IS NULL";
    return this.#where(condition, session, firstSeq, lastSeq);
  }

  pathsOf(session: string): string[] {
    const sql = "SELECT DISTINCT path FROM changes WHERE session = ? AND kind = 'agent' AND undone_by IS NULL";
    return this.db.all<{ path: string }>(sql, session).map(({ path }) => path);
  }

  ofPath(path: string): Change[] {
    return this.#where("path = ? AND kind IN ('agent', 'merge') AND undone_by IS NULL", path);
  }

  /** Also those that were taken back. */
  ofFileInTurn(session: string, seq: number, path: string): Change[] {
    return this.#where("path = ? AND session = ? AND seq = ? AND kind = 'agent'", path, session, seq);
  }

  ofAction(action: number): Change[] {
    return this.#where("action = ? AND undone_by IS NULL", action);
  }

  markUndone(changes: Change[], action: number): void {
    for (const { id } of changes) this.db.run("UPDATE changes SET undone_by = ? WHERE id = ?", action, id);
  }

  /** What `action` took back counts again, but for the files in `except`. */
  reinstate(action: number, except: string[]): void {
    const sql =
      "UPDATE changes SET undone_by = NULL WHERE undone_by = ? AND path NOT IN (SELECT value FROM json_each(?))";
    this.db.run(sql, action, JSON.stringify(except));
  }

  /** A folder has moved, and what the session changed in it is now to be found there. */
  relocate(session: string, from: string, to: string): void {
    const moved = (path: string) => (isInside(from, path) ? join(to, relative(from, path)) : path);
    this.db.transaction(() => {
      for (const { id, ...change } of this.#where("session = ?", session)) {
        const relocated = { ...change, path: moved(change.path), origin: change.origin && moved(change.origin) };
        this.db.run(
          "UPDATE changes SET path = ?, change = ? WHERE id = ?",
          relocated.path,
          JSON.stringify(relocated),
          id,
        );
      }
      for (const { path } of this.db.all<{ path: string }>("SELECT path FROM reads WHERE session = ?", session)) {
        this.db.run("UPDATE OR REPLACE reads SET path = ? WHERE session = ? AND path = ?", moved(path), session, path);
      }
    });
  }

  addGap({ session, seq }: TurnKey, { path = "", reason }: Gap): void {
    this.db.run("INSERT OR IGNORE INTO gaps VALUES (?, ?, ?, ?)", session, seq, path, reason);
  }

  gapsOfTurns(session: string, firstSeq = 0, lastSeq: number = Number.MAX_SAFE_INTEGER): Gap[] {
    const sql = "SELECT DISTINCT path, reason FROM gaps WHERE session = ? AND seq BETWEEN ? AND ? ORDER BY path";
    return this.db
      .all<Required<Gap>>(sql, session, firstSeq, lastSeq)
      .map(({ path, reason }) => ({ path: path || undefined, reason }));
  }

  /** The other sessions that changed a file which this one changed. */
  overlapping(session: string): string[] {
    const sql = `
      SELECT DISTINCT session FROM changes WHERE session != ? AND kind = 'agent' AND undone_by IS NULL
      AND path IN (SELECT path FROM changes WHERE session = ? AND kind = 'agent' AND undone_by IS NULL)`;
    return this.db.all<{ session: string }>(sql, session, session).map((row) => row.session);
  }

  #where(condition: string, ...values: (string | number)[]): Change[] {
    const sql = `SELECT json_set(change, '$.id', id) AS json FROM changes WHERE ${condition} ORDER BY at, id`;
    return this.db.documents(sql, ...values);
  }
}
