import { type ReactNode, useId, useState } from "react";
import { call, useConnection } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { allProjects, projectOf, selectNew, useSessions, wholePath, withTilde } from "../state/sessions.ts";
import { DialogForm, showDialog } from "../ui/dialog.tsx";

/** Starts a session and shows it. Without `cwd`, it has no project. */
export async function startSession(wanted: { cwd?: string; agent: string; inWorktree: boolean }): Promise<void> {
  const { cwd, agent, inWorktree } = wanted;
  if (!inWorktree) selectNew(await call("sessions.create", { cwd, agent }));
  else if (cwd) selectNew(await call("worktree.create", { cwd, agent }));
  else throw new Error("A worktree needs a project folder.");
}

function NewSession({ folder }: { folder: string }): ReactNode {
  const agents = useCall("agents.list", {}).data?.filter(({ capabilities }) => capabilities.prompts);
  const [agent, setAgent] = useState("pi");
  const chosen = agents?.find(({ name }) => name === agent);
  const list = useId();

  const create = (field: (name: string) => string) =>
    startSession({ cwd: wholePath(field("folder")) || undefined, agent, inWorktree: field("worktree") !== "" });

  return (
    <DialogForm action="Start" submit={create} disabled={Boolean(chosen?.missing)}>
      <label>
        Project folder
        <input name="folder" list={list} defaultValue={withTilde(folder)} placeholder="Leave it empty for no project" />
      </label>
      <datalist id={list}>
        {[...allProjects()].map((path) => (
          <option key={path} value={withTilde(path)} />
        ))}
      </datalist>
      <label>
        Agent
        <select value={agent} onChange={({ target }) => setAgent(target.value)}>
          {(agents ?? [{ name: "pi", missing: undefined }]).map(({ name, missing }) => (
            <option key={name} value={name}>
              {name}
              {missing && " (not installed)"}
            </option>
          ))}
        </select>
      </label>
      {chosen?.missing && <p className="banner">{chosen.missing}</p>}
      {chosen && !chosen.missing && !chosen.capabilities.sandbox && (
        <p className="dim">Its commands are sandboxed only under the presets auto and read-only.</p>
      )}
      <label className="check">
        <input type="checkbox" name="worktree" />
        In a git worktree of its own
      </label>
    </DialogForm>
  );
}

export function newSession(folder?: string): void {
  const { byId, current = "" } = useSessions.getState();
  const shown = byId[current] && projectOf(byId[current]);
  showDialog("New session", <NewSession folder={folder ?? shown ?? useConnection.getState().info?.cwd ?? ""} />);
}
