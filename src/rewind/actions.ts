// The rewinds, reverts and merges of a session: a stack, so that each can be undone.

import type { Place } from "../agents/agent.ts";
import type { Version } from "../changes/versions.ts";
import type { Database } from "../store/database.ts";

/** The end of a conversation, set aside. */
export interface Shelved {
  /** The first turn that is not shared with the conversation that took its place. */
  turn: number;
  count: number;
  /** A blob with the blocks. */
  blocks: string;
  /** Where the agent's own record stood. */
  place?: Place;
}

export interface Action {
  /** Reads on from "Undo", such as `the rewind to before turn 2`. */
  name: string;
  shelved?: Shelved;
  /** For a merge: the versions in the worktree that it took, by relative path. */
  merged?: Record<string, Version>;
}

export class Actions {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  push(session: string, action: Action): number {
    const sql = "INSERT INTO actions (session, at, state, action) VALUES (?, ?, 'done', ?) RETURNING id";
    return this.#db.get<{ id: number }>(sql, session, Date.now(), JSON.stringify(action))?.id as number;
  }

  amend(id: number, action: Action): void {
    this.#db.run("UPDATE actions SET action = ? WHERE id = ?", JSON.stringify(action), id);
  }

  retire(id: number): void {
    this.#db.run("UPDATE actions SET state = 'undone' WHERE id = ?", id);
  }

  last(session: string): (Action & { id: number }) | undefined {
    const sql =
      "SELECT json_set(action, '$.id', id) AS json FROM actions WHERE session = ? AND state = 'done' ORDER BY id DESC LIMIT 1";
    return this.#db.documents<Action & { id: number }>(sql, session)[0];
  }

  /** What the session's merges have brought over so far. */
  merged(session: string): Map<string, Version> {
    const sql = "SELECT action AS json FROM actions WHERE session = ? AND state != 'undone' ORDER BY id";
    return new Map(this.#db.documents<Action>(sql, session).flatMap(({ merged = {} }) => Object.entries(merged)));
  }
}
