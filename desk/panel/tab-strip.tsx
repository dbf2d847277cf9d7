import { ChevronDown, ChevronLeft, Maximize2, Minimize2, PanelRightClose, Pin, Plus, X } from "lucide-react";
import type { ReactNode } from "react";
import { tabCommands } from "../commands.ts";
import { showLane } from "../state/lanes.ts";
import { baseName, rootedPath } from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import {
  activate,
  closeTab,
  isPinned,
  type Tab,
  type TabProps,
  toggleExpanded,
  togglePanel,
  updateTab,
  works,
} from "../state/tabs.ts";
import { IconButton } from "../ui/icon-button.tsx";
import { moveFocus } from "../ui/keys.ts";
import { pick } from "../ui/picker.tsx";
import { reveal } from "../ui/scrolling.ts";
import { FileIcon } from "./file/icon.tsx";
import { TAB_KINDS } from "./kinds.ts";

const FEW_TABS = 3;

const labelOf = ({ kind, path }: Tab) => (kind === "file" && path ? baseName(path) : TAB_KINDS[kind].label);

/** The nearest folder in which two files of one name differ. */
function distinction(path: string, other: string): string | undefined {
  const theirs = other.split("/").reverse();
  return path
    .split("/")
    .reverse()
    .find((name, index) => name !== theirs[index]);
}

function TabButton({ session, tab, isActive }: TabProps & { isActive: boolean }): ReactNode {
  const { id, kind, preview, terminal } = tab;
  const path = kind === "file" ? tab.path : undefined;
  const { icon: Icon } = TAB_KINDS[kind];
  const label = labelOf(tab);
  const { tabs } = useStored(works, session);
  const twin = path && tabs.find((other) => other !== tab && labelOf(other) === label)?.path;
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
        onDoubleClick={() => pin(true)}
      >
        {path ? <FileIcon path={path} /> : <Icon />}
        <span className="clip">
          {label} {path && twin && <small>{distinction(path, twin)}</small>}
        </span>
      </button>
      {(isActive || isPinned(tab)) && (
        <IconButton
          icon={Pin}
          label={`Pin ${label}`}
          aria-pressed={isPinned(tab)}
          disabled={terminal !== undefined}
          tabIndex={tabIndex}
          onClick={() => pin(!tab.pinned)}
        />
      )}
      <IconButton icon={X} label={`Close ${label}`} tabIndex={tabIndex} onClick={() => closeTab(session, tab)} />
    </div>
  );
}

export function TabStrip({ session }: { session: string }): ReactNode {
  const { tabs, active, mode } = useStored(works, session);
  const visits = tabs.map((tab) => ({
    id: tab.id,
    label: labelOf(tab),
    hint: [tab.kind === "file" && tab.path && rootedPath(session, tab.path), tab.id === active && "current"]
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
