// Archives and deletes sessions, and lists the archived ones.

import { type ReactNode, useState } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { formatAge } from "../../src/protocol/wording.ts";
import { call, on } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { drafts } from "../state/drafts.ts";
import { notify } from "../state/notices.ts";
import { forget, nameOf, projectName, select } from "../state/sessions.ts";
import { removeStoredOf } from "../state/stored.ts";
import { Button } from "../ui/button.tsx";
import { CloseFooter, closeDialog, DialogForm, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";
import { HostChip } from "./hosts.tsx";

/** Archives sessions, or brings them back if all of them are archived. */
export async function toggleArchived(sessions: SessionInfo[]): Promise<void> {
  const archived = !sessions.every((session) => session.archived);
  notify((await call("sessions.archive", { sessions: sessions.map(({ id }) => id), archived })).text);
}

export async function confirmDeletion(chosen: SessionInfo[]): Promise<void> {
  const { sessions, title, summary } = await call("sessions.delete", { sessions: chosen.map(({ id }) => id) });
  async function erase(): Promise<void> {
    const done = await call("sessions.delete", { sessions, apply: true });
    notify([done.title, ...done.summary].join(" "));
  }
  showDialog(
    title,
    <DialogForm action="Delete" danger submit={erase}>
      <div className="inventory losses">
        {[...summary.entries()].map(([place, line]) => (
          <p key={place} className={line.startsWith(" ") ? "is-Warning" : undefined}>
            {line}
          </p>
        ))}
      </div>
    </DialogForm>,
  );
}

function Archived(): ReactNode {
  const [version, setVersion] = useState(0);
  const { data, error } = useCall("sessions.list", { archived: true }, version);
  const [ticked, setTicked] = useState<string[]>([]);
  const chosen = data?.filter(({ id }) => ticked.includes(id)) ?? [];
  const toggle = (id: string) =>
    setTicked(ticked.includes(id) ? ticked.filter((each) => each !== id) : [...ticked, id]);
  function open(id: string): void {
    closeDialog();
    select(id);
  }
  return (
    <div className="dialog-body">
      <div className="inventory">
        {data?.length === 0 && <p className="dim">No session is archived.</p>}
        {data?.map((session) => (
          <div key={session.id} className="bar">
            <label className="check grow clip">
              <input type="checkbox" checked={ticked.includes(session.id)} onChange={() => toggle(session.id)} />
              <HostChip host={session.host} />
              <span className="clip">{nameOf(session)}</span>
            </label>
            <small>
              {projectName(session)} · {formatAge(Date.now() - session.updatedAt)}
            </small>
            <button type="button" className="link" onClick={() => open(session.id)}>
              Open
            </button>
          </div>
        ))}
      </div>
      <Problem text={error} />
      <footer>
        <button type="button" onClick={closeDialog}>
          Close
        </button>
        <Button className="danger" disabled={chosen.length === 0} onClick={() => confirmDeletion(chosen)}>
          Delete…
        </Button>
        <Button
          className="primary"
          disabled={chosen.length === 0}
          onClick={() => toggleArchived(chosen).then(() => setVersion(version + 1))}
        >
          Bring back
        </Button>
      </footer>
    </div>
  );
}

export const showArchived = (): void => showDialog("Archived sessions", <Archived />);

on("session.deleted", ({ session }) => {
  const { text } = drafts.get(session);
  forget(session);
  removeStoredOf(session);
  if (!text.trim() || text.trim() === "/delete") return;
  showDialog(
    "The session was deleted",
    <div className="dialog-body">
      <p>You had not sent this yet. Copy it if you want to keep it.</p>
      <textarea readOnly aria-label="Unsent text" rows={6} value={text} />
      <CloseFooter />
    </div>,
  );
});
