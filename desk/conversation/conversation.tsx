// The middle lane: one session's header, turns and prompt box.

import { ChartColumn, ChevronLeft, Ellipsis, History, PanelRight } from "lucide-react";
import { type ReactNode, useCallback } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { OpenPath } from "../code/markdown.tsx";
import { goToRequest, sessionCommands } from "../commands.ts";
import { Composer } from "../composer/composer.tsx";
import { showRace } from "../races/open.ts";
import { CheckChip } from "../sessions/check.tsx";
import { HostChip, Unreachable } from "../sessions/hosts.tsx";
import { JobsChip } from "../sessions/jobs.tsx";
import { HandoverLinks, RecoveryBar } from "../sessions/recovery.tsx";
import { Planning, Status } from "../sessions/status.tsx";
import { useFollowing } from "../state/feed.ts";
import { showLane, useLane } from "../state/lanes.ts";
import { answerable, nameOf, useSessions } from "../state/sessions.ts";
import { useStored } from "../state/stored.ts";
import { previewFile, togglePanel, workPanels } from "../state/tabs.ts";
import { Problem } from "../ui/empty.tsx";
import { IconButton } from "../ui/icon-button.tsx";
import { pick } from "../ui/picker.tsx";
import { Feed } from "./feed.tsx";
import { SideQuestion } from "./side-question.tsx";
import { strips, toggleStrip } from "./strips.ts";
import { Timeline } from "./timeline.tsx";
import { UsageChart } from "./usage-chart.tsx";

function Header({ session }: { session: SessionInfo }): ReactNode {
  const { timeline, usage } = useStored(strips);
  const hasPanel = useStored(workPanels, session.id).mode !== "hidden";
  const othersRequest = useSessions((state) => answerable(state).find((each) => each.session !== session.id));
  function pressPanel(): void {
    const isBehind = hasPanel && useLane.getState() !== "panel" && !document.querySelector(".panel")?.checkVisibility();
    if (isBehind) showLane("panel");
    else togglePanel(session.id);
  }
  return (
    <header className="bar top">
      <IconButton icon={ChevronLeft} className="narrow" label="All sessions" onClick={() => showLane("sessions")} />
      <HostChip host={session.host} />
      <h1 className="clip">{nameOf(session)}</h1>
      <Status session={session} />
      <Planning session={session} />
      <JobsChip session={session} />
      <HandoverLinks session={session} />
      <CheckChip session={session} />
      {session.race && (
        <button type="button" className="chip" title="Compare the race's entries" onClick={() => showRace(session.id)}>
          race
        </button>
      )}
      <span className="grow" />
      {othersRequest && (
        <button type="button" className="chip warning narrow" onClick={() => goToRequest(othersRequest)}>
          Another needs you
        </button>
      )}
      <IconButton
        icon={History}
        className="wide"
        label="Timeline"
        aria-pressed={timeline}
        onClick={() => toggleStrip("timeline")}
      />
      <IconButton
        icon={ChartColumn}
        className="wide"
        label="Tokens and cost"
        aria-pressed={usage}
        onClick={() => toggleStrip("usage")}
      />
      <IconButton
        icon={Ellipsis}
        label="Session actions"
        onClick={() => pick("This session", sessionCommands(session))}
      />
      <IconButton icon={PanelRight} label="Work panel" aria-pressed={hasPanel} onClick={pressPanel} />
    </header>
  );
}

export function Conversation({ id }: { id: string }): ReactNode {
  const session = useSessions(({ byId }) => byId[id]) as SessionInfo;
  const { timeline, usage } = useStored(strips);
  const { cwd } = session;
  const openPath = useCallback(
    (path: string, line?: number) =>
      previewFile(id, path.startsWith("/") ? path : `${cwd}/${path.replace(/^\.\//, "")}`, line),
    [id, cwd],
  );
  useFollowing(id);
  return (
    <main className="conversation">
      <Header session={session} />
      {timeline && <Timeline session={id} />}
      {usage && <UsageChart session={session} />}
      <OpenPath value={openPath}>
        <Feed session={session} />
      </OpenPath>
      <div className="column">
        <Unreachable session={session} />
        <Problem text={session.problem} />
        <SideQuestion session={session} />
        <RecoveryBar session={session} />
        {session.heldElsewhere && (
          <p className="banner">This session is open in another {session.agent}. Quit that, or fork it here.</p>
        )}
        {session.capabilities.prompts ? (
          <Composer session={session} />
        ) : (
          <p className="banner">This agent runs in its own terminal, so it can only be watched here.</p>
        )}
      </div>
    </main>
  );
}
