// Lays the page out in three lanes: the sessions, the conversation and the work panel.

import { KeyRound, MessagesSquare } from "lucide-react";
import { type CSSProperties, type ReactNode, useEffect } from "react";
import { handleKey, theme } from "./commands.ts";
import { Conversation } from "./conversation/conversation.tsx";
import { useConnection } from "./daemon/connection.ts";
import { useAttempt } from "./daemon/use-call.ts";
import { Inbox } from "./inbox/inbox.tsx";
import { Panels } from "./panel/panel.tsx";
import { SessionsLane } from "./sessions/lane.tsx";
import { newSession } from "./sessions/new-session.tsx";
import { useLane } from "./state/lanes.ts";
import { SessionScope } from "./state/scope.ts";
import { useSessions } from "./state/sessions.ts";
import { Stored, useStored } from "./state/stored.ts";
import { adoptTerminals, workPanels } from "./state/tabs.ts";
import { Boundary } from "./ui/boundary.tsx";
import { Dialog } from "./ui/dialog.tsx";
import { Empty } from "./ui/empty.tsx";
import { Resizer } from "./ui/resizer.tsx";
import { Toasts } from "./ui/toasts.tsx";

const sessionsWidth = new Stored("sessions-width", 260);

function Welcome(): ReactNode {
  const isMissing = useSessions(({ current, loaded }) => loaded && current);
  return (
    <main className="conversation">
      <Empty icon={MessagesSquare} title={isMissing ? "There is no such session" : "Choose a session, or start one"}>
        <p>
          These are the same sessions that Neovim and <code>awb</code> show. They go on when you close this window.
        </p>
        <button type="button" className="primary" onClick={() => newSession()}>
          Start a session
        </button>
      </Empty>
    </main>
  );
}

function Lanes(): ReactNode {
  const session = useSessions(({ byId, current = "" }) => byId[current]?.id);
  const [[attempt, retry], lane, width] = [useAttempt(), useLane(), useStored(sessionsWidth)];
  const panel = useStored(workPanels, session);
  useEffect(() => {
    if (!attempt || !session) return;
    void adoptTerminals(session).catch((error) => {
      if (!retry(error)) throw error;
    });
  }, [attempt, retry, session]);
  const inInbox = useSessions((state) => state.inInbox);
  const shown = !session && !inInbox ? "sessions" : lane === "panel" && panel.mode === "hidden" ? "conversation" : lane;
  const widths = { "--sessions": `${width}px`, "--panel": `${panel.width}px` } as CSSProperties;
  return (
    <div className="lanes" data-lane={shown} data-panel={panel.mode} style={widths}>
      <SessionsLane />
      <Resizer
        label="Width of the sessions"
        side="left"
        width={width}
        limits={[200, 420]}
        resize={(to) => sessionsWidth.set(to)}
      />
      {session ? (
        <Boundary key={session}>
          <SessionScope value={session}>
            <Conversation id={session} />
          </SessionScope>
        </Boundary>
      ) : inInbox ? (
        <Boundary>
          <Inbox />
        </Boundary>
      ) : (
        <Welcome />
      )}
      <Panels current={session} />
    </div>
  );
}

export function App(): ReactNode {
  const { epoch, signedOut, info } = useConnection();
  const scheme = useStored(theme);
  useEffect(() => {
    document.documentElement.style.colorScheme = scheme;
  }, [scheme]);
  useEffect(() => {
    addEventListener("keydown", handleKey, true);
    return () => removeEventListener("keydown", handleKey, true);
  }, []);
  if (signedOut)
    return (
      <Empty icon={KeyRound} title="This browser is not signed in">
        <p>
          Run <code>awb desk</code> for a new link. Each link works once, within ten minutes.
        </p>
      </Empty>
    );
  return (
    <>
      {info && !epoch && (
        <p className="banner offline" role="status">
          Reconnecting… What you type is kept. If the daemon has stopped, <code>awb desk</code> starts it.
        </p>
      )}
      {info && <Lanes />}
      <Dialog />
      <Toasts />
    </>
  );
}
