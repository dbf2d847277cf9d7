// Every method and notification on the wire, and the shapes through which features serve them.
import type * as z from "zod";
import { artifactMethods } from "./artifacts.ts";
import { type BenchNotifications, benchMethods } from "./bench.ts";
import { type ChangeNotifications, changeMethods } from "./changes.ts";
import { consentMethods } from "./consent.ts";
import { controlMethods } from "./controls.ts";
import { type DaemonNotifications, daemonMethods } from "./daemon.ts";
import { deskMethods } from "./desk.ts";
import { type EditorNotifications, editorMethods } from "./editor.ts";
import { type FileNotifications, fileMethods } from "./files.ts";
import { type HistoryNotifications, historyMethods } from "./history.ts";
import { promptMethods } from "./prompts.ts";
import { type RequestNotifications, requestMethods } from "./requests.ts";
import { type ReviewNotifications, reviewMethods } from "./review.ts";
import { type SearchNotifications, searchMethods } from "./search.ts";
import { type Launch, type SessionNotifications, sessionMethods } from "./sessions.ts";
import { type TimelineNotifications, timelineMethods } from "./timeline.ts";
import { toolMethods } from "./tools.ts";
import { type WorksheetNotifications, worksheetMethods } from "./worksheet.ts";

export const methods = {
  ...daemonMethods,
  ...sessionMethods,
  ...requestMethods,
  ...historyMethods,
  ...changeMethods,
  ...reviewMethods,
  ...editorMethods,
  ...toolMethods,
  ...consentMethods,
  ...controlMethods,
  ...promptMethods,
  ...worksheetMethods,
  ...timelineMethods,
  ...searchMethods,
  ...benchMethods,
  ...deskMethods,
  ...fileMethods,
  ...artifactMethods,
};

export type Method = keyof typeof methods;
type Input<M extends Method> = z.input<(typeof methods)[M]["params"]>;
/** What a client sends. It can leave `launch` out if its `hello` had one. */
export type Params<M extends Method> =
  Input<M> extends { launch: Launch } ? Omit<Input<M>, "launch"> & { launch?: Launch } : Input<M>;
export type CheckedParams<M extends Method> = z.output<(typeof methods)[M]["params"]>;
export type Result<M extends Method> = z.output<(typeof methods)[M]["result"]>;

export type Notifications = DaemonNotifications &
  SessionNotifications &
  RequestNotifications &
  HistoryNotifications &
  ChangeNotifications &
  ReviewNotifications &
  EditorNotifications &
  TimelineNotifications &
  SearchNotifications &
  BenchNotifications &
  FileNotifications &
  WorksheetNotifications;
export type Notify = <N extends keyof Notifications>(name: N, params: Notifications[N]) => void;

/** A connected client. */
export interface Peer {
  /** What it called itself in `hello`. */
  name: string;
  /** What it gave in `hello`, for the calls that leave `launch` out. */
  launch?: Launch;
  /** Its token is good only for the tools of this session. */
  readonly toolsOf?: string;
  notify: Notify;
  /** It has fallen behind: hold back what can be sent afresh once it has drained. */
  readonly congested: boolean;
  /** Keeps `subscription` under `key` until it is replaced, dropped or the client leaves. */
  hold(key: string, subscription: Subscription): void;
  held(key: string): Subscription | undefined;
  drop(key: string): void;
}

export interface Subscription {
  /** The client has read all that was sent. */
  drained?(): void;
  close(): void;
}

export type Handler<M extends Method> = (params: CheckedParams<M>, peer: Peer) => Result<M> | Promise<Result<M>>;

/** Who a connection's token shows it to be. */
export interface Admission {
  toolsOf?: string;
  /** The launch of a client that has no environment of its own, such as a browser. */
  launch?(): Launch;
}

export interface Router {
  handle<M extends Method>(method: M, handler: Handler<M>): void;
  /** Notifies every client that called `daemon.watch`. */
  broadcast: Notify;
}
