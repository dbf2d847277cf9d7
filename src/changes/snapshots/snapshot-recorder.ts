// Records commands that are not observed, by comparing snapshots of each project tree from before and after them.
import { existsSync, mkdtempSync, renameSync } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { isInside, scratchDir } from "../../platform/paths.ts";
import type { Gap } from "../../protocol/changes.ts";
import { describeGap } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { ChangeLog, NewChange } from "../change-log.ts";
import { currentTurn, recordedFolders, rootOf } from "../session-roots.ts";
import type { KnownWrite } from "./attribution.ts";
import type { Snapshot } from "./repository.ts";
import { type Caller, type CallOptions, isActing, type Watch, WatchedTree } from "./watched-tree.ts";

/** A tree in which no command has run for this long is dropped from memory. Its snapshots stay on disk. */
const EVICT_MS = 10 * 60_000;

export interface SnapshotListener {
  /** Called with newly recorded changes. `paths` also has the files that changed but have no copy. */
  recorded(session: string, changes: NewChange[], paths: string[]): void;
  /** Resolves once the writes that were observed so far have been passed to `noteKnownWrite`. */
  flushObservers(): Promise<unknown>;
}

export class SnapshotRecorder {
  readonly #log: ChangeLog;
  readonly #listener: SnapshotListener;
  readonly #trees = new Map<string, WatchedTree>();
  /** The gaps that each session's history has mentioned. */
  readonly #warnedGaps = new WeakMap<Session, Set<string>>();

  constructor(changeLog: ChangeLog, listener: SnapshotListener) {
    this.#log = changeLog;
    this.#listener = listener;
    type OpenCalls = { root: string; callers: Caller[]; snapshot: Snapshot };
    for (const { root, callers, snapshot } of changeLog.db.documents<OpenCalls>("SELECT calls AS json FROM open_calls"))
      for (const caller of callers) this.#tree(root).resume(caller, snapshot);
    setInterval(() => this.#evict(), EVICT_MS).unref();
  }

  get busy(): boolean {
    return this.#busyTrees().length > 0;
  }

  /** Takes a snapshot before a call runs. Without `call`, it covers the whole turn of an agent that may act unasked. */
  async open(session: Session, call?: string, options: CallOptions = {}): Promise<void> {
    const caller = { key: currentTurn(session), root: await rootOf(session) };
    const folders = await recordedFolders(session);
    if (!session.isActive && !options.uncertain) return;
    const gaps = await Promise.all(folders.map((folder) => this.#tree(folder).open(caller, call, options)));
    this.#warnOfGaps(session, gaps.flat());
  }

  /** Records what a call changed, or without `call` all the session's calls. An `unrun` call has changed nothing. */
  async close(session: Session, call?: string, unrun?: "unrun", named?: string[]): Promise<void> {
    const gaps = await Promise.all(this.#busyTrees().map((tree) => tree.close(session.id, call, unrun, named)));
    this.#warnOfGaps(session, gaps.flat());
  }

  /** Closes the calls that a killed daemon left open and that no interrupted turn has closed. */
  async closeLeftovers(): Promise<void> {
    await Promise.all(this.#busyTrees().flatMap((tree) => [...tree.watches.keys()].map((id) => tree.close(id))));
  }

  /** Resolves once the calls that have ended are accounted for. With `retry`, also tries again what failed. */
  async settled(session: Session, retry = false): Promise<void> {
    await Promise.all(this.#treesOf(session).map((tree) => (retry ? tree.retry() : tree.settled)));
  }

  /** Notes whether a call that did not ask may be writing from now on. */
  announce(session: Session, call: string, mayWrite: boolean): void {
    for (const { unasked } of this.#watchesOf(session)) unasked?.[mayWrite ? "add" : "delete"](call);
  }

  /** Marks the session's running calls as uncertain, because the user may edit files while it waits for them. */
  waitsForUser(session: Session): void {
    for (const watch of this.#watchesOf(session)) watch.uncertain ||= isActing(watch);
  }

  isWatching(path: string): boolean {
    return this.#around(path).length > 0;
  }

  /** Notes a write whose author is known, so that it is cut out of what a running command seems to have done. */
  noteKnownWrite(path: string, known: KnownWrite, except?: WatchedTree): void {
    for (const tree of this.#around(path))
      if (tree !== except) tree.noteKnownWrite(relative(tree.repository.root, path), known);
  }

  /** The snapshots are moved away at once, so that a command which starts meanwhile gets new ones. */
  async discard(roots: string[]): Promise<void> {
    const bin = mkdtempSync(join(scratchDir(), "snapshots-"));
    for (const root of new Set(roots)) {
      const { repository } = this.#tree(root);
      if (existsSync(repository.folder)) renameSync(repository.folder, join(bin, basename(repository.folder)));
      repository.discard();
    }
    await rm(bin, { recursive: true });
  }

  #busyTrees(): WatchedTree[] {
    return [...this.#trees.values()].filter((tree) => tree.busy);
  }

  #around(path: string): WatchedTree[] {
    return this.#busyTrees().filter((tree) => isInside(tree.repository.root, path));
  }

  #treesOf({ record }: Session): WatchedTree[] {
    return this.#busyTrees().filter(
      ({ repository: { root } }) => root === record.root || record.secondary?.includes(root),
    );
  }

  #watchesOf(session: Session): Watch[] {
    return this.#treesOf(session).flatMap((tree) => tree.watches.get(session.id) ?? []);
  }

  #tree(root: string): WatchedTree {
    const known = this.#trees.get(root);
    if (known) return known;
    const tree: WatchedTree = new WatchedTree(root, this.#log, {
      flushObservers: () => this.#listener.flushObservers(),
      isContested: (path) => this.#around(path).some((other) => other !== tree && other.mayBeWriting(path)),
      recorded: (session, changes, paths) => {
        // A tree around this one, or inside it, sees the same change in its own snapshots.
        for (const { path, before, after, at } of changes) this.noteKnownWrite(path, { before, after, at }, tree);
        this.#listener.recorded(session, changes, paths);
      },
    });
    this.#trees.set(root, tree);
    return tree;
  }

  #evict(): void {
    for (const [root, tree] of this.#trees)
      if (!tree.busy && Date.now() - tree.usedAt > EVICT_MS) this.#trees.delete(root);
  }

  #warnOfGaps(session: Session, gaps: Gap[]): void {
    const told = this.#warnedGaps.get(session) ?? new Set();
    const news = gaps.map(describeGap).filter((words) => !told.has(words));
    if (news.length === 0) return;
    this.#warnedGaps.set(session, new Set([...told, ...news]));
    const text = ["Not in snapshots, so not reversible:", ...news].join("\n");
    session.addNotice("warning", text);
  }
}
