// Finds who wrote each line of a file, by replaying its recorded changes on top of what was kept of the pruned ones.
import { hash } from "node:crypto";
import { setImmediate as pause } from "node:timers/promises";
import { type Author, type Authors, type Authorship, advance, NO_AUTHORSHIP, pack, unpack } from "./authorship.ts";
import { type Change, type ChangeLog, RENAME_MS, type TurnKey } from "./change-log.ts";
import { readable } from "./keep-encoding.ts";
import { rowsOfFile } from "./line-diff.ts";
import { isText, load, sameVersion, type Version } from "./versions.ts";

/** A file's checkpoint is renewed when a turn leaves it this many changes behind. */
const CHECKPOINT_INTERVAL = 10;

/** A file's authorship once its first `count` changes have been replayed. */
interface Checkpoint {
  count: number;
  authorship: Authorship;
}

/** Identifies a list of changes. The times are included, because the id of a deleted change is used again. */
const stampOf = (changes: Change[]) => hash("sha256", changes.map(({ id, at }) => `${id} ${at}`).join());

/** Returns the author of each of `rows`, which are the lines that the file or its buffer has now, without their ends. */
export async function authorsOf(log: ChangeLog, path: string, rows: string[]): Promise<Authors> {
  return advance(await replayFromCheckpoint(log, path), rows).authors;
}

/** Renews the checkpoints of the files that a turn has changed, so that no blame has a long history to replay. */
export async function renewCheckpoints(log: ChangeLog, { session, seq }: TurnKey): Promise<void> {
  const sql = `SELECT path FROM changes LEFT JOIN blame_checkpoints USING (path)
    WHERE path IN (SELECT path FROM changes WHERE session = ? AND seq = ? AND NOT in_ignored_folder)
    AND kind = 'agent' AND undone_by IS NULL GROUP BY path HAVING count(*) >= coalesce(covered, 0) + ?`;
  for (const { path } of log.db.all<{ path: string }>(sql, session, seq, CHECKPOINT_INTERVAL))
    await replayFromCheckpoint(log, path);
}

/** Replays the changes that the file's checkpoint lacks, and stores a new one. A rewind can make it start over. */
async function replayFromCheckpoint(log: ChangeLog, path: string): Promise<Authorship> {
  const changes = log.ofPath(path);
  const sql = "SELECT covered, stamp, lines FROM blame_checkpoints WHERE path = ?";
  const {
    covered = 0,
    stamp,
    lines,
  } = log.db.get<{ covered: number; stamp: string; lines: Uint8Array }>(sql, path) ?? {};
  const last = stamp === stampOf(changes.slice(0, covered)) ? changes[covered - 1] : undefined;
  // A checkpoint needs no fingerprints, because the store has the version that it describes.
  const start = last &&
    lines && { count: covered, authorship: { ...unpack(lines), rows: rowsIn(log, last.after), hasPrints: false } };
  const authorship = await new Replay(log).run(path, changes, start);
  if (changes.length - (start?.count ?? 0) >= CHECKPOINT_INTERVAL) {
    const values = [path, changes.length, stampOf(changes), pack({ ...authorship, rows: [] })];
    log.db.run("INSERT OR REPLACE INTO blame_checkpoints VALUES (?, ?, ?, ?)", ...values);
  }
  return authorship;
}

/** Line ends and the BOM are left out, so that converting them changes no author. */
function rowsIn({ db }: ChangeLog, version: Version): string[] {
  const content = load(db, version);
  return content && isText(content) ? rowsOfFile(readable(content.bytes)) : [];
}

/** Returns what has to be stored for a file, so that its lines keep their authors once `changes` are deleted. */
export async function authorshipToKeep(log: ChangeLog, path: string, changes: Change[]): Promise<Buffer | undefined> {
  const authorship = await new Replay(log).run(path, changes);
  return authorship.removals.length > 0 || authorship.authors.some(Boolean) ? pack(authorship) : undefined;
}

class Replay {
  readonly #log: ChangeLog;
  /** The authors of the lines that a rename or merge brought, by the id of that change. */
  readonly #inherited = new Map<number, Authors | undefined>();

  constructor(log: ChangeLog) {
    this.#log = log;
  }

  /** Replays `changes`, of which `start` already covers the first few. */
  async run(path: string, changes: Change[], start?: Checkpoint): Promise<Authorship> {
    let authorship = start?.authorship ?? this.#kept(path);
    let last = start && changes[start.count - 1];
    for (const change of changes.slice(start?.count)) {
      await pause();
      if (!last || !sameVersion(last.after, change.before))
        authorship = advance(authorship, rowsIn(this.#log, change.before));
      const rows = rowsIn(this.#log, change.after);
      const { session, turn, seq, at, uncertain, kind } = change;
      const author: Author | undefined = kind === "agent" ? { session, turn, seq, at, uncertain } : undefined;
      const inherited = await this.#inherit(change, rows, author);
      authorship = advance(authorship, rows, (index) => (inherited ? inherited[index] : author));
      last = change;
    }
    return authorship;
  }

  /** Returns the authors that `rows` had in the file from which `change` took them. Any other line is `author`'s. */
  async #inherit({ id, origin, at }: Change, rows: string[], author?: Author): Promise<Authors | undefined> {
    if (!origin || this.#inherited.has(id)) return this.#inherited.get(id);
    // The entry is made first, because two files that swap names are each other's origin.
    this.#inherited.set(id, undefined);
    const history = this.#log.ofPath(origin).filter((other) => other.at <= at + (other.after ? 0 : RENAME_MS));
    const removal = history.at(-1)?.after === null ? history.pop() : undefined;
    const replayed = await this.run(origin, history);
    const known = removal ? advance(replayed, rowsIn(this.#log, removal.before)) : replayed;
    this.#inherited.set(id, advance(known, rows, () => author).authors);
    return this.#inherited.get(id);
  }

  #kept(path: string): Authorship {
    const row = this.#log.db.get<{ lines: Uint8Array }>("SELECT lines FROM authorship WHERE path = ?", path);
    return row ? unpack(row.lines) : NO_AUTHORSHIP;
  }
}
