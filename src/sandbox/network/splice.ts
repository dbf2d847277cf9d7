// Has the kernel move bytes between sockets with splice(2). Copying a large download through Node takes several times as
// long as the download itself.
import { closeSync, readSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";

const [POLLIN, POLLOUT, POLLERR, POLLHUP] = [1, 4, 8, 16];
const [O_NONBLOCK, O_CLOEXEC, F_DUPFD_CLOEXEC, F_SETPIPE_SZ] = [0x800, 0x80000, 1030, 1031];
const [SPLICE_F_NONBLOCK, SHUT_WR] = [2, 1];
const PIPE_BYTES = 2 ** 20;
/** Large pipes count towards a limit beyond which all of the user's programs get tiny ones. */
const MAX_WITH_LARGE_PIPES = 4;
/** One direction moves at most this many pipefuls before other work runs. */
const ROUNDS = 8;
/** The waiting thread returns this often, because the process cannot exit while it waits. */
const POLL_MS = 200;

function bindLibc() {
  const koffi: typeof import("koffi").default = createRequire(import.meta.url)("koffi");
  const library = koffi.load("libc.so.6");
  const wake: number = library.func("int eventfd(unsigned int, int)")(0, O_CLOEXEC | O_NONBLOCK);
  return {
    /** A descriptor that ends the wait when it is written. */
    wake,
    addressOf: koffi.address,
    wouldBlock: () => koffi.errno() === constants.errno.EAGAIN,
    splice: library.func("long splice(int, void *, int, void *, size_t, unsigned int)"),
    poll: library.func("int poll(long, unsigned long, int)"),
    pipe2: library.func("int pipe2(void *, int)"),
    fcntl: library.func("int fcntl(int, int, long)"),
    shutdown: library.func("int shutdown(int, int)"),
  };
}

let bound: ReturnType<typeof bindLibc> | undefined;
function libc(): ReturnType<typeof bindLibc> {
  bound ??= bindLibc();
  return bound;
}

/** One direction of a connection. */
interface Flow {
  from: number;
  to: number;
  pipe: [read: number, write: number];
  /** The bytes that Node had read but not passed on. They go first. */
  first: Buffer;
  inPipe: number;
  /** How many more bytes to read. It becomes 0 when the sender closes. */
  remaining: number;
  isDone?: boolean;
}

/** Moves what can be moved without waiting. It throws if either socket has failed. */
function advance(flow: Flow): void {
  const { splice, wouldBlock, shutdown } = libc();
  function move(from: number, to: number, bytes: number): number | undefined {
    const moved: number = splice(from, null, to, null, bytes, SPLICE_F_NONBLOCK);
    if (moved < 0 && !wouldBlock()) throw new Error("The connection has failed.");
    return moved < 0 ? undefined : moved;
  }
  for (let round = 0; round < ROUNDS && !flow.isDone; round++) {
    if (flow.inPipe === 0 && flow.first.length > 0) {
      flow.inPipe = writeSync(flow.pipe[1], flow.first);
      flow.first = flow.first.subarray(flow.inPipe);
    } else if (flow.inPipe === 0 && flow.remaining > 0) {
      const read = move(flow.from, flow.pipe[1], Math.min(flow.remaining, PIPE_BYTES));
      if (read === undefined) return;
      flow.inPipe = read;
      flow.remaining = read === 0 ? 0 : flow.remaining - read;
    }
    const written = flow.inPipe === 0 ? 0 : move(flow.pipe[0], flow.to, flow.inPipe);
    if (written === undefined) return;
    flow.inPipe -= written;
    flow.isDone = flow.inPipe === 0 && flow.first.length === 0 && flow.remaining === 0;
    if (flow.isDone) shutdown(flow.to, SHUT_WR);
  }
}

const running = new Set<Splice>();
let isWaiting = false;

/** Waits on one thread of the pool for all connections, and advances those that are ready. */
function waitForAll(): void {
  const { wake, poll, addressOf } = libc();
  if (isWaiting) return void writeSync(wake, new BigUint64Array([1n]));
  if (running.size === 0) return;
  isWaiting = true;
  const waits = [...running].flatMap((splice) => splice.flows.map((flow) => ({ splice, flow })));
  const wanted = waits.flatMap(({ flow: { from, to, first, inPipe, remaining, isDone } }) =>
    // A flow that waits to read also watches its receiver, which may be reset meanwhile.
    isDone
      ? [-1, 0, -1, 0]
      : inPipe + first.length > 0 || remaining === 0
        ? [-1, 0, to, POLLOUT]
        : [from, POLLIN, to, 0],
  );
  const memory = Buffer.alloc((wanted.length + 2) * 4);
  const table = new Int32Array(memory.buffer);
  table.set([...wanted, wake, POLLIN]);
  const eventsAt = (index: number) => (table[2 * index + 1] as number) >> 16;
  poll.async(addressOf(memory), table.length / 2, POLL_MS, () => {
    isWaiting = false;
    if (eventsAt(2 * waits.length)) readSync(wake, Buffer.alloc(8));
    for (const [index, { splice, flow }] of waits.entries()) {
      const [ofSender, ofReceiver] = [eventsAt(2 * index), eventsAt(2 * index + 1)];
      if (!running.has(splice) || !(ofSender || ofReceiver)) continue;
      try {
        advance(flow);
        if (ofReceiver & (POLLERR | POLLHUP)) flow.isDone = true;
        if (splice.flows.every(({ isDone }) => isDone)) splice.close();
      } catch {
        splice.close();
      }
    }
    waitForAll();
  });
}

/** A connection that the kernel carries. It holds its own copies of the sockets, so Node's must be destroyed. */
export class Splice {
  readonly flows: Flow[] = [];
  readonly closed: Promise<void>;
  readonly #closing = Promise.withResolvers<void>();
  readonly #descriptors: number[] = [];

  /** Takes all that is needed to pass bytes from `from` to `to`, and back if `isDuplex`. It throws if the system refuses. */
  constructor(from: number, to: number, isDuplex: boolean) {
    this.closed = this.#closing.promise;
    try {
      const [one, other] = [from, to].map((each) => this.#own(libc().fcntl(each, F_DUPFD_CLOEXEC, 0))) as [
        number,
        number,
      ];
      this.#addFlow(one, other);
      if (isDuplex) this.#addFlow(other, one);
    } catch (error) {
      this.close();
      throw error;
    }
  }

  /** Begins with the bytes that Node has read for each direction, and then passes at most `remaining` more. */
  start(first: (Buffer | null)[], remaining = Number.POSITIVE_INFINITY): void {
    for (const [index, flow] of this.flows.entries())
      Object.assign(flow, { first: first[index] ?? flow.first, remaining });
    running.add(this);
    waitForAll();
  }

  close(): void {
    running.delete(this);
    for (const descriptor of this.#descriptors.splice(0)) closeSync(descriptor);
    this.#closing.resolve();
  }

  #own(descriptor: number): number {
    if (descriptor < 0) throw new Error("No descriptor is left.");
    this.#descriptors.push(descriptor);
    return descriptor;
  }

  #addFlow(from: number, to: number): void {
    const ends = new Int32Array([-1, -1]);
    libc().pipe2(ends, O_CLOEXEC | O_NONBLOCK);
    const pipe = [...ends].map((end) => this.#own(end)) as Flow["pipe"];
    if (running.size < MAX_WITH_LARGE_PIPES) libc().fcntl(pipe[0], F_SETPIPE_SZ, PIPE_BYTES);
    this.flows.push({ from, to, pipe, first: Buffer.alloc(0), inPipe: 0, remaining: 0 });
  }
}
