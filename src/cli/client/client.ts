// Provides a typed connection to the daemon.
import type { Socket } from "node:net";
import { splitLines, toLine } from "../../platform/json-lines.ts";
import { ErrorCode, Refusal } from "../../protocol/errors.ts";
import type { Method, Notifications, Params, Result } from "../../protocol/methods.ts";
import type { Launch } from "../../protocol/sessions.ts";

interface Message {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
}

function connectionLost(): Refusal {
  return new Refusal("The connection to the daemon was lost. Run the command again.", ErrorCode.disconnected);
}

export class Client {
  readonly closed: Promise<void>;
  /** A launch that is added to every call, for a daemon that is too old to keep what `hello` gave it. */
  launch?: Launch;
  readonly #socket: Socket;
  readonly #calls = new Map<number | undefined, PromiseWithResolvers<unknown>>();
  readonly #listeners = new Map<string | undefined, (params: unknown) => void>();
  #nextId = 1;

  constructor(socket: Socket) {
    this.#socket = socket;
    const line = (text: string) => this.#receive(JSON.parse(text));
    socket.on("data", splitLines(Number.POSITIVE_INFINITY, { line, overflow() {} }));
    // A socket error is ignored here, because `close` follows and rejects the waiting calls.
    socket.on("error", () => {});
    this.closed = new Promise((resolve) => {
      socket.on("close", () => {
        for (const call of this.#calls.values()) call.reject(connectionLost());
        resolve();
      });
    });
  }

  call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (!this.#socket.writable) return Promise.reject(connectionLost());
    const id = this.#nextId++;
    const call = Promise.withResolvers<unknown>();
    this.#calls.set(id, call);
    this.#socket.write(toLine({ jsonrpc: "2.0", id, method, params: { launch: this.launch, ...params } }));
    return call.promise as Promise<Result<M>>;
  }

  /** Sets the one listener for a notification. */
  on<N extends keyof Notifications>(name: N, listener: (params: Notifications[N]) => void): void {
    this.#listeners.set(name, listener as (params: unknown) => void);
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive({ id, method, params, result, error }: Message): void {
    this.#listeners.get(method)?.(params);
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    if (error) call?.reject(new Refusal(error.message, error.code));
    else call?.resolve(result);
  }
}
