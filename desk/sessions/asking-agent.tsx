// Stands in a dialog for an answer that an agent has to start for.
import type { ReactNode } from "react";
import { RequestCard } from "../conversation/request-card.tsx";
import { useSessions } from "../state/sessions.ts";
import { Problem } from "../ui/empty.tsx";

interface Props {
  agent: string;
  cwd: string;
  host?: string;
  error?: string;
}

/** The agent may not start until its project is trusted, so that request is shown here, where the dialog cannot hide it. */
export function AskingAgent({ agent, cwd, host, error }: Props): ReactNode {
  const trust = useSessions(({ requests, byId }) =>
    requests.find((each) => each.kind === "trust" && each.host === host && (byId[each.session]?.cwd ?? cwd) === cwd),
  );
  if (error) return <Problem text={error} />;
  if (trust) return <RequestCard request={trust} />;
  return (
    <p className="status working" role="status">
      Asking {agent}…
    </p>
  );
}
