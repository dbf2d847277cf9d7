// Discards changes, and keeps one stack of all that reviews have thrown away, so that any review can undo the last of
// it.
import { nameIn } from "../../platform/paths.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Database } from "../../store/database.ts";
import { causeOf } from "../files.ts";
import { takeBack } from "../net-change.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import { type Content, keep, load, onDisk, putOnDisk, type Version } from "../versions.ts";

/** An uncommitted change that was discarded. `before` is the copy of what the file held. */
interface FileDiscard {
  path: string;
  before: Version;
  after: Version;
}

/** A session's change that was reverted. The copies belong to that `action` on the session's own stack. */
interface SessionRevert {
  path: string;
  session: string;
  action: number;
}

type Discard = (FileDiscard | SessionRevert) & { id: number };

function planUndo(
  path: string,
  before: Content,
  after: Content,
): { current?: Content; without?: Content; conflict?: string } {
  try {
    const current = onDisk(path);
    return { current, ...takeBack([{ before, after }], current) };
  } catch (error) {
    return { conflict: messageOf(error).replace(/\.$/, "") };
  }
}

export class Discards {
  readonly #sessions: Sessions;
  readonly #rewinder: Rewinder;
  readonly #db: Database;

  constructor(sessions: Sessions, rewinder: Rewinder) {
    this.#sessions = sessions;
    this.#rewinder = rewinder;
    this.#db = rewinder.tracker.log.db;
  }

  /** Replaces `current` with `wanted` in the file at `path`, once a copy of `current` is safely stored. */
  discard(root: string, path: string, current: Content, wanted: Content): void {
    const db = this.#db;
    const id = db.durably(() => this.#push(root, { path, before: keep(db, current), after: keep(db, wanted) }));
    try {
      this.#write(path, current, wanted);
    } catch (error) {
      this.#remove(id);
      throw error;
    }
  }

  /** Puts the revert that a session has just made on the stack. */
  recordRevert(root: string, path: string, session: string): void {
    const action = this.#rewinder.actions.last(session)?.id;
    if (action) this.#push(root, { path, session, action });
  }

  /** Returns the latest discard in any of `folders`. A revert that was undone in another way no longer counts. */
  last(folders: string[]): Discard | undefined {
    const sql = `
      SELECT json_set(discard, '$.id', id) AS json FROM discards
      WHERE EXISTS (SELECT 1 FROM json_each(?) WHERE root = value OR instr(discard ->> 'path', value || '/') = 1)
      AND (discard ->> 'action' IS NULL OR discard ->> 'action' IN (SELECT id FROM actions WHERE state = 'done'))
      ORDER BY id DESC LIMIT 1`;
    return this.#db.documents<Discard>(sql, JSON.stringify(folders))[0];
  }

  /**
   * Undoes the latest discard in any of `folders`, and says what happened, with paths from `root`. Later edits stay.
   * If they are in the way, the message tells where the discarded text is, and the next call goes on to an older discard.
   */
  async undo(root: string, folders: string[]): Promise<string> {
    const last = this.last(folders);
    if (!last) throw new Refusal("There is no discard to undo.");
    const name = nameIn(root, last.path);
    const obstacle = "action" in last ? await this.#undoRevert(last) : this.#undoDiscard(last, name);
    this.#remove(last.id);
    return obstacle ? `${name} stays as it is: ${obstacle}` : `Undid the discard in ${name}.`;
  }

  /** Returns what was in the way, if anything. The copy is then written beside the file. */
  #undoDiscard({ id, path, before, after }: FileDiscard & { id: number }, name: string): string | undefined {
    const copy = load(this.#db, before);
    const { current = null, without = null, conflict } = planUndo(path, copy, load(this.#db, after));
    const suffix = `.discarded-${id}`;
    if (!conflict) this.#write(path, current, without);
    else if (copy) this.#write(path + suffix, null, copy);
    return conflict && `${conflict}.${copy ? ` What you discarded is in ${name}${suffix}.` : ""}`;
  }

  /** Returns what was in the way, if anything. The revert then stays on the session's own stack. */
  async #undoRevert({ session, action }: SessionRevert): Promise<string | undefined> {
    const remedy = `\`awb rewind ${session} --undo\``;
    const latest = this.#rewinder.actions.last(session);
    if (latest?.id !== action) return `${latest?.name} came later. ${remedy} undoes that, and then this.`;
    const [conflict] = (await this.#rewinder.undo(await this.#sessions.open(session), { apply: true })).conflicts;
    return conflict && `${conflict.reason}. Its copy is kept, and ${remedy} tries again.`;
  }

  #push(root: string, discard: FileDiscard | SessionRevert): number {
    const sql = "INSERT INTO discards (root, at, discard) VALUES (?, ?, ?)";
    return this.#db.insert(sql, root, Date.now(), JSON.stringify(discard));
  }

  #remove(id: number): void {
    this.#db.run("DELETE FROM discards WHERE id = ?", id);
  }

  #write(path: string, current: Content, wanted: Content): void {
    const db = this.#db;
    const write = db.durably(() => ({ path, before: keep(db, current), after: keep(db, wanted) }));
    try {
      putOnDisk(path, current, wanted);
    } catch (error) {
      throw new Refusal(`Could not write ${path}: ${causeOf(error)}.`);
    }
    this.#rewinder.tracker.wrote(undefined, [write]);
  }
}
