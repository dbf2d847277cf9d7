// Finds who wrote each line of a file, by replaying its recorded changes on top of what was kept of the pruned ones.
import { setImmediate as pause } from "node:timers/promises";
import { type Author, type Authors, type Authorship, advance, NO_AUTHORSHIP, pack, unpack } from "./authorship.ts";
import type { Change, ChangeLog } from "./change-log.ts";
import { readable } from "./keep-encoding.ts";
import { rowsOfFile } from "./line-diff.ts";
import { isText, load, sameVersion, type Version } from "./versions.ts";

/** The two halves of a rename are recorded at most this far apart, in either order. */
const RENAME_MS = 5000;
const MAX_CACHED_FILES = 20;

/** A file's authorship once `changes` have been replayed. */
interface Replayed {
  changes: Change[];
  authorship: Authorship;
}

const caches = new WeakMap<ChangeLog, Map<string, Replayed>>();

/** Returns the author of each of `rows`, which are the lines that the file or its buffer has now, without their ends. */
export async function authorsOf(log: ChangeLog, path: string, rows: string[]): Promise<Authors> {
  const cache = caches.get(log) ?? new Map<string, Replayed>();
  caches.set(log, cache);
  const [changes, cached] = [log.ofPath(path), cache.get(path)];
  const isValid = cached?.changes.every(({ id, at }, index) => changes[index]?.id === id && changes[index].at === at);
  const authorship = await new Replay(log).run(path, changes, isValid ? cached : undefined);
  cache.delete(path);
  if (changes.length > 0) cache.set(path, { changes, authorship });
  for (const oldest of cache.keys()) if (cache.size > MAX_CACHED_FILES) cache.delete(oldest);
  return advance(authorship, rows).authors;
}

/** Returns what has to be stored for a file, so that its lines keep their authors once `changes` are deleted. */
export async function authorshipToKeep(log: ChangeLog, path: string, changes: Change[]): Promise<Buffer | undefined> {
  return pack(await new Replay(log).run(path, changes));
}

class Replay {
  readonly #log: ChangeLog;
  /** The authors of the lines that a rename or merge brought, by the id of that change. */
  readonly #inherited = new Map<number, Authors | undefined>();

  constructor(log: ChangeLog) {
    this.#log = log;
  }

  /** Replays `changes`, of which `start` already covers the first few. */
  async run(path: string, changes: Change[], start?: Replayed): Promise<Authorship> {
    let authorship = start?.authorship ?? this.#kept(path);
    let last = start?.changes.at(-1);
    for (const change of changes.slice(start?.changes.length)) {
      await pause();
      if (!last || !sameVersion(last.after, change.before)) authorship = advance(authorship, this.#rows(change.before));
      const rows = this.#rows(change.after);
      const { session, turn, seq, at, uncertain, id, kind } = change;
      const author: Author | undefined =
        kind === "agent" ? { session, turn, seq, at, uncertain, change: id } : undefined;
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
    const known = removal ? advance(replayed, this.#rows(removal.before)) : replayed;
    this.#inherited.set(id, advance(known, rows, () => author).authors);
    return this.#inherited.get(id);
  }

  #kept(path: string): Authorship {
    const row = this.#log.db.get<{ lines: Uint8Array }>("SELECT lines FROM authorship WHERE path = ?", path);
    return row ? unpack(row.lines) : NO_AUTHORSHIP;
  }

  /** Line ends and the BOM are left out, so that converting them changes no author. */
  #rows(version: Version): string[] {
    const content = load(this.#log.db, version);
    return content && isText(content) ? rowsOfFile(readable(content.bytes)) : [];
  }
}
