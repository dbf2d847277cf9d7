// The row of tabs at the top of the work panel, with the buttons that act on the panel as a whole.
import { ChevronDown, ChevronLeft, Maximize2, Minimize2, PanelRightClose, Pin, Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { tabCommands } from "../commands.ts";
import { showLane } from "../state/lanes.ts";
import { baseName, rootedPath } from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import {
  activate,
  type Tab,
  type TabProps,
  toggleExpanded,
  togglePanel,
  updateTab,
  workPanels,
} from "../state/tabs.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { moveFocus } from "../ui/keys.ts";
import { pick } from "../ui/picker.tsx";
import { reveal } from "../ui/scrolling.ts";
import { requestClose } from "./close-tab.tsx";
import { FileIcon } from "./file/icon.tsx";
import { TAB_KINDS } from "./kinds.ts";

/** With more tabs than this, a button lists them all. */
const FEW_TABS = 3;
const MIDDLE_BUTTON = 1;

const labelOf = ({ kind, path }: Tab) => (kind === "file" && path ? baseName(path) : TAB_KINDS[kind].label);

/** Returns the nearest folder in which the paths of two files with one name differ. */
function differingFolder(path: string, other: string): string | undefined {
  const theirs = other.split("/").reverse();
  return path
    .split("/")
    .reverse()
    .find((name, index) => name !== theirs[index]);
}

/** Returns what tells `tab` from others with the same label: a file's folder, a server's port, or else a number. */
function distinctionOf(tab: Tab, tabs: Tab[]): string | undefined {
  const namesakes = tabs.filter((other) => labelOf(other) === labelOf(tab));
  const other = namesakes.find((each) => each !== tab);
  if (!other) return undefined;
  if (tab.kind === "file") return differingFolder(tab.path ?? "", other.path ?? "");
  const { port, hostname } = URL.parse(tab.url ?? "") ?? {};
  return port ? `:${port}` : (hostname ?? `${namesakes.indexOf(tab) + 1}`);
}

/** As a `ref` of the row of tabs, this scrolls the active tab back into view whenever the row's width changes. */
function keepActiveInView(row: HTMLElement | null): (() => void) | undefined {
  if (!row) return undefined;
  const observer = new ResizeObserver(() => reveal(row.querySelector(".tab:has([aria-selected=true])")));
  observer.observe(row);
  return () => observer.disconnect();
}

function TabButton({ session, tab, isActive }: TabProps & { isActive: boolean }): ReactNode {
  const { id, kind, preview, terminal } = tab;
  const path = kind === "file" ? tab.path : undefined;
  const { icon: Icon } = TAB_KINDS[kind];
  const label = labelOf(tab);
  const { tabs } = useStored(workPanels, session);
  const pin = (pinned: boolean) => updateTab(session, id, { pinned, preview: false });
  const tabIndex = isActive ? 0 : -1;
  return (
    <div ref={isActive ? reveal : undefined} className={`tab${preview ? " preview" : ""}`} role="presentation">
      <button
        type="button"
        role="tab"
        id={encodeURI(id)}
        title={path}
        aria-selected={isActive}
        tabIndex={tabIndex}
        data-focus={isActive ? "panel" : undefined}
        onClick={() => activate(session, id)}
        onAuxClick={({ button }) => button === MIDDLE_BUTTON && requestClose(session, tab)}
        onDoubleClick={() => pin(true)}
      >
        {path ? <FileIcon path={path} /> : <Icon />}
        <span className="clip">
          {label} <small>{distinctionOf(tab, tabs)}</small>
        </span>
      </button>
      {!terminal && (isActive || tab.pinned) && (
        <IconButton
          icon={Pin}
          label={`Pin ${label}`}
          aria-pressed={Boolean(tab.pinned)}
          tabIndex={tabIndex}
          onClick={() => pin(!tab.pinned)}
        />
      )}
      <IconButton
        shifts
        icon={X}
        className="close"
        label={`Close ${label}`}
        tabIndex={tabIndex}
        onClick={() => requestClose(session, tab)}
      />
    </div>
  );
}

export function TabStrip({ session }: { session: string }): ReactNode {
  const { tabs, active, mode } = useStored(workPanels, session);
  const visits = tabs.map((tab) => ({
    id: tab.id,
    label: labelOf(tab),
    hint: [
      tab.kind === "file" ? tab.path && rootedPath(session, tab.path) : distinctionOf(tab, tabs),
      tab.id === active && "current",
    ]
      .filter(Boolean)
      .join(" · "),
    run: () => activate(session, tab.id),
  }));
  const isExpanded = mode === "expanded";
  return (
    <header className="bar top">
      <IconButton
        icon={ChevronLeft}
        className="narrow"
        label="Back to the conversation"
        onClick={() => showLane("conversation")}
      />
      <div
        ref={keepActiveInView}
        className="tabs"
        role="tablist"
        aria-label="Tabs"
        onWheel={({ currentTarget, deltaY }) => currentTarget.scrollBy(deltaY, 0)}
        onKeyDown={(event) => moveFocus(event, "[role=tab]", true)?.click()}
      >
        {tabs.map((tab) => (
          <TabButton key={tab.id} session={session} tab={tab} isActive={tab.id === active} />
        ))}
      </div>
      {tabs.length > FEW_TABS && (
        <IconButton icon={ChevronDown} label={`All ${tabs.length} tabs`} onClick={() => pick("Tabs", visits)} />
      )}
      <IconButton icon={Plus} label="Open a tab" onClick={() => pick("Open a tab", tabCommands(session))} />
      <span className="grow" />
      <IconButton
        icon={isExpanded ? Minimize2 : Maximize2}
        className="wide"
        label={isExpanded ? "Shrink the panel" : "Expand the panel"}
        onClick={() => toggleExpanded(session)}
      />
      <IconButton icon={PanelRightClose} label="Hide the panel" onClick={() => togglePanel(session)} />
    </header>
  );
}
