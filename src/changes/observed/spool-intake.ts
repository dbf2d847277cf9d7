// Moves what an observer has left in its spool into the store. The place that it has reached is stored with the
// changes, so a daemon that is killed or runs out of disk neither loses a change nor records one twice.
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { SegmentReader, type StoredFrame } from "../../observer/spool.ts";
import { namesIn } from "../../platform/disk.ts";
import { oneAtATime } from "../../platform/one-at-a-time.ts";
import { keptCopiesDir } from "../../platform/paths.ts";
import { inSlices } from "../../platform/slices.ts";
import type { ChangeLog, NewChange } from "../change-log.ts";
import { causeOf } from "../files.ts";
import { type Content, hashOf, keep, keepAhead, onDisk, sameContent } from "../versions.ts";

/** The cursor of a segment that has nothing more to give, and is about to be deleted. */
const FINISHED = -1;
/** Starts the reason of a gap whose file has a plain copy. The copy's path follows. */
export const KEPT_AS = "what it held before is kept as ";

export interface SpoolOwner {
  session: string;
  /** The folder that the paths of gaps are relative to. */
  root: string;
  /** Files that the agent said it would edit. They are listed one by one even where git ignores them. */
  named?: Set<string>;
  recorded(changes: NewChange[]): void;
}

interface Segment {
  file: string;
  reader: SegmentReader;
  offset: number;
  /** The last copy of each file that has no final "after" yet. */
  open: Map<string, OpenFile>;
}

type OpenFile = { copy: StoredFrame } & Pick<NewChange, "ignored" | "privateFolders">;

/** A frame that is not in the store yet, and the earlier copy of its file. */
interface Entry {
  stored: StoredFrame;
  earlier: OpenFile | undefined;
}

export class SpoolIntake {
  readonly #prefix: string;
  readonly #log: ChangeLog;
  readonly #owner: SpoolOwner;
  readonly #inOrder = oneAtATime();
  #segment: Segment | undefined;

  constructor(prefix: string, changeLog: ChangeLog, owner: SpoolOwner) {
    this.#prefix = prefix;
    this.#log = changeLog;
    this.#owner = owner;
  }

  /**
   * Takes in all that the spool holds. Once the observer `hasEnded`, the files that it left open are compared with the
   * disk, and the spool is deleted. After a failure the spool is as it was, and this can be called again.
   */
  read(hasEnded = false): Promise<void> {
    return this.#inOrder(async () => {
      try {
        for (let segment = this.#current(); segment; segment = this.#current()) {
          const isWhole = await this.#readSegment(segment);
          if (!isWhole && !hasEnded) return;
          // Open files are recovered only from the last segment, because each later one starts with the same open
          // files.
          if (!isWhole && this.#segmentFiles().length === 1) this.#recoverOpenFiles(segment);
          await this.#delete(segment);
        }
      } catch (error) {
        this.#close();
        throw error;
      }
    });
  }

  /** Deletes the spool without taking in any more of it. */
  discard(): Promise<void> {
    return this.#inOrder(async () => {
      for (let segment = this.#current(); segment; segment = this.#current()) await this.#delete(segment);
    });
  }

  #segmentFiles(): string[] {
    const [folder, start] = [dirname(this.#prefix), `${basename(this.#prefix)}.`];
    const numbers = namesIn(folder).flatMap((name) => (name.startsWith(start) ? Number(name.slice(start.length)) : []));
    return numbers.sort((a, b) => a - b).map((number) => `${this.#prefix}.${number}`);
  }

  #current(): Segment | undefined {
    const file = this.#segment ? undefined : this.#segmentFiles()[0];
    if (file) this.#segment = { file, reader: new SegmentReader(file), offset: 0, open: new Map() };
    return this.#segment;
  }

  #close(): void {
    this.#segment?.reader.close();
    this.#segment = undefined;
  }

  #setCursor({ file }: Segment, cursor: number): void {
    this.#log.db.run("INSERT OR REPLACE INTO spool_cursors VALUES (?, ?)", basename(file), cursor);
  }

  /** Stores a segment's new frames, and returns whether its end frame has been reached. */
  async #readSegment(segment: Segment): Promise<boolean> {
    const { db } = this.#log;
    const sql = "SELECT cursor FROM spool_cursors WHERE segment = ?";
    const cursor = db.get<{ cursor: number }>(sql, basename(segment.file))?.cursor ?? 0;
    if (cursor === FINISHED) return true;
    const { reader } = segment;
    const entries: Entry[] = [];
    let isWhole = false;
    await inSlices(reader.framesFrom(segment.offset), (stored) => {
      const earlier = follow(segment, stored);
      if (stored.end > cursor) entries.push({ stored, earlier });
      isWhole = stored.frame.type === "end";
    });
    const copies = entries.flatMap(({ stored, earlier }) =>
      earlier && stored.frame.type === "after" ? [earlier.copy, stored] : [],
    );
    await keepAhead(db, copies, (copy) => contentOf(reader, copy));

    const changes: NewChange[] = [];
    let reached = cursor;
    await inSlices(
      entries,
      (entry) => {
        changes.push(...this.#record(reader, entry));
        reached = entry.stored.end;
      },
      {
        around: (slice) =>
          db.transaction(() => {
            slice();
            this.#setCursor(segment, reached);
          }),
        onPause: () => this.#owner.recorded(changes.splice(0)),
      },
    );
    return isWhole;
  }

  #record(reader: SegmentReader, { stored, earlier }: Entry): NewChange[] {
    const { frame } = stored;
    const { session } = this.#owner;
    if (frame.type === "gap") this.#addGap(frame.turn, frame.reason, frame.path);
    if (earlier && frame.type === "closed" && frame.reason) this.#keepAside(reader, earlier.copy);
    if (!earlier || frame.type !== "after") return [];
    const { path, turn, at, origin, uncertain } = frame;
    const versionOf = (copy: StoredFrame) => keep(this.#log.db, contentOf(reader, copy));
    const ignored = this.#owner.named?.has(path) ? undefined : earlier.ignored;
    return [
      this.#add({
        session,
        ...turn,
        kind: "agent",
        path,
        before: versionOf(earlier.copy),
        after: versionOf(stored),
        at,
        origin,
        uncertain,
        ignored,
        privateFolders: earlier.privateFolders,
      }),
    ];
  }

  /** Records the files that a dead observer left open. They are uncertain, since anyone may have changed them since. */
  #recoverOpenFiles(segment: Segment): void {
    const { db } = this.#log;
    const changes = db.transaction(() => {
      this.#setCursor(segment, FINISHED);
      return [...segment.open].flatMap(([path, { copy, ignored }]) => {
        if (!("turn" in copy.frame)) return [];
        const before = contentOf(segment.reader, copy);
        let after: Content;
        try {
          after = onDisk(path);
        } catch (error) {
          this.#addGap(copy.frame.turn, causeOf(error), path);
          this.#keepAside(segment.reader, copy);
          return [];
        }
        if (sameContent(before, after)) return [];
        const versions = { before: keep(db, before), after: keep(db, after) };
        const key = { session: this.#owner.session, ...copy.frame.turn };
        return this.#add({ ...key, ...versions, kind: "agent", path, at: Date.now(), uncertain: true, ignored });
      });
    });
    this.#owner.recorded(changes);
  }

  #add(change: NewChange): NewChange {
    this.#log.add(change);
    return change;
  }

  #addGap(turn: { turn: number; seq: number }, reason: string, path?: string): void {
    const name = path && `${relative(this.#owner.root, path)}${path.endsWith("/") ? "/" : ""}`;
    this.#log.addGap({ session: this.#owner.session, ...turn }, { path: name, reason });
  }

  /** Saves a copy that has no "after" as a plain file. It cannot be rewound, but may be the user's only copy. */
  #keepAside(reader: SegmentReader, copy: StoredFrame): void {
    const { frame } = copy;
    const content = contentOf(reader, copy);
    if (!content?.bytes.length || (frame.type !== "before" && frame.type !== "after")) return;
    const file = join(keptCopiesDir(), hashOf(content.bytes).slice(0, 12), basename(frame.path));
    mkdirSync(dirname(file), { recursive: true });
    if (!existsSync(file)) writeFileSync(file, content.bytes, { mode: 0o600, flush: true });
    this.#addGap(frame.turn, KEPT_AS + file, frame.path);
  }

  async #delete(segment: Segment): Promise<void> {
    const { db } = this.#log;
    await db.flush();
    this.#close();
    rmSync(segment.file, { force: true });
    db.run("DELETE FROM spool_cursors WHERE segment = ?", basename(segment.file));
  }
}

/** Moves a segment past one frame, and returns the copy that the frame follows up on, if any. */
function follow(segment: Segment, stored: StoredFrame): OpenFile | undefined {
  const { open } = segment;
  const { frame } = stored;
  const earlier = frame.type === "after" || frame.type === "closed" ? open.get(frame.path) : undefined;
  if (frame.type === "before")
    open.set(frame.path, { copy: stored, ignored: frame.ignored, privateFolders: frame.privateFolders });
  else if (frame.type === "after" && frame.isOpen) open.set(frame.path, { ...earlier, copy: stored });
  else if (frame.type === "after" || frame.type === "closed") open.delete(frame.path);
  segment.offset = stored.end;
  return earlier;
}

function contentOf(reader: SegmentReader, stored: StoredFrame): Content {
  const mode = "mode" in stored.frame ? stored.frame.mode : 0;
  return mode ? { mode, bytes: reader.bytesOf(stored) } : null;
}
