// Runs a session's check, and shows its latest result in the session's header.
import type { ReactNode } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { describeCheck } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { notify } from "../state/notices.ts";
import { Button } from "../ui/button.tsx";

/** `words` are those that follow `/check`. */
export async function runCheck({ id: session }: Pick<SessionInfo, "id">, words = ""): Promise<void> {
  const { message } = await call("checks.typed", { session, words });
  if (message) notify(message);
}

export function CheckChip({ session }: { session: SessionInfo }): ReactNode {
  const { check } = session;
  if (!check) return null;
  return (
    <Button className="chip wide" title={`${check.summary}. Click to run it again.`} onClick={() => runCheck(session)}>
      <span className={`is-${check.style}`}>{describeCheck({ ...check, checkFiles: [] })[0]}</span>
    </Button>
  );
}
