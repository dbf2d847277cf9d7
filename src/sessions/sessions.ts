// Finds, lists and creates sessions: those that we started, and those that agents saved when they ran without us.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { AgentDriver, SavedSession } from "../agents/agent.ts";
import { driverOf, drivers, requireAgent } from "../agents/drivers.ts";
import { requireValidConfig } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import { isInside, rootlessDir, worktreesDir } from "../platform/paths.ts";
import type { Failure } from "../protocol/blocks.ts";
import type { Launch, SessionInfo, Worktree } from "../protocol/sessions.ts";
import { isListed } from "../protocol/wording.ts";
import type { Database } from "../store/database.ts";
import { titleOf } from "../transcript/titles.ts";
import { noteDeleted, wasDeleted } from "./deleted-conversations.ts";
import { byPrefix } from "./prefix.ts";
import { loadRecords, newRecord, type SessionRecord, saveRecord } from "./record.ts";
import { contextOfRequest } from "./request-context.ts";
import type { Requests } from "./requests.ts";
import { requireDirectory } from "./roots.ts";
import { Session, type SessionEvents, type SessionHooks } from "./session.ts";

const EVICT_MS = 60_000;

export class Sessions extends EventEmitter<SessionEvents> {
  readonly #db: Database;
  readonly #requests: Requests;
  readonly #driverOf: (agent: string) => AgentDriver;
  readonly #byId = new Map<string, Session>();
  #hooks: SessionHooks | undefined;

  /** The collection starts empty. Features are built with it, and `load` is then called with their hooks. */
  constructor(db: Database, requests: Requests, driverOfAgent: (agent: string) => AgentDriver = driverOf) {
    super();
    this.#db = db;
    this.#requests = requests;
    this.#driverOf = driverOfAgent;
    // Each background session adds a listener for as long as its turn runs.
    this.setMaxListeners(0);
    const changed = ({ session }: { session: string }) => this.#byId.get(session)?.notifyChanged();
    requests.on("opened", changed).on("closed", changed);
    requests.contextOf = (request) => {
      const session = this.#byId.get(request.session);
      return session ? contextOfRequest(session, request) : {};
    };
  }

  /** Loads the stored sessions. No session can be made before this is called. */
  load(hooks: SessionHooks): void {
    this.#hooks = hooks;
    for (const record of loadRecords(this.#db)) this.#register(record);
    setInterval(() => {
      for (const session of this.#byId.values()) session.evictHistory();
    }, EVICT_MS).unref();
  }

  all(): Session[] {
    return [...this.#byId.values()];
  }

  /** Returns the session with exactly this id, unless it has been deleted. */
  get(id: string): Session | undefined {
    return this.#byId.get(id);
  }

  find(prefix: string): Session {
    return this.#byId.get(prefix) ?? byPrefix(this.all(), prefix, "session", "awb ls --all");
  }

  /** Finds several sessions, each once, and throws unless all are found. It also looks among those on disk. */
  findAll(prefixes: string[], launch: Launch): Session[] {
    const isKnown = (prefix: string) => this.#byId.keys().some((id) => id.startsWith(prefix));
    if (!prefixes.every(isKnown)) this.discover(undefined, launch);
    return [...new Set(prefixes.map((prefix) => this.find(prefix)))];
  }

  /** Finds a session, and imports whatever its agent saved without us. */
  async open(prefix: string): Promise<Session> {
    const session = this.find(prefix);
    return session.afterImport(() => session);
  }

  /** Runs `work` once the info of these sessions is up to date with the disk. That is at once, unless files have to be looked at. */
  afterRefresh<T>(sessions: Session[], work: () => T): T | Promise<T> {
    return this.#hooks?.refresh(sessions)?.then(work) ?? work();
  }

  /** Throws unless a session could start there. Returns the directory with its links resolved. */
  check(cwd: string, agent: string): string {
    requireAgent(agent);
    return requireDirectory(cwd);
  }

  /** Creates a session. Without `directory`, it has no project and gets a scratch folder. In a worktree, it shares that. */
  create(directory: string | undefined, agent: string, fields?: Partial<SessionRecord>): Session {
    const id = randomUUID();
    const rootless = directory === undefined || undefined;
    if (rootless) mkdirSync(rootlessDir(id), { recursive: true, mode: 0o700 });
    const cwd = requireDirectory(directory ?? rootlessDir(id));
    const { preset } = requireValidConfig();
    return this.#add(newRecord({ id, agent, cwd, rootless, preset, worktree: this.#worktreeAround(cwd), ...fields }));
  }

  /** Adds a session that began without us. */
  adopt({ id, cwd, ...fields }: Pick<SessionRecord, "agent" | "cwd"> & Partial<SessionRecord>): Session {
    const place = { cwd: resolved(cwd), worktree: this.#worktreeAround(resolved(cwd)) };
    // A copied session file repeats its original's id, so an id that is taken is replaced.
    return this.#add(newRecord({ ...fields, ...place, id: id && !this.#byId.has(id) ? id : randomUUID() }));
  }

  /** Takes a session whose processes have ended out of the collection and the store's list. Its other rows are the caller's to erase. */
  remove(session: Session, inTransaction: () => void): void {
    this.#db.transaction(() => {
      noteDeleted(this.#db, session.record);
      inTransaction();
      this.#db.run("DELETE FROM sessions WHERE id = ?", session.id);
    });
    this.#byId.delete(session.id);
    session.seal();
    this.emit("deleted", session);
  }

  /** Whether an agent's conversation or file with this name belonged to a session that was deleted. */
  wasDeleted(name: string): boolean {
    return wasDeleted(this.#db, name);
  }

  /** Finds and imports all that agents have saved without us. The oldest come first, so blocks are stored roughly in time order. */
  async importAll(launch: Launch, onProgress?: (done: number, total: number) => void): Promise<void> {
    this.discover(undefined, launch);
    const all = this.all().sort((a, b) => a.record.updatedAt - b.record.updatedAt);
    for (const [done, session] of all.entries()) {
      onProgress?.(done, all.length);
      if (!this.#byId.has(session.id)) continue;
      await session.importEverything().catch((error) => log(`could not read session ${session.id}`, error));
      await yieldToEventLoop();
    }
  }

  list(directory: string | undefined, launch: Launch, archived = false): SessionInfo[] {
    const cwd = directory && resolved(directory);
    this.discover(cwd, launch);
    return this.all()
      .map((session) => session.info())
      .filter((info) => isInList(info, archived) && (!cwd || info.cwd === cwd || info.worktree?.origin === cwd))
      .map((info) => ({ ...info, overlaps: this.overlapsOf(info) }))
      .sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** Ends whatever runs, or was left running by the last daemon. */
  async interruptAll(failure: Failure): Promise<void> {
    const affected = this.all().filter((session) => session.needsCleanUp);
    await Promise.all(
      affected.map((session) => session.interrupt(failure).catch((error) => log(`session ${session.id}`, error))),
    );
  }

  /** Returns the other sessions, not stopped, that changed some of the same files. */
  overlapsOf({ id, status, turns }: SessionInfo): string[] | undefined {
    const others = status === "stopped" || turns === 0 ? [] : (this.#hooks?.overlapping(id) ?? []);
    const tookOver = (one: string, from: string) => this.#byId.get(one)?.record.predecessors?.includes(from);
    const current = others.filter((other) => {
      const record = this.#byId.get(other)?.record;
      if (tookOver(id, other) || tookOver(other, id)) return false;
      return record && !record.stopped && !record.background && !record.archived;
    });
    return current.length > 0 ? current : undefined;
  }

  /** Adds the sessions that agents have saved for `cwd`, or for any directory, and that we do not know yet. */
  discover(cwd: string | undefined, launch: Launch): void {
    const known = new Map(this.all().map((session) => [session.record.pointer?.ref, session]));
    for (const [agent, driver] of drivers) {
      for (const saved of driver.saved.list(cwd, launch)) {
        const session = known.get(saved.ref);
        if (!session) this.#adoptSaved(agent, saved);
        else if (saved.end !== session.record.pointer?.cursor && saved.updatedAt > session.record.updatedAt)
          session.setUpdatedAt(saved.updatedAt);
      }
    }
  }

  #adoptSaved(agent: string, saved: SavedSession): void {
    try {
      const found = !this.wasDeleted(basename(saved.ref)) && saved.describe();
      if (!found || this.wasDeleted(found.id)) return;
      const { id, cwd, firstPrompt, name, createdAt } = found;
      this.adopt({
        id,
        agent,
        cwd,
        title: titleOf(firstPrompt) || "(no text)",
        name,
        createdAt,
        updatedAt: saved.updatedAt,
        pointer: { ref: saved.ref, cursor: 0 },
      });
    } catch (error) {
      log(`could not list ${saved.ref}`, error);
    }
  }

  /** Returns the worktree of ours that `cwd` lies in, as a session that works in `cwd` holds it. */
  #worktreeAround(cwd: string): Worktree | undefined {
    if (!isInside(resolved(worktreesDir()), cwd)) return undefined;
    const known = this.all().find(({ record }) => record.worktree && isInside(record.worktree.path, cwd));
    const worktree = known?.record.worktree;
    return worktree && { ...worktree, origin: join(worktree.main, relative(worktree.path, cwd)), setup: undefined };
  }

  #add(record: SessionRecord): Session {
    saveRecord(this.#db, record);
    return this.#register(record);
  }

  #register(record: SessionRecord): Session {
    if (!this.#hooks) throw new Error("Sessions.load has not been called.");
    const context = { db: this.#db, requests: this.#requests, hooks: this.#hooks, events: this };
    const session = new Session(record, this.#driverOf(record.agent), context);
    this.#byId.set(record.id, session);
    return session;
  }
}

/** Whether `sessions.list` has the session. It leaves out one in which nothing has happened. */
export function isInList(info: SessionInfo, amongArchived?: boolean): boolean {
  return isListed(info, amongArchived) && Boolean(info.title || info.name || info.live || info.worktree);
}

export function resolved(directory: string): string {
  return existsSync(directory) ? realpathSync(directory) : directory;
}
