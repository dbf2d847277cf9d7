// Discarding a change, with a copy kept so that it can be undone.
import { relative } from "node:path";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import { causeOf } from "../files.ts";
import { takeBack } from "../net-change.ts";
import type { Tracker } from "../tracker.ts";
import { type Content, keep, load, onDisk, putOnDisk, type Version } from "../versions.ts";

interface Discard {
  path: string;
  before: Version;
  after: Version;
}

function wayBack(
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
  readonly #tracker: Tracker;

  constructor(tracker: Tracker) {
    this.#tracker = tracker;
  }

  discard(root: string, path: string, current: Content, wanted: Content): void {
    const { db } = this.#tracker.log;
    const made = db.durably(() => {
      const discard: Discard = { path, before: keep(db, current), after: keep(db, wanted) };
      const sql = "INSERT INTO discards (root, at, discard) VALUES (?, ?, ?) RETURNING id";
      return db.get<{ id: number }>(sql, root, Date.now(), JSON.stringify(discard));
    });
    try {
      this.#write(path, current, wanted);
    } catch (error) {
      db.run("DELETE FROM discards WHERE id = ?", made?.id ?? 0);
      throw error;
    }
  }

  /** Later edits stay. Where they are in the way, the copy is put beside the file. */
  undo(root: string): string {
    const { db } = this.#tracker.log;
    const sql = "SELECT json_set(discard, '$.id', id) AS json FROM discards WHERE root = ? ORDER BY id DESC LIMIT 1";
    const [last] = db.documents<Discard & { id: number }>(sql, root);
    if (!last) throw new Refusal("There is no discard to undo.");
    const [name, copy] = [relative(root, last.path), load(db, last.before)];
    const { current = null, without = null, conflict } = wayBack(last.path, copy, load(db, last.after));
    const aside = `.discarded-${last.id}`;
    if (!conflict) this.#write(last.path, current, without);
    else if (copy) this.#write(last.path + aside, null, copy);
    db.run("DELETE FROM discards WHERE id = ?", last.id);
    if (!conflict) return `Undid the discard in ${name}.`;
    return `${name} stays as it is: ${conflict}.${copy ? ` What you discarded is in ${name}${aside}.` : ""}`;
  }

  #write(path: string, current: Content, wanted: Content): void {
    const { db } = this.#tracker.log;
    const write = db.durably(() => ({ path, before: keep(db, current), after: keep(db, wanted) }));
    try {
      putOnDisk(path, current, wanted);
    } catch (error) {
      throw new Refusal(`Could not write ${path}: ${causeOf(error)}.`);
    }
    this.#tracker.wrote(undefined, [write]);
  }
}
