// Carries many byte streams over one. Both ends of a link use it, and neither trusts the other to keep the rules.
import { Duplex, type Writable } from "node:stream";

/** A frame is its kind (1 byte), its stream's number (4), the length of its payload (4), and that payload. */
const HEADER_BYTES = 9;
const Kind = { open: 1, data: 2, credit: 3, close: 4, beat: 5 } as const;
const MAX_PAYLOAD_BYTES = 32 * 2 ** 10;
/**
 * A stream may have this many bytes on their way or unread. That bounds the memory of a stream that nobody reads, and
 * how much of a large message can be ahead of another stream's.
 */
export const WINDOW_BYTES = 2 ** 20;
const ABANDONED_BYTES = 256 * 2 ** 20;

type Send = (kind: number, payload?: Buffer) => void;

class Stream extends Duplex {
  readonly #send: Send;
  #maySend = WINDOW_BYTES;
  #mayReceive = WINDOW_BYTES;
  #unsent?: { bytes: Buffer; done(): void };

  constructor(send: Send) {
    super({ allowHalfOpen: false });
    this.#send = send;
  }

  /** Returns false if the other end had no credit for these bytes. */
  receive(bytes: Buffer): boolean {
    this.#mayReceive -= bytes.length;
    if (this.#mayReceive < 0) return false;
    this.push(bytes);
    return true;
  }

  credit(bytes: number): void {
    this.#maySend = Math.min(WINDOW_BYTES, this.#maySend + bytes);
    this.#flush();
  }

  /** The other end has closed the stream. What it sent can still be read, and what is written from now on is dropped. */
  closedThere(): void {
    this.#maySend = Number.POSITIVE_INFINITY;
    this.#flush();
    this.push(null);
  }

  override _read(): void {
    const read = WINDOW_BYTES - this.#mayReceive;
    if (read < WINDOW_BYTES / 8) return;
    this.#mayReceive = WINDOW_BYTES;
    const payload = Buffer.alloc(4);
    payload.writeUInt32BE(read);
    this.#send(Kind.credit, payload);
  }

  override _write(bytes: Buffer, _: unknown, done: () => void): void {
    this.#unsent = { bytes, done };
    this.#flush();
  }

  #flush(): void {
    const unsent = this.#unsent;
    if (!unsent) return;
    while (unsent.bytes.length > 0 && this.#maySend > 0) {
      const piece = unsent.bytes.subarray(0, Math.min(MAX_PAYLOAD_BYTES, this.#maySend));
      unsent.bytes = unsent.bytes.subarray(piece.length);
      this.#maySend -= piece.length;
      this.#send(Kind.data, piece);
    }
    if (unsent.bytes.length > 0) return;
    this.#unsent = undefined;
    unsent.done();
  }
}

interface Listener {
  /** Takes a stream that the other end has opened. Without this, the other end can open none. */
  opened?(stream: Duplex, label: string): void;
  /** Called when the other end has broken the rules. Nothing more is received after that. */
  broken(): void;
}

export class Multiplexer {
  readonly #output: Writable;
  readonly #listener: Listener;
  readonly #streams = new Map<number, Stream>();
  #lastNumber = 0;
  #unread: Buffer = Buffer.alloc(0);
  #isBroken = false;

  constructor(output: Writable, listener: Listener) {
    this.#output = output;
    this.#listener = listener;
  }

  /** Opens a stream, which can be written at once. Destroying it closes it at the other end too. */
  open(label: string): Duplex {
    const number = ++this.#lastNumber;
    this.#send(number, Kind.open, Buffer.from(label));
    return this.#add(number);
  }

  /** Sends a frame that only shows that this end is alive. */
  beat(): void {
    this.#send(0, Kind.beat);
  }

  receive(chunk: Buffer): void {
    let bytes = this.#unread.length > 0 ? Buffer.concat([this.#unread, chunk]) : chunk;
    while (!this.#isBroken && bytes.length >= HEADER_BYTES) {
      const end = HEADER_BYTES + bytes.readUInt32BE(5);
      if (end > HEADER_BYTES + MAX_PAYLOAD_BYTES) this.#break();
      if (end > bytes.length || this.#isBroken) break;
      // The copy keeps a small payload from holding its whole chunk in memory.
      this.#take(bytes.readUInt32BE(1), bytes.readUInt8(0), Buffer.from(bytes.subarray(HEADER_BYTES, end)));
      bytes = bytes.subarray(end);
    }
    this.#unread = this.#isBroken ? Buffer.alloc(0) : bytes;
  }

  /** Ignores a frame for a stream that was closed meanwhile, and one of a kind that a later version has added. */
  #take(number: number, kind: number, payload: Buffer): void {
    const stream = this.#streams.get(number);
    if (kind === Kind.open) {
      if (stream || !this.#listener.opened) this.#break();
      else this.#listener.opened(this.#add(number), String(payload));
    } else if (kind === Kind.data) {
      if (stream && !stream.receive(payload)) this.#break();
    } else if (kind === Kind.credit) {
      if (payload.length === 4) stream?.credit(payload.readUInt32BE());
      else this.#break();
    } else if (kind === Kind.close) {
      this.#streams.delete(number);
      stream?.closedThere();
    }
  }

  #add(number: number): Stream {
    const stream = new Stream((kind, payload) => this.#streams.has(number) && this.#send(number, kind, payload));
    this.#streams.set(number, stream);
    return stream.on("close", () => {
      if (this.#streams.delete(number)) this.#send(number, Kind.close);
    });
  }

  #send(number: number, kind: number, payload: Buffer = Buffer.alloc(0)): void {
    if (this.#output.writableLength > ABANDONED_BYTES) this.#break();
    if (this.#isBroken || !this.#output.writable) return;
    const header = Buffer.alloc(HEADER_BYTES);
    header.writeUInt8(kind, 0);
    header.writeUInt32BE(number, 1);
    header.writeUInt32BE(payload.length, 5);
    this.#output.write(Buffer.concat([header, payload]));
  }

  #break(): void {
    if (this.#isBroken) return;
    this.#isBroken = true;
    this.#listener.broken();
  }
}
