import { type ReactNode, useId, useState } from "react";
import type { Params } from "../../src/protocol/methods.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call, useConnection } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { allProjects, projectOf, selectNew, useSessions, wholePath, withTilde } from "../state/sessions.ts";
import { DialogForm, showDialog } from "../ui/dialog.tsx";

interface Wanted {
  /** Without it, the session has no project. */
  cwd?: string;
  agent: string;
  /** With it, the session gets a new worktree. */
  worktree?: Pick<Params<"worktree.create">, "from" | "withChanges" | "branch">;
}

/** Starts a session and shows it. */
export async function startSession(wanted: Wanted): Promise<void> {
  selectNew(await createSession(wanted));
}

/** It resolves before a worktree has been set up, and a prompt waits for that. */
async function createSession({ cwd, agent, worktree }: Wanted): Promise<SessionInfo> {
  if (!worktree) return call("sessions.create", { cwd, agent });
  if (!cwd) throw new Error("A worktree needs a project folder.");
  return call("worktree.create", { cwd, agent, ...worktree, wait: false });
}

function NewSession({ folder, start }: { folder: string; start(wanted: Wanted): Promise<void> }): ReactNode {
  const agents = useCall("agents.list", {}).data?.filter(({ capabilities }) => capabilities.prompts);
  const [agent, setAgent] = useState("pi");
  const [inWorktree, setInWorktree] = useState(false);
  const chosen = agents?.find(({ name }) => name === agent);
  const list = useId();

  function create(field: (name: string) => string): Promise<void> {
    const given = (name: string) => field(name).trim() || undefined;
    const worktree = inWorktree
      ? { from: given("from"), branch: given("branch"), withChanges: field("withChanges") !== "" }
      : undefined;
    return start({ cwd: wholePath(field("folder")) || undefined, agent, worktree });
  }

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
        <input type="checkbox" checked={inWorktree} onChange={({ target }) => setInWorktree(target.checked)} />
        In a git worktree of its own
      </label>
      {inWorktree && (
        <>
          <label>
            Start from
            <input name="from" placeholder="HEAD, or a branch, tag or commit" />
          </label>
          <label>
            New branch
            <input name="branch" placeholder="Leave it empty for awb/ID" />
          </label>
          <label className="check">
            <input type="checkbox" name="withChanges" />
            Copy my uncommitted changes into it
          </label>
        </>
      )}
    </DialogForm>
  );
}

export function newSession(folder?: string): void {
  const { byId, current = "" } = useSessions.getState();
  const shown = byId[current] && projectOf(byId[current]);
  showDialog(
    "New session",
    <NewSession folder={folder ?? shown ?? useConnection.getState().info?.cwd ?? ""} start={startSession} />,
  );
}

/** Asks where `task` is to run, and starts it without showing its session. */
export function newTask(task: string, onStarted: () => void): void {
  async function start(wanted: Wanted): Promise<void> {
    await call("sessions.prompt", { session: (await createSession(wanted)).id, text: task });
    onStarted();
  }
  const folder = useConnection.getState().info?.cwd ?? "";
  showDialog("Start in the background", <NewSession folder={folder} start={start} />);
}
