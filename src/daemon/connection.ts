// Speaks JSON-RPC with one client, and serves nothing until the client has shown a valid token.
import type { Duplex } from "node:stream";
import * as z from "zod";
import { describeIssue } from "../platform/config.ts";
import { splitLines, toLine } from "../platform/json-lines.ts";
import { log } from "../platform/log.ts";
import { logFile } from "../platform/paths.ts";
import { ErrorCode, messageOf, Refusal } from "../protocol/errors.ts";
import { MAX_MESSAGE_BYTES } from "../protocol/limits.ts";
import type { Admission, Notify, Peer, Subscription } from "../protocol/methods.ts";
import type { Launch } from "../protocol/sessions.ts";
import { CallKey } from "./once.ts";

const CONGESTED_BYTES = 2 ** 20;
/** A client with this much unread output is disconnected, because it has stopped reading. It can connect again. */
const ABANDONED_BYTES = 256 * 2 ** 20;

const Call = z.object({
  id: z.union([z.number(), z.string()]).optional(),
  method: z.string(),
  params: z.unknown().default({}),
  once: CallKey.optional(),
});

export type Dispatch = (method: string, params: unknown, connection: Connection, key?: CallKey) => unknown;

export class Connection implements Peer {
  name = "an unnamed client";
  launch?: Launch;
  knowsHosts?: boolean;
  admission?: Admission;
  watching = false;
  readonly #socket: Duplex;
  readonly #dispatch: Dispatch;
  readonly #subscriptions = new Map<string, Subscription>();
  #hasLeft = false;

  constructor(socket: Duplex, dispatch: Dispatch) {
    this.#socket = socket;
    this.#dispatch = dispatch;
    const overflow = () => {
      const limit = `A message holds at most ${MAX_MESSAGE_BYTES / 2 ** 20} MB.`;
      this.#fail(null, new Refusal(limit, ErrorCode.invalidRequest));
      this.#hangUp();
    };
    socket.on("data", splitLines(MAX_MESSAGE_BYTES, { line: (line) => this.#receive(line), overflow }));
    socket.on("drain", () => {
      for (const subscription of this.#subscriptions.values()) subscription.drained?.();
    });
    // A socket error only means that the client has vanished, and the `close` event handles that.
    socket.on("error", () => {});
    socket.on("close", () => {
      this.#hasLeft = true;
      for (const key of this.#subscriptions.keys()) this.drop(key);
    });
  }

  get congested(): boolean {
    return this.#socket.writableLength > CONGESTED_BYTES;
  }

  readonly notify: Notify = (method, params) => this.#send({ method, params });

  hold(key: string, subscription: Subscription): void {
    this.drop(key);
    // A call may finish after its client has left.
    if (this.#hasLeft) subscription.close();
    else this.#subscriptions.set(key, subscription);
  }

  held(key: string): Subscription | undefined {
    return this.#subscriptions.get(key);
  }

  drop(key: string): void {
    this.#subscriptions.get(key)?.close();
    this.#subscriptions.delete(key);
  }

  /** Drops the subscriptions whose keys name this session. */
  dropSession(id: string): void {
    for (const key of this.#subscriptions.keys()) {
      try {
        if (key.includes(id)) this.drop(key);
      } catch {
        // Closing may try to write to the session, which a deleted one refuses.
        this.#subscriptions.delete(key);
      }
    }
  }

  #receive(line: string): void {
    if (!this.#socket.writable) return;
    let id: z.infer<typeof Call>["id"] | null = null;
    try {
      const call = Call.parse(parseJson(line));
      id = call.id;
      const result = this.#dispatch(call.method, call.params, this, call.once);
      const reply = (value: unknown) => call.id !== undefined && this.#send({ id, result: value });
      // A synchronous result is sent at once, so that a subscription's reply comes before its notifications.
      if (result instanceof Promise) result.then(reply, (error) => this.#fail(id, error));
      else reply(result);
    } catch (error) {
      this.#fail(id, error);
    }
    if (!this.admission) this.#hangUp();
  }

  #hangUp(): void {
    this.#socket.end(() => this.#socket.destroy());
  }

  #fail(id: unknown, error: unknown): void {
    let refusal: Refusal;
    if (error instanceof Refusal) {
      refusal = error;
    } else if (error instanceof z.ZodError) {
      refusal = new Refusal(describeIssue(error), id === null ? ErrorCode.invalidRequest : ErrorCode.invalidParams);
    } else {
      log("a call failed", error);
      refusal = new Refusal(`${messageOf(error)}. See ${logFile()}.`, ErrorCode.internal);
    }
    if (id !== undefined) this.#send({ id, error: { code: refusal.code, message: refusal.message } });
  }

  #send(message: object): void {
    if (this.#socket.writableLength > ABANDONED_BYTES) this.#socket.destroy();
    if (this.#socket.writable) this.#socket.write(toLine({ jsonrpc: "2.0", ...message }));
  }
}

function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    throw new Refusal("The line is not JSON.", ErrorCode.parse);
  }
}
