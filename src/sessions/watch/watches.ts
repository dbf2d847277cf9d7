// Follows Claude Code transcripts, each as a read-only session.
import { realpathSync, statSync } from "node:fs";
import { basename, dirname } from "node:path";
import { headOf, type Progress, START } from "../../agents/claude-code/transcript.ts";
import { WATCHED } from "../../agents/drivers.ts";
import { log } from "../../platform/log.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Database } from "../../store/database.ts";
import type { Session } from "../session.ts";
import type { Sessions } from "../sessions.ts";
import { Follower } from "./follower.ts";

const POLL_MS = 250;
/** A transcript is no longer polled after this long with no growth and no reader, until its session is opened again. */
const QUIET_MS = 30 * 60_000;

interface Watch {
  follower: Follower;
  work: Promise<unknown>;
  wantedAt: number;
}

/** Returns the id that Claude Code has named a transcript for, unless the file was renamed. */
const idOf = (file: string) => /^[0-9a-f-]{36}$/.exec(basename(file, ".jsonl"))?.[0];

export class Watches {
  readonly #db: Database;
  readonly #sessions: Sessions;
  /** The transcripts that are being polled, by file. */
  readonly #active = new Map<string, Watch>();

  constructor(db: Database, sessions: Sessions) {
    this.#db = db;
    this.#sessions = sessions;
    sessions.on("deleted", (session) => {
      for (const [file, { follower }] of this.#active) if (follower.session === session) this.#active.delete(file);
    });
  }

  /** Whether the transcript belongs to a session that was deleted, and so is never followed again. */
  wasDeleted(path: string): boolean {
    const file = realpathSync(path);
    const known = this.#db.get<{ session: string }>("SELECT session FROM watches WHERE file = ?", file);
    if (known) return !this.#sessions.get(known.session);
    return [file, idOf(file)].some((name) => name && this.#sessions.wasDeleted(name));
  }

  /** Follows a transcript, and resolves with its session once the file has been read to its end. */
  async watch(path: string): Promise<Session> {
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found?.isFile()) throw new Refusal(found ? `${path} is not a regular file.` : `There is no file ${path}.`);
    if (this.wasDeleted(path)) throw new Refusal(`The session of ${path} was deleted, so it is not followed again.`);
    return this.#importNew(realpathSync(path));
  }

  /** Resolves once the session has all that its transcript holds, if it is a watched one. */
  async wake({ id, record }: Session): Promise<void> {
    if (record.agent !== WATCHED) return;
    const { file } = this.#db.get<{ file: string }>("SELECT file FROM watches WHERE session = ?", id) ?? {};
    if (file) await this.#importNew(file).catch((error) => log(`could not follow ${file}`, error));
  }

  #importNew(file: string, isWanted = true): Promise<Session> {
    const watch = this.#active.get(file) ?? this.#activate(file);
    if (isWanted) watch.wantedAt = Date.now();
    const work = watch.work.then(async () => {
      let outcome = await watch.follower.importNew();
      if (outcome === "replaced") {
        this.#retire(watch.follower);
        watch.follower = this.#followerOf(file);
        outcome = await watch.follower.importNew();
      }
      if (outcome === "grew") watch.wantedAt = Date.now();
      return watch.follower.session;
    });
    watch.work = work.catch(() => this.#active.get(file) === watch && this.#active.delete(file));
    return work;
  }

  #activate(file: string): Watch {
    const watch: Watch = { follower: this.#followerOf(file), work: Promise.resolve(), wantedAt: Date.now() };
    this.#active.set(file, watch);
    const poll = async () => {
      if (this.#active.get(file) !== watch) return;
      await this.#importNew(file, false).catch((error) => log(`could not follow ${file}`, error));
      if (Date.now() - watch.wantedAt < QUIET_MS) setTimeout(poll, POLL_MS);
      else this.#active.delete(file);
    };
    setTimeout(poll, POLL_MS);
    return watch;
  }

  #followerOf(file: string): Follower {
    const sql = "SELECT session, progress FROM watches WHERE file = ?";
    const known = this.#db.get<{ session: string; progress: string }>(sql, file);
    if (known)
      return new Follower(this.#db, this.#sessions.find(known.session), file, JSON.parse(known.progress) as Progress);
    const head = headOf(file);
    if (!head) throw new Refusal(`${file} is not a Claude Code transcript. Those are in ~/.claude/projects.`);
    const conversation = basename(file, ".jsonl");
    const session = this.#sessions.adopt({
      id: idOf(file),
      agent: WATCHED,
      cwd: head.cwd ?? dirname(file),
      conversation,
    });
    this.#db.run("INSERT INTO watches VALUES (?, ?, ?)", session.id, file, JSON.stringify(START));
    return new Follower(this.#db, session, file, START);
  }

  #retire({ session, file }: Follower): void {
    const text = `${file} now holds something else, so this session ends here.`;
    const at = Date.now();
    session.importTurns(
      [
        { type: "turn_ended", outcome: "interrupted", at },
        { type: "notice", level: "warning", text, at },
      ],
      { lastTurn: session.record.lastTurn },
      () => {
        for (const table of ["watches", "watched_ids"])
          this.#db.run(`DELETE FROM ${table} WHERE session = ?`, session.id);
      },
    );
  }
}

export function serveWatches(router: Router, watches: Watches): void {
  router.handle("sessions.watch", async ({ file }) => (await watches.watch(file)).info());
}
