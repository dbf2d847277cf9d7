// Copies one Claude Code transcript into its session as it grows.
import { existsSync } from "node:fs";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { headOf, isUnchangedSoFar, knownEnd, type Progress, readBatch } from "../../agents/claude-code/transcript.ts";
import type { Database } from "../../store/database.ts";
import type { Session } from "../session.ts";

export class Follower {
  readonly session: Session;
  readonly file: string;
  readonly #db: Database;
  #progress: Progress;
  #seen: Set<string> | undefined;

  constructor(db: Database, session: Session, file: string, progress: Progress) {
    this.#db = db;
    this.session = session;
    this.file = file;
    this.#progress = progress;
  }

  /**
   * Imports what is new. `replaced` means that the file now holds another conversation, of which nothing was imported.
   */
  async importNew(): Promise<"grew" | "quiet" | "replaced"> {
    const before = this.session.history.seq;
    while (existsSync(this.file)) {
      if (!isUnchangedSoFar(this.file, this.#progress)) {
        const { first } = headOf(this.file) ?? { first: "" };
        // An empty file may be about to be written again, so nothing is decided yet.
        if (first === undefined) break;
        const offset = this.#ids().has(first) ? knownEnd(this.file, this.#ids()) : undefined;
        if (offset === undefined) return "replaced";
        this.#progress = { ...this.#progress, offset };
      }
      if (this.#takeBatch()) break;
      await yieldToEventLoop();
    }
    return this.session.history.seq === before ? "quiet" : "grew";
  }

  #ids(): Set<string> {
    const sql = "SELECT ids AS json FROM watched_ids WHERE session = ?";
    this.#seen ??= new Set(this.#db.documents<string[]>(sql, this.session.id).flat());
    return this.#seen;
  }

  /** Imports one batch, and returns whether it was the last. */
  #takeBatch(): boolean {
    const { id, record } = this.session;
    if (!this.#db.get("SELECT 1 FROM sessions WHERE id = ?", id)) return true;
    try {
      const batch = readBatch(this.file, this.#progress, this.#ids());
      if (!batch) return true;
      const { events, ids, progress, isLast } = batch;
      const { name = record.name, cwd = record.cwd } = progress;
      const saveProgress = () => {
        this.#db.run("UPDATE watches SET progress = ? WHERE session = ?", JSON.stringify(progress), id);
        if (ids.length > 0) this.#db.run("INSERT INTO watched_ids VALUES (?, ?)", id, JSON.stringify(ids));
      };
      const named = name === this.#progress.name ? {} : { name };
      const unread =
        record.unread ||
        (!this.session.isShown && this.#progress.offset > 0 && events.some(({ type }) => type === "turn_ended"));
      if (events.length === 0 && name === record.name) this.#db.transaction(saveProgress);
      else this.session.importTurns(events, { ...named, cwd, unread }, saveProgress);
      this.#progress = progress;
      return isLast;
    } catch (error) {
      // The cache of seen ids is dropped, because it may hold ids of records that were not stored.
      this.#seen = undefined;
      throw error;
    }
  }
}
