// Records every change: the edits that we write ourselves, and what agents' processes do. The latter are observed where
// the system allows it, and otherwise inferred from snapshots.
import { EventEmitter } from "node:events";
import { type AgentProcess, type LaunchOptions, spawnDirectly } from "../agents/process.ts";
import { readConfig } from "../platform/config.ts";
import { orNothing, tryStat } from "../platform/disk.ts";
import { unobservedCommand } from "../platform/install.ts";
import { log } from "../platform/log.ts";
import { isInside } from "../platform/paths.ts";
import type { Receipt } from "../protocol/blocks.ts";
import type { Recording } from "../protocol/sessions.ts";
import { describeRecording } from "../protocol/wording.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Database } from "../store/database.ts";
import { ChangeLog, type NewChange } from "./change-log.ts";
import { realTarget } from "./files.ts";
import { Circumstances } from "./hunks/circumstances.ts";
import { NamedFiles } from "./named-files.ts";
import { Observations } from "./observed/observations.ts";
import { Reads } from "./reads.ts";
import { receiptOf } from "./session-diff.ts";
import { currentTurn, recordedFolders } from "./session-roots.ts";
import { SnapshotRecorder } from "./snapshots/snapshot-recorder.ts";
import type { CanWrite } from "./snapshots/watched-tree.ts";
import { UnobservedCommands } from "./unobserved-commands.ts";
import { keep, onDisk, type Version } from "./versions.ts";

/** Returns the reason why no agent can be observed here, if one is known without trying. */
export function obstacleToObserving(): string | undefined {
  if (process.platform !== "linux") return "only Linux lets us observe writes";
  return readConfig().recording.observe ? undefined : "recording.observe is false in the config";
}

interface TrackerEvents {
  changed: [{ session?: string; paths: string[] }];
  /** The session's own processes, and not the daemon, have changed these files. */
  recorded: [session: string, changes: NewChange[]];
  /** An editor or the daemon, and not a command, has written these files. */
  written: [paths: string[]];
}

export class Tracker extends EventEmitter<TrackerEvents> {
  readonly log: ChangeLog;
  readonly reads: Reads;
  readonly #circumstances = new Circumstances();
  readonly #named: NamedFiles;
  readonly #observations: Observations;
  readonly #snapshots: SnapshotRecorder;
  readonly #unobserved: UnobservedCommands;
  /** The sessions whose latest agent process runs under an observer. */
  readonly #observed = new WeakSet<Session>();
  readonly #pending = new WeakMap<Session, Promise<unknown>>();
  #storeFlush: Promise<void> | undefined;

  constructor(db: Database, sessions: Sessions) {
    super();
    sessions.on("turnStarted", (session) => this.#delayNextCall(session, this.#observations.turnStarts(session)));
    sessions.on("turnStarted", (session) => this.#delayNextCall(session, this.#circumstances.turnStarts(session)));
    sessions.on("turnEnded", (session) => this.#observed.has(session) && this.#observations.turnEnded());
    sessions.on(
      "callEnded",
      (session, call) => void this.callEnded(session, call).then(() => this.#flushStoreInBackground()),
    );
    this.log = new ChangeLog(db, (change) => this.#circumstances.of(change));
    this.reads = new Reads(this.log);
    this.#named = new NamedFiles(this.log);
    this.#snapshots = new SnapshotRecorder(this.log, {
      recorded: (session, changes, paths) => this.#recorded(session, changes, paths),
      flushObservers: () => this.#observations.flush(undefined, true),
    });
    this.#unobserved = new UnobservedCommands(this.log, this.#snapshots);
    this.#observations = new Observations(this.log, {
      recorded: (session, changes) => {
        for (const { path, before, after, at } of changes) this.#snapshots.noteKnownWrite(path, { before, after, at });
        this.#recorded(
          session,
          changes,
          changes.map(({ path }) => path),
        );
      },
      unobserved: (session, command, stage) => this.#unobserved[stage](session, command),
      obstructed: (session, reason) => this.#stopObserving(session, reason),
    });
  }

  /** Whether copies may be in use that no stored change refers to yet. */
  get busy(): boolean {
    return this.#snapshots.busy || this.#named.busy;
  }

  /** Starts the session's agent, under an observer if it can. */
  async launch(session: Session, words: [string, ...string[]], options: LaunchOptions): Promise<AgentProcess> {
    const obstacle = session.record.observerObstacle ?? obstacleToObserving();
    const launched = obstacle ? { refused: obstacle } : await this.#observations.launch(session, words, options);
    const reason = "refused" in launched ? launched.refused : undefined;
    this.#observed[reason ? "delete" : "add"](session);
    this.#noteRecording(session, { method: reason ? "inferred" : "observed", reason });
    return "refused" in launched ? spawnDirectly(words, options) : launched;
  }

  /** Returns the arguments to put before a command so that it leaves the filter, once the session has given that up. */
  escapeFor(session: Session): string[] {
    return this.#observed.has(session) && session.record.observerObstacle ? [unobservedCommand] : [];
  }

  /** Resolves with what the session's ending turn has changed, once all of its calls are accounted for. */
  async makeReceipt(session: Session): Promise<Receipt | undefined> {
    await this.callEnded(session);
    return receiptOf(this.log, session);
  }

  /** Resolves once the turn's changes will be recorded, for an agent that may act without asking. */
  async prepareRecording(session: Session): Promise<void> {
    await this.settled(session);
    if (!this.#observed.has(session)) await this.#snapshots.open(session);
  }

  /**
   * Starts recording a call, and resolves once it may run. The `files` it names are followed even outside the project.
   */
  async callStarts(
    session: Session,
    call: string,
    { files = [], canWrite }: { files?: string[]; canWrite?: CanWrite } = {},
  ): Promise<void> {
    if (this.#observed.has(session)) {
      const folders = await recordedFolders(session);
      const isRecorded = (file: string) => !file.includes("/.git/") && folders.some((folder) => isInside(folder, file));
      this.#unobserved.callStarts(session, call, canWrite);
      this.#observations.name(session.id, files);
      this.#named.expect(
        currentTurn(session),
        call,
        files.filter((file) => !isRecorded(file)),
      );
    } else {
      await this.#snapshots.open(session, call, { canWrite });
      this.#named.expect(currentTurn(session), call, files);
    }
  }

  /** Records that a call which has not asked for consent may be running from now on. */
  callIsAnnounced(session: Session, call: string, mayWrite: boolean): void {
    this.#snapshots.announce(session, call, mayWrite);
    if (mayWrite) this.#unobserved.callStarts(session, call);
  }

  /** Records that the user has accepted what `call` is about to write to these files, so that it needs no review. */
  callIsAccepted(session: Session, call: string, files: string[]): void {
    this.#circumstances.accept(session.id, call, files);
  }

  /** Records that the call is waiting for consent, so it cannot have written anything yet. */
  callAsks(session: Session, call: string): void {
    this.#snapshots.announce(session, call, false);
  }

  /**
   * Records what a call changed, or without one all the session's calls. An `unrun` call changed nothing. Never
   * rejects.
   */
  callEnded(session: Session, call?: string, unrun?: "unrun"): Promise<unknown> {
    const changed = this.#named.take(session.id, call);
    const named = changed.map(({ path }) => path);
    const closing = Promise.all([
      this.#unobserved.callEnded(session, call),
      this.#snapshots.close(session, call, unrun, named),
    ]);
    const flushing = call === undefined ? this.#observations.awaitOrphans(session.id) : Promise.resolve();
    const recording = Promise.all([
      closing,
      flushing.then(() => this.#observations.flush(session.id, call === undefined)),
    ]);
    return this.#delayNextCall(
      session,
      recording
        .then(() => unrun || this.wrote(session.id, this.#named.record(changed)))
        .finally(() => this.#circumstances.callEnded(session.id, call)),
    );
  }

  /** Resolves once the calls that have ended are accounted for. */
  async settled(session: Session): Promise<void> {
    await Promise.all([this.#pending.get(session), this.#snapshots.settled(session)]);
  }

  /** Resolves once the record has all that the session's processes have written so far, its background jobs included. */
  async catchUp(session: Session): Promise<void> {
    await this.#snapshots.settled(session, true);
    await this.#observations.flush(session.id, true);
  }

  /** Resolves once the record has every session's finished writes. */
  flushAll(): Promise<unknown> {
    return this.#observations.flush(undefined, false);
  }

  /** Has an observer load for the daemon's first session. An invalid config must not stop the daemon from starting. */
  prepareSpare(): void {
    if (orNothing(() => !obstacleToObserving())) this.#observations.prepareFirst();
  }

  /** Ends the processes that wait for a later session, as the daemon stops. */
  closeSpare(): Promise<void> {
    return this.#observations.closeSpare();
  }

  /** Resolves once nothing more will be recorded of the stopped session, which is being deleted. */
  async forget(session: Session): Promise<void> {
    await this.settled(session);
    await this.#observations.discard(session.id);
  }

  /** Deletes the snapshots of these trees, which are only a cache. Call this only while the tracker is not `busy`. */
  discardSnapshots(roots: string[]): Promise<void> {
    return this.#snapshots.discard(roots);
  }

  /** Records what the calls that a killed daemon left open have changed. */
  recover(): Promise<unknown> {
    return Promise.all([this.#snapshots.closeLeftovers(), this.flushAll()]);
  }

  waitsForUser(session: Session): void {
    this.#snapshots.waitsForUser(session);
  }

  /** Reports files that the daemon wrote itself, so that no running command is blamed and clients are told. */
  wrote(session: string | undefined, writes: { path: string; before: Version; after: Version }[]): void {
    for (const { path, before, after } of writes)
      this.#snapshots.noteKnownWrite(path, { before, after, at: Date.now() });
    if (writes.length === 0) return;
    const paths = writes.map(({ path }) => path);
    this.emit("written", paths);
    this.emit("changed", { session, paths });
  }

  /**
   * Notes an editor's save or read, so that it is not blamed on a command. `modifiedAt` is the file's mtime then, in
   * ms.
   */
  editorTouched(file: string, wrote: boolean, modifiedAt?: number): void {
    const path = realTarget(file);
    if (wrote) this.emit("written", [path]);
    if (!this.#snapshots.isWatching(path)) return;
    const after = keep(this.log.db, onDisk(path));
    // News of a read can arrive after the save that followed it, and then says nothing of what the file held before.
    if (!wrote && modifiedAt !== undefined && Math.abs((tryStat(path)?.mtimeMs ?? 0) - modifiedAt) > 0.5) return;
    this.#snapshots.noteKnownWrite(path, { before: wrote ? undefined : after, after, at: Date.now() });
  }

  /**
   * Starts sending the store's latest rows to the disk, unless that is under way, and does not wait. The next edit, which
   * does wait for the disk, then has little left to send.
   */
  #flushStoreInBackground(): void {
    this.#storeFlush ??= this.log.db
      .flush()
      .catch((error) => log("could not send the store to the disk", error))
      .finally(() => {
        this.#storeFlush = undefined;
      });
  }

  /** Makes the session's next call wait for `work`. */
  #delayNextCall(session: Session, work: Promise<unknown>): Promise<unknown> {
    const logged = work.catch((error) => log(`session ${session.id}: could not record changes`, error));
    const both = Promise.all([this.#pending.get(session), logged]).then(() => undefined);
    this.#pending.set(session, both);
    return both;
  }

  #recorded(session: string, changes: NewChange[], paths: string[]): void {
    try {
      this.log.db.transaction(() => {
        for (const { path, before, after, uncertain, ignored } of changes)
          if (after && !uncertain && !ignored?.endsWith("/"))
            this.reads.follow(session, path, before?.hash, after.hash);
      });
    } finally {
      if (paths.length > 0) this.emit("changed", { session, paths });
      this.emit("recorded", session, changes);
    }
  }

  #noteRecording(session: Session, recording: Recording, isObstructed = false): void {
    const known = session.record.recording;
    const isNew = known?.method !== recording.method || known.reason !== recording.reason;
    if (isNew || isObstructed) session.setRecording(recording, isObstructed);
    if (isNew && recording.reason) session.addNotice("info", describeRecording(recording));
  }

  /**
   * Switches a session to snapshots. Its next agent has no filter, and until then the commands that we wrap leave it.
   */
  #stopObserving(session: Session, reason: string): void {
    if (session.record.observerObstacle) return;
    session.tellModel(
      `A command may have failed because ${reason}. That is mended now, so run it again if you still need it.`,
    );
    this.#noteRecording(session, { method: "inferred", reason }, true);
    session.restartAgent();
  }
}
