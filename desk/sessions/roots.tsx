// Lets the user attach, remove and relocate a session's roots.

import { Folder } from "lucide-react";
import { type ReactNode, useState } from "react";
import { messageOf } from "../../src/protocol/errors.ts";
import { call } from "../daemon/connection.ts";
import { selectNew, useSessions, wholePath, withTilde } from "../state/sessions.ts";
import { moveTabs } from "../state/tabs.ts";
import { useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { askText, closeDialog, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

function Roots({ session }: { session: string }): ReactNode {
  const { roots = [], turns, capabilities, host } = useSessions(({ byId }) => byId[session]) ?? {};
  const [typed, setTyped] = useState("");
  const [error, setError] = useState<string>();
  const attaching = useAction();
  async function change(method: "roots.add" | "roots.remove" | "roots.primary", path: string): Promise<void> {
    try {
      await call(method, { session, path: wholePath(path, host) });
      setError(undefined);
      setTyped("");
    } catch (cause) {
      setError(messageOf(cause));
    }
  }
  const relocate = (path: string) =>
    askText("Relocate the root", "Where it is now", path, async (to) => {
      const moved = await call("roots.relocate", { session, path, to: wholePath(to, host) });
      const now = moved.roots[roots.findIndex((root) => root.path === path)]?.path;
      if (now) moveTabs(session, path, now);
    });
  async function forkInto(primary: string): Promise<void> {
    try {
      const fork = await call("sessions.fork", { session, primary });
      closeDialog();
      selectNew(fork);
    } catch (cause) {
      setError(messageOf(cause));
    }
  }
  const attach = () => change(roots.length === 0 && turns === 0 ? "roots.primary" : "roots.add", typed);
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void attaching.run(attach);
      }}
    >
      <div className="bar">
        <input
          className="grow"
          aria-label="Folder to attach"
          placeholder={host ? `A folder on ${host}` : "~/path/to/folder"}
          required
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
        <Button type="submit" action={attaching}>
          Attach
        </Button>
      </div>
      {roots.map(({ path, primary, available }) => (
        <div key={path} className="bar">
          <Folder />
          <span className="grow path">{withTilde(path, host)}</span>
          {primary && <span className="chip">primary</span>}
          {!available && (
            <>
              <span className="chip warning">unavailable</span>
              <Button onClick={() => relocate(path)}>Relocate…</Button>
            </>
          )}
          {!primary && turns === 0 && (
            <Button shifts onClick={() => change("roots.primary", path)}>
              Make primary
            </Button>
          )}
          {!primary && available && Boolean(turns) && capabilities?.rewindConversation && (
            <Button title="Fork the session, with this as its primary root" onClick={() => forkInto(path)}>
              Fork here
            </Button>
          )}
          {!primary && (
            <Button shifts onClick={() => change("roots.remove", path)}>
              Remove
            </Button>
          )}
        </div>
      ))}
      <p className="dim">
        Changing the roots revokes this session's grants. The primary root is fixed once there is history.
      </p>
      <Problem text={error} />
      <footer>
        <Button onClick={closeDialog}>Done</Button>
      </footer>
    </form>
  );
}

export function editRoots(session: string): void {
  showDialog("Project roots", <Roots session={session} />);
}
