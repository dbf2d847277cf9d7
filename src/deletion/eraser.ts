// Deletes sessions. A deletion is stored before anything is touched, and each later step can be done again, so whatever
// a kill cuts short is finished by the next daemon.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { rm, rmdir } from "node:fs/promises";
import { eraseSharedTraces, keptAuthors } from "../changes/erasure.ts";
import type { Rewinder } from "../changes/rewind/rewinder.ts";
import { sharersOf } from "../changes/worktrees/worktrees.ts";
import { removeFolder } from "../platform/disk.ts";
import { log, removeLogs } from "../platform/log.ts";
import { oneAtATime } from "../platform/one-at-a-time.ts";
import { rootlessDir, sandboxDir, tempDir } from "../platform/paths.ts";
import { inSlices } from "../platform/slices.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import { purgeSearchIndex } from "../sessions/search/search-index.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Database } from "../store/database.ts";
import { eraseRows, releaseBlobs, sweep } from "../store/erasure.ts";

const HOUR_MS = 60 * 60_000;
/** The user may still want to read or continue the edit of a selection for this long. */
const EDIT_KEPT_MS = 24 * HOUR_MS;
const RETRY_MS = 10_000;
/** Remote sessions that are deleted within this time share one rewriting of the store. */
const REMOTE_BATCH_MS = 500;
const COMPACTION_TRIES = 3;

interface Pending {
  id: string;
  /** The trees whose snapshots may hold what the session wrote. */
  roots: string[];
  /** False for a background session that we remove by ourselves, which is not worth rewriting the store for. */
  isAsked: boolean;
  /** True if it stands for sessions of other machines, of which we had only the mirror's rows. */
  isRemote?: boolean;
}

export interface EraserParts {
  sessions: Sessions;
  rewinder: Rewinder;
  /** Keeps what a session has cost. `detach` is called in the transaction that removes the session. */
  spendings: { update(session: Session): Promise<void>; detach(session: string): void };
}

export class Eraser {
  readonly #parts: EraserParts;
  readonly #db: Database;
  readonly #inOrder = oneAtATime();
  /** How far this daemon has got with each pending deletion. */
  readonly #stages = new Map<string, "rows erased" | "swept">();
  #retry: NodeJS.Timeout | undefined;
  #remoteErasure: NodeJS.Timeout | undefined;
  #isErasing = false;

  constructor(parts: EraserParts) {
    this.#parts = parts;
    this.#db = parts.rewinder.tracker.log.db;
  }

  /** Whether stored copies are being swept, which pruning must not do at the same time. */
  get isErasing(): boolean {
    return this.#isErasing;
  }

  /** Resolves once the sessions whose deletion was cut short are out of sight. Their erasure goes on beside other work. */
  async start(): Promise<void> {
    await this.#removeSessions().catch((error) => log("could not finish a deletion", error));
    const tidy = async () => {
      this.#begin(await this.#needlessBackgroundSessions(), false);
      await this.#removeSessions();
      await this.#erase();
    };
    const attempt = () => void tidy().catch((error) => log("could not finish a deletion", error));
    attempt();
    setInterval(attempt, HOUR_MS).unref();
  }

  /** Throws if one of these sessions cannot be deleted now. */
  check(chosen: Session[]): void {
    const writing = this.#parts.rewinder.actions
      .pending()
      .find(({ session }) => chosen.some(({ id }) => id === session));
    if (writing)
      throw new Refusal(
        `Session ${writing.session} is in the middle of ${writing.name}, and needs its copies. Try again later.`,
      );
  }

  /** Stops and erases sessions. Resolves with whether every byte is gone. If not, the rest follows when no turn runs. */
  async delete(chosen: Session[]): Promise<boolean> {
    this.check(chosen);
    this.#begin(chosen, true);
    await this.#removeSessions();
    // A side question or a drafted commit message may quote the session. One that was running has been aborted by now.
    this.#begin(await this.#needlessBackgroundSessions(), true);
    await this.#removeSessions();
    return this.#erase().catch((error) => {
      throw new Refusal(`The sessions are deleted, but not all of their data is erased yet: ${messageOf(error)}`);
    });
  }

  /** Soon clears the store's file of the bytes that the deleted rows of remote sessions have left in it. */
  eraseRemoteTraces(): void {
    if (this.#remoteErasure) return;
    const pending: Pending = { id: randomUUID(), roots: [], isAsked: true, isRemote: true };
    const failed = (error: unknown) => log("could not finish a deletion", error);
    this.#remoteErasure = setTimeout(() => {
      this.#remoteErasure = undefined;
      this.#erase().catch(failed);
    }, REMOTE_BATCH_MS).unref();
    try {
      this.#db.run("INSERT INTO deletions VALUES (?, ?)", pending.id, JSON.stringify(pending));
    } catch (error) {
      failed(error);
    }
  }

  /** Lists the background sessions that have done their work, and that no change or line of a file names. */
  async #needlessBackgroundSessions(): Promise<Session[]> {
    const all = () => this.#parts.sessions.all().filter(({ record }) => record.background);
    const hasEdits = all().some(({ record }) => record.background === "edit");
    const authors = hasEdits ? await keptAuthors(this.#db) : undefined;
    return all().filter((session) => {
      const { id, background, status, live, updatedAt } = session.info();
      const isEnding = status === "working" && !session.isActive;
      if (background !== "edit" && (session.record.stopped || isEnding)) return true;
      if (live || status === "working" || session.isOpen || session.isShown) return false;
      const age = Date.now() - updatedAt;
      if (background !== "edit") return age > HOUR_MS;
      return age > EDIT_KEPT_MS && !authors?.has(id) && !this.#db.get("SELECT 1 FROM changes WHERE session = ?", id);
    });
  }

  #begin(chosen: Session[], isAsked: boolean): void {
    if (chosen.length === 0) return;
    this.#db.durably(() => {
      for (const { id, record } of chosen) {
        const pending: Pending = { id, roots: [record.root ?? [], record.secondary ?? []].flat(), isAsked };
        this.#db.run("INSERT OR REPLACE INTO deletions VALUES (?, ?)", id, JSON.stringify(pending));
      }
    });
  }

  #pending(): Pending[] {
    return this.#db.documents("SELECT deletion AS json FROM deletions");
  }

  async #removeSessions(): Promise<void> {
    const { sessions, rewinder, spendings } = this.#parts;
    const isBusy = (session: Session) => session.info().live || session.info().status === "working";
    for (const { id } of this.#pending()) {
      // Another client may send a prompt meanwhile, or delete the same session.
      for (let session = sessions.get(id); session; session = sessions.get(id)) {
        if (isBusy(session) || session.needsCleanUp) await session.stop();
        while (session.capabilities.prompts && session.info().activity && sessions.get(id))
          await once(sessions, "changed");
        await session.importEverything().catch((error) => log(`could not read session ${id}`, error));
        await rewinder.tracker.forget(session);
        await spendings.update(session);
        if (!sessions.get(id) || (session.capabilities.prompts && isBusy(session))) continue;
        const heir = sharersOf(sessions, session).find((sharer) => sharer.id !== id);
        sessions.remove(session, () => {
          spendings.detach(id);
          if (heir) rewinder.actions.passMergesOn(id, heir.id);
          releaseBlobs(this.#db, JSON.stringify(session.record));
        });
      }
    }
  }

  /**
   * Erases what the removed sessions have left. Resolves with whether all of it is gone, and otherwise tries again soon.
   * After an error, such as a full disk, the next attempt is the hourly one.
   */
  #erase(): Promise<boolean> {
    return this.#inOrder(async () => {
      const pending = this.#pending().filter(({ id }) => !this.#parts.sessions.get(id));
      if (pending.length === 0) return true;
      clearTimeout(this.#retry);
      this.#isErasing = true;
      try {
        const isDone = await this.#advance(pending);
        for (const { id } of isDone ? pending : []) {
          this.#db.run("DELETE FROM deletions WHERE id = ?", id);
          this.#stages.delete(id);
        }
        const again = () => this.#erase().catch((error) => log("could not finish a deletion", error));
        if (!isDone) this.#retry = setTimeout(again, RETRY_MS).unref();
        return isDone;
      } finally {
        this.#isErasing = false;
        this.#db.emptyLog();
      }
    });
  }

  /** Takes the deletions as far as other sessions' work allows now, and resolves with whether that is to the end. */
  async #advance(pending: Pending[]): Promise<boolean> {
    const { sessions, rewinder } = this.#parts;
    const fresh = pending.filter(({ id }) => !this.#stages.has(id));
    for (const { id } of fresh) await this.#eraseOwn(id);
    if (fresh.some(({ isAsked, isRemote }) => isAsked && !isRemote))
      await Promise.all([purgeSearchIndex(this.#db), removeLogs()]);
    for (const { id } of fresh) this.#stages.set(id, "rows erased");

    const asked = pending.filter(({ isAsked }) => isAsked);
    if (pending.some(({ id }) => this.#stages.get(id) !== "swept")) {
      // A running command, rewind or merge may hold copies that no row refers to yet.
      const isOccupied = (session: Session) => session.capabilities.prompts && session.info().activity;
      if (rewinder.tracker.busy || rewinder.actions.pending().length > 0 || sessions.all().some(isOccupied))
        return false;
      await Promise.all([rewinder.tracker.discardSnapshots(asked.flatMap(({ roots }) => roots)), sweep(this.#db)]);
      for (const { id } of pending) this.#stages.set(id, "swept");
    }

    if (asked.length === 0) return true;
    // A turn that streams would spoil every copy of the store, so only a new deletion tries while one runs.
    const isWorking = sessions.all().some((session) => session.isActive && session.info().status === "working");
    const tries = isWorking ? Math.min(fresh.length, 1) : COMPACTION_TRIES;
    for (let tried = 0; tried < tries; tried++) if (await this.#db.compact()) return true;
    return false;
  }

  async #eraseOwn(id: string): Promise<void> {
    const db = this.#db;
    const { log: changeLog } = this.#parts.rewinder.tracker;
    const sql = "SELECT DISTINCT path FROM changes WHERE session = ? AND unreviewed";
    const unreviewed = db.all<{ path: string }>(sql, id);
    await eraseSharedTraces(db, id);
    db.run("DELETE FROM grants WHERE owner = ?", id);
    await this.#eraseUnownedPrompts(id);
    await eraseRows(db, id);
    for (const { path } of unreviewed) changeLog.emit("unreviewed", path);
    for (const folder of [tempDir(id), sandboxDir(id)])
      await rm(folder, { recursive: true, force: true }).catch(() => removeFolder(folder));
    // The folder of a session with no project holds the user's work, so it goes only if it is empty.
    const isInherited = this.#parts.sessions.all().some(({ record }) => record.cwd.endsWith(`/${id}`));
    if (!isInherited) await rmdir(rootlessDir(id)).catch(() => {});
  }

  /** Version 1 of the store did not note which session a remembered prompt was sent to, so those are found by their text. */
  async #eraseUnownedPrompts(id: string): Promise<void> {
    const db = this.#db;
    if (!db.get("SELECT 1 FROM prompts WHERE session IS NULL")) return;
    const rows = await this.#unownedPromptsSentBy(id);
    for (const other of this.#parts.sessions.all())
      if (rows.size > 0) for (const row of await this.#unownedPromptsSentBy(other.id)) rows.delete(row);
    db.run(
      "DELETE FROM prompts WHERE session IS NULL AND rowid IN (SELECT value FROM json_each(?))",
      JSON.stringify([...rows]),
    );
  }

  /** Finds the row ids of the recalled prompts that name no session, and whose text this session once sent. */
  async #unownedPromptsSentBy(id: string): Promise<Set<number>> {
    const db = this.#db;
    const sql = `SELECT rowid AS row FROM prompts WHERE session IS NULL AND text IN (
      SELECT lead.value || coalesce(event ->> 'prompt', event ->> 'text') FROM events, json_each('["", " ", "/"]') AS lead
      WHERE session = ?1 AND seq BETWEEN ?2 AND ?2 + 199 AND event ->> 'type' IN ('turn_started', 'steered'))`;
    const last = db.get<{ seq: number }>("SELECT max(seq) AS seq FROM events WHERE session = ?", id)?.seq ?? 0;
    const starts = Array.from({ length: Math.ceil(last / 200) }, (_, page) => page * 200 + 1);
    const rows = new Set<number>();
    await inSlices(starts, (first) => {
      for (const { row } of db.all<{ row: number }>(sql, id, first)) rows.add(row);
    });
    return rows;
  }
}
