// Tells whether somebody else wrote a file while the agent did. inotify reports every write but not the writer, so we
// count: an event that none of the agent's calls explains is somebody else's.
import { constants } from "node:fs";
import { basename, dirname } from "node:path";
import { addressOf, lastError, libc, O_CLOEXEC } from "./libc.ts";

const [MODIFY, CLOSE_WRITE, MOVED_FROM, MOVED_TO, DELETE, EXCL_UNLINK] = [2, 8, 0x40, 0x80, 0x200, 0x4000000];
const EVENTS = MODIFY | CLOSE_WRITE | MOVED_FROM | MOVED_TO | DELETE | EXCL_UNLINK;
const [MOVE_SELF, DONT_FOLLOW] = [0x800, 0x2000000];
const [QUEUE_OVERFLOW, IS_FOLDER] = [0x4000, 0x40000000];
const HEADER_BYTES = 16;

/** The events that the agent's calls on one file have yet to cause. */
export interface Expected {
  closes: number;
  arrivals: number;
  removals: number;
  /** How many events have come that the agent's calls do not explain. */
  unexpectedEvents: number;
  /** True when events may have been missed, because the system ran out of watches or of room for events. */
  mayHaveMissedEvents: boolean;
  /** The inotify watches on the file itself, which are removed when it is no longer watched. */
  ownWatches: number[];
}

export const nothingExpected = (): Expected => ({
  closes: 0,
  arrivals: 0,
  removals: 0,
  unexpectedEvents: 0,
  mayHaveMissedEvents: false,
  ownWatches: [],
});

interface Folder {
  path: string;
  watch: number;
  files: Map<string, Expected>;
}

export class OtherWriters {
  readonly #inotify: number = libc.inotifyInit(constants.O_NONBLOCK | O_CLOEXEC);
  readonly #byPath = new Map<string, Folder>();
  readonly #byWatch = new Map<number, Folder>();
  /** How many names use each watch on a file. A file has one watch, whatever it is called. */
  readonly #fileWatchUses = new Map<number, number>();
  readonly #events = Buffer.alloc(64 * 1024);
  readonly #eventsAddress = addressOf(this.#events);

  /** Counts the events of `path` against `expected` from now on. It returns what `renew` would. */
  watch(path: string, expected: Expected): number {
    const folderPath = dirname(path);
    const folder = this.#byPath.get(folderPath) ?? { path: folderPath, watch: -1, files: new Map() };
    this.#byPath.set(folderPath, folder);
    this.readEvents();
    folder.files.set(basename(path), expected);
    this.#follow(folder, folderPath);
    return folder.watch;
  }

  /**
   * Keeps a watched file watched, although its folder may have been moved away or made again. It returns the number of
   * the folder's watch, which is then another, or -1 for none.
   */
  renew(path: string): number {
    const folder = this.#byPath.get(dirname(path));
    if (folder) this.#follow(folder, folder.path);
    return folder?.watch ?? -1;
  }

  /** Counts the events in the folder `from` under the name `to`, which it is about to get. */
  movesFolder(from: string, to: string): void {
    const [leaving, arriving] = [this.#byPath.get(from), this.#byPath.get(to)];
    if (arriving) this.#follow(arriving, from);
    else if (leaving) this.#release(leaving);
  }

  /** Gives `folder` the events of whichever folder is at `path` now. A watch stays with a folder, not with its name. */
  #follow(folder: Folder, path: string): void {
    const watch = libc.inotifyAdd(this.#inotify, path, EVENTS);
    // A missing folder is no fault, since it may be one that a rename is about to make.
    if (watch < 0 && lastError() !== "ENOENT") markMissed(folder);
    if (watch === folder.watch) return;
    this.#release(folder);
    if (watch < 0) return;
    const former = this.#byWatch.get(watch);
    if (former) former.watch = -1;
    folder.watch = watch;
    this.#byWatch.set(watch, folder);
  }

  /** Counts the events that have come so far, and then ends the folder's watch. */
  #release(folder: Folder): void {
    this.readEvents();
    if (this.#byWatch.delete(folder.watch)) libc.inotifyRemove(this.#inotify, folder.watch);
    folder.watch = -1;
  }

  /**
   * The kernel joins an event with an equal one just before it, which would hide somebody's close or rename behind the
   * agent's. A watch on the file that is now at `path` adds an event of its own to each, so no two are ever adjacent.
   */
  keepEventsApart(path: string, expected: Expected): void {
    const watch = libc.inotifyAdd(this.#inotify, path, CLOSE_WRITE | MOVE_SELF | DONT_FOLLOW);
    if (watch < 0 || expected.ownWatches.includes(watch)) return;
    expected.ownWatches.push(watch);
    this.#fileWatchUses.set(watch, (this.#fileWatchUses.get(watch) ?? 0) + 1);
  }

  unwatch(path: string, expected: Expected): void {
    for (const watch of expected.ownWatches) {
      const uses = (this.#fileWatchUses.get(watch) as number) - 1;
      if (uses > 0) this.#fileWatchUses.set(watch, uses);
      else if (this.#fileWatchUses.delete(watch)) libc.inotifyRemove(this.#inotify, watch);
    }
    const folder = this.#byPath.get(dirname(path));
    if (!folder?.files.delete(basename(path)) || folder.files.size > 0) return;
    this.#byPath.delete(folder.path);
    this.#release(folder);
  }

  readEvents(): void {
    const events = this.#events;
    for (let size = events.length; size > events.length / 2; ) {
      size = libc.read(this.#inotify, this.#eventsAddress, events.length);
      for (let at = 0; at < size; at += HEADER_BYTES + events.readUInt32LE(at + 12)) {
        const event = events.readUInt32LE(at + 4);
        // MODIFY is not counted, since setting a date causes it too. We watch it only to keep the kernel from merging
        // equal events on either side of it.
        if (event & MODIFY) continue;
        if (event & QUEUE_OVERFLOW) for (const each of this.#byPath.values()) markMissed(each);
        const folder = this.#byWatch.get(events.readInt32LE(at));
        if (!folder || event & IS_FOLDER || events.readUInt32LE(at + 12) === 0) continue;
        const expected = folder.files.get(
          events.toString("utf8", at + HEADER_BYTES, events.indexOf(0, at + HEADER_BYTES)),
        );
        if (expected) count(expected, event);
      }
    }
  }
}

function markMissed({ files }: Folder): void {
  for (const expected of files.values()) expected.mayHaveMissedEvents = true;
}

function count(expected: Expected, event: number): void {
  const kind = event & CLOSE_WRITE ? "closes" : event & MOVED_TO ? "arrivals" : "removals";
  if (expected[kind] > 0) expected[kind]--;
  else expected.unexpectedEvents++;
}
