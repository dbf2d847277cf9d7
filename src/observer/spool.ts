// Writes and reads the spool, in which an observer leaves its copies for the daemon. It outlasts a crash of either. A
// spool is a series of segments, PREFIX.0, PREFIX.1 and so on. A segment is a series of frames, each of which is two
// 32-bit lengths, a JSON header, and the bytes of a file.
import { closeSync, fstatSync, ftruncateSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import type { TurnNumbers } from "./messages.ts";

/** The header of one entry in the spool. A `mode` of 0 stands for no file. */
export type Frame =
  /** The file as it was just before the agent first touched it. */
  | {
      type: "before";
      path: string;
      mode: number;
      turn: TurnNumbers;
      ignored?: string;
      privateFolders?: Record<number, number>;
    }
  /** The file as the agent left it. With `isOpen`, the agent may change it further, and this is the next "before". */
  | {
      type: "after";
      path: string;
      mode: number;
      turn: TurnNumbers;
      at: number;
      origin?: string;
      uncertain?: boolean;
      isOpen?: boolean;
    }
  /** The file needs no "after". With `reason`, it did change, but into something that could not be copied. */
  | { type: "closed"; path: string; reason?: string }
  /** Something changed that has no copy. */
  | { type: "gap"; path?: string; reason: string; turn: TurnNumbers }
  /** Nothing follows in this segment. */
  | { type: "end" };

const LENGTH_BYTES = 8;
const READ_AHEAD_BYTES = 256 * 1024;
const NOTHING = Buffer.alloc(0);

/** A frame's header as JSON, and the bytes that follow it. */
type Entry = [header: string, bytes: Buffer];

export class SpoolWriter {
  #prefix = "";
  #segment = 0;
  #descriptor = -1;
  #size = 0;
  /** The frames that have not been written yet. They stay here while the disk is full. */
  #pending: Entry[] = [];

  /** Creates the spool's first file. Until then, nothing can be written. */
  open(prefix: string): void {
    this.#prefix = prefix;
    this.#descriptor = openSync(`${prefix}.0`, "wx", 0o600);
  }

  get isBehind(): boolean {
    return this.#pending.length > 0;
  }

  get segmentBytes(): number {
    return this.#size;
  }

  add(frame: Frame, bytes: Buffer = NOTHING): void {
    this.#pending.push([JSON.stringify(frame), bytes]);
  }

  /** Writes what was added, and then `frame`. When that fails, it returns false and forgets `frame` alone. */
  write(frame?: Frame, bytes: Buffer = NOTHING): boolean {
    const batch = encode(frame ? [...this.#pending, [JSON.stringify(frame), bytes]] : this.#pending);
    if (this.#descriptor < 0 || !append(this.#descriptor, this.#size, batch)) return false;
    this.#size += batch.length;
    this.#pending = [];
    return true;
  }

  /** Starts the next segment with `carried`, so that the daemon can delete this one. Does nothing on a full disk. */
  nextSegment(carried: [Frame, Buffer | undefined][]): void {
    const start = encode(carried.map(([frame, bytes = NOTHING]) => [JSON.stringify(frame), bytes]));
    const file = `${this.#prefix}.${this.#segment + 1}`;
    const next = openSync(file, "w", 0o600);
    if (append(next, 0, start) && this.write({ type: "end" })) {
      closeSync(this.#descriptor);
      [this.#descriptor, this.#size] = [next, start.length];
      this.#segment++;
    } else {
      closeSync(next);
      rmSync(file);
    }
  }
}

function encode(entries: Entry[]): Buffer {
  // No character of a header takes more than three bytes, and leaving that much room is cheaper than measuring.
  const room = entries.reduce((sum, [header, bytes]) => sum + LENGTH_BYTES + 3 * header.length + bytes.length, 0);
  const encoded = Buffer.allocUnsafe(room);
  let at = 0;
  for (const [header, bytes] of entries) {
    const length = encoded.write(header, at + LENGTH_BYTES);
    encoded.writeUInt32LE(length, at);
    encoded.writeUInt32LE(bytes.length, at + 4);
    encoded.set(bytes, at + LENGTH_BYTES + length);
    at += LENGTH_BYTES + length + bytes.length;
  }
  return encoded.subarray(0, at);
}

/** Appends all of `bytes` or nothing, and returns whether it succeeded. */
function append(descriptor: number, size: number, bytes: Buffer): boolean {
  try {
    for (let at = 0; at < bytes.length; ) at += writeSync(descriptor, bytes, at, bytes.length - at, size + at);
    return true;
  } catch {
    ftruncateSync(descriptor, size);
    return false;
  }
}

export interface StoredFrame {
  frame: Frame;
  /** The offset at which the file's bytes start. `end` is where the frame ends. */
  start: number;
  end: number;
}

export class SegmentReader {
  readonly #descriptor: number;
  #window = { start: 0, bytes: NOTHING };

  constructor(file: string) {
    this.#descriptor = openSync(file, "r");
  }

  /** Yields the complete frames from `offset` on. One that is still being written is left for later. */
  *framesFrom(offset: number): Generator<StoredFrame> {
    const { size } = fstatSync(this.#descriptor);
    for (let at = offset; at + LENGTH_BYTES <= size; ) {
      const lengths = this.#read(at, at + LENGTH_BYTES);
      const start = at + LENGTH_BYTES + lengths.readUInt32LE(0);
      const end = start + lengths.readUInt32LE(4);
      // A power cut can leave zeros at the end.
      if (end > size || start === at + LENGTH_BYTES) return;
      yield { frame: JSON.parse(this.#read(at + LENGTH_BYTES, start).toString()), start, end };
      at = end;
    }
  }

  bytesOf({ start, end }: StoredFrame): Buffer {
    return this.#read(start, end);
  }

  close(): void {
    closeSync(this.#descriptor);
  }

  #read(start: number, end: number): Buffer {
    const { start: first, bytes: known } = this.#window;
    if (start >= first && end <= first + known.length) return known.subarray(start - first, end - first);
    // A "before" lies behind the frame that is being read, and must not move the window back.
    const isBehind = start < first;
    const buffer = Buffer.allocUnsafe(isBehind ? end - start : Math.max(end - start, READ_AHEAD_BYTES));
    const bytes = buffer.subarray(0, readSync(this.#descriptor, buffer, 0, buffer.length, start));
    if (bytes.length < end - start) throw new Error("the spool is shorter than it was");
    if (!isBehind) this.#window = { start, bytes };
    return bytes.subarray(0, end - start);
  }
}
