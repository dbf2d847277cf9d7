// Knows the unreviewed hunks of every file. It keeps the replays of recent files, and notices commits.
import { EventEmitter } from "node:events";
import { dirname } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { orNothing, tryStat } from "../../platform/disk.ts";
import { OneAtATimeByKey, oneAtATime } from "../../platform/one-at-a-time.ts";
import { isInside } from "../../platform/paths.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Tracker } from "../tracker.ts";
import { type Content, load, onDisk, sameContent, type Version } from "../versions.ts";
import { committedMarks } from "./committed.ts";
import { ofBuffer, takeApart } from "./file-lines.ts";
import { type Committed, Heads, listCommitted, readCommitted, repositoryOf } from "./heads.ts";
import { FileHunks } from "./hunks.ts";
import { changeOfMark, type MarkedChange, ReviewMarks } from "./review-marks.ts";
import { Weave } from "./weave.ts";

const MAX_WEAVES = 30;
const FILES_PER_GIT_CALL = 200;
/** Changes that come this close together are announced as one. */
const ANNOUNCE_MS = 30;

/** A change to replay. A rename is one step, which stands for the deletion at the earlier path as well. */
interface Step {
  change: MarkedChange;
  deletion?: MarkedChange;
}

/** One file's unreviewed changes, at one moment. */
export class UnreviewedFile {
  readonly path: string;
  readonly disk: Content;
  readonly changes: MarkedChange[];
  readonly kept: Set<string>;
  readonly weave: Weave;

  constructor(path: string, steps: Step[], weave: Weave) {
    [this.path, this.disk, this.weave] = [path, onDisk(path), weave];
    this.changes = steps.flatMap(({ change, deletion }) => (deletion ? [deletion, change] : change));
    this.kept = new Set(this.changes.flatMap(({ kept }) => kept));
  }

  /** Finds the hunks in a buffer's lines, or else in the file on disk. */
  hunksIn(buffer?: string[]): FileHunks {
    return new FileHunks(this.weave, this.kept, buffer ? ofBuffer(buffer, this.disk) : takeApart(this.disk));
  }
}

export class Unreviewed extends EventEmitter<{ changed: [paths: string[]] }> {
  readonly marks: ReviewMarks;
  readonly tracker: Tracker;
  readonly sessions: Sessions;
  readonly #heads = new Heads();
  readonly #weaves = new Map<string, Weave>();
  readonly #replaying = new OneAtATimeByKey();
  readonly #settling = oneAtATime();
  /** For each file, the HEAD and the state of its changes when the two were last compared. */
  readonly #compared = new Map<string, string>();
  readonly #toAnnounce = new Set<string>();

  constructor(tracker: Tracker, sessions: Sessions) {
    super();
    [this.tracker, this.sessions, this.marks] = [tracker, sessions, new ReviewMarks(tracker.log.db)];
    tracker.log.on("unreviewed", (path) => this.announce([path]));
    tracker.on("changed", ({ paths }) => this.announce(this.marks.among(paths, "evenUndone")));
    this.#heads.on("moved", (repository) =>
      this.announce(this.marks.paths().filter((path) => isInside(repository, path))),
    );
  }

  /** Has `changed` emitted soon, because the hunks of these files may be different now. */
  announce(paths: string[]): void {
    if (paths.length > 0 && this.#toAnnounce.size === 0)
      setTimeout(() => {
        const all = [...this.#toAnnounce];
        this.#toAnnounce.clear();
        this.emit("changed", all);
      }, ANNOUNCE_MS).unref();
    for (const path of paths) this.#toAnnounce.add(path);
  }

  /** Returns a test for the files of a project: those in it, and those that its sessions changed in other folders. */
  inProject(root: string, evenReviewed?: "evenReviewed"): (path: string) => boolean {
    const ids = this.sessions
      .all()
      .flatMap(({ id, record }) => (isInside(root, record.cwd) && !record.worktree ? id : []));
    const elsewhere = new Set(this.marks.pathsOf(ids, evenReviewed));
    return (path) => isInside(root, path) || elsewhere.has(path);
  }

  /** Lists the files that may have hunks, once every finished write and every commit is accounted for. */
  async paths(isWanted: (path: string) => boolean): Promise<string[]> {
    await this.tracker.flushAll();
    const all = this.marks.paths();
    this.#heads.keepOnly((repository) => all.some((path) => isInside(repository, path)));
    const paths = all.filter(isWanted);
    await this.noticeCommits(paths, true);
    return paths;
  }

  /** Returns a value that changes whenever the hunks of the file on disk may have. */
  stampOf(path: string): string {
    const stat = tryStat(path);
    return `${stateOf(this.#stepsOf(path))} ${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
  }

  /** Calls `use` with a file's unreviewed changes. Their weave goes on to later changes, so it must not be kept. */
  with<T>(path: string, use: (file: UnreviewedFile) => T): Promise<T> {
    return this.#replaying.run(path, async () => {
      for (;;) {
        await pause();
        const steps = this.#stepsOf(path);
        const known = this.#weaves.get(path);
        // The id of a removed change is given to the next one, so the times are compared too.
        const weave = known?.replayed.every(
          ({ id, at }, index) => steps[index]?.change.id === id && steps[index].change.at === at,
        )
          ? known
          : new Weave();
        const next = steps[weave.replayed.length];
        this.#weaves.delete(path);
        if (next) this.#replay(weave, next);
        if (steps.length > 0) this.#weaves.set(path, weave);
        for (const old of [...this.#weaves.keys()].slice(0, -MAX_WEAVES)) this.#weaves.delete(old);
        if (weave.replayed.length === steps.length) return use(new UnreviewedFile(path, steps, weave));
      }
    });
  }

  /**
   * Marks edits as kept, and returns what that changed in the store. Once no hunk is left, the changes that were looked
   * at are closed, so that they are never replayed again. Any other change may only be stashed, or in another editor.
   */
  settle(file: UnreviewedFile, marks: string[], buffer?: string[]): { kept: string[]; closed: number[] } {
    const kept = marks.filter((mark) => !file.kept.has(mark));
    if (kept.length === 0) return { kept, closed: [] };
    for (const mark of kept) file.kept.add(mark);
    const isDone = file.hunksIn(buffer).hunks.length === 0 && !(buffer && file.hunksIn().hunks.length > 0);
    const seen = new Set([...file.kept, ...file.changes.flatMap(({ reverts }) => reverts ?? [])].map(changeOfMark));
    const hasMore = new Set(
      file.weave.edited.flatMap(({ edits }) => edits).map(({ mark }) => !file.kept.has(mark) && changeOfMark(mark)),
    );
    const isClosed = ({ id, kind, unsaved, after, path }: MarkedChange) =>
      kind === "revert" ||
      (!after && path !== file.path) ||
      !hasMore.has(id) ||
      (seen.has(id) && (!unsaved || buffer !== undefined));
    const closed = isDone ? file.changes.filter(isClosed).map(({ id }) => id) : [];
    this.tracker.log.db.transaction(() => {
      this.marks.setKept(kept, true);
      this.marks.setUnreviewed(closed, false);
    });
    this.announce([file.path]);
    return { kept, closed };
  }

  /** Keeps whatever has been committed of these files. With `afresh`, git is asked even if it has shown no activity. */
  noticeCommits(paths: string[], afresh: boolean): Promise<void> {
    return this.#settling(async () => {
      const folders = Map.groupBy(paths, (path) => dirname(path));
      for (const [repository, groups] of Map.groupBy(folders, ([folder]) => repositoryOf(folder))) {
        const head = repository && (await this.#heads.of(repository, afresh));
        const own = head ? groups.flatMap(([, files]) => files) : [];
        for (let start = 0; start < own.length; start += FILES_PER_GIT_CALL)
          await this.#compareWithHead(
            repository as string,
            head as string,
            own.slice(start, start + FILES_PER_GIT_CALL),
          );
      }
    });
  }

  async #compareWithHead(repository: string, head: string, paths: string[]): Promise<void> {
    await pause();
    const files = paths.flatMap((path) => {
      const steps = this.#stepsOf(path);
      const state = `${head} ${stateOf(steps)}`;
      const older = steps.map(({ change }) => change).filter((change) => !change.reverts && change.head !== head);
      return older.length === 0 || this.#compared.get(path) === state ? [] : { path, state, older };
    });
    if (files.length === 0) return;
    const names = [...new Set(files.flatMap(({ path, older }) => [path, ...older.map((change) => change.path)]))];
    const trees = new Map<string | undefined, Map<string, Committed>>();
    for (const commit of new Set([head, ...files.flatMap(({ older }) => older.flatMap((change) => change.head ?? []))]))
      trees.set(
        commit,
        await listCommitted(
          repository,
          commit,
          names.filter((name) => isInside(repository, name)),
        ),
      );

    const moved = files.flatMap(({ path, older }) => {
      const now = trees.get(head)?.get(path);
      const earlier = older
        .map((change) => ({
          id: change.id,
          base: trees.get(change.head)?.get(change.path),
          isMoved: change.path !== path,
        }))
        .filter(({ base, isMoved }) => (isMoved ? now : base?.object !== now?.object || base?.mode !== now?.mode));
      return earlier.length > 0 ? { path, now, earlier } : [];
    });
    const wanted = moved.flatMap(({ now, earlier }) => [now, ...earlier.map(({ base }) => base)]);
    const contentOf = await readCommitted(
      repository,
      wanted.flatMap((file) => file ?? []),
    );
    for (const { path, now, earlier } of moved) {
      const contents = new Map(earlier.map(({ base }) => [base, contentOf(base)]));
      const committed = {
        head: contentOf(now),
        earlier: new Map(earlier.map(({ id, base }) => [id, contents.get(base) ?? null])),
      };
      const isClean = sameContent(committed.head, orNothing(() => onDisk(path)) ?? null);
      // A file that cannot be read has no hunks to show, and a listing says why.
      await this.with(path, (file) => this.settle(file, committedMarks(file.weave, { ...committed, isClean }))).catch(
        () => {},
      );
    }
    for (const { path, state } of files) this.#compared.set(path, state);
  }

  #replay(weave: Weave, { change, deletion }: Step): void {
    const content = (version: Version) => load(this.tracker.log.db, version);
    if (change.reverts) weave.revert(change, content(change.before), change.reverts);
    else weave.apply(change, content((deletion ?? change).before), content(change.after), deletion?.path);
  }

  /** Lists the steps of a file, under all the names that it has had. A path that was renamed away has none. */
  #stepsOf(path: string, laterNames: string[] = []): Step[] {
    const changes = this.marks.changesOf(path);
    const isRename = (change?: MarkedChange) =>
      change?.kind === "agent" && !change.before && change.origin !== undefined;
    const isRenamedAway = () =>
      this.marks
        .arrivalsFrom(path)
        .some((arrival) => isRename(arrival) && this.marks.changesOf(arrival.path)[0]?.id === arrival.id);
    if (laterNames.length === 0 && changes.at(-1)?.after === null && isRenamedAway()) return [];
    const [first, ...rest] = changes.map((change) => ({ change }));
    const origin = first && isRename(first.change) ? (first.change.origin as string) : undefined;
    const earlier = origin && !laterNames.includes(origin) ? this.#stepsOf(origin, [...laterNames, path]) : [];
    const deletion = earlier.pop()?.change;
    if (!first) return [];
    return deletion?.after === null ? [...earlier, { ...first, deletion }, ...rest] : [first, ...rest];
  }
}

function stateOf(steps: Step[]): string {
  return steps.map(({ change: { id, at, kept } }) => `${id}:${at}:${kept.length}`).join();
}
