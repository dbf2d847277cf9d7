// Rewinds a session, or undoes that. Each shows its plan first.
import { type ReactNode, useState } from "react";
import { call } from "../daemon/connection.ts";
import { notify } from "../state/notices.ts";
import { useSessions } from "../state/sessions.ts";
import { Checkbox } from "../ui/checkbox.tsx";
import { showDialog } from "../ui/dialog.tsx";
import { pick } from "../ui/picker.tsx";
import { PlanForm } from "./plan.tsx";

function Rewind({ session, turn }: { session: string; turn: number }): ReactNode {
  const canForget = useSessions(({ byId }) => byId[session]?.capabilities.rewindConversation ?? false);
  const [files, setFiles] = useState(true);
  const [conversation, setConversation] = useState(canForget);
  return (
    <PlanForm
      method="rewind.to"
      params={(files || conversation) && { session, turn, files, conversation }}
      action="Rewind"
      done="Rewound. The session's menu can undo it."
      danger
    >
      <Checkbox checked={files} change={setFiles}>
        Files
      </Checkbox>
      <Checkbox checked={conversation} disabled={!canForget} change={setConversation}>
        Conversation{!canForget && ", which this agent cannot rewind"}
      </Checkbox>
    </PlanForm>
  );
}

export function rewind(session: string, turn: number): void {
  showDialog(`Rewind to before turn ${turn}`, <Rewind session={session} turn={turn} />);
}

export async function chooseRewind(session: string): Promise<void> {
  const turns = await call("sessions.turns", { session });
  const choices = turns.map(({ turn, title }) => ({ label: `${turn}. ${title}`, run: () => rewind(session, turn) }));
  if (choices.length > 0) pick("Rewind to before", choices.toReversed());
  else notify("This session has no turn yet.");
}

export function undoRewind(session: string): void {
  showDialog(
    "Undo the last rewind or revert",
    <PlanForm method="rewind.undo" params={{ session }} action="Undo" done="Undone." />,
  );
}
