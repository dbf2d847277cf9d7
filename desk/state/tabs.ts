// Holds the tabs of each session's work panel, and decides which of them are previews, pinned or closed to make room.
import { call } from "../daemon/connection.ts";
import { showLane } from "./lanes.ts";
import { Stored } from "./stored.ts";

const MAX_UNPINNED = 8;

export type TabKind = "file" | "review" | "terminal" | "browser" | "console" | "artifacts" | "race";

export interface Tab {
  id: string;
  kind: TabKind;
  usedAt: number;
  pinned?: boolean;
  /** The next file that is previewed replaces this tab. */
  preview?: boolean;
  /** A file tab shows this file, and a review shows only this file. */
  path?: string;
  line?: number;
  /** A review compares this source, which is written as after `awb review`. */
  source?: string;
  /** A review is of this root's repository, or else of the first root's. */
  root?: string;
  /** A terminal tab shows the shell with this id. */
  terminal?: string;
  url?: string;
  /** The console and the artifacts show this turn, or else the latest. */
  turn?: number;
  artifact?: string;
}

export interface WorkPanel {
  tabs: Tab[];
  active?: string;
  mode: "hidden" | "shown" | "expanded";
  width: number;
  tree: boolean;
  ignored: boolean;
  split: boolean;
}

export interface TabProps {
  tab: Tab;
  session: string;
}

export const workPanels = new Stored<WorkPanel>("work", {
  tabs: [],
  mode: "hidden",
  width: 620,
  tree: true,
  ignored: false,
  split: false,
});

const fileId = (path = "") => `file:${path}`;

/** Removes `.`, `..` and doubled slashes from an absolute path, so that one file has one name. */
export function normalPath(path: string): string {
  const names: string[] = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

const isPinned = ({ pinned, terminal }: Tab): boolean => Boolean(pinned || terminal);

export function updateWorkPanel(session: string, fields: Partial<WorkPanel>): void {
  const work = { ...workPanels.get(session), ...fields };
  const unpinned = work.tabs.filter((tab) => !isPinned(tab)).sort((a, b) => a.usedAt - b.usedAt);
  const evicted = unpinned.slice(0, -MAX_UNPINNED);
  workPanels.set({ ...work, tabs: work.tabs.filter((tab) => !evicted.includes(tab)) }, session);
}

export function updateTab(session: string, id: string, fields: Partial<Tab>): void {
  updateWorkPanel(session, {
    tabs: workPanels.get(session).tabs.map((tab) => (tab.id === id ? { ...tab, ...fields } : tab)),
  });
}

export function activate(session: string, id: string): void {
  const { mode, tabs } = workPanels.get(session);
  const used = tabs.map((tab) => (tab.id === id ? { ...tab, usedAt: Date.now() } : tab));
  updateWorkPanel(session, { tabs: used, active: id, mode: mode === "hidden" ? "shown" : mode });
  showLane("panel");
}

/** Goes to the tab that shows the same thing, if there is one. Terminals and browsers are always new. */
export function openTab(session: string, wanted: Omit<Tab, "id" | "usedAt">): void {
  const { kind } = wanted;
  const path = kind === "file" && wanted.path ? normalPath(wanted.path) : wanted.path;
  const { tabs } = workPanels.get(session);
  const id = kind === "file" ? fileId(path) : kind === "terminal" || kind === "browser" ? crypto.randomUUID() : kind;
  const known = tabs.find((tab) => tab.id === id);
  const tab = {
    ...known,
    ...wanted,
    ...(path && { path }),
    id,
    usedAt: Date.now(),
    preview: wanted.preview && (!known || known.preview),
  };
  const isGivingWay = (other: Tab) => kind === "file" && (other.id === fileId() || (tab.preview && other.preview));
  const replaced = known ?? tabs.find(isGivingWay);
  updateWorkPanel(session, {
    tabs: replaced ? tabs.map((other) => (other === replaced ? tab : other)) : [...tabs, tab],
  });
  activate(session, id);
}

/** Points the tabs under the folder `from` to the folder `to`, after a root was relocated. */
export function moveTabs(session: string, from: string, to: string): void {
  const moved = (path?: string) => (`${path}/`.startsWith(`${from}/`) ? to + path?.slice(from.length) : path);
  const { tabs: before, active } = workPanels.get(session);
  const tabs = before.map((tab) => {
    const path = moved(tab.path);
    return { ...tab, path, root: moved(tab.root), id: tab.kind === "file" ? fileId(path) : tab.id };
  });
  updateWorkPanel(session, { tabs, active: tabs[before.findIndex(({ id }) => id === active)]?.id });
}

/** Turns the tab of a symbolic link into the tab of the file that it leads to, or joins it with that file's tab. */
export function resolveFileTab(session: string, link: Tab, path: string): void {
  const { tabs: before, active } = workPanels.get(session);
  const id = fileId(path);
  const known = before.find((tab) => tab.id === id);
  const resolved = known ? { ...known, line: link.line ?? known.line } : { ...link, id, path };
  const tabs = before.flatMap((tab) => (tab.id === (known ?? link).id ? resolved : tab.id === link.id ? [] : tab));
  updateWorkPanel(session, { tabs, active: active === link.id ? id : active });
}

export function previewFile(session: string, path: string, line?: number): void {
  openTab(session, { kind: "file", path, line, preview: true });
}

export async function closeTab(session: string, { id, terminal }: Tab): Promise<void> {
  if (terminal) await call("terminal.close", { terminal });
  const { tabs: all, active, mode } = workPanels.get(session);
  const tabs = all.filter((tab) => tab.id !== id);
  const latest = tabs.toSorted((a, b) => b.usedAt - a.usedAt)[0];
  updateWorkPanel(session, { tabs, active: active === id ? latest?.id : active, mode: latest ? mode : "hidden" });
}

/** Brings the conversation into view, from behind an expanded panel or another lane. */
export function showConversation(session: string, withFocus = false): void {
  if (workPanels.get(session).mode === "expanded") updateWorkPanel(session, { mode: "shown" });
  showLane("conversation", withFocus);
}

export function togglePanel(session: string): void {
  const { mode, tabs, active } = workPanels.get(session);
  if (mode !== "hidden") updateWorkPanel(session, { mode: "hidden" });
  else if (tabs.length > 0 && active) activate(session, active);
  else openTab(session, { kind: "file" });
}

export function toggleExpanded(session: string): void {
  if (workPanels.get(session).mode === "hidden") togglePanel(session);
  updateWorkPanel(session, { mode: workPanels.get(session).mode === "expanded" ? "shown" : "expanded" });
}

/** Gives a tab to each running shell that has none, such as one that another browser began. */
export async function adoptTerminals(session: string): Promise<void> {
  const running = await call("terminal.list", { session });
  const { tabs, active } = workPanels.get(session);
  const orphans = running.filter((terminal) => !tabs.some((tab) => tab.terminal === terminal));
  const added = orphans.map((terminal): Tab => ({ id: terminal, kind: "terminal", terminal, usedAt: 0 }));
  if (added.length > 0) updateWorkPanel(session, { tabs: [...tabs, ...added], active: active ?? orphans[0] });
}
