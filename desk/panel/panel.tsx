// Lays out the work panel. A tab that is not showing stays mounted and hidden, so that it keeps its state.

import { type ComponentType, lazy, type ReactNode, Suspense, useEffect, useState } from "react";
import { RaceTab } from "../races/comparison.tsx";
import { Unreachable } from "../sessions/hosts.tsx";
import { SessionScope, useHost } from "../state/scope.ts";
import { useStored } from "../state/stored.ts";
import { type TabKind, type TabProps, updateWorkPanel, workPanels } from "../state/tabs.ts";
import { Boundary } from "../ui/boundary.tsx";
import { Resizer } from "../ui/resizer.tsx";
import { ArtifactsTab } from "./artifacts.tsx";
import { BrowserTab } from "./browser.tsx";
import { ConsoleTab } from "./console.tsx";
import { FileTab } from "./file/file.tsx";
import { Tree } from "./file/tree.tsx";
import { ReviewTab } from "./review/review.tsx";
import { TabStrip } from "./tab-strip.tsx";

/** The panel leaves at least this many pixels for the other two lanes. */
const OTHERS_WIDTH = 580;

const VIEWS: Record<TabKind, ComponentType<TabProps>> = {
  file: FileTab,
  review: ReviewTab,
  terminal: lazy(() => import("./terminal.tsx")),
  browser: BrowserTab,
  console: ConsoleTab,
  artifacts: ArtifactsTab,
  race: RaceTab,
};

/** These tabs stay mounted while another session shows, because their scroll position or page cannot be restored. */
const KEPT_KINDS: TabKind[] = ["file", "browser"];
const KEPT_SESSIONS = 4;

export function Panels({ current }: { current?: string }): ReactNode {
  const [recent, setRecent] = useState<string[]>([]);
  if (current && recent[0] !== current)
    setRecent([current, ...recent.filter((id) => id !== current)].slice(0, KEPT_SESSIONS));
  // The panels keep a fixed order, because moving a frame in the page reloads it.
  return recent.toSorted().map((session) => (
    <Boundary key={session}>
      <SessionScope value={session}>
        <Panel session={session} isCurrent={session === current} />
      </SessionScope>
    </Boundary>
  ));
}

function Panel({ session, isCurrent }: { session: string; isCurrent: boolean }): ReactNode {
  const { tabs, active, mode, width, tree } = useStored(workPanels, session);
  const shown = mode === "hidden" || !isCurrent ? undefined : tabs.find(({ id }) => id === active);
  const [seen, setSeen] = useState(new Set<string>());
  const host = useHost();
  const shownId = shown?.id;
  useEffect(() => setSeen((ids) => (shownId ? new Set([...ids, shownId]) : ids)), [shownId]);
  if (tabs.length === 0) return null;
  return (
    <>
      {isCurrent && (
        <Resizer
          label="Width of the work panel"
          side="right"
          width={width}
          limits={[340, innerWidth - OTHERS_WIDTH]}
          resize={(to) => updateWorkPanel(session, { width: to })}
        />
      )}
      <aside
        className={isCurrent ? "panel" : "panel-behind"}
        style={isCurrent ? undefined : { width }}
        aria-label="Work panel"
        inert={!isCurrent}
      >
        {isCurrent && <TabStrip session={session} />}
        {isCurrent && <Unreachable session={{ host }} />}
        <div className="panel-body">
          {isCurrent && tree && tabs.some(({ kind }) => kind === "file") && (
            <Tree session={session} hidden={shown?.kind !== "file"} current={shown?.path} />
          )}
          {tabs
            .filter((tab) => tab === shown || (seen.has(tab.id) && (isCurrent || KEPT_KINDS.includes(tab.kind))))
            .sort((a, b) => (a.id < b.id ? -1 : 1))
            .map((tab) => {
              const View = VIEWS[tab.kind];
              return (
                <div
                  key={tab.id}
                  className={`tab-view${tab === shown ? "" : " behind"}`}
                  role="tabpanel"
                  aria-labelledby={encodeURI(tab.id)}
                  inert={tab !== shown}
                >
                  <Boundary>
                    <Suspense>
                      <View session={session} tab={tab} />
                    </Suspense>
                  </Boundary>
                </div>
              );
            })}
        </div>
      </aside>
    </>
  );
}
