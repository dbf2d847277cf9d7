// Copies a file just before the agent first touches it, and again once the agent is done with it.
import type { Stats } from "node:fs";
import { orNothing, statWithoutLinks } from "../platform/disk.ts";
import { type Age, type Allowance, Caps, hasRoom, spend } from "./caps.ts";
import { type Copy, copyOf, isRecordable, isSame } from "./copies.ts";
import { HardLinks } from "./hard-links.ts";
import type { Scope, TurnNumbers } from "./messages.ts";
import { EMPTY_SCOPE, LOST } from "./messages.ts";
import { type Expected, nothingExpected, OtherWriters } from "./other-writers.ts";
import { hasFinished, openForWriting, type ResumedCall } from "./process-tree.ts";
import { type FileLocation, RecordedFiles } from "./scope.ts";
import type { Frame, SpoolWriter } from "./spool.ts";

/** A file is copied again once the agent has closed it and left it alone for this long. */
const QUIET_MS = 20;
/** A file that stays open is checked less and less often, but at least this often. */
const MAX_RECHECK_MS = 500;
const MAX_SHARE_FOR_LOOKING = 0.02;
/** Checks are rationed only when more files than this are waiting, since fewer means that nobody is writing fast. */
const FLOOD_FILES = 20;
/** The daemon hears of a flood only this often, because it stores a few large batches far more cheaply than many small. */
const FLOOD_NEWS_MS = 2000;
const SEGMENT_BYTES = 4 * 2 ** 20;
const MAX_NAMED_GAPS = 20;
/** If inotify may have missed events, a file that was open for longer than this counts as uncertain. */
const BLIND_TRUST_MS = 1000;

/** A file that the agent has touched, and may still be changing. */
export interface TouchedFile {
  path: string;
  location: FileLocation;
  before: Copy;
  /** Why there is no copy of the file. `stamp` then tells whether it has changed. */
  noCopyReason?: string;
  stamp: string;
  allowance: Allowance;
  /** The path that the file was renamed from. */
  origin?: string;
  /** The file's stamp, if the agent's latest call on it removes it or moves it away. */
  leavingAs?: string;
  /** The watch on the folder in which the agent last touched the file, or -1 if there is none to compare. */
  folderWatch: number;
  /** True when the file was opened in a way that allows a shared memory mapping. */
  mayBeMapped?: boolean;
  age: Age;
  /** The other hard link through which the agent has the file open. */
  openAs?: string;
  expected: Expected;
  firstTouchedAt: number;
  /** How many resumed calls on the file may not have been carried out yet. */
  callsInFlight: number;
  touchedAt: number;
  dueAt: number;
}

/** Thrown when the copy of an existing file could not be saved, so the call that would change it must not go on. */
export class NoRoomForCopy extends Error {}

const stampOf = (stat: Stats | undefined) => (stat ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "");

export class Recorder {
  /** When `settle` next has something to do. */
  dueAt = Number.POSITIVE_INFINITY;
  /** What the daemon has not been told of. A new file is urgent, because it may be an agent's settings that must not stay. */
  #news: "none" | "some" | "urgent" = "none";
  #toldAt = Number.NEGATIVE_INFINITY;
  #restUntil = 0;
  readonly #spool: SpoolWriter;
  readonly #otherWriters = new OtherWriters();
  readonly #touched = new Map<string, TouchedFile>();
  readonly #inFlight = new Map<number, ResumedCall & { files: TouchedFile[] }>();
  /** The files of a flood that the agent has closed, and that are copied while none of its calls is waiting. */
  readonly #backlog = new Set<TouchedFile>();
  readonly #hardLinks = new HardLinks();
  #scope = EMPTY_SCOPE;
  #files = new RecordedFiles(EMPTY_SCOPE);
  #turn: TurnNumbers = { turn: 0, seq: 0 };
  #turnStartedAt = 0;
  #caps = new Caps();
  /** The files that this turn has changed, each with the reason if it was not kept. */
  #changed = new Map<string, { age: Age; noCopyReason?: string }>();
  #gaps = new Set<string>();

  constructor(spool: SpoolWriter) {
    this.#spool = spool;
  }

  get hasScope(): boolean {
    return this.#scope !== EMPTY_SCOPE;
  }

  setScope(scope: Scope): void {
    this.#scope = scope;
    this.#files = new RecordedFiles(scope);
  }

  startTurn(turn: TurnNumbers): void {
    this.settle("open");
    [this.#turn, this.#turnStartedAt] = [turn, Date.now()];
    [this.#caps, this.#changed, this.#gaps] = [new Caps(), new Map(), new Set()];
    this.#files.forgetRules();
    this.#hardLinks.forget();
  }

  /** Returns the project's other names for a file that has several hard links. */
  otherNamesOf(path: string, stat: Stats): string[] {
    return this.#hardLinks.namesOf(stat, this.#files).filter((name) => name !== path);
  }

  forgetHardLinks(): void {
    this.#hardLinks.forget();
  }

  /** Notes that the repository in `folder` is about to be moved or removed. Nothing inside a `.git` is copied. */
  losesRepository(folder: string): void {
    const location = this.#files.locate(`${folder}/file`);
    if (location && !location.ignored?.endsWith("/")) this.gap(`${LOST} its .git folder`, `${folder}/`, location);
  }

  covers(folder: string): boolean {
    return this.#files.covers(folder);
  }

  /**
   * Copies `path` just before the agent changes it, or returns undefined if it is not recorded. `isInPlace` says that
   * the agent opens the existing file, so anyone else who has that open writes the same bytes.
   */
  touch(path: string, stat: Stats | undefined, isInPlace = false): TouchedFile | undefined {
    const known = this.#touched.get(path);
    const file = known ?? this.#copyBefore(path, stat, isInPlace);
    if (!file) return undefined;
    if (known) this.#noticeReplacement(file, stat);
    file.leavingAs = undefined;
    this.#backlog.delete(file);
    file.touchedAt = performance.now();
    file.dueAt = file.touchedAt + QUIET_MS;
    // The next check waits a little longer, so that it finds many files due and not just one.
    this.dueAt = Math.min(this.dueAt, file.dueAt + QUIET_MS / 2);
    return file;
  }

  /** Whether it is time to `settle` the quiet files. */
  get isDue(): boolean {
    const now = performance.now();
    if (now >= this.dueAt && this.#touched.size > FLOOD_FILES) this.dueAt = Math.max(this.dueAt, this.#restUntil);
    return now >= this.dueAt;
  }

  /** Notes that the agent is about to open `file` for writing, which will cause one close. */
  opens(file: TouchedFile, exists: boolean): void {
    file.expected.closes++;
    if (exists) this.#otherWriters.keepEventsApart(file.path, file.expected);
  }

  /** Notes that the agent is about to remove `file`, or move it away. */
  leaves(file: TouchedFile, stat: Stats | undefined): void {
    file.leavingAs = stampOf(stat);
  }

  /** Notes that the agent is about to put what is at `source` in the place of `file`, which will cause one arrival. */
  replaces(file: TouchedFile, source: string): void {
    // An arrival that has happened already is somebody else's, and must not be joined with the agent's.
    this.#otherWriters.readEvents();
    file.expected.arrivals++;
    this.#otherWriters.keepEventsApart(source, file.expected);
  }

  /** Notes that the folder `from`, whose files have been touched under both names, is about to become `to`. */
  movesFolder(from: string, to: string): void {
    this.#otherWriters.movesFolder(from, to);
  }

  /** Notes that `from`, whose status is `stat`, is about to become `to`. */
  renames(from: TouchedFile | undefined, to: TouchedFile | undefined, stat: Stats | undefined): void {
    if (!to) return;
    if (!from) {
      // A file from outside the project that is older than the turn is somebody else's, and this may be its only copy.
      if (stat && stat.birthtimeMs < this.#turnStartedAt) to.expected.unexpectedEvents++;
      return;
    }
    if (from.noCopyReason && !to.before) to.noCopyReason ??= "moved here from a file that was not kept";
    if (!to.before) to.origin ??= from.origin ?? (from.before ? from.path : undefined);
    to.mayBeMapped ||= from.mayBeMapped;
    // A descriptor that is still open will be closed under the new name. The closes that have happened already are
    // counted first, so that only the rest are expected there.
    if (from.expected.closes > 0) this.#otherWriters.readEvents();
    to.expected.closes += from.expected.closes;
    to.expected.unexpectedEvents += from.expected.unexpectedEvents;
  }

  /** Notes that a thread's last call is over. If it failed, its events must not be waited for and hide somebody's. */
  callEnded(thread: number): void {
    for (const file of this.#inFlight.get(thread)?.files ?? []) {
      const { expected } = file;
      if (--file.callsInFlight > 0 || expected.arrivals + expected.removals === 0) continue;
      this.#otherWriters.readEvents();
      [expected.arrivals, expected.removals] = [0, 0];
    }
    this.#inFlight.delete(thread);
  }

  /** Notes the call that a thread makes next. */
  resumes(thread: number, number: number, files: TouchedFile[]): void {
    for (const file of files) file.callsInFlight++;
    if (files.length > 0) this.#inFlight.set(thread, { number, files });
  }

  gap(reason: string, path?: string, location?: FileLocation, isOneOfMany = false): void {
    const isNamed = this.#gaps.size < MAX_NAMED_GAPS && !(isOneOfMany && location?.ignored?.endsWith("/"));
    const topFolder = () =>
      `${location?.root}/${/^[^/]*\//.exec(path?.slice((location?.root.length ?? 0) + 1) ?? "")?.[0] ?? "*"}`;
    const shown = isNamed || !location ? path : (location.ignored ?? topFolder());
    if (this.#gaps.has(`${shown} ${reason}`)) return;
    this.#gaps.add(`${shown} ${reason}`);
    this.#spool.add({ type: "gap", path: shown, reason, turn: this.#turn });
    this.#noteNews(false);
    this.dueAt = Math.min(this.dueAt, performance.now() + QUIET_MS);
  }

  /**
   * Copies the files that the agent is done with: those that are `quiet`, or all that are `closed`. With `open`, it
   * also copies the others as they are so far.
   */
  settle(which: "quiet" | "closed" | "open"): void {
    while (this.hasBacklog) this.copyFromBacklog();
    const now = performance.now();
    for (const [thread, call] of this.#inFlight) if (hasFinished(thread, call)) this.callEnded(thread);
    const due = [...this.#touched.values()].filter(({ dueAt }) => which !== "quiet" || dueAt <= now);
    this.#otherWriters.readEvents();
    const mapped = due.some(({ mayBeMapped, expected }) => mayBeMapped && expected.closes > 0);
    const watched = new Set(due.map(({ path, openAs }) => openAs ?? path));
    const open = due.length > 0 ? openForWriting(watched, mapped) : new Set<string>();
    // Looking through the processes holds every writer up, so it may take only a small share of the time.
    this.#restUntil = now + Math.min(MAX_RECHECK_MS, (performance.now() - now) / MAX_SHARE_FOR_LOOKING);

    const isFlood = which === "quiet" && due.length > FLOOD_FILES;
    for (const file of due) {
      const isHeld = open.has(file.openAs ?? file.path);
      const isOpen = isHeld || file.callsInFlight > 0;
      if (isFlood && !isOpen && file.before) this.#backlog.add(file);
      else if (!isOpen || which === "open" || (which === "closed" && !isHeld)) this.#copyAfter(file, isOpen, isHeld);
      // A file that the agent created did not exist yet when it was opened, so it gets its own watch only now.
      if (isHeld) this.#otherWriters.keepEventsApart(file.path, file.expected);
      if (isOpen) file.dueAt = now + Math.min(MAX_RECHECK_MS, Math.max(QUIET_MS, (now - file.touchedAt) / 4));
    }
    if (this.#spool.write() && this.#spool.segmentBytes > SEGMENT_BYTES) this.#nextSegment();

    this.dueAt = this.#spool.isBehind ? now + MAX_RECHECK_MS : Number.POSITIVE_INFINITY;
    for (const { dueAt } of this.#touched.values()) this.dueAt = Math.min(this.dueAt, dueAt + QUIET_MS / 2);
  }

  get hasBacklog(): boolean {
    return this.#backlog.size > 0;
  }

  /** Copies one file of the backlog, if there is one. */
  copyFromBacklog(): void {
    const [file] = this.#backlog;
    if (file && this.#backlog.delete(file)) this.#copyAfter(file, false, false);
  }

  /** Returns whether the daemon should now be told to read the spool. Call it after each `settle`. */
  takeNews(): boolean {
    const canWait = this.#news !== "urgent" && this.hasBacklog && performance.now() < this.#toldAt + FLOOD_NEWS_MS;
    if (this.#news === "none" || this.#spool.isBehind || canWait) return false;
    [this.#news, this.#toldAt] = ["none", performance.now()];
    return true;
  }

  #noteNews(isUrgent: boolean): void {
    this.#news = isUrgent || this.#news === "urgent" ? "urgent" : "some";
  }

  /** Notices what causes no event in a watched folder: somebody moved the folder, or put the file in a new one. */
  #noticeReplacement(file: TouchedFile, stat: Stats | undefined): void {
    const earlierWatch = file.folderWatch;
    file.folderWatch = this.#otherWriters.renew(file.path);
    const isReplaced =
      file.leavingAs === undefined
        ? earlierWatch >= 0 && earlierWatch !== file.folderWatch
        : isRecordable(stat) && stampOf(stat) !== file.leavingAs;
    if (isReplaced) file.expected.unexpectedEvents++;
  }

  #copyBefore(path: string, stat: Stats | undefined, isInPlace: boolean): TouchedFile | undefined {
    const location = this.#files.locate(path);
    if (!location) return undefined;
    if (path.includes("\uFFFD") && !stat) {
      this.gap("its name is not UTF-8", path, location);
      return undefined;
    }
    const age = this.#changed.get(path)?.age ?? (isRecordable(stat) ? "original" : "new");
    const allowance = this.#caps.allowanceFor(this.#scope.caps, location, age);
    const expected = nothingExpected();
    // The watch is set before the copy is made, so that no write can fall between the two.
    const folderWatch = hasRoom(allowance, 0) ? this.#otherWriters.watch(path, expected) : -1;
    // A file that we once failed to keep must not later seem to be new.
    const copy = this.#changed.get(path)?.noCopyReason ?? copyOf(path, stat, allowance, isInPlace);
    const [before, noCopyReason] = typeof copy === "string" ? [null, copy] : [copy, undefined];
    const file = {
      path,
      location,
      before,
      noCopyReason,
      stamp: stampOf(stat),
      allowance,
      expected,
      folderWatch,
      age,
      firstTouchedAt: performance.now(),
      callsInFlight: 0,
      touchedAt: 0,
      dueAt: 0,
    };

    if (!before) {
      if (!noCopyReason) this.#spool.add(this.#beforeFrame(file));
    } else if (this.#spool.write(this.#beforeFrame(file), before.bytes)) {
      spend(allowance, 1, before.bytes.length);
    } else {
      this.#otherWriters.unwatch(path, expected);
      throw new NoRoomForCopy();
    }
    this.#touched.set(path, file);
    return file;
  }

  #copyAfter(file: TouchedFile, isOpen: boolean, isHeld: boolean): void {
    const { path, location, before, allowance, expected } = file;
    const laterAge = file.age === "new" ? "new" : "changed";
    const stat = statWithoutLinks(path);
    // The path of a file that the agent has removed may lead through a link by now, to a folder with a watch of its own.
    if (file.callsInFlight === 0 && (stat || file.leavingAs === undefined)) this.#noticeReplacement(file, stat);
    const eventsBeforeCopy = expected.unexpectedEvents;
    const isSameInode = `${stat?.ino}` === file.stamp.split(" ")[0];
    // Once the earlier version has been kept, the later one is worth keeping past the cap.
    const after =
      file.noCopyReason ??
      copyOf(path, stat, before && !isOpen ? undefined : allowance, !isOpen && expected.closes === 0 && !file.openAs);
    if (typeof after === "string") {
      const hasChanged = stampOf(stat) !== file.stamp;
      if (hasChanged) this.#changed.set(path, { age: laterAge, noCopyReason: after });
      // A rewind must know when a file's bytes may now exist only in what the agent made of them.
      const isLost = file.age === "original" && !before && !isSameInode;
      if (hasChanged) this.gap(isLost ? `${LOST} ${after}` : after, path, location, after === allowance.reason);
      if (!isOpen) this.#spool.add({ type: "closed", path, reason: hasChanged ? after : undefined });
    } else if (isSame(before, after)) {
      if (!isOpen) this.#spool.add({ type: "closed", path });
      if (!isOpen && before) spend(allowance, -1, -before.bytes.length);
    } else {
      this.#otherWriters.readEvents();
      const uncertain = hadOtherWriter(file, after, isHeld) || undefined;
      const [mode, origin] = [after?.mode ?? 0, after && !before ? file.origin : undefined];
      const frame = { type: "after", path, turn: this.#turn, at: Date.now(), uncertain } as const;
      // A name that now belongs to another file was removed and made anew, so that a rewind does not write into that file.
      if (before && after && !isSameInode && stat?.nlink !== 1) this.#spool.add({ ...frame, mode: 0, isOpen: true });
      this.#spool.add({ ...frame, mode, origin, isOpen }, after?.bytes);
      spend(allowance, before ? 0 : 1, after?.bytes.length ?? 0);
      this.#noteNews(!before);
      this.#changed.set(path, { age: laterAge });
      file.before = after && { ...after, hasWriter: isOpen && before?.hasWriter };
      file.allowance = this.#caps.allowanceFor(this.#scope.caps, location, laterAge);
      // A write that was noticed only after the copy may belong to the file's next change.
      expected.unexpectedEvents -= eventsBeforeCopy;
      if (isHeld) expected.closes ||= 1;
      if (path.endsWith("/.gitignore")) this.#files.forgetRules();
    }
    file.stamp = stampOf(stat);
    if (isOpen) return;
    this.#touched.delete(path);
    this.#otherWriters.unwatch(path, expected);
  }

  #beforeFrame({ path, before, location: { ignored, privateFolders } }: TouchedFile): Frame {
    return { type: "before", path, mode: before?.mode ?? 0, turn: this.#turn, ignored, privateFolders };
  }

  #nextSegment(): void {
    const kept = [...this.#touched.values()].filter(({ noCopyReason }) => !noCopyReason);
    const carried = kept.reduce((sum, { before }) => sum + (before?.bytes.length ?? 0), 0);
    // Carrying much over would make the next segment long from its start.
    if (carried > this.#spool.segmentBytes / 4) return;
    orNothing(() => this.#spool.nextSegment(kept.map((file) => [this.#beforeFrame(file), file.before?.bytes])));
  }
}

function hadOtherWriter(file: TouchedFile, after: Copy, isHeld: boolean): boolean {
  const { path, before, expected, openAs, firstTouchedAt } = file;
  if (
    expected.unexpectedEvents > 0 ||
    (expected.mayHaveMissedEvents && performance.now() - firstTouchedAt > BLIND_TRUST_MS)
  )
    return true;
  // A server that keeps its database open never closes it, so counting cannot tell its writes from the agent's.
  if (after && (before?.hasWriter || after.hasWriter)) return true;
  // If the agent still holds the file, then the close that we counted was somebody else's.
  return isHeld && !openAs && expected.closes === 0 && openForWriting(new Set([path]), true).size > 0;
}
