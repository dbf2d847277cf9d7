// Offers the other sessions of a project, including those that began in an agent's own terminal.
import { type ReactNode, useEffect } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { formatAge } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { notify } from "../state/notices.ts";
import { nameOf, projectOf, remember, select } from "../state/sessions.ts";
import { CloseFooter, showDialog } from "../ui/dialog.tsx";
import { type Choice, pick } from "../ui/picker.tsx";
import { AskingAgent } from "./asking-agent.tsx";

const choiceOf = (session: SessionInfo): Choice => ({
  id: session.id,
  label: nameOf(session),
  hint: `${session.agent} · ${formatAge(Date.now() - session.updatedAt)}`,
  run: () => select(session.id),
});

function Discovery({ cwd, host, agent }: { cwd: string; host?: string; agent: string }): ReactNode {
  const { data, error } = useCall("sessions.discover", { cwd, host, agent });
  useEffect(() => {
    if (!data?.length) return;
    remember(...data);
    pick(`Resume a session of ${agent}`, data.map(choiceOf));
  }, [data, agent]);
  return (
    <div className="dialog-body">
      {data ? (
        <p>{agent} lists no session in this project.</p>
      ) : (
        <AskingAgent agent={agent} cwd={cwd} host={host} error={error} />
      )}
      <CloseFooter />
    </div>
  );
}

export async function resume(session: SessionInfo): Promise<void> {
  const [cwd, host] = [projectOf(session) ?? session.cwd, session.host];
  const [all, agents] = await Promise.all([call("sessions.list", { cwd, host }), call("agents.list", { host })]);
  remember(...all);
  const fetches = agents
    .filter(({ discoverable, missing }) => discoverable && !missing)
    .map(({ name }) => ({
      label: `Fetch the sessions from ${name}'s own terminal`,
      run: () => showDialog(`The sessions of ${name}`, <Discovery cwd={cwd} host={host} agent={name} />),
    }));
  const choices = [...all.filter(({ id }) => id !== session.id).map(choiceOf), ...fetches];
  if (choices.length > 0) pick("Resume a session", choices);
  else notify("This project has no other session.");
}
