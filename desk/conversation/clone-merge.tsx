// The dialog that merges the work of a session on another machine into a clone on this one.
import { type ReactNode, useState } from "react";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { notify } from "../state/notices.ts";
import { projectOf, useSessions } from "../state/sessions.ts";
import { Button } from "../ui/button.tsx";
import { DialogForm } from "../ui/dialog.tsx";
import { Problem } from "../ui/empty.tsx";

function localProjects(): string[] {
  const local = Object.values(useSessions.getState().byId).filter(({ host }) => !host);
  return [...new Set(local.flatMap((session) => projectOf(session) ?? []))];
}

/** `onHost` offers the merge into the host's own checkout. */
export function CloneMergeForm({ session: info, onHost }: { session: SessionInfo; onHost(): void }): ReactNode {
  const { id: session, host, worktree } = info;
  const [typed, setTyped] = useState<string>();
  const [into, setInto] = useState<string>();
  const [markers, setMarkers] = useState(false);
  const [attempts, setAttempts] = useState(0);
  const { data, error, version } = useCall("clone.merge", { session, into, markers }, attempts);
  const isCurrent = version === attempts;
  const plan = isCurrent && typed === undefined ? data : undefined;

  function preview(): void {
    setInto(typed?.trim() || into);
    setTyped(undefined);
    setAttempts(attempts + 1);
  }
  async function apply(): Promise<void> {
    const params = { session, into: plan?.root, markers, digest: plan?.digest, apply: true };
    try {
      const { applied, root, leavesConflicts } = await call("clone.merge", params);
      if (!applied) throw new Error("Some files conflict now, so nothing was changed.");
      notify(`Merged into ${root}, ${leavesConflicts ? "with conflict markers" : "as uncommitted changes"}.`);
    } catch (cause) {
      preview();
      throw cause;
    }
  }
  return (
    <DialogForm action="Merge" disabled={!plan?.files.length} submit={apply}>
      <label>
        Clone on this machine
        <input
          list="local-projects"
          placeholder="~/code/project"
          value={typed ?? data?.root ?? into ?? ""}
          onChange={({ target }) => setTyped(target.value)}
          onKeyDown={(event) => {
            if (event.key !== "Enter" || plan) return;
            event.preventDefault();
            preview();
          }}
        />
        <datalist id="local-projects">
          {localProjects().map((path) => (
            <option key={path} value={path} />
          ))}
        </datalist>
      </label>
      {(markers || plan?.canMark) && (
        <label className="check">
          <input type="checkbox" checked={markers} onChange={({ target }) => setMarkers(target.checked)} />
          Merge anyway, and leave conflict markers in the clone
        </label>
      )}
      {typed === undefined && (isCurrent ? <Problem text={error} /> : <p>Asking {host}…</p>)}
      {plan && <pre className="output plan">{[plan.title, ...plan.summary].join("\n")}</pre>}
      <p>
        {!plan && <Button onClick={preview}>Preview</Button>}{" "}
        {worktree && <Button onClick={onHost}>Merge into the main checkout on {host} instead</Button>}
      </p>
    </DialogForm>
  );
}
