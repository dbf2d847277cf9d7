// Stores a session's rewinds, reverts and merges as a stack, so that each can be undone.

import type { Place } from "../../agents/agent.ts";
import type { Database } from "../../store/database.ts";
import type { UndoneChange } from "../change-log.ts";
import type { Version } from "../versions.ts";
import type { HeadMove } from "./head-moves.ts";

/** The last turns of a conversation, which an action set aside. */
export interface Shelved {
  /** The first turn that is not shared with the conversation that took its place. */
  turn: number;
  count: number;
  /** The id of a blob that holds the turns' blocks. */
  blocks: string;
  /** Where the agent's session file stood before the action. */
  place?: Place;
}

export interface Action {
  /** The action's name, worded to follow "Undo", such as `the rewind to before turn 2`. */
  name: string;
  shelved?: Shelved;
  /** The versions that a merge took from the worktree, or an update from the main checkout, by relative path. */
  merged?: Record<string, Version>;
  /** Set for an update, with the files in which it left markers, and those that it put beside a binary file. */
  update?: { marked: string[]; beside: string[] };
  /** The commit from which the worktree's own work counted after the action. `merged` builds on its files. */
  base?: string;
  moves?: HeadMove[];
  /** Set for the merge of a remote session's work into a clone on this machine. */
  fromHost?: {
    /** The top folder of the clone. */
    clone: string;
    /** For each file of `merged`, how it read on the host without the session's work. */
    bases: Record<string, Version>;
    /** The id of the action that was then on top of the session's stack on the host, or 0. */
    lastAction: number;
  };
}

/** An action whose files are being written. Until it is committed, it is on no stack. */
export interface PendingAction {
  id: number;
  session: string;
  name: string;
  /** Where the agent's session file ended, if the action will move the conversation. */
  recordEnd?: number;
  /** The clone that is being written, if the session is on another machine. */
  clone?: string;
  moves?: HeadMove[];
  /** Set for an undo: the action that it undoes, and the changes which that one had taken back. */
  undoes?: { action: number; changes: UndoneChange[] };
}

const IS_STANDING_MERGE = "state != 'undone' AND action -> 'merged' IS NOT NULL";

export class Actions {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  push(session: string, action: Action): number {
    const sql = "INSERT INTO actions (session, at, state, action) VALUES (?, ?, 'done', ?)";
    return this.#db.insert(sql, session, Date.now(), JSON.stringify(action));
  }

  begin(session: string, fields: Omit<PendingAction, "id" | "session">): PendingAction {
    const sql = "INSERT INTO actions (session, at, state, action) VALUES (?, ?, 'pending', ?)";
    const id = this.#db.insert(sql, session, Date.now(), JSON.stringify(fields));
    return { ...fields, id, session };
  }

  commit(id: number, action: Action): void {
    this.#db.run("UPDATE actions SET state = 'done', action = ? WHERE id = ?", JSON.stringify(action), id);
  }

  /** Forgets an action that has been taken back. It goes on the stack for the `stuck` files alone, if there are any. */
  abandon({ id, name }: PendingAction, stuck: string[]): void {
    this.#db.transaction(() => {
      const sql = "DELETE FROM changes WHERE action = ? AND path NOT IN (SELECT value FROM json_each(?))";
      this.#db.run(sql, id, JSON.stringify(stuck));
      if (stuck.length > 0) this.commit(id, { name: `the rest of ${name}` });
      else this.#db.run("DELETE FROM actions WHERE id = ?", id);
    });
  }

  pending(): PendingAction[] {
    const sql =
      "SELECT json_set(action, '$.id', id, '$.session', session) AS json FROM actions WHERE state = 'pending'";
    return this.#db.documents(sql);
  }

  /** Makes an undo of the session's earlier rewinds give the agent a recap, and not a conversation that it had then. */
  forgetConversations(session: string): void {
    const sql = `UPDATE actions SET action = json_replace(action, '$.shelved.place.resume', json('{"needsRecap":true}'))
      WHERE session = ?`;
    this.#db.run(sql, session);
  }

  retire(id: number): void {
    this.#db.run("UPDATE actions SET state = 'undone' WHERE id = ?", id);
  }

  last(session: string): (Action & { id: number }) | undefined {
    const sql =
      "SELECT json_set(action, '$.id', id) AS json FROM actions WHERE session = ? AND state = 'done' ORDER BY id DESC LIMIT 1";
    return this.#db.documents<Action & { id: number }>(sql, session)[0];
  }

  /** Gives a session's merges and updates to another in its worktree. They still count there, but cannot be undone. */
  passMergesOn(from: string, to: string): void {
    const sql = `UPDATE actions SET session = ?, state = 'expired' WHERE session = ? AND ${IS_STANDING_MERGE}`;
    this.#db.run(sql, to, from);
  }

  /** Lists the merges and updates of these sessions that were not undone, the earliest first. */
  mergesOf(sessions: string[]): Action[] {
    const sql = `SELECT action AS json FROM actions WHERE session IN (SELECT value FROM json_each(?))
      AND ${IS_STANDING_MERGE} ORDER BY id`;
    return this.#db.documents(sql, JSON.stringify(sessions));
  }
}
