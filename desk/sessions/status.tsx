import type { ReactNode } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";

const STATUS_WORDS: Record<SessionInfo["status"], string> = {
  working: "working",
  attention: "needs you",
  idle: "ready",
  interrupted: "interrupted",
  stopped: "stopped",
};

export function Status({ session: { status, capabilities } }: { session: SessionInfo }): ReactNode {
  return (
    <span className={`status ${status}`}>
      {status === "idle" && !capabilities.prompts ? "read-only" : STATUS_WORDS[status]}
    </span>
  );
}

export function PausedPrompts({ session }: { session: SessionInfo }): ReactNode {
  const count = session.queue.filter(({ paused }) => paused).length;
  return count > 0 && <span className="chip warning">{count} paused</span>;
}
