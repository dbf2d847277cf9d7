// Signs the browser in, and keeps the page's one WebSocket to the daemon, reconnecting whenever it closes.
import { create } from "zustand";
import { ErrorCode, Refusal } from "../../src/protocol/errors.ts";
import type { Method, Notifications, Params, Result } from "../../src/protocol/methods.ts";

/** The credential is kept in local storage under this key, because a cookie would also go to other ports. */
const CREDENTIAL = "credential";
const RETRY_MS = 700;

interface Connection {
  /** This number differs for each connection, and is 0 while there is none. */
  epoch: number;
  signedOut: boolean;
  info?: Result<"desk.info">;
}

export const useConnection = create<Connection>(() => ({ epoch: 0, signedOut: false }));

const calls = new Map<number, PromiseWithResolvers<unknown>>();
const notifications = new EventTarget();
let socket: WebSocket | undefined;
let lastId = 0;

export const disconnected = (): Refusal =>
  new Refusal("The daemon cannot be reached. Try again once it is back.", ErrorCode.disconnected);

function send(method: string, params: object): Promise<unknown> {
  if (socket?.readyState !== WebSocket.OPEN) return Promise.reject(disconnected());
  const pending = Promise.withResolvers<unknown>();
  calls.set(++lastId, pending);
  socket.send(`${JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params })}\n`);
  return pending.promise;
}

export function call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
  return send(method, params) as Promise<Result<M>>;
}

/** Calls a method and ignores any failure. Use it where that is harmless, as for ending a subscription. */
export function tell<M extends Method>(method: M, params: Params<M>): void {
  call(method, params).catch(() => {});
}

/** Listens to a notification of the daemon, and returns the function that stops listening. */
export function on<N extends keyof Notifications>(name: N, listener: (params: Notifications[N]) => void): () => void {
  const relay = (event: Event) => listener((event as CustomEvent).detail);
  notifications.addEventListener(name, relay);
  return () => notifications.removeEventListener(name, relay);
}

function receive({ data }: MessageEvent<string>): void {
  const { id, method, params, result, error } = JSON.parse(data);
  if (method) notifications.dispatchEvent(new CustomEvent(method, { detail: params }));
  else if (error) calls.get(id)?.reject(new Refusal(error.message, error.code));
  else calls.get(id)?.resolve(result);
  calls.delete(id);
}

async function greet(): Promise<void> {
  await call("hello", { token: localStorage.getItem(CREDENTIAL) ?? "", client: "the desk", hosts: true });
  const [info] = await Promise.all([call("desk.info", {}), call("daemon.watch", {})]);
  // The page reloads after an upgrade, because the new daemon no longer has the old page's on-demand scripts.
  if ((useConnection.getState().info ?? info).builtAt !== info.builtAt) location.reload();
  useConnection.setState({ epoch: lastId, signedOut: false, info });
}

function connect(): void {
  socket = new WebSocket(`ws://${location.host}/socket`);
  socket.onmessage = receive;
  socket.onopen = () =>
    greet().catch(({ code }) => useConnection.setState({ signedOut: code === ErrorCode.unauthorized }));
  socket.onclose = () => {
    useConnection.setState({ epoch: 0 });
    for (const pending of calls.values()) pending.reject(disconnected());
    calls.clear();
    setTimeout(connect, RETRY_MS);
  };
}

async function signIn(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (!code) return;
  history.replaceState(null, "", "/");
  const response = await fetch("/sign-in", { method: "POST", headers: { authorization: `Bearer ${code}` } });
  if (response.ok) localStorage.setItem(CREDENTIAL, await response.text());
}

export function start(): void {
  addEventListener("hashchange", signIn);
  void signIn().finally(connect);
}
