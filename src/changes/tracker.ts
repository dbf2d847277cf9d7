// Knows every change: edits that we write, and what commands do in between two snapshots.
import { EventEmitter } from "node:events";
import { relative } from "node:path";
import { isInside } from "../platform/paths.ts";
import type { Gap } from "../protocol/changes.ts";
import { describeGap } from "../protocol/wording.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import type { Database } from "../store/database.ts";
import { ChangeLog, type TurnKey } from "./change-log.ts";
import { realTarget } from "./files.ts";
import { NamedFiles } from "./named-files.ts";
import { Reads } from "./reads.ts";
import { projectRoot } from "./snapshots/project.ts";
import type { Snapshot } from "./snapshots/repository.ts";
import { keep, onDisk, type Version } from "./versions.ts";
import { type Caller, isActing, type Watch, WatchedTree } from "./watched-tree.ts";

export function currentTurn(session: Session): TurnKey {
  const { journal } = session.ledger;
  return { session: session.id, turn: journal.turns, seq: journal.promptOf(journal.turns)?.seq ?? 0 };
}

/** Fixed at first use, so that a session's paths keep their meaning when a repository comes or goes. */
export async function rootOf({ ledger }: Session): Promise<string> {
  const { cwd, rootless } = ledger.record;
  const root = ledger.record.root ?? (rootless ? cwd : await projectRoot(cwd));
  if (!ledger.record.root) ledger.update({ root });
  return root;
}

export class Tracker extends EventEmitter<{ changed: [{ session?: string; paths: string[] }] }> {
  readonly log: ChangeLog;
  readonly reads: Reads;
  readonly #named: NamedFiles;
  readonly #trees = new Map<string, WatchedTree>();
  /** The sessions that have run a call, each with the gaps that its history has mentioned. */
  readonly #callers = new Map<string, { session: Session; told: Set<string> }>();

  constructor(db: Database) {
    super();
    this.log = new ChangeLog(db);
    this.reads = new Reads(this.log);
    this.#named = new NamedFiles(this.log);
    type OpenCalls = { root: string; callers: Caller[]; snapshot: Snapshot };
    for (const { root, callers, snapshot } of db.documents<OpenCalls>("SELECT calls AS json FROM open_calls")) {
      for (const caller of callers) this.#tree(root).resume(caller, snapshot);
    }
  }

  get busy(): boolean {
    return this.#busyTrees().length > 0;
  }

  /** Resolves once the call may run. The `files` that it names are followed also where snapshots do not reach. */
  async callStarts(session: Session, call: string, files: string[] = []): Promise<void> {
    await this.#open(session, call);
    this.#named.expect(currentTurn(session), call, files);
  }

  /** For the turn of an agent that may act without asking. */
  standBy(session: Session): Promise<void> {
    return this.#open(session);
  }

  /** Such a call may be running from now on. */
  callIsAnnounced(session: Session, call: string, mayWrite: boolean): void {
    for (const { unasked } of this.#watchesOf(session)) unasked?.[mayWrite ? "add" : "delete"](call);
  }

  /** So it has not run yet. */
  callAsks(session: Session, call: string): void {
    this.callIsAnnounced(session, call, false);
  }

  async #open(session: Session, call?: string): Promise<void> {
    const key = currentTurn(session);
    if (!this.#callers.has(session.id)) this.#callers.set(session.id, { session, told: new Set() });
    const root = await rootOf(session);
    const folders = [root, ...availableFolders(session.ledger.record).slice(1)];
    // One tree covers a folder inside it, or its changes would be recorded twice.
    const outermost = folders.filter((folder) => !folders.some((other) => other !== folder && isInside(other, folder)));
    if (session.active)
      await Promise.all([...new Set(outermost)].map((folder) => this.#tree(folder).open({ key, root }, call)));
  }

  /** Without `call`: all of the session's. */
  async callEnded(session: Session, call?: string, unrun?: "unrun"): Promise<void> {
    const changed = this.#named.take(session.id, call);
    const named = changed.map(({ path }) => path);
    await Promise.all(this.#treesOf(session).map((tree) => tree.close(session.id, call, unrun, named)));
    if (!unrun) this.wrote(session.id, this.#named.record(changed));
  }

  /** Resolves once the calls that have ended are accounted for. */
  async settled(session: Session): Promise<void> {
    await Promise.all(this.#treesOf(session).map((tree) => tree.settled));
  }

  /** The session waits for a person, who is then likely to be editing. */
  waitsForUser(session: Session): void {
    for (const watch of this.#watchesOf(session)) watch.uncertain ||= isActing(watch);
  }

  /** We wrote these files ourselves. */
  wrote(session: string | undefined, writes: { path: string; before: Version; after: Version }[]): void {
    for (const { path, before, after } of writes) {
      for (const tree of this.#watching(path))
        tree.sight(relative(tree.repository.root, path), { before, after, at: Date.now() });
    }
    if (writes.length > 0) this.emit("changed", { session, paths: writes.map(({ path }) => path) });
  }

  editorTouched(file: string, wrote: boolean): void {
    const path = realTarget(file);
    for (const tree of this.#watching(path)) {
      const after = keep(this.log.db, onDisk(path));
      tree.sight(relative(tree.repository.root, path), { before: wrote ? undefined : after, after, at: Date.now() });
    }
  }

  #busyTrees(): WatchedTree[] {
    return [...this.#trees.values()].filter((tree) => tree.busy);
  }

  #treesOf({ ledger: { record } }: Session): WatchedTree[] {
    return this.#busyTrees().filter(
      ({ repository: { root } }) => root === record.root || record.secondary?.includes(root),
    );
  }

  #watchesOf(session: Session): Watch[] {
    return this.#treesOf(session).flatMap((tree) => tree.watches.get(session.id) ?? []);
  }

  #watching(path: string): WatchedTree[] {
    return this.#busyTrees().filter((tree) => isInside(tree.repository.root, path));
  }

  #tree(root: string): WatchedTree {
    const tree =
      this.#trees.get(root) ??
      new WatchedTree(root, this.log, {
        changed: (session, paths, changes) => {
          this.log.db.transaction(() => {
            for (const { path, before, after, uncertain } of changes)
              if (after && !uncertain) this.reads.follow(session, path, before?.hash, after.hash);
          });
          this.emit("changed", { session, paths });
        },
        skipped: (session, gaps) => this.#tell(session, gaps),
      });
    this.#trees.set(root, tree);
    return tree;
  }

  #tell(id: string, gaps: Gap[]): void {
    const caller = this.#callers.get(id);
    const news = gaps.map(describeGap).filter((words) => !caller?.told.has(words));
    if (!caller || news.length === 0) return;
    for (const words of news) caller.told.add(words);
    caller.session.ledger.add({
      type: "notice",
      level: "warning",
      text: ["Not in snapshots, so not reversible:", ...news].join("\n"),
    });
  }
}
