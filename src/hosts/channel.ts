// Makes calls to a host's daemon over one connection, which is made again whenever the link comes back.

import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Duplex } from "node:stream";
import * as z from "zod";
import { orNothing } from "../platform/disk.ts";
import { currentBuild } from "../platform/install.ts";
import { splitLines, toLine } from "../platform/json-lines.ts";
import { log } from "../platform/log.ts";
import { describeUnreachable, ErrorCode, Refusal } from "../protocol/errors.ts";
import { MAX_MESSAGE_BYTES } from "../protocol/limits.ts";
import type { Method, Params } from "../protocol/methods.ts";
import { plainLine } from "./diagnosis.ts";
import type { Welcome } from "./greeting.ts";
import type { Link } from "./link.ts";

const MAX_WAITING_CALLS = 10_000;
const MAX_WAITING_BYTES = 2 * MAX_MESSAGE_BYTES;
const MAX_CUTS = 5;
const MAX_ERROR_CHARACTERS = 4000;

const Message = z.object({
  id: z.number().nullish(),
  method: z.string().optional(),
  params: z.unknown().optional(),
  result: z.unknown().optional(),
  error: z.object({ code: z.int(), message: z.string() }).optional(),
});

/** With a call's id, this makes the key by which a host knows a call that it has had before. */
const SENDER = randomUUID();
let lastId = 0;

export interface CallOptions {
  /**
   * The call only reads or subscribes, so after a cut it is simply made again. Any other call takes effect once: its
   * repetition gets the first result, and so does not renew a subscription.
   */
  repeatable?: boolean;
  /** The call waits for the host however long that is down. */
  patient?: boolean;
  /** The call fails if the link is down or gets cut, and is never sent on a later one. */
  failsAtCut?: boolean;
}

interface Call extends CallOptions, PromiseWithResolvers<unknown> {
  id: number;
  method: Method;
  params: object;
  bytes: number;
  cuts: number;
  /** The instance of the host's daemon that may have received the call. */
  sentTo?: string;
  deadline?: NodeJS.Timeout;
}

/** What a channel needs of its host. */
export interface ChannelHost {
  name: string;
  /** Called for a call that finds the link down. */
  wake(): void;
  /** How long a call waits for the link to come back. */
  patienceMs(): number;
  problem(): string;
  closed(): void;
}

interface Events {
  /** Nothing in a notification has been checked. */
  notification: [method: string, params: unknown];
  /**
   * The channel has a new connection after a cut, with no subscriptions. Calls that a listener makes at once are sent
   * before those that were waiting. `replaced` says that the host's daemon is another one than before.
   */
  reopened: [{ replaced: boolean }];
}

export class Channel extends EventEmitter<Events> {
  readonly #client: string;
  readonly #host: ChannelHost;
  readonly #calls = new Map<number, Call>();
  #waitingBytes = 0;
  #connection?: { stream: Duplex; welcome: Welcome };
  #lastInstance?: string;
  /** Delivers the next messages that have arrived. */
  #deliver = () => {};
  #isPaused = false;
  #closedBecause?: string;

  constructor(client: string, host: ChannelHost) {
    super();
    this.#client = client;
    this.#host = host;
  }

  /**
   * Resolves with the host's result, which has not been checked. A `launch` among the parameters is never sent. Whoever
   * awaits the result gets it before any notification that the host sent later.
   */
  call<M extends Method>(method: M, params: Params<M>, options: CallOptions = {}): Promise<unknown> {
    if (this.#closedBecause) return Promise.reject(new Refusal(this.#closedBecause, ErrorCode.unreachable));
    const sent = { ...params, launch: undefined };
    const bytes = Buffer.byteLength(JSON.stringify(sent));
    if (bytes > MAX_MESSAGE_BYTES - 1000)
      return Promise.reject(new Refusal(`A message holds at most ${MAX_MESSAGE_BYTES / 2 ** 20} MB.`));
    if (this.#calls.size >= MAX_WAITING_CALLS || this.#waitingBytes + bytes > MAX_WAITING_BYTES)
      return Promise.reject(
        new Refusal(`Too many calls are waiting for ${this.#host.name}. Try again later.`, ErrorCode.unreachable),
      );
    const call: Call = { ...options, ...Promise.withResolvers(), id: ++lastId, method, params: sent, bytes, cuts: 0 };
    this.#calls.set(call.id, call);
    this.#waitingBytes += bytes;
    if (this.#connection) this.#send(call, this.#connection);
    else if (call.failsAtCut) this.#giveUp(call);
    else {
      this.#awaitLink(call);
      this.#host.wake();
    }
    return call.promise;
  }

  /** Stops delivering messages until `resume`. The host then sees a slow client, and holds back what it can. */
  pause(): void {
    this.#isPaused = true;
  }

  resume(): void {
    this.#isPaused = false;
    this.#deliver();
  }

  /** Ends the channel and its subscriptions, and fails the calls that wait. */
  close(because = `The connection to ${this.#host.name} was closed.`): void {
    this.#closedBecause ??= because;
    this.#disconnect();
    for (const call of this.#calls.values()) this.#fail(call, because);
    this.#host.closed();
  }

  /** The host calls this when its link is up. */
  linkUp(link: Link, welcome: Welcome): void {
    if (this.#connection || this.#closedBecause) return;
    const connection = { stream: link.open(this.#client), welcome };
    const [waiting, before] = [[...this.#calls.values()], this.#lastInstance];
    this.#connection = connection;
    this.#lastInstance = welcome.instance;
    this.#read(connection.stream, link);
    if (before) this.#guarded(() => this.emit("reopened", { replaced: before !== welcome.instance }));
    for (const call of waiting) if (this.#calls.has(call.id)) this.#send(call, connection);
  }

  /** The host calls this when its link has ended, and when an attempt to make one has failed. */
  linkDown(): void {
    const wasUp = this.#connection !== undefined;
    this.#disconnect();
    for (const call of this.#calls.values()) {
      // Cuts are counted because a call may itself be what ends the link.
      if (call.failsAtCut || (wasUp && !call.patient && ++call.cuts > MAX_CUTS)) this.#giveUp(call);
      else if (wasUp) this.#awaitLink(call);
      else if (!call.sentTo && !call.patient) this.#giveUp(call);
    }
  }

  #disconnect(): void {
    this.#connection?.stream.destroy();
    this.#connection = undefined;
  }

  #send(call: Call, { stream, welcome }: { stream: Duplex; welcome: Welcome }): void {
    const { id, method, params, repeatable, sentTo } = call;
    const { name } = this.#host;
    clearTimeout(call.deadline);
    if (sentTo && sentTo !== welcome.instance && !repeatable) {
      this.#fail(call, `The daemon on ${name} was restarted.`);
    } else if (!welcome.methods.includes(method)) {
      const versions = `${name} has awb ${welcome.version}, which lacks "${method}", and this machine has ${currentBuild().version}`;
      this.#settle(call).reject(new Refusal(`${versions}. Upgrade awb on ${name}.`, ErrorCode.unknownMethod));
    } else {
      const once = repeatable ? undefined : { sender: SENDER, number: id, again: sentTo !== undefined };
      call.sentTo = welcome.instance;
      stream.write(toLine({ jsonrpc: "2.0", id, method, params, once }));
    }
  }

  #awaitLink(call: Call): void {
    if (!call.patient) call.deadline = setTimeout(() => this.#giveUp(call), this.#host.patienceMs());
  }

  #giveUp(call: Call): void {
    this.#fail(call, describeUnreachable(this.#host.name, this.#host.problem()));
  }

  #fail(call: Call, cause: string): void {
    const doubt =
      call.sentTo && !call.repeatable ? " It is not known whether this took effect, so look before you repeat it." : "";
    this.#settle(call).reject(new Refusal(cause + doubt, ErrorCode.unreachable));
  }

  #settle(call: Call): Call {
    clearTimeout(call.deadline);
    if (this.#calls.delete(call.id)) this.#waitingBytes -= call.bytes;
    return call;
  }

  /** Delivers the stream's messages in order, and reads no more of it while some are undelivered. */
  #read(stream: Duplex, link: Link): void {
    const lines: string[] = [];
    let isYielding = false;
    const overflow = () => {
      const problem = `It sent a message of over ${MAX_MESSAGE_BYTES / 2 ** 20} MB.`;
      // Asking again would only bring the same reply.
      for (const call of this.#calls.values())
        this.#fail(call, `The connection to ${this.#host.name} was cut. ${problem}`);
      link.end(problem);
    };
    const split = splitLines(MAX_MESSAGE_BYTES, { line: (line) => lines.push(line), overflow });
    const deliver = () => {
      while (!this.#isPaused && !isYielding && !stream.destroyed) {
        const line = lines.shift();
        if (line === undefined) {
          const chunk = stream.read();
          if (!chunk) return;
          split(chunk);
        } else if (this.#receive(line, link)) {
          isYielding = true;
          setImmediate(() => {
            isYielding = false;
            deliver();
          });
        }
      }
    };
    this.#deliver = deliver;
    stream.on("readable", deliver).on("end", () => {
      // A daemon that stops closes every connection, and the link then ends by itself with the better explanation.
      setTimeout(() => link.end("The connection was lost."), 1000).unref();
    });
  }

  /** Returns true if the line settled a call. */
  #receive(line: string, link: Link): boolean {
    const message = Message.safeParse(orNothing(() => JSON.parse(line))).data;
    if (!message) {
      link.end("It sent something that is not part of our protocol.");
      this.#connection?.stream.destroy();
      return false;
    }
    const { id, method, params, result, error } = message;
    if (method !== undefined) {
      // A message with both a method and an id is a call, and a host cannot call us.
      if (id === undefined) this.#guarded(() => this.emit("notification", method, params));
      return false;
    }
    const call = this.#calls.get(id ?? 0);
    if (!call) return false;
    if (!error) this.#settle(call).resolve(result);
    else {
      // A client takes these two codes to be about its own connection.
      const isAboutConnection = error.code === ErrorCode.disconnected || error.code === ErrorCode.unauthorized;
      const text = plainLine(error.message, MAX_ERROR_CHARACTERS);
      this.#settle(call).reject(
        isAboutConnection
          ? new Refusal(`${this.#host.name}: ${text}`, ErrorCode.unreachable)
          : new Refusal(text, error.code),
      );
    }
    return true;
  }

  #guarded(emit: () => void): void {
    try {
      emit();
    } catch (error) {
      log(`a message from ${this.#host.name} could not be handled`, error);
    }
  }
}
