// Carries the connections into and out of a private network. Each begins in Node, and a large one is handed to the kernel.
import type { IncomingMessage, ServerResponse } from "node:http";
import { Socket } from "node:net";
import type { Readable } from "node:stream";
import { log } from "../../platform/log.ts";
import { Splice } from "./splice.ts";

const LARGE_BYTES = 2 ** 20;

const descriptorOf = (socket: Socket) => (socket as unknown as { _handle: { fd: number } })._handle.fd;

/** Passes each socket's bytes to the other, and lets either close its half first. */
export function joinSockets(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.on("error", () => to.destroy()).pipe(to);
    from.on("close", () => to.destroySoon());
  }
}

/** Returns all that a paused stream has buffered. */
function takeBuffered(stream: Readable): Buffer | null {
  return stream.readableLength > 0 ? stream.read(stream.readableLength) : null;
}

export class Connections {
  readonly #open = new Set<Socket | Splice>();

  /** Takes charge of a client, and of the socket that is later piped into it. */
  add(client: Socket): void {
    this.#open.add(client);
    client.allowHalfOpen = true;
    client.setNoDelay().on("error", () => {});
    client.on("close", () => this.#open.delete(client));
    client.once("pipe", (target) => {
      if (!(target instanceof Socket)) return;
      target.setNoDelay();
      this.#spliceOnceLarge(target, client, [target, client], (splice) =>
        splice.start([target, client].map((each) => takeBuffered(each.unpipe().pause()))),
      );
    });
  }

  /** Hands over the body of a plain HTTP response if it is large and its length is known. The connection then ends with it. */
  addResponse(response: ServerResponse): void {
    response.once("pipe", (source) => {
      const [body, client] = [source as IncomingMessage, response.socket];
      let remaining = Number(body.headers["content-length"]);
      if (!client || !response.req.complete || !(remaining > 2 * LARGE_BYTES) || body.headers["transfer-encoding"])
        return;
      body.on("data", (chunk) => {
        remaining -= chunk.length;
      });
      const canStart = () => !body.complete && response.writableLength === 0 && remaining > LARGE_BYTES;
      const start = (splice: Splice) => {
        body.unpipe().pause();
        // What the socket holds goes through Node's parser, and so joins what the body holds.
        takeBuffered(body.socket);
        const first = takeBuffered(body);
        splice.start([first], remaining);
      };
      this.#spliceOnceLarge(body.socket, client, [body], start, canStart);
    });
  }

  closeAll(): void {
    for (const each of this.#open) each instanceof Splice ? each.close() : each.destroy();
  }

  /** Waits until `sources`, one for each direction, have passed enough, and then for a moment at which Node has nothing left to write. */
  #spliceOnceLarge(
    target: Socket,
    client: Socket,
    sources: Readable[],
    start: (splice: Splice) => void,
    canStart = () => true,
  ): void {
    let [passed, isOver] = [0, false];
    const attempt = () => {
      const isReady = [target, client].every((each) => !each.destroyed && each.writableLength === 0);
      if (isOver || passed < LARGE_BYTES || !isReady || !canStart()) return;
      isOver = true;
      try {
        const splice = new Splice(descriptorOf(target), descriptorOf(client), sources.length > 1);
        start(splice);
        this.#open.add(splice);
        void splice.closed.then(() => this.#open.delete(splice));
        for (const each of [target, client]) each.destroy();
      } catch (error) {
        log("a large transfer stays in the daemon", error);
      }
    };
    for (const source of sources) {
      source.on("data", (chunk) => {
        passed += chunk.length;
        if (passed >= LARGE_BYTES && !isOver) setImmediate(attempt);
      });
    }
    for (const each of [target, client]) each.prependListener("drain", attempt);
  }
}
