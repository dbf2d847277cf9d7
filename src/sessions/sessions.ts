// All sessions: ours, and those that agents saved by themselves.
import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import type { SavedSession } from "../agents/agent.ts";
import { drivers, requireAgent } from "../agents/drivers.ts";
import { requireValidConfig } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import { rootlessDir } from "../platform/paths.ts";
import type { Launch, SessionInfo } from "../protocol/sessions.ts";
import { byPrefix } from "./prefix.ts";
import { loadRecords, newRecord, type SessionRecord, saveRecord, titleOf } from "./record.ts";
import { requireDirectory } from "./roots.ts";
import { Session, type SessionContext } from "./session.ts";

const EVICT_MS = 60_000;

export class Sessions {
  readonly #context: SessionContext;
  readonly #byId = new Map<string, Session>();

  constructor(context: SessionContext) {
    this.#context = context;
    for (const record of loadRecords(context.db)) this.#byId.set(record.id, new Session(record, context));
    setInterval(() => {
      for (const { ledger } of this.#byId.values()) ledger.evictJournal();
    }, EVICT_MS).unref();
  }

  all(): Session[] {
    return [...this.#byId.values()];
  }

  find(prefix: string): Session {
    return this.#byId.get(prefix) ?? byPrefix(this.all(), prefix, "session", "awb ls --all");
  }

  /** Finds it with its whole history in the store. */
  open(prefix: string): Session {
    const session = this.find(prefix);
    session.catchUp();
    return session;
  }

  /** Throws unless a session could start there. Returns the directory with its links resolved. */
  check(cwd: string, agent: string): string {
    requireAgent(agent);
    return requireDirectory(cwd);
  }

  /** Without `directory`, it has no project. */
  create(directory: string | undefined, agent: string, fields?: Partial<SessionRecord>): Session {
    const id = randomUUID();
    const rootless = directory === undefined || undefined;
    if (rootless) mkdirSync(rootlessDir(id), { recursive: true, mode: 0o700 });
    const cwd = requireDirectory(directory ?? rootlessDir(id));
    return this.#add(newRecord({ id, agent, cwd, rootless, preset: requireValidConfig().preset, ...fields }));
  }

  /** Adds one that began without us. */
  adopt({ id, cwd, ...fields }: Pick<SessionRecord, "agent" | "cwd"> & Partial<SessionRecord>): Session {
    // A copied file repeats its original's id.
    return this.#add(newRecord({ ...fields, id: id && !this.#byId.has(id) ? id : randomUUID(), cwd: resolved(cwd) }));
  }

  list(directory: string | undefined, launch: Launch): SessionInfo[] {
    const cwd = directory && resolved(directory);
    this.discover(cwd, launch);
    return this.all()
      .map((session) => session.info())
      .filter(
        (info) =>
          (!cwd || info.cwd === cwd || info.worktree?.origin === cwd) &&
          (info.title || info.name || info.live || info.worktree),
      )
      .map((info) => ({ ...info, overlaps: this.overlapsOf(info) }))
      .sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** Ends whatever runs, or was left running by the last daemon. */
  async interruptAll(cause: string): Promise<void> {
    const affected = this.all().filter(
      ({ ledger: { record, isBehind } }) =>
        record.spawned || record.turnStartedAt || record.queue.length > 0 || isBehind,
    );
    await Promise.all(
      affected.map((session) => session.interrupt(cause).catch((error) => log(`session ${session.id}`, error))),
    );
  }

  overlapsOf({ id, status, turns }: SessionInfo): string[] | undefined {
    const others = status === "stopped" || turns === 0 ? [] : this.#context.changes.overlapping(id);
    const current = others.filter((other) => !this.#byId.get(other)?.ledger.record.stopped);
    return current.length > 0 ? current : undefined;
  }

  discover(cwd: string | undefined, launch: Launch): void {
    const known = new Map(this.all().map((session) => [session.ledger.record.pointer?.ref, session]));
    for (const [agent, driver] of drivers) {
      for (const saved of driver.saved.list(cwd, launch)) {
        const ledger = known.get(saved.ref)?.ledger;
        if (!ledger) this.#adoptSaved(agent, saved);
        else if (saved.end !== ledger.record.pointer?.cursor && saved.updatedAt > ledger.record.updatedAt) {
          ledger.update({ updatedAt: saved.updatedAt });
        }
      }
    }
  }

  #adoptSaved(agent: string, saved: SavedSession): void {
    try {
      const found = saved.describe();
      if (!found) return;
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

  #add(record: SessionRecord): Session {
    saveRecord(this.#context.db, record);
    const session = new Session(record, this.#context);
    this.#byId.set(record.id, session);
    return session;
  }
}

function resolved(directory: string): string {
  return existsSync(directory) ? realpathSync(directory) : directory;
}
