// Lists what a session may do without asking, and lets the user revoke a grant or allow a host.
import { type ReactNode, useState } from "react";
import { messageOf } from "../../src/protocol/errors.ts";
import { HOST_GROUP_NAMES, normalHost } from "../../src/protocol/network-hosts.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { withMarks } from "../code/invisible.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { useAction } from "../ui/action.tsx";
import { Button } from "../ui/button.tsx";
import { CloseFooter, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

function Grants({ session: { id: session, cwd } }: { session: SessionInfo }): ReactNode {
  const [version, setVersion] = useState(0);
  const { data: grants, error: loadError } = useCall("grants.list", { session }, version);
  const [typed, setTyped] = useState("");
  const [error, setError] = useState<string>();
  const allowing = useAction();
  async function change(work: () => Promise<unknown>): Promise<void> {
    setError(undefined);
    await work().catch((cause) => setError(messageOf(cause)));
    setVersion((last) => last + 1);
  }
  async function allow(): Promise<void> {
    await call("grants.add", { session, cwd, host: normalHost(typed) });
    setTyped("");
  }
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        void allowing.run(() => change(allow));
      }}
    >
      <div className="bar">
        <input
          className="grow"
          aria-label="Host to allow"
          placeholder="example.com, localhost:5432 or @npm"
          list="host-groups"
          required
          value={typed}
          onChange={({ target }) => setTyped(target.value)}
        />
        <datalist id="host-groups">
          {HOST_GROUP_NAMES.map((name) => (
            <option key={name} value={name} />
          ))}
        </datalist>
        <Button type="submit" action={allowing}>
          Allow in this project
        </Button>
      </div>
      {grants?.map(({ id, allows, scope }) => (
        <div key={id} className="bar">
          <span className="grow verbatim">{withMarks(allows)}</span>
          <span className="chip">this {scope}</span>
          <Button shifts onClick={() => change(() => call("grants.revoke", { grant: id }))}>
            Revoke
          </Button>
        </div>
      ))}
      {grants?.length === 0 && <p className="dim">This session and its project have no grants.</p>}
      <Problem text={error ?? loadError} />
      <CloseFooter />
    </form>
  );
}

export function showGrants(session: SessionInfo): void {
  showDialog("Grants and allowed hosts", <Grants session={session} />);
}
