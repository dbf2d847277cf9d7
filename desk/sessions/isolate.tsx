// Moves a session and its changes into a new worktree, after a preview.
import { type ReactNode, useState } from "react";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { DialogForm, showDialog } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

interface Choices {
  branch?: string;
  withChanges?: boolean;
}

function Isolate({ session, given }: { session: string; given: Choices }): ReactNode {
  const [withChanges, setWithChanges] = useState(given.withChanges ?? false);
  const { data: preview, error } = useCall("worktree.isolate", { session, withChanges });

  async function move(field: (name: string) => string): Promise<void> {
    const branch = field("branch").trim() || undefined;
    const { applied, summary } = await call("worktree.isolate", { session, withChanges, branch, apply: true });
    if (!applied) throw new Error(summary.join("\n"));
  }

  return (
    <DialogForm action="Move" disabled={!preview || preview.conflicts.length > 0} submit={move}>
      <label>
        New branch
        <input name="branch" defaultValue={given.branch} placeholder="Leave it empty for awb/ID" />
      </label>
      <label className="check">
        <input type="checkbox" checked={withChanges} onChange={({ target }) => setWithChanges(target.checked)} />
        Also copy the other uncommitted work
      </label>
      <Problem text={error} />
      {preview && <pre className="output plan">{preview.summary.join("\n")}</pre>}
    </DialogForm>
  );
}

export function isolate(session: string, given: Choices = {}): void {
  showDialog("Move into a new worktree", <Isolate session={session} given={given} />);
}
