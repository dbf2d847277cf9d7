// The marks that tell a session's state, in the list and above the conversation.
import type { ReactNode } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { isPlanning, type State, stateOf } from "../state/sessions.ts";

const WORDS: Record<State, string> = {
  working: "working",
  attention: "needs you",
  idle: "ready",
  failed: "failed",
  interrupted: "interrupted",
  stopped: "stopped",
};

export function Status({ session }: { session: SessionInfo }): ReactNode {
  const state = stateOf(session);
  if (session.unreachable)
    return (
      <span className="status outdated" title={`${session.host} cannot be reached`}>
        was {state === "attention" ? "waiting" : WORDS[state]}
      </span>
    );
  return (
    <span className={`status ${state}`} title={state === "failed" ? session.lastTurn?.cause : undefined}>
      {state === "idle" && !session.capabilities.prompts ? "read-only" : WORDS[state]}
    </span>
  );
}

export function Planning({ session }: { session: SessionInfo }): ReactNode {
  return (
    isPlanning(session) && (
      <span className="chip planning" title="The agent changes nothing until you approve a plan">
        planning
      </span>
    )
  );
}

export function PausedPrompts({ session }: { session: SessionInfo }): ReactNode {
  const count = session.queue.filter(({ paused }) => paused).length;
  return count > 0 && <span className="chip warning">{count} paused</span>;
}
