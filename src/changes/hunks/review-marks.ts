// Stores which changes are unreviewed, which of their lines are kept, and the stack of keeps and reverts.
import type { Database } from "../../store/database.ts";
import type { Change } from "../change-log.ts";

export interface MarkedChange extends Change {
  /** The marks of this change's line edits that have been kept or committed. */
  kept: string[];
}

/** One keep or revert, with all that undoing it takes. */
export interface HunkAction {
  verb: "keep" | "revert";
  paths: string[];
  /** The marks that were newly kept. */
  kept: string[];
  /** The ids of the changes that stopped being unreviewed. */
  closed: number[];
  /** The ids of the changes by which the revert was recorded. */
  reverts: number[];
}

const OPEN = "unreviewed AND (undone_by IS NULL OR was_absent)";
const AMONG = "IN (SELECT value FROM json_each(?))";

export const changeOfMark = (mark: string): number => Number.parseInt(mark, 10);

export class ReviewMarks {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Lists a file's unreviewed changes, with the reverts of their hunks, oldest first. */
  changesOf(path: string): MarkedChange[] {
    return this.#where(`path = ? AND ${OPEN}`, path);
  }

  /** Lists the unreviewed changes by which a file got its text from `path`. */
  arrivalsFrom(path: string): MarkedChange[] {
    return this.#where(`change ->> 'origin' = ? AND ${OPEN}`, path);
  }

  /** Lists those of the changes with these ids that no rewind has taken back. */
  standing(ids: number[]): MarkedChange[] {
    return this.#where(`id ${AMONG} AND undone_by IS NULL`, JSON.stringify(ids));
  }

  /** Lists the files that have unreviewed changes. */
  paths(): string[] {
    return this.#db
      .all<{ path: string }>(`SELECT DISTINCT path FROM changes WHERE ${OPEN} ORDER BY path`)
      .map(({ path }) => path);
  }

  /** Lists the files that these sessions have unreviewed changes to. With `evenReviewed`, any change counts. */
  pathsOf(sessions: string[], evenReviewed?: "evenReviewed"): string[] {
    const sql = `SELECT DISTINCT path FROM changes WHERE ${evenReviewed ? "" : `${OPEN} AND +`}session ${AMONG}`;
    return this.#db.all<{ path: string }>(sql, JSON.stringify(sessions)).map(({ path }) => path);
  }

  /** Returns those of `paths` that have unreviewed changes. With `evenUndone`, those that a rewind took back count too. */
  among(paths: string[], evenUndone?: "evenUndone"): string[] {
    const sql = `SELECT DISTINCT path FROM changes WHERE path ${AMONG} AND ${evenUndone ? "unreviewed" : OPEN}`;
    return this.#db.all<{ path: string }>(sql, JSON.stringify(paths)).map(({ path }) => path);
  }

  setKept(marks: string[], isKept: boolean): void {
    const sql = `UPDATE changes SET kept = (SELECT json_group_array(value) FROM
      (SELECT value FROM json_each(kept) ${isKept ? "UNION" : "EXCEPT"} SELECT value FROM json_each(?))) WHERE id = ?`;
    for (const [id, own] of Map.groupBy(marks, changeOfMark)) this.#db.run(sql, JSON.stringify(own), id);
  }

  setUnreviewed(ids: number[], isUnreviewed: boolean): void {
    this.#db.run(`UPDATE changes SET unreviewed = ? WHERE id ${AMONG}`, Number(isUnreviewed), JSON.stringify(ids));
  }

  push(action: HunkAction): void {
    this.#db.run("INSERT INTO hunk_actions (at, action) VALUES (?, ?)", Date.now(), JSON.stringify(action));
  }

  /** Returns the latest action on a file that `isWanted`. */
  last(isWanted: (path: string) => boolean): (HunkAction & { id: number }) | undefined {
    const sql = "SELECT hunk_actions.id, value FROM hunk_actions, json_each(action, '$.paths') ORDER BY 1 DESC";
    const id = this.#db.all<{ id: number; value: string }>(sql).find(({ value }) => isWanted(value))?.id ?? null;
    return this.#db.documents<HunkAction & { id: number }>(
      "SELECT json_set(action, '$.id', id) AS json FROM hunk_actions WHERE id = ?",
      id,
    )[0];
  }

  /** Moves an action below all others, so that it no longer stands in their way. */
  postpone(action: number): void {
    this.#db.run("UPDATE hunk_actions SET id = (SELECT min(id) - 1 FROM hunk_actions) WHERE id = ?", action);
  }

  drop(action: number): void {
    this.#db.run("DELETE FROM hunk_actions WHERE id = ?", action);
  }

  #where(condition: string, value: string): MarkedChange[] {
    const sql = `SELECT json_set(change, '$.id', id, '$.kept', json(kept), '$.wasAbsent', json(iif(was_absent, 'true', 'false')))
      AS json FROM changes WHERE ${condition} ORDER BY at, id`;
    return this.#db.documents(sql, value);
  }
}
