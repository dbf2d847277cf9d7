// Holds the daemon's sessions and requests, and which session this window shows.

import { create } from "zustand";
import type { Request } from "../../src/protocol/requests.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import type { PLAN_MODE } from "../../src/protocol/tools.ts";
import { call, on, useConnection } from "../daemon/connection.ts";
import { useHosts } from "../daemon/hosts.ts";
import { drafts } from "./drafts.ts";
import { narrowWindow, showLane } from "./lanes.ts";

/** A place that the conversation is to scroll to. `words` are those of the search that found it. */
export interface Target {
  turn: number;
  block?: number;
  words?: string;
}

interface Sessions {
  byId: Record<string, SessionInfo>;
  requests: Request[];
  loaded: boolean;
  current?: string;
  /** The inbox is shown in place of a session. */
  inInbox: boolean;
  target?: Target;
}

const sessionInAddress = () => new URLSearchParams(location.hash.slice(1)).get("session") ?? undefined;

const INBOX_ADDRESS = "#inbox";

export const useSessions = create<Sessions>(() => ({
  byId: {},
  requests: [],
  loaded: false,
  current: sessionInAddress(),
  inInbox: location.hash === INBOX_ADDRESS,
}));

export const nameOf = ({ name, title }: SessionInfo): string => name || title || "New session";
// Only the type is imported, because that module would bring the schema library into the page.
export const isPlanning = ({ mode }: SessionInfo): boolean => mode === ("plan" satisfies typeof PLAN_MODE);
export const baseName = (path: string): string => path.split("/").at(-1) || path;

export function projectOf({ roots, worktree }: SessionInfo): string | undefined {
  return worktree?.origin ?? roots[0]?.path;
}

export type State = SessionInfo["status"] | "failed";

/** Returns the session's status, except that an idle session whose last turn failed is told apart. */
export const stateOf = ({ status, lastTurn, handedTo, recovery }: SessionInfo): State =>
  status === "idle" && lastTurn?.outcome === "failed" && (recovery || !handedTo) ? "failed" : status;

/** The folders of the known projects, by their host. */
export type Projects = Map<string | undefined, Set<string>>;

/** Names a session's project by its folder, with as many parent folders as it takes to differ from the others on its machine. */
export function projectName(session: SessionInfo, all: Projects = allProjects()): string {
  const path = projectOf(session);
  if (!path) return "No project";
  const [names, others] = [path.split("/"), [...(all.get(session.host) ?? [])].filter((other) => other !== path)];
  const endings = names.map((_, count) => names.slice(-count - 1).join("/"));
  return endings.find((ending) => !others.some((other) => other.endsWith(`/${ending}`))) || path;
}

export function allProjects(): Projects {
  const byHost = Map.groupBy(Object.values(useSessions.getState().byId), ({ host }) => host);
  return new Map([...byHost].map(([host, own]) => [host, new Set(own.flatMap((each) => projectOf(each) ?? []))]));
}

const homeOf = (host: string | undefined) =>
  (host ? useHosts.getState().find(({ name }) => name === host) : useConnection.getState().info)?.home;

export function withTilde(path: string, host: string | undefined): string {
  const home = homeOf(host);
  return home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

/** Expands `~` in a typed path, if that home is known. Throws for a relative path, because a page has no working directory. */
export function wholePath(typed: string, host: string | undefined): string {
  const path = typed.trim();
  if (!/^(\/|~\/|~?$)/.test(path)) throw new Error("Give the folder's whole path, from / or ~.");
  return path.replace(/^~/, () => homeOf(host) ?? "~");
}

/** Writes `path` starting from the name of the session's root that holds it. */
export function rootedPath(session: string, path: string): string {
  const { roots, host } = useSessions.getState().byId[session] ?? {};
  const root = roots?.find((each) => `${path}/`.startsWith(`${each.path}/`));
  return root ? baseName(root.path) + path.slice(root.path.length) : withTilde(path, host);
}

/** Returns the requests that the user can answer now, which leaves out those of a host that is down. */
export function answerable({ requests, byId }: Pick<Sessions, "requests" | "byId">): Request[] {
  return requests.filter(({ session }) => !byId[session]?.unreachable);
}

export function remember(...sessions: SessionInfo[]): void {
  const fresh = Object.fromEntries(sessions.map((session) => [session.id, session]));
  useSessions.setState(({ byId }) => ({ byId: { ...byId, ...fresh } }));
}

/** Drops a session that has been deleted, and leaves it if this window shows it. */
export function forget(session: string): void {
  const {
    byId: { [session]: _, ...byId },
    current,
  } = useSessions.getState();
  if (current === session) history.replaceState(null, "", "/");
  useSessions.setState({ byId, current: current === session ? undefined : current });
}

/** Fetches a session by itself, because `sessions.list` leaves out those that were never used. */
async function fetchOne(session: string | undefined): Promise<void> {
  if (session) await call("sessions.get", { session }).then(remember, () => {});
}

export function select(session: string, target?: Target): void {
  // In a narrow window, the browser's Back leads from any session to the list.
  if (narrowWindow.matches) history.replaceState({ lane: "sessions" }, "");
  if (narrowWindow.matches || sessionInAddress() !== session) history.pushState(null, "", `#session=${session}`);
  useSessions.setState({ current: session, target, inInbox: false });
  if (!useSessions.getState().byId[session]) void fetchOne(session);
  showLane("conversation");
}

export function showInbox(): void {
  if (narrowWindow.matches) history.replaceState({ lane: "sessions" }, "");
  if (narrowWindow.matches || location.hash !== INBOX_ADDRESS) history.pushState(null, "", INBOX_ADDRESS);
  useSessions.setState({ current: undefined, target: undefined, inInbox: true });
  showLane("conversation", true);
}

/**
 * Returns what the user should look at after the request `after`, or else first: the current session's requests, then
 * the others in turn. When nothing waits, it returns a session whose failure the user has not seen.
 */
export function nextInNeed(after?: string): { session: string; id?: string } | undefined {
  const { byId, current } = useSessions.getState();
  const requests = answerable(useSessions.getState());
  const at = requests.findIndex(({ id }) => id === after);
  if (at >= 0) return requests[(at + 1) % requests.length];
  const failed = Object.values(byId).find(
    (each) => each.unread && !each.unreachable && /failed|interrupted/.test(stateOf(each)),
  );
  return requests.find(({ session }) => session === current) ?? requests[0] ?? (failed && { session: failed.id });
}

export function selectNew(session: SessionInfo): void {
  remember(session);
  select(session.id);
  showLane("conversation", true);
}

async function load(): Promise<void> {
  const before = useSessions.getState().byId;
  await Promise.all([
    call("requests.list", {}).then((requests) => useSessions.setState({ requests })),
    ...[useSessions.getState().current, ...drafts.ids()].map(fetchOne),
    call("sessions.list", {}).then((sessions) => remember(...sessions)),
  ]);
  // A session that did not come again was deleted or archived while this window had no connection.
  const fresh = Object.entries(useSessions.getState().byId).filter(([id, session]) => session !== before[id]);
  useSessions.setState({ loaded: true, ...(useConnection.getState().epoch && { byId: Object.fromEntries(fresh) }) });
}

useConnection.subscribe(({ epoch }, before) => epoch && epoch !== before.epoch && load());
addEventListener("popstate", ({ state }) => {
  showLane(state?.lane ?? "conversation");
  useSessions.setState({ current: sessionInAddress(), target: undefined, inInbox: location.hash === INBOX_ADDRESS });
  void fetchOne(sessionInAddress());
});
on(
  "session.changed",
  (session) => (!session.background || session.id in useSessions.getState().byId) && remember(session),
);
on("request.opened", (opened) =>
  useSessions.setState(({ requests }) => ({
    requests: [...requests.filter(({ id }) => id !== opened.id), opened].sort((a, b) => a.at - b.at),
  })),
);
on("request.closed", (closed) =>
  useSessions.setState(({ requests }) => ({ requests: requests.filter(({ id }) => id !== closed.id) })),
);
