// One project tree while commands run in it. It is snapshotted whenever one starts or ends, and what differs from
// the snapshot before goes to the calls that ran in between.
import { join, relative } from "node:path";
import { readConfig } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import type { Gap } from "../protocol/changes.ts";
import { messageOf } from "../protocol/errors.ts";
import { type Sighting, unexplained } from "./attribution.ts";
import type { ChangeLog, NewChange, TurnKey } from "./change-log.ts";
import { difference, skippedSummary } from "./snapshots/difference.ts";
import { type Snapshot, SnapshotRepository } from "./snapshots/repository.ts";

/** After a snapshot ran out of time, commands do not wait for another for this long. */
const REST_MS = 10 * 60_000;
const TOO_SLOW = "the project takes too long to snapshot";

export interface Caller {
  key: TurnKey;
  /** What the session's paths are relative to. */
  root: string;
}

/** A session that has calls running in the tree. */
export interface Watch extends Caller {
  calls: Set<string>;
  /** The user may have changed files too, unseen. */
  uncertain: boolean;
  /**
   * Of an agent that may act without asking: the calls that it has announced, and may be running. Such a watch lasts
   * for the whole turn, since a snapshot taken on that news could come too late. With no call, it is given no changes.
   */
  unasked?: Set<string>;
}

export function isActing({ calls, unasked }: Watch): boolean {
  return !unasked || calls.size + unasked.size > 0;
}

export interface TreeListener {
  /** Absolute paths. */
  changed(session: string, paths: string[], changes: NewChange[]): void;
  skipped(session: string, gaps: Gap[]): void;
}

export class WatchedTree {
  readonly repository: SnapshotRepository;
  readonly watches = new Map<string, Watch>();
  readonly #log: ChangeLog;
  readonly #listener: TreeListener;
  readonly #sightings = new Map<string, Sighting[]>();
  #last: Snapshot | undefined;
  #queue: Promise<void> = Promise.resolve();
  #queued = 0;
  #restUntil = 0;

  constructor(root: string, changeLog: ChangeLog, listener: TreeListener) {
    this.repository = new SnapshotRepository(root);
    this.#log = changeLog;
    this.#listener = listener;
  }

  get busy(): boolean {
    return this.watches.size > 0 || this.#queued > 0;
  }

  get settled(): Promise<void> {
    return this.#queue;
  }

  sight(path: string, sighting: Sighting): void {
    this.#sightings.set(path, [...(this.#sightings.get(path) ?? []), sighting]);
  }

  /** Takes up the calls that a killed daemon left open. Anyone may have changed the tree since. */
  resume(caller: Caller, snapshot: Snapshot): void {
    this.#last = snapshot;
    this.watches.set(caller.key.session, { ...caller, calls: new Set(), uncertain: true });
  }

  /** Without `call`, stands by for the rest of the turn. */
  open({ key, root }: Caller, call?: string): Promise<void> {
    return this.#inOrder(async () => {
      const watch: Watch = this.watches.get(key.session) ?? { key, root, calls: new Set<string>(), uncertain: false };
      await this.#advance(watch);
      if (call === undefined) watch.unasked = new Set();
      else watch.calls.add(call);
      this.watches.set(key.session, watch);
      if (!this.#last) return;
      const gaps = this.#seenFrom(watch, skippedSummary(this.#last));
      for (const gap of gaps) this.#log.addGap(key, gap);
      this.#listener.skipped(key.session, gaps);
    });
  }

  /** Without `call`, closes all of the session's. One that is `unrun` has changed nothing. `named` are the files that it was allowed to write. */
  close(session: string, call?: string, unrun?: "unrun", named: string[] = []): Promise<void> {
    return this.#inOrder(async () => {
      const watch = this.watches.get(session);
      if (!watch || (call !== undefined && !watch.calls.has(call) && !watch.unasked?.has(call))) return;
      if (!unrun) await this.#advance(watch, named);
      for (const calls of [watch.calls, watch.unasked]) calls?.delete(call ?? "");
      if (call === undefined || (watch.calls.size === 0 && !watch.unasked)) this.watches.delete(session);
      else if (!isActing(watch)) watch.uncertain = false;
    });
  }

  #seenFrom({ root }: Caller, gaps: Required<Gap>[]): Gap[] {
    const prefix = relative(root, this.repository.root);
    return prefix ? gaps.map(({ path, reason }) => ({ path: `${prefix}/${path}`, reason })) : gaps;
  }

  #inOrder(work: () => Promise<void>): Promise<void> {
    this.#queued++;
    this.#queue = this.#queue
      .then(work)
      .then(() => this.#remember())
      .catch((error) => log(`could not follow ${this.repository.root}`, error))
      .finally(() => this.#queued--);
    return this.#queue;
  }

  /** So that the next daemon can tell what a command did while this one was killed. */
  #remember(): void {
    const { db } = this.#log;
    const { root } = this.repository;
    const callers = [...this.watches.values()].map((watch): Caller => ({ key: watch.key, root: watch.root }));
    if (callers.length > 0 && this.#last) {
      db.run(
        "INSERT OR REPLACE INTO open_calls VALUES (?, ?)",
        root,
        JSON.stringify({ root, callers, snapshot: this.#last }),
      );
    } else {
      db.run("DELETE FROM open_calls WHERE root = ?", root);
      this.#last = undefined;
    }
  }

  /** A failure never holds a turn up: it is recorded as a gap, for `cause` and for all that are open. */
  async #advance(cause: Watch, named: string[] = []): Promise<void> {
    const previous = this.#last;
    const watches = [...this.watches.values()].filter(isActing);
    this.#last = undefined;
    try {
      if (Date.now() < this.#restUntil) throw new Error(TOO_SLOW);
      const { max_files: files, max_megabytes, max_seconds: seconds } = readConfig().snapshots;
      const takenAt = Date.now();
      const take = () => this.repository.take({ files, seconds, bytes: max_megabytes * 2 ** 20 });
      // Once more, because git fails on a file that shrinks while it is read.
      const snapshot = await take().catch((error) => (error.name === "AbortError" ? Promise.reject(error) : take()));
      this.#last = snapshot;
      if (previous && watches.length > 0) await this.#attribute(previous, snapshot, takenAt, watches, named);
      else unexplained([], this.#sightings, takenAt);
    } catch (error) {
      const timedOut = (error as Error).name === "AbortError";
      if (timedOut) this.#restUntil = Date.now() + REST_MS;
      else if (Date.now() >= this.#restUntil) this.repository.discard();
      log(`no snapshot of ${this.repository.root}`, error);
      this.#last = undefined;
      const gap = { reason: `a command's changes were not captured: ${timedOut ? TOO_SLOW : messageOf(error)}` };
      for (const { key } of [cause, ...watches]) this.#log.addGap(key, gap);
      this.#listener.skipped(cause.key.session, [gap]);
    }
  }

  async #attribute(from: Snapshot, to: Snapshot, takenAt: number, watches: Watch[], named: string[]): Promise<void> {
    const { files, unseen } = await difference(this.#log.db, this.repository, from, to, [...this.#sightings.keys()]);
    const segments = unexplained(files, this.#sightings, takenAt);
    const absolute = (path: string) => join(this.repository.root, path);
    const paths = [...segments, ...unseen].map(({ path }) => absolute(path));
    if (paths.length === 0) return;

    for (const watch of watches) {
      // The next call may be announced while this snapshot is taken, which casts no doubt on a reviewed edit.
      const isUncertain = (path: string) =>
        watch.uncertain || watches.length > 1 || (Boolean(watch.unasked?.size) && !named.includes(absolute(path)));
      const changes = segments.map(
        ({ path, origin, ...segment }): NewChange => ({
          ...watch.key,
          ...segment,
          kind: "agent",
          path: absolute(path),
          origin: origin && absolute(origin),
          uncertain: isUncertain(path),
        }),
      );
      this.#log.db.durably(() => {
        for (const change of changes) this.#log.add(change);
        for (const gap of this.#seenFrom(watch, unseen)) this.#log.addGap(watch.key, gap);
      });
      this.#listener.changed(watch.key.session, paths, changes);
    }
  }
}
