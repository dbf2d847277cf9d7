// Rewinding, and undoing that. Each shows its plan first.
import { type ReactNode, useState } from "react";
import type { Plan } from "../../src/protocol/changes.ts";
import { counted } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { type Loaded, useCall } from "../daemon/use-call.ts";
import { addToDraft } from "../state/drafts.ts";
import { useSessions } from "../state/sessions.ts";
import { DialogForm, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";
import { notify } from "../ui/toasts.tsx";

function Preview({ data, error }: Loaded<Plan>): ReactNode {
  return (
    <>
      <Problem text={error} />
      {data && <pre className="output plan">{data.summary.join("\n")}</pre>}
    </>
  );
}

/** After a refusal, the plan is fetched again. */
function usePlanVersion(): [version: number, refresh: (error: unknown) => never] {
  const [version, setVersion] = useState(0);
  return [
    version,
    (error) => {
      setVersion(version + 1);
      throw error;
    },
  ];
}

function report({ conflicts }: Plan, done: string): void {
  const left = conflicts.map(({ path, reason }) => `${path}: ${reason}`).join("\n");
  if (left) notify(`${counted(conflicts.length, "file")} could not be changed.\n${left}`, "error");
  else notify(done);
}

function Rewind({ session, turn }: { session: string; turn: number }): ReactNode {
  const canForget = useSessions(({ byId }) => byId[session]?.capabilities.rewindConversation ?? false);
  const [parts, setParts] = useState({ files: true, conversation: canForget });
  const [version, refresh] = usePlanVersion();
  const plan = useCall("rewind.to", (parts.files || parts.conversation) && { session, turn, ...parts }, version);
  async function apply(): Promise<void> {
    const done = await call("rewind.to", { session, turn, ...parts, apply: true, shown: plan.data?.summary }).catch(
      refresh,
    );
    if (done.prompt) addToDraft(session, done.prompt);
    report(done, "Rewound. The session's menu can undo it.");
  }
  return (
    <DialogForm action="Rewind" danger disabled={!plan.data} submit={apply}>
      <label className="check">
        <input type="checkbox" checked={parts.files} onChange={() => setParts({ ...parts, files: !parts.files })} />
        Files
      </label>
      <label className="check">
        <input
          type="checkbox"
          disabled={!canForget}
          checked={parts.conversation}
          onChange={() => setParts({ ...parts, conversation: !parts.conversation })}
        />
        Conversation{!canForget && ", which this agent cannot rewind"}
      </label>
      <Preview {...plan} />
    </DialogForm>
  );
}

function Undo({ session }: { session: string }): ReactNode {
  const [version, refresh] = usePlanVersion();
  const plan = useCall("rewind.undo", { session }, version);
  const apply = async () =>
    report(await call("rewind.undo", { session, apply: true, shown: plan.data?.summary }).catch(refresh), "Undone.");
  return (
    <DialogForm action="Undo" disabled={!plan.data} submit={apply}>
      <Preview {...plan} />
    </DialogForm>
  );
}

export function rewind(session: string, turn: number): void {
  showDialog(`Rewind to before turn ${turn}`, <Rewind session={session} turn={turn} />);
}

export function undoRewind(session: string): void {
  showDialog("Undo the last rewind or revert", <Undo session={session} />);
}
