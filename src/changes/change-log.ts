// The stored record of who changed which file from what to what.
import { setImmediate as pause } from "node:timers/promises";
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
  /** It was found by comparing snapshots, so its author is a guess. */
  inferred?: boolean;
  /** For a file that git ignores: the ignored folder around it, ending in a slash, or else a pattern such as `ROOT/*.log`. */
  ignored?: string;
  /** The modes of the folders around it that not everyone could enter, by how many levels above the file they are. */
  privateFolders?: Record<number, number>;
  /** It was made in an editor's buffer, and reaches the disk only with the user's save. */
  unsaved?: boolean;
  /** The file that its lines came from, by a rename or merge. */
  origin?: string;
  /** The rewind, revert or merge that made it. */
  action?: number;
}

export interface Change extends NewChange {
  id: number;
  /** A rewind found the file without this change, as when it is stashed. It may have come back since. */
  wasAbsent: boolean;
}

const OF_TURNS = "session = ? AND seq BETWEEN ? AND ? AND kind IN ('agent', 'revert')";
const MAY_STAND = "(undone_by IS NULL OR was_absent)";
const LISTED = "kind = 'agent' AND undone_by IS NULL AND NOT in_ignored_folder";
const ROWS_PER_PAUSE = 1000;

export class ChangeLog {
  readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  add(change: NewChange): number {
    const { session, seq, path, kind, at, action = null, ignored } = change;
    const sql = `INSERT INTO changes (session, seq, path, kind, at, action, in_ignored_folder, change)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`;
    const values = [
      session,
      seq,
      path,
      kind,
      at,
      action,
      Number(ignored?.endsWith("/") ?? false),
      JSON.stringify(change),
    ];
    return this.db.get<{ id: number }>(sql, ...values)?.id as number;
  }

  remove(id: number): void {
    this.db.run("DELETE FROM changes WHERE id = ?", id);
  }

  /** What the turns whose prompts have these numbers changed, less what was taken back. */
  ofTurns(session: string, firstSeq = 0, lastSeq: number = Number.MAX_SAFE_INTEGER): Promise<Change[]> {
    return this.#many(`${OF_TURNS} AND undone_by IS NULL`, session, firstSeq, lastSeq);
  }

  /** As `ofTurns`, with the changes that an earlier rewind found absent. */
  toTakeBack(session: string, firstSeq = 0): Promise<Change[]> {
    return this.#many(`${OF_TURNS} AND ${MAY_STAND}`, session, firstSeq, Number.MAX_SAFE_INTEGER);
  }

  /** As `ofTurns`, for one file. */
  ofFile(session: string, path: string, firstSeq = 0, lastSeq: number = Number.MAX_SAFE_INTEGER): Change[] {
    return this.#where(`path = ? AND +${OF_TURNS} AND undone_by IS NULL`, path, session, firstSeq, lastSeq);
  }

  /** Files in ignored folders are left out. */
  pathsOf(session: string): string[] {
    const sql = `SELECT DISTINCT path FROM changes WHERE session = ? AND ${LISTED}`;
    return this.db.all<{ path: string }>(sql, session).map(({ path }) => path);
  }

  ofPath(path: string): Change[] {
    return this.#where(`path = ? AND kind IN ('agent', 'merge') AND ${MAY_STAND}`, path);
  }

  /** Also those that were taken back. */
  ofFileInTurn(session: string, seq: number, path: string): Change[] {
    return this.#where("path = ? AND session = ? AND seq = ? AND kind = 'agent'", path, session, seq);
  }

  ofAction(action: number): Promise<Change[]> {
    return this.#many("action = ? AND undone_by IS NULL", action);
  }

  /** Records that `action` has taken these back. With `wasAbsent`, they were not in their file to begin with. */
  markUndone(changes: Change[], action: number, wasAbsent: boolean): void {
    const sql = "UPDATE changes SET undone_by = ?, was_absent = ? WHERE id = ?";
    for (const { id } of changes) this.db.run(sql, action, Number(wasAbsent), id);
  }

  /** What `action` took back counts again, but for the files in `except`. */
  reinstate(action: number, except: string[]): void {
    const sql = `UPDATE changes SET undone_by = NULL, was_absent = 0
      WHERE undone_by = ? AND path NOT IN (SELECT value FROM json_each(?))`;
    this.db.run(sql, action, JSON.stringify(except));
  }

  /** A folder has moved, and what the session changed in it is now to be found there. */
  relocate(session: string, from: string, to: string): void {
    const moved = (path: string) => (isInside(from, path) ? to + path.slice(from.length) : path);
    this.db.transaction(() => {
      for (const { id, wasAbsent: _, ...change } of this.#where("session = ?", session)) {
        const [origin, ignored] = [change.origin, change.ignored].map((path) => path && moved(path));
        const relocated = { ...change, path: moved(change.path), origin, ignored };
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

  /** The gaps from the prompt `firstSeq` on, each with the `seq` of its turn. */
  gapsSince(session: string, firstSeq: number): (Required<Gap> & { seq: number })[] {
    return this.db.all("SELECT seq, path, reason FROM gaps WHERE session = ? AND seq >= ?", session, firstSeq);
  }

  /** The other sessions that changed a file which this one changed. */
  overlapping(session: string): string[] {
    const sql = `
      SELECT DISTINCT session FROM changes WHERE session != ? AND ${LISTED}
      AND path IN (SELECT path FROM changes WHERE session = ? AND ${LISTED})`;
    return this.db.all<{ session: string }>(sql, session, session).map((row) => row.session);
  }

  #where(condition: string, ...values: (string | number)[]): Change[] {
    const sql = `SELECT id, was_absent, change FROM changes WHERE ${condition} ORDER BY at, id`;
    return this.db
      .all<{ id: number; was_absent: number; change: string }>(sql, ...values)
      .map(({ id, was_absent, change }) => Object.assign(JSON.parse(change), { id, wasAbsent: was_absent === 1 }));
  }

  /** As `#where`, but lets other work in between. */
  async #many(condition: string, ...values: (string | number)[]): Promise<Change[]> {
    const sql = `SELECT json_group_array(id) AS json FROM (SELECT id FROM changes WHERE ${condition} ORDER BY at, id)`;
    const [ids = []] = this.db.documents<number[]>(sql, ...values);
    const changes: Change[] = [];
    for (let start = 0; start < ids.length; start += ROWS_PER_PAUSE) {
      if (start > 0) await pause();
      const some = JSON.stringify(ids.slice(start, start + ROWS_PER_PAUSE));
      changes.push(...this.#where("id IN (SELECT value FROM json_each(?))", some));
    }
    return changes;
  }
}
