// Stores the record of who changed which file from what to what.
import { EventEmitter } from "node:events";
import { setImmediate as pause } from "node:timers/promises";
import { isInside, tempDir } from "../platform/paths.ts";
import { inSlices } from "../platform/slices.ts";
import type { Gap } from "../protocol/changes.ts";
import type { Database } from "../store/database.ts";
import { realTarget } from "./files.ts";
import type { Version } from "./versions.ts";

/** Identifies a turn permanently. A turn's number is used again after a rewind, but the `seq` of its prompt is not. */
export interface TurnKey {
  session: string;
  turn: number;
  seq: number;
}

export interface NewChange extends TurnKey {
  /** The file's absolute path, with the links in its folders resolved. */
  path: string;
  before: Version;
  after: Version;
  /**
   * `agent` changes and `revert` changes, by which the user took back a hunk, add up to what the turn changed.
   * `restore`, `merge` and `update` changes are kept so that they can be undone.
   */
  kind: "agent" | "revert" | "restore" | "merge" | "update";
  at: number;
  /** True when the change may be another session's or the user's. */
  uncertain?: boolean;
  /** True when the change was found by comparing snapshots, so its author is a guess. */
  inferred?: boolean;
  /** For a file that git ignores: the ignored folder around it, ending in a slash, or else a pattern such as `ROOT/*.log`. */
  ignored?: string;
  /** The modes of the file's parent folders that not everyone could enter, by how many levels above it they are. */
  privateFolders?: Record<number, number>;
  /** True when the change was made in an editor's buffer, and reaches the disk only when the user saves. */
  unsaved?: boolean;
  /** The file that this one's lines came from, by a rename or merge. */
  origin?: string;
  /** The id of the rewind, revert or merge that made the change. */
  action?: number;
  /** True when the user accepted the change as a proposal or typed its command, so that it never counts as unreviewed. */
  reviewed?: boolean;
  /** The commit that was HEAD when the change's turn began. */
  head?: string;
  /** For the revert of unreviewed hunks: the marks of the line edits that it took back. */
  reverts?: string[];
}

export interface Change extends NewChange {
  id: number;
  /** True when a rewind found the file without this change, as when it is stashed. It may have come back since. */
  wasAbsent: boolean;
}

export type UndoneChange = Pick<Change, "id" | "wasAbsent">;

/** The two halves of a rename are recorded at most this far apart, in either order. */
export const RENAME_MS = 5000;

const OF_TURNS = "session = ? AND seq BETWEEN ? AND ? AND kind IN ('agent', 'revert')";
const OF_SESSIONS = "session IN (SELECT value FROM json_each(?)) AND kind IN ('agent', 'revert') AND undone_by IS NULL";
const MAY_STAND = "(undone_by IS NULL OR was_absent)";
const LISTED = "kind = 'agent' AND undone_by IS NULL AND NOT in_ignored_folder";
const ROWS_PER_PAUSE = 1000;

export class ChangeLog extends EventEmitter<{ unreviewed: [path: string] }> {
  readonly db: Database;
  /** Gives what only the daemon knows about a change that is being added, whoever noticed it. */
  readonly #circumstancesOf: (change: NewChange) => Pick<NewChange, "reviewed" | "head">;
  #temp: string | undefined;

  constructor(db: Database, circumstancesOf: (change: NewChange) => Pick<NewChange, "reviewed" | "head"> = () => ({})) {
    super();
    this.db = db;
    this.#circumstancesOf = circumstancesOf;
  }

  add(given: NewChange): number {
    const change = given.ignored ? given : { ...this.#circumstancesOf(given), ...given };
    const isUnreviewed = this.#isUnreviewed(change);
    const { session, seq, path, kind, at, action = null, ignored } = change;
    const sql = `INSERT INTO changes (session, seq, path, kind, at, action, in_ignored_folder, unreviewed, change)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`;
    const values = [
      session,
      seq,
      path,
      kind,
      at,
      action,
      Number(ignored?.endsWith("/") ?? false),
      Number(isUnreviewed),
      JSON.stringify(change),
    ];
    if (isUnreviewed) this.emit("unreviewed", path);
    return this.db.insert(sql, ...values);
  }

  remove(id: number): void {
    this.db.run("DELETE FROM changes WHERE id = ?", id);
  }

  /** Lists the changes of the turns whose prompts' `seq` is in this range, except those that were taken back. */
  ofTurns(session: string, firstSeq = 0, lastSeq: number = Number.MAX_SAFE_INTEGER): Promise<Change[]> {
    return this.#many(`${OF_TURNS} AND undone_by IS NULL`, session, firstSeq, lastSeq);
  }

  /** Lists all the changes of these sessions, except those that were taken back. */
  ofSessions(sessions: string[]): Promise<Change[]> {
    return this.#many(OF_SESSIONS, JSON.stringify(sessions));
  }

  /** Lists one file's changes by these sessions, except those that were taken back. */
  ofFileBySessions(sessions: string[], path: string): Change[] {
    return this.#where(`path = ? AND +${OF_SESSIONS}`, path, JSON.stringify(sessions));
  }

  /** Lists the changes that a rewind to `firstSeq` must take back, including any that an earlier one found absent. */
  toTakeBack(session: string, firstSeq = 0): Promise<Change[]> {
    return this.#many(`${OF_TURNS} AND ${MAY_STAND}`, session, firstSeq, Number.MAX_SAFE_INTEGER);
  }

  /** Lists one file's changes in the turns whose prompts' `seq` is in this range, except those taken back. */
  ofFile(session: string, path: string, firstSeq = 0, lastSeq: number = Number.MAX_SAFE_INTEGER): Change[] {
    return this.#where(`path = ? AND +${OF_TURNS} AND undone_by IS NULL`, path, session, firstSeq, lastSeq);
  }

  /** Lists the files that a session's agent changed, except those in ignored folders. */
  pathsOf(session: string): string[] {
    const sql = `SELECT DISTINCT path FROM changes WHERE session = ? AND ${LISTED}`;
    return this.db.all<{ path: string }>(sql, session).map(({ path }) => path);
  }

  ofPath(path: string): Change[] {
    return this.#where(`path = ? AND kind IN ('agent', 'merge') AND ${MAY_STAND}`, path);
  }

  /** Whether any change to a file is recorded, or the authors of its lines were kept when its changes were pruned. */
  knowsAuthorsOf(path: string): boolean {
    const sql = "SELECT 1 FROM changes WHERE path = ?1 UNION ALL SELECT 1 FROM authorship WHERE path = ?1 LIMIT 1";
    return this.db.get(sql, path) !== undefined;
  }

  /** Lists the agent's changes to a file in one turn, including those that were taken back. */
  ofFileInTurn(session: string, seq: number, path: string): Change[] {
    return this.#where("path = ? AND session = ? AND seq = ? AND kind = 'agent'", path, session, seq);
  }

  ofAction(action: number): Promise<Change[]> {
    return this.#many("action = ? AND undone_by IS NULL", action);
  }

  /** Lists the changes that `action` took back. */
  undoneBy(action: number): UndoneChange[] {
    const sql = "SELECT json_group_array(json_array(id, was_absent)) AS json FROM changes WHERE undone_by = ?";
    const [rows = []] = this.db.documents<[number, number][]>(sql, action);
    return rows.map(([id, absent]) => ({ id, wasAbsent: absent === 1 }));
  }

  /** Records that `action` took these changes back. `wasAbsent` says that their file no longer had them anyway. */
  markUndone(changes: Pick<Change, "id">[], action: number, wasAbsent: boolean): void {
    const sql = "UPDATE changes SET undone_by = ?, was_absent = ? WHERE id = ?";
    for (const { id } of changes) this.db.run(sql, action, Number(wasAbsent), id);
  }

  /** Makes changes that were taken back count again, except in the files listed in `except`. It works in slices. */
  reinstate(changes: UndoneChange[], except: string[] = []): Promise<void> {
    const left = new Set(except);
    const reinstate = ({ id }: UndoneChange) => {
      const sql = "SELECT path, unreviewed FROM changes WHERE id = ?";
      const row = this.db.get<{ path: string; unreviewed: number }>(sql, id);
      if (!row || left.has(row.path)) return;
      this.db.run("UPDATE changes SET undone_by = NULL, was_absent = 0 WHERE id = ?", id);
      if (row.unreviewed) this.emit("unreviewed", row.path);
    };
    return inSlices(changes, reinstate, { around: (slice) => this.db.transaction(slice) });
  }

  /** Rewrites the paths of a session's changes and reads to lie under `to` in place of `from`. Call it in a transaction. */
  moveChanges(session: string, from: string, to: string, stays: (change: Change) => boolean = () => false): void {
    const moved = (path: string) => (isInside(from, path) ? to + path.slice(from.length) : path);
    for (const stored of this.#where("session = ?", session).filter((change) => !stays(change))) {
      const { id, wasAbsent: _, ...change } = stored;
      const [origin, ignored] = [change.origin, change.ignored].map((path) => path && moved(path));
      const path = moved(change.path);
      const sql = "UPDATE changes SET path = ?, change = ? WHERE id = ? RETURNING unreviewed";
      const row = this.db.get<{ unreviewed: number }>(
        sql,
        path,
        JSON.stringify({ ...change, path, origin, ignored }),
        id,
      );
      if (row?.unreviewed) for (const each of [change.path, path]) this.emit("unreviewed", each);
    }
    for (const { path } of this.db.all<{ path: string }>("SELECT path FROM reads WHERE session = ?", session))
      this.db.run("UPDATE OR REPLACE reads SET path = ? WHERE session = ? AND path = ?", moved(path), session, path);
  }

  /** Rewrites the paths of a session's changes and reads, and of the lines' authors, after a folder has moved. */
  relocate(session: string, from: string, to: string): void {
    this.db.transaction(() => {
      this.moveChanges(session, from, to);
      for (const { path } of this.db.all<{ path: string }>("SELECT path FROM authorship"))
        if (isInside(from, path))
          this.db.run("UPDATE OR REPLACE authorship SET path = ? WHERE path = ?", to + path.slice(from.length), path);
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

  /** Lists the gaps from the prompt `firstSeq` on, each with the `seq` of its turn. */
  gapsSince(session: string, firstSeq: number): (Required<Gap> & { seq: number })[] {
    return this.db.all("SELECT seq, path, reason FROM gaps WHERE session = ? AND seq >= ?", session, firstSeq);
  }

  /** Lists the other sessions that changed a file which this one changed too. */
  overlapping(session: string): string[] {
    const sql = `
      SELECT DISTINCT session FROM changes WHERE session != ? AND ${LISTED}
      AND path IN (SELECT path FROM changes WHERE session = ? AND ${LISTED})`;
    return this.db.all<{ session: string }>(sql, session, session).map((row) => row.session);
  }

  /** Whether a change is replayed to find unreviewed hunks. A merge is, if the worktree's file had some left. */
  #isUnreviewed({ kind, path, origin = "", reviewed, ignored, reverts }: NewChange): boolean {
    if (kind === "merge")
      return this.db.get("SELECT 1 FROM changes WHERE path = ? AND unreviewed", origin) !== undefined;
    if (kind !== "agent") return reverts !== undefined;
    this.#temp ??= realTarget(tempDir());
    return !reviewed && !ignored && !isInside(this.#temp, path);
  }

  #where(condition: string, ...values: (string | number)[]): Change[] {
    const sql = `SELECT id, was_absent, change FROM changes WHERE ${condition} ORDER BY at, id`;
    return this.db
      .all<{ id: number; was_absent: number; change: string }>(sql, ...values)
      .map(({ id, was_absent, change }) => Object.assign(JSON.parse(change), { id, wasAbsent: was_absent === 1 }));
  }

  /** Loads changes as `#where` does, but in batches between which other work runs. */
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
