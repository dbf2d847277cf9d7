// Listens on the daemon's socket, and dispatches each call to the handler that a feature registered.
import { createHmac, hash, randomBytes, timingSafeEqual } from "node:crypto";
import { dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { ErrorCode, Refusal } from "../protocol/errors.ts";
import {
  type Admission,
  type Handler,
  type Method,
  methods,
  type Notify,
  type Router,
  type Wrapper,
} from "../protocol/methods.ts";
import { Connection } from "./connection.ts";
import { type CallKey, Once } from "./once.ts";
import { SocketFile } from "./socket-file.ts";

type Admit = (token: string) => Admission | undefined;

/** Returns the socket on which agents call our tools. It speaks only MCP, so no token can answer a request there. */
export const toolsSocketBeside = (socket: string): string => join(dirname(socket), "tools.sock");

export class Server implements Router {
  readonly token: string = randomBytes(32).toString("hex");
  readonly #handlers = new Map<string, (params: unknown, connection: Connection) => unknown>();
  /** The handlers as they were given, which take parameters that have been checked. */
  readonly #checkedHandlers = new Map<Method, unknown>();
  readonly #connections = new Set<Connection>();
  readonly #once = new Once();
  closing = false;
  /** Serves the agent that has connected to the tools' socket with the token of `session`. */
  onToolsClient?: (session: string, stream: Duplex) => Promise<void>;
  readonly #sockets: SocketFile[];

  /** Clients will connect at `path`, and agents' tools at `toolsSocketBeside(path)`. */
  constructor(path: string) {
    const admit: Admit = (token) => (isSame(token, this.token) ? {} : undefined);
    this.#sockets = [
      new SocketFile(toolsSocketBeside(path), (socket) => this.#acceptForTools(socket)),
      new SocketFile(path, (socket) => this.accept(socket, admit)),
    ];
  }

  /** Serves a client on any stream. `admit` judges the token of its `hello`. */
  accept(stream: Duplex, admit: Admit): void {
    const connection = new Connection(stream, (...call) => this.#dispatch(admit, ...call));
    this.#connections.add(connection);
    stream.on("close", () => this.#connections.delete(connection));
  }

  handle<M extends Method>(method: M, handler: Handler<M>): void {
    const { params: schema } = methods[method];
    this.#checkedHandlers.set(method, handler);
    this.#handlers.set(method, (params, peer) => handler(schema.parse(params) as Parameters<Handler<M>>[0], peer));
  }

  wrap<M extends Method>(method: M, wrapper: Wrapper<M>): void {
    const inner = this.#checkedHandlers.get(method) as Handler<M> | undefined;
    if (!inner) throw new Error(`${method} has no handler yet.`);
    this.handle(method, (params, peer) => wrapper(params, peer, (changed = params) => inner(changed, peer)));
  }

  readonly broadcast: Notify = (name, params) => {
    for (const connection of this.#connections) if (connection.watching) connection.notify(name, params);
  };

  readonly broadcastRemote: Notify = (name, params) => {
    for (const connection of this.#connections)
      if (connection.watching && connection.knowsHosts) connection.notify(name, params);
  };

  /** Ends every client's subscriptions to a session that has been deleted. */
  dropSession(id: string): void {
    for (const connection of this.#connections) connection.dropSession(id);
  }

  /** Returns a token with which a client can call the tools of `session`, and nothing else. */
  toolToken(session: string): string {
    return `${session}.${createHmac("sha256", this.token).update(session).digest("hex")}`;
  }

  /** Listens at both sockets. It may be called again if a socket's file is deleted, and open connections then stay. */
  async listen(): Promise<void> {
    for (const socket of this.#sockets) await socket.listen();
  }

  /** Takes no more connections or calls. Open connections still get notifications. */
  close(): void {
    this.closing = true;
    for (const socket of this.#sockets) socket.close();
  }

  /** Admits an agent's MCP relay, which sends its session's token and then waits for one byte before it speaks MCP. */
  #acceptForTools(socket: Duplex): void {
    // A socket error only means that the client has vanished.
    socket.on("error", () => {});
    socket.once("data", async (token) => {
      const [, session] = /^(.+)\./.exec(String(token)) ?? [];
      if (!session || !isSame(String(token), this.toolToken(session))) return void socket.destroy();
      await this.onToolsClient?.(session, socket);
      socket.write("\n");
    });
  }

  #dispatch(admit: Admit, method: string, params: unknown, connection: Connection, key?: CallKey): unknown {
    if (method === "hello") connection.admission = admit(String(Object(params).token));
    if (!connection.admission) {
      throw new Refusal("Send hello with the token from daemon.json first.", ErrorCode.unauthorized);
    }
    if (key) return this.#once.run(key, () => this.#dispatch(admit, method, params, connection));
    if (this.closing) throw new Refusal("The daemon is stopping. Try again.", ErrorCode.disconnected);
    if (method === "daemon.watch") connection.watching = true;
    const handler = this.#handlers.get(method);
    if (!handler) throw new Refusal(`This daemon has no method "${method}".`, ErrorCode.unknownMethod);
    const launch = connection.launch ?? connection.admission.launch?.();
    return handler(launch && method !== "hello" ? { launch, ...Object(params) } : params, connection);
  }
}

function isSame(given: string, token: string): boolean {
  const digest = (text: string) => hash("sha256", text, "buffer");
  return timingSafeEqual(digest(given), digest(token));
}
