// Collects every method and notification on the wire, and defines the interfaces through which features serve them.
import type * as z from "zod";
import { artifactMethods } from "./artifacts.ts";
import { type BenchNotifications, benchMethods } from "./bench.ts";
import { type ChangeNotifications, changeMethods } from "./changes.ts";
import { checkMethods } from "./checks.ts";
import { cloneMethods } from "./clones.ts";
import { commitMethods } from "./commit.ts";
import { consentMethods } from "./consent.ts";
import { controlMethods } from "./controls.ts";
import { type DaemonNotifications, daemonMethods } from "./daemon.ts";
import { deskMethods } from "./desk.ts";
import { type EditorNotifications, editorMethods } from "./editor.ts";
import { type FeedNotifications, feedMethods } from "./feed.ts";
import { type FileNotifications, fileMethods } from "./files.ts";
import { type HistoryNotifications, historyMethods } from "./history.ts";
import { type HostNotifications, hostMethods } from "./hosts.ts";
import { type HunkNotifications, hunkMethods } from "./hunks.ts";
import { jobMethods } from "./jobs.ts";
import { notificationMethods, type PresenceNotifications } from "./notifications.ts";
import { type OverviewNotifications, overviewMethods } from "./overview.ts";
import { promptMethods } from "./prompts.ts";
import { pullRequestMethods } from "./pull-requests.ts";
import { raceMethods } from "./races.ts";
import { recoveryMethods } from "./recovery.ts";
import { type RequestNotifications, requestMethods } from "./requests.ts";
import { type ReviewNotifications, reviewMethods } from "./review.ts";
import { type SearchNotifications, searchMethods } from "./search.ts";
import { type SelectionNotifications, selectionMethods } from "./selection.ts";
import { type Launch, type SessionNotifications, sessionMethods } from "./sessions.ts";
import { sideQuestionMethods } from "./side-questions.ts";
import { type TidyingNotifications, tidyingMethods } from "./tidying.ts";
import { type TimelineNotifications, timelineMethods } from "./timeline.ts";
import { toolMethods } from "./tools.ts";
import { usageMethods } from "./usage.ts";
import { type WorksheetNotifications, worksheetMethods } from "./worksheet.ts";

export const methods = {
  ...daemonMethods,
  ...sessionMethods,
  ...requestMethods,
  ...historyMethods,
  ...changeMethods,
  ...cloneMethods,
  ...hunkMethods,
  ...commitMethods,
  ...checkMethods,
  ...raceMethods,
  ...pullRequestMethods,
  ...reviewMethods,
  ...editorMethods,
  ...toolMethods,
  ...selectionMethods,
  ...consentMethods,
  ...controlMethods,
  ...overviewMethods,
  ...feedMethods,
  ...notificationMethods,
  ...promptMethods,
  ...worksheetMethods,
  ...timelineMethods,
  ...searchMethods,
  ...tidyingMethods,
  ...usageMethods,
  ...benchMethods,
  ...deskMethods,
  ...fileMethods,
  ...artifactMethods,
  ...jobMethods,
  ...hostMethods,
  ...recoveryMethods,
  ...sideQuestionMethods,
};

export type Method = keyof typeof methods;
type Input<M extends Method> = z.input<(typeof methods)[M]["params"]>;
/** The parameters that a client sends. It can leave `launch` out if its `hello` had one. */
export type Params<M extends Method> =
  Input<M> extends { launch: Launch } ? Omit<Input<M>, "launch"> & { launch?: Launch } : Input<M>;
export type CheckedParams<M extends Method> = z.output<(typeof methods)[M]["params"]>;
export type Result<M extends Method> = z.output<(typeof methods)[M]["result"]>;

export type Notifications = DaemonNotifications &
  SessionNotifications &
  RequestNotifications &
  HistoryNotifications &
  OverviewNotifications &
  FeedNotifications &
  PresenceNotifications &
  ChangeNotifications &
  HunkNotifications &
  ReviewNotifications &
  EditorNotifications &
  TimelineNotifications &
  SearchNotifications &
  TidyingNotifications &
  SelectionNotifications &
  BenchNotifications &
  FileNotifications &
  HostNotifications &
  WorksheetNotifications;
export type Notify = <N extends keyof Notifications>(name: N, params: Notifications[N]) => void;

/** A connected client. */
export interface Peer {
  /** The name that the client gave in `hello`. */
  name: string;
  /** The launch that the client gave in `hello`, which is used for calls that leave `launch` out. */
  launch?: Launch;
  /** True when the client said in `hello` that it understands sessions on other machines. */
  knowsHosts?: boolean;
  notify: Notify;
  /** True when the client has fallen behind. Hold back anything that can be sent afresh once it has drained. */
  readonly congested: boolean;
  /** Keeps `subscription` under `key` until it is replaced, dropped or the client leaves. */
  hold(key: string, subscription: Subscription): void;
  held(key: string): Subscription | undefined;
  drop(key: string): void;
}

export interface Subscription {
  /** Called when a client that had fallen behind has read all that was sent. */
  drained?(): void;
  close(): void;
}

export type Handler<M extends Method> = (params: CheckedParams<M>, peer: Peer) => Result<M> | Promise<Result<M>>;

export type Wrapper<M extends Method> = (
  params: CheckedParams<M>,
  peer: Peer,
  inner: (params?: CheckedParams<M>) => ReturnType<Handler<M>>,
) => ReturnType<Handler<M>>;

/** What a connection's token entitles it to. */
export interface Admission {
  /** Returns the launch for a client that has no environment of its own, such as a browser. */
  launch?(): Launch;
}

export interface Router {
  handle<M extends Method>(method: M, handler: Handler<M>): void;
  /** Puts `wrapper` in front of the handler that `method` has. That handler's result is what `inner` returns. */
  wrap<M extends Method>(method: M, wrapper: Wrapper<M>): void;
  /** Notifies every client that called `daemon.watch`. */
  broadcast: Notify;
  /** Notifies every client that called `daemon.watch` and said `hosts: true` in its `hello`. */
  broadcastRemote: Notify;
}
