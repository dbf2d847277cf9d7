// Stands in a dialog for an answer that an agent has to start for.
import type { ReactNode } from "react";
import { RequestCard } from "../conversation/request-card.tsx";
import { useSessions } from "../state/sessions.ts";
import { Problem } from "../ui/empty.tsx";

/** The agent may not start until its project is trusted, so that request is shown here, where the dialog cannot hide it. */
export function AskingAgent({ agent, cwd, error }: { agent: string; cwd: string; error?: string }): ReactNode {
  const trust = useSessions(({ requests, byId }) =>
    requests.find(({ kind, session }) => kind === "trust" && (byId[session]?.cwd ?? cwd) === cwd),
  );
  if (error) return <Problem text={error} />;
  if (trust) return <RequestCard request={trust} />;
  return (
    <p className="status working" role="status">
      Asking {agent}…
    </p>
  );
}
