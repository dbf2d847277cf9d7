// Watches one project tree while commands run in it. A snapshot is taken whenever one starts or ends, and what differs
// from the one before is attributed to the calls that ran in between. That earlier snapshot may hold the only copy of a
// file, so after a failure the comparison stays pending and is retried until it is in the store.
import { join, relative } from "node:path";
import { readConfig } from "../../platform/config.ts";
import { tryStat } from "../../platform/disk.ts";
import { log } from "../../platform/log.ts";
import { inSlices } from "../../platform/slices.ts";
import type { Gap } from "../../protocol/changes.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ChangeLog, NewChange, TurnKey } from "../change-log.ts";
import { type KnownWrite, type Segment, unexplained } from "./attribution.ts";
import { type Difference, difference, SnapshotLost, skippedSummary } from "./difference.ts";
import { type Snapshot, SnapshotRepository } from "./repository.ts";

/** After a snapshot ran out of time, commands do not wait for another for this long. */
const REST_MS = 10 * 60_000;
const RETRY_MS = 5000;
const TOO_SLOW = "the project takes too long to snapshot";

export interface Caller {
  key: TurnKey;
  /** The folder that the session's paths are relative to. */
  root: string;
}

/** Whether a call's sandbox lets it write an absolute path. */
export type CanWrite = (path: string) => boolean;

export interface CallOptions {
  canWrite?: CanWrite;
  /** True when what changes from now on may just as well be the user's work. */
  uncertain?: boolean;
}

/** A session that has calls running in the tree. */
export interface Watch extends Caller {
  /** The running calls, each with what its sandbox lets it write. A call with no sandbox has no `CanWrite`. */
  calls: Map<string, CanWrite | undefined>;
  /** True when the user may have changed files too, without our seeing it. */
  uncertain: boolean;
  /**
   * The announced calls that may be running, for an agent that may act without asking. Its watch lasts the whole turn,
   * since a snapshot taken on an announcement could come too late. While no call runs, it is given no changes.
   */
  unasked?: Set<string>;
}

export function isActing({ calls, unasked }: Watch): boolean {
  return !unasked || calls.size + unasked.size > 0;
}

function couldWrite({ calls, unasked }: Watch, path: string): boolean {
  return calls.size === 0 || Boolean(unasked?.size) || calls.values().some((canWrite) => canWrite?.(path) ?? true);
}

export interface TreeListener {
  /** Called with newly recorded changes. `paths`, which are absolute, also has changed files that have no copy. */
  recorded(session: string, changes: NewChange[], paths: string[]): void;
  /** Whether a command in another tree, around this one or inside it, may be writing the file. */
  isContested(path: string): boolean;
  /** Resolves once every write whose author is known has been passed to `noteKnownWrite`. */
  flushObservers(): Promise<unknown>;
}

/** The time from one snapshot to the next, with the calls that ran in it. */
interface Interval {
  from: Snapshot;
  watches: Watch[];
  /** The files that the calls were allowed to edit. */
  named: string[];
  to?: Snapshot;
  takenAt?: number;
  /** If the second snapshot had to be put off, the files that differed when it was due, each with its `ctime`. */
  differed?: Map<string, number | undefined>;
  isLate?: boolean;
  /** What is still to be stored, once the snapshots have been compared. */
  left?: { changes: NewChange[]; unseen: Difference["unseen"] };
}

export class WatchedTree {
  readonly repository: SnapshotRepository;
  readonly watches = new Map<string, Watch>();
  usedAt = Date.now();
  readonly #log: ChangeLog;
  readonly #listener: TreeListener;
  readonly #knownWrites = new Map<string, KnownWrite[]>();
  readonly #pendingIntervals: Interval[] = [];
  #last: Snapshot | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #queued = 0;
  #restUntil = 0;
  #retry: NodeJS.Timeout | undefined;

  constructor(root: string, changeLog: ChangeLog, listener: TreeListener) {
    this.repository = new SnapshotRepository(root);
    this.#log = changeLog;
    this.#listener = listener;
  }

  get busy(): boolean {
    return this.watches.size > 0 || this.#queued > 0 || this.#pendingIntervals.length > 0;
  }

  get settled(): Promise<unknown> {
    return this.#queue;
  }

  mayBeWriting(path: string): boolean {
    return this.watches.values().some((watch) => isActing(watch) && couldWrite(watch, path));
  }

  noteKnownWrite(path: string, known: KnownWrite): void {
    this.#knownWrites.set(path, [...(this.#knownWrites.get(path) ?? []), known]);
  }

  /** Takes up the calls that a killed daemon left open. Anyone may have changed the tree since. */
  resume(caller: Caller, snapshot: Snapshot): void {
    this.#last = snapshot;
    this.watches.set(caller.key.session, { ...caller, calls: new Map(), uncertain: true });
  }

  /** Starts watching a call, or without one the rest of the turn. Resolves with what the snapshot lacks. */
  open({ key, root }: Caller, call?: string, { canWrite, uncertain = false }: CallOptions = {}): Promise<Gap[]> {
    return this.#inOrder(async () => {
      const watch: Watch = this.watches.get(key.session) ?? { key, root, calls: new Map(), uncertain: false };
      if (!this.#last && this.#pendingIntervals.length === 0) this.repository.discardIfBloated();
      const failure = await this.#advance();
      if (call === undefined) watch.unasked = new Set();
      else watch.calls.set(call, canWrite);
      watch.uncertain ||= uncertain;
      this.watches.set(key.session, watch);
      const gaps = this.#last
        ? this.#seenFrom(watch, skippedSummary(this.#last))
        : [{ reason: `a command's changes were not captured: ${failure}` }];
      for (const gap of gaps) this.#log.addGap(key, gap);
      return gaps;
    });
  }

  /**
   * Stops watching a call, or without one all the session's calls. An `unrun` call has changed nothing. `named` are the
   * files that it was allowed to write. Resolves with what could not be recorded yet.
   */
  close(session: string, call?: string, unrun?: "unrun", named: string[] = []): Promise<Gap[]> {
    if (!this.watches.has(session) && this.#queued === 0) return Promise.resolve([]);
    return this.#inOrder(async () => {
      const watch = this.watches.get(session);
      if (!watch || (call !== undefined && !watch.calls.has(call) && !watch.unasked?.has(call))) return [];
      const failure = unrun ? undefined : await this.#advance(named);
      for (const calls of [watch.calls, watch.unasked]) calls?.delete(call ?? "");
      if (call === undefined || (watch.calls.size === 0 && !watch.unasked)) this.watches.delete(session);
      else if (!isActing(watch)) watch.uncertain = false;
      return failure && this.#pendingIntervals.length > 0
        ? [{ reason: `a command's changes, until this passes: ${failure}` }]
        : [];
    });
  }

  /** Tries again to record the intervals that are still pending. */
  retry(): Promise<unknown> {
    return this.#pendingIntervals.length === 0 ? this.settled : this.#inOrder(() => this.#advance().then(() => []));
  }

  #seenFrom({ root }: Caller, gaps: Required<Gap>[]): Gap[] {
    const prefix = relative(root, this.repository.root);
    return prefix ? gaps.map(({ path, reason }) => ({ path: `${prefix}/${path}`, reason })) : gaps;
  }

  /** Queues `work` behind earlier work on this tree. A failure is only logged, so that it never holds a turn up. */
  #inOrder(work: () => Promise<Gap[]>): Promise<Gap[]> {
    this.#queued++;
    const result = this.#queue
      .then(work)
      .finally(() => this.#remember())
      .catch((error) => {
        log(`could not follow ${this.repository.root}`, error);
        return [];
      })
      .finally(() => this.#queued--);
    this.#queue = result;
    return result;
  }

  /** Stores the open calls, so that the next daemon can tell what a command did while this one was killed. */
  #remember(): void {
    const { db } = this.#log;
    const { root } = this.repository;
    const watches = [...this.#pendingIntervals.flatMap((interval) => interval.watches), ...this.watches.values()];
    const snapshot = this.#pendingIntervals[0]?.from ?? this.#last;
    this.usedAt = Date.now();
    clearTimeout(this.#retry);
    if (this.#pendingIntervals.length > 0) this.#retry = setTimeout(() => void this.retry(), RETRY_MS).unref();
    if (this.watches.size === 0) this.#last = undefined;
    if (watches.length === 0) this.#knownWrites.clear();
    const callers = watches.map((watch): Caller => ({ key: watch.key, root: watch.root }));
    if (callers.length > 0 && snapshot)
      db.run("INSERT OR REPLACE INTO open_calls VALUES (?, ?)", root, JSON.stringify({ root, callers, snapshot }));
    else db.run("DELETE FROM open_calls WHERE root = ?", root);
  }

  /** Takes a snapshot, and records what the open calls did since the last. Resolves with the cause of a failure. */
  async #advance(named: string[] = []): Promise<string | undefined> {
    const watches = [...this.watches.values()]
      .filter(isActing)
      .map((watch) => ({ ...watch, calls: new Map(watch.calls), unasked: watch.unasked && new Set(watch.unasked) }));
    if (this.#last && watches.length > 0) this.#pendingIntervals.push({ from: this.#last, watches, named });
    this.#last = undefined;
    const takenAt = Date.now();
    try {
      this.#last = await this.#take();
      for (const interval of this.#pendingIntervals)
        if (!interval.to) Object.assign(interval, { to: this.#last, takenAt });
      await this.#listener.flushObservers();
      if (this.#pendingIntervals.length === 0) unexplained([], this.#knownWrites, takenAt);
      for (let interval = this.#pendingIntervals[0]; interval; interval = this.#pendingIntervals[0]) {
        await this.#attribute(interval).catch((error) => this.#giveUpIfLost(interval, error));
        this.#pendingIntervals.shift();
      }
      return undefined;
    } catch (error) {
      log(`no snapshot of ${this.repository.root}`, error);
      for (const interval of this.#pendingIntervals) if (!interval.to && !interval.isLate) await this.#putOff(interval);
      return messageOf(error);
    }
  }

  async #take(): Promise<Snapshot> {
    if (Date.now() < this.#restUntil) throw new Error(TOO_SLOW);
    const { max_files: files, max_megabytes, max_seconds: seconds } = readConfig().snapshots;
    const take = () => this.repository.take({ files, seconds, bytes: max_megabytes * 2 ** 20 });
    try {
      return await take().catch((error) =>
        error.name === "AbortError" ? Promise.reject(error) : this.repository.rebuild().then(take),
      );
    } catch (error) {
      if ((error as Error).name !== "AbortError") throw error;
      this.#restUntil = Date.now() + REST_MS;
      this.repository.noteCoverage([TOO_SLOW]);
      throw new Error(TOO_SLOW);
    }
  }

  /** Notes which files differ when a snapshot has failed. That needs no disk space, so it often still works. */
  async #putOff(interval: Interval): Promise<void> {
    interval.isLate = true;
    const paths =
      Date.now() < this.#restUntil
        ? undefined
        : await this.repository.differingFrom(interval.from).catch(() => undefined);
    interval.differed = paths && new Map(paths.map((path) => [path, this.#ctimeOf(path)]));
  }

  #ctimeOf(path: string): number | undefined {
    return tryStat(join(this.repository.root, path))?.ctimeMs;
  }

  #giveUpIfLost({ watches }: Interval, error: unknown): void {
    if (!(error instanceof SnapshotLost)) throw error;
    const gap = { reason: `a command's changes were not captured: ${error.message}` };
    for (const { key } of watches) this.#log.addGap(key, gap);
  }

  async #attribute(interval: Interval): Promise<void> {
    const { db } = this.#log;
    if (!interval.left) {
      const { from, to = from, takenAt = 0 } = interval;
      const { files, unseen } = await difference(db, this.repository, from, to, [...this.#knownWrites.keys()]);
      const segments = unexplained(files, this.#knownWrites, takenAt);
      interval.left = { changes: segments.flatMap((segment) => this.#changesOf(segment, interval)), unseen };
    }

    const { left } = interval;
    let stored: NewChange[] = [];
    await inSlices([...left.changes], (change) => stored.push(change) && this.#log.add(change), {
      around: (slice) => db.transaction(slice),
      onPause: () => {
        left.changes.splice(0, stored.length);
        for (const [session, changes] of Map.groupBy(stored, (change) => change.session))
          this.#listener.recorded(
            session,
            changes,
            changes.map(({ path }) => path),
          );
        stored = [];
      },
    });
    for (const watch of interval.watches) {
      const unseen = left.unseen.filter(({ path }) => couldWrite(watch, join(this.repository.root, path)));
      for (const gap of this.#seenFrom(watch, unseen)) this.#log.addGap(watch.key, gap);
      this.#listener.recorded(
        watch.key.session,
        [],
        unseen.map(({ path }) => join(this.repository.root, path)),
      );
    }
    await db.flush();
  }

  /** Returns one change for each session that may have made this difference. */
  #changesOf({ path: name, origin, ...segment }: Segment, { watches, named, isLate, differed }: Interval): NewChange[] {
    const absolute = (path: string) => join(this.repository.root, path);
    const path = absolute(name);
    if (differed && !differed.has(name)) return [];
    const writers = watches.filter((watch) => couldWrite(watch, path));
    const hasChangedSince = isLate && (!differed || differed.get(name) !== this.#ctimeOf(name));
    const isShared = writers.length > 1 || hasChangedSince || this.#listener.isContested(path);
    return writers.map(({ key, uncertain, unasked }) => ({
      ...key,
      ...segment,
      kind: "agent",
      path,
      origin: origin && absolute(origin),
      inferred: true,
      // The next call may be announced while this snapshot is taken, which casts no doubt on a reviewed edit.
      uncertain: uncertain || isShared || (Boolean(unasked?.size) && !named.includes(path)),
    }));
  }
}
