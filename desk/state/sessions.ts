// The daemon's sessions and requests, and which session this window shows.
import { create } from "zustand";
import type { Request } from "../../src/protocol/requests.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call, on, useLink } from "../daemon/connection.ts";
import { drafts } from "./drafts.ts";
import { showLane } from "./lanes.ts";

interface State {
  byId: Record<string, SessionInfo>;
  requests: Request[];
  loaded: boolean;
  current?: string;
  /** A place that the conversation is to scroll to. */
  target?: { turn: number; block?: number };
}

const addressed = () => new URLSearchParams(location.hash.slice(1)).get("session") ?? undefined;

export const useSessions = create<State>(() => ({ byId: {}, requests: [], loaded: false, current: addressed() }));

export const nameOf = ({ name, title }: SessionInfo): string => name || title || "New session";
export const isBusy = ({ status }: SessionInfo): boolean => status === "working" || status === "attention";
export const baseName = (path: string): string => path.split("/").at(-1) || path;

export function projectOf({ roots, worktree }: SessionInfo): string | undefined {
  return worktree?.origin ?? roots[0]?.path;
}

export function withTilde(path: string): string {
  const home = useLink.getState().info?.home;
  return home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

/** Throws for a relative path, as a page has no working directory. */
export function wholePath(typed: string): string {
  const path = typed.trim().replace(/^~(?=\/|$)/, () => useLink.getState().info?.home ?? "~");
  if (path && !path.startsWith("/")) throw new Error("Give the folder's whole path, from / or ~.");
  return path;
}

/** From the name of the root that holds it. */
export function rootedPath(session: string, path: string): string {
  const root = useSessions.getState().byId[session]?.roots.find((each) => `${path}/`.startsWith(`${each.path}/`));
  return root ? baseName(root.path) + path.slice(root.path.length) : withTilde(path);
}

export function remember(...sessions: SessionInfo[]): void {
  const fresh = Object.fromEntries(sessions.map((session) => [session.id, session]));
  useSessions.setState(({ byId }) => ({ byId: { ...byId, ...fresh } }));
}

/** A session that was never used is in no list. */
async function fetchOne(session: string | undefined): Promise<void> {
  if (session) await call("sessions.get", { session }).then(remember, () => {});
}

export function select(session: string, target?: State["target"]): void {
  if (addressed() !== session) history.pushState(null, "", `#session=${session}`);
  useSessions.setState({ current: session, target });
  if (!useSessions.getState().byId[session]) void fetchOne(session);
  showLane("conversation");
}

export function selectNew(session: SessionInfo): void {
  remember(session);
  select(session.id);
  showLane("conversation", true);
}

async function load(): Promise<void> {
  await Promise.all([
    call("requests.list", {}).then((requests) => useSessions.setState({ requests })),
    ...[useSessions.getState().current, ...drafts.ids()].map(fetchOne),
    call("sessions.list", {}).then((sessions) => remember(...sessions)),
  ]);
  useSessions.setState({ loaded: true });
}

useLink.subscribe(({ epoch }, before) => epoch && epoch !== before.epoch && load());
addEventListener("popstate", () => {
  useSessions.setState({ current: addressed(), target: undefined });
  void fetchOne(addressed());
});
on("session.changed", remember);
on("request.opened", (opened) =>
  useSessions.setState(({ requests }) => ({
    requests: [...requests.filter(({ id }) => id !== opened.id), opened].sort((a, b) => a.at - b.at),
  })),
);
on("request.closed", (closed) =>
  useSessions.setState(({ requests }) => ({ requests: requests.filter(({ id }) => id !== closed.id) })),
);
