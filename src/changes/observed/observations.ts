// Runs agents under observers, and moves their spools into the store, including spools that a killed daemon left.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentProcess, LaunchOptions } from "../../agents/process.ts";
import { namesIn } from "../../platform/disk.ts";
import { log } from "../../platform/log.ts";
import { spoolDir } from "../../platform/paths.ts";
import { startToken } from "../../platform/process-identity.ts";
import type { Session } from "../../sessions/session.ts";
import type { ChangeLog, NewChange } from "../change-log.ts";
import { currentTurn, recordedFolders, rootOf } from "../session-roots.ts";
import type { ObserverEvent, ObserverProcess } from "./observer-process.ts";
import { ScopeReader } from "./scope.ts";
import { SpareObserver } from "./spare-observer.ts";
import { SpoolIntake } from "./spool-intake.ts";

const RETRY_MS = 1000;
/** An observer ends within this long of the last of its processes. */
const ORPHAN_GRACE_MS = 1000;

export interface ObservationListener {
  recorded(session: string, changes: NewChange[]): void;
  /** Called when a command that leaves the observer's filter starts or ends. The command waits until this resolves. */
  unobserved(session: Session, command: string, stage: "starts" | "ended"): Promise<void>;
  obstructed(session: Session, reason: string): void;
}

/** One observer's spool. `observer` is absent if an earlier daemon started it. */
interface Spool {
  session: string;
  intake: SpoolIntake;
  hasEnded(): boolean;
  observer?: ObserverProcess;
  scope?: ScopeReader;
  named?: Set<string>;
  isDiscarded?: boolean;
}

export class Observations {
  readonly #log: ChangeLog;
  readonly #listener: ObservationListener;
  readonly #spools = new Set<Spool>();
  readonly #spare = new SpareObserver();
  #retry: NodeJS.Timeout | undefined;

  constructor(changeLog: ChangeLog, listener: ObservationListener) {
    this.#log = changeLog;
    this.#listener = listener;
    for (const name of new Set(namesIn(spoolDir()).map((segment) => segment.replace(/\.\d+$/, "")))) {
      const [pid, start, ...rest] = name.split("_");
      const session = decodeURIComponent(rest.join("_"));
      const sql = "SELECT record ->> 'root' AS root FROM sessions WHERE id = ?";
      const root = changeLog.db.get<{ root: string | null }>(sql, session)?.root;
      // The spool of a session that this store does not know may hold somebody's only copy, and is left alone.
      if (!root) continue;
      const intake = this.#intake(name, { session, root });
      this.#spools.add({ session, intake, hasEnded: () => startToken(Number(pid)) !== start });
      this.#retryLater();
    }
  }

  /**
   * Starts an agent under an observer. If this system does not allow that, it resolves with why, and nothing has run.
   */
  async launch(
    session: Session,
    words: [string, ...string[]],
    options: LaunchOptions,
  ): Promise<AgentProcess | { refused: string }> {
    const { observer, agent, wasSpare } = await this.#spare.take(options.standby?.(options.env));
    observer.on("event", (event) => this.#onEvent(session, spool, event));
    const name = `${observer.pid}_${startToken(observer.pid)}_${encodeURIComponent(session.id)}`;
    const [scope, named] = [new ScopeReader(options.env), new Set<string>()];
    let spool: Spool;
    let hasEnded = false;
    try {
      mkdirSync(spoolDir(), { recursive: true });
      if (agent) observer.send({ type: "spool", spool: join(spoolDir(), name) });
      const started = agent ?? observer.startAgent(words, options, join(spoolDir(), name));
      const intake = this.#intake(name, { session: session.id, root: await rootOf(session), named });
      spool = { session: session.id, intake, hasEnded: () => hasEnded, observer, scope, named };
      const firstScope = await this.#scopeOf(session, scope);
      observer.send({ type: "turn", turn: turnOf(session) });
      observer.send({ type: "scope", scope: firstScope });
      this.#spools.add(spool);
      void observer.ended.then(() => {
        hasEnded = true;
        if (observer.crash) log(`session ${session.id}: ${observer.crash}`);
        return this.#read(spool);
      });
      const result = await started;
      // A spare that has died says nothing about whether a new observer would work.
      return "refused" in result && wasSpare && observer.crash ? this.launch(session, words, options) : result;
    } catch (error) {
      observer.abandon();
      throw error;
    }
  }

  /** Tells the session's observers the new turn and the current ignore rules. */
  async turnStarts(session: Session): Promise<void> {
    await Promise.all(
      this.#of(session.id).map(async ({ observer, scope, named }) => {
        named?.clear();
        observer?.send({ type: "turn", turn: turnOf(session) });
        if (scope) observer?.send({ type: "scope", scope: await this.#scopeOf(session, scope) });
      }),
    );
  }

  /** Prepares for the daemon's first agent. */
  prepareFirst(): void {
    this.#spare.prepareFirst();
  }

  /** Prepares for the next agent. The end of a turn is a good time, because that turn's agent no longer needs a processor. */
  turnEnded(): void {
    this.#spare.prepare();
  }

  /** Ends the spare observer for good, as the daemon stops. */
  closeSpare(): Promise<void> {
    return this.#spare.close();
  }

  /** Notes that the agent said it will edit these files, so they are listed one by one even if git ignores them. */
  name(session: string, paths: string[]): void {
    for (const { named } of this.#of(session)) for (const path of paths) named?.add(path);
  }

  /**
   * Resolves once the store has every finished write of `session`, or of all sessions. With `evenOpen`, it also has the
   * files that are still open for writing, as they are so far.
   */
  async flush(session: string | undefined, evenOpen: boolean): Promise<void> {
    await Promise.all(
      this.#of(session).map(async (spool) => {
        await spool.observer?.flush(evenOpen);
        await this.#read(spool);
      }),
    );
  }

  /** Waits briefly for an earlier daemon's observers to end. They cannot be asked to flush, but do so as they end. */
  async awaitOrphans(session: string): Promise<void> {
    const isLeft = () => this.#of(session).some(({ observer, hasEnded }) => !observer && !hasEnded());
    for (const deadline = Date.now() + ORPHAN_GRACE_MS; isLeft() && Date.now() < deadline; ) await sleep(10);
  }

  /** Drops the spools of a session that is being deleted. An observer that still writes to one has it dropped too. */
  async discard(session: string): Promise<void> {
    for (const spool of this.#of(session)) {
      spool.isDiscarded = true;
      await this.#read(spool);
    }
  }

  #of(session: string | undefined): Spool[] {
    return [...this.#spools].filter((spool) => (session ?? spool.session) === spool.session);
  }

  #intake(name: string, owner: { session: string; root: string; named?: Set<string> }): SpoolIntake {
    const recorded = (changes: NewChange[]) => this.#listener.recorded(owner.session, changes);
    return new SpoolIntake(join(spoolDir(), name), this.#log, { ...owner, recorded });
  }

  async #scopeOf(session: Session, scope: ScopeReader) {
    return scope.current(await recordedFolders(session), session.record.pointer?.ref);
  }

  #onEvent(session: Session, spool: Spool, event: ObserverEvent): void {
    if (event.type === "wrote") {
      void this.#read(spool);
    } else if (event.type === "obstructed") {
      this.#listener.obstructed(session, event.reason);
    } else {
      this.#listener
        .unobserved(session, `unobserved ${spool.observer?.pid} ${event.command}`, event.stage)
        .catch((error) => log("could not record a command by snapshots", error))
        .finally(() => spool.observer?.send({ type: "proceed", command: event.command }));
    }
  }

  /**
   * Moves a spool into the store, and never rejects. What cannot be stored now, as on a full disk, is tried again
   * later.
   */
  async #read(spool: Spool): Promise<void> {
    const hasEnded = spool.hasEnded();
    try {
      await (spool.isDiscarded ? spool.intake.discard() : spool.intake.read(hasEnded));
      if (hasEnded) this.#spools.delete(spool);
      else if (!spool.observer) this.#retryLater();
    } catch (error) {
      if (!this.#retry) log(`could not store the changes of session ${spool.session} yet`, error);
      this.#retryLater();
    }
  }

  #retryLater(): void {
    this.#retry ??= setTimeout(() => {
      this.#retry = undefined;
      for (const spool of this.#spools) void this.#read(spool);
    }, RETRY_MS);
  }
}

function turnOf(session: Session): { turn: number; seq: number } {
  const { turn, seq } = currentTurn(session);
  return { turn, seq };
}
