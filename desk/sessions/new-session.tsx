import { type ReactNode, useId, useState } from "react";
import type { Params } from "../../src/protocol/methods.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call, useConnection } from "../daemon/connection.ts";
import { useHosts } from "../daemon/hosts.ts";
import { useCall } from "../daemon/use-call.ts";
import { allProjects, projectOf, selectNew, useSessions, wholePath, withTilde } from "../state/sessions.ts";
import { DialogForm, showDialog } from "../ui/dialog.tsx";

/** A project's folder, which is empty for no project. */
export interface Place {
  host?: string;
  path: string;
}

interface Wanted {
  host?: string;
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
async function createSession({ host, cwd, agent, worktree }: Wanted): Promise<SessionInfo> {
  if (!worktree) return call("sessions.create", { host, cwd, agent });
  if (!cwd) throw new Error("A worktree needs a project folder.");
  return call("worktree.create", { host, cwd, agent, ...worktree, wait: false });
}

/** Returns the folder to offer on a machine: that of its latest session, or here the one where the desk was started. */
function usualFolder(host: string | undefined): string {
  if (!host) return useConnection.getState().info?.cwd ?? "";
  const own = Object.values(useSessions.getState().byId).filter((each) => each.host === host && projectOf(each));
  const [latest] = own.sort((a, b) => b.updatedAt - a.updatedAt);
  return (latest && projectOf(latest)) ?? "";
}

/** Returns where the shown session works, or else where the desk was started. */
export function currentPlace(): Place {
  const { byId, current = "" } = useSessions.getState();
  const shown = byId[current];
  return { host: shown?.host, path: (shown && projectOf(shown)) ?? usualFolder(shown?.host) };
}

function MachineChoice({ host, choose }: { host?: string; choose(host: string | undefined): void }): ReactNode {
  const hosts = useHosts();
  return (
    hosts.length > 0 && (
      <label>
        Machine
        <select value={host ?? ""} onChange={({ target }) => choose(target.value || undefined)}>
          <option value="">This machine</option>
          {hosts.map(({ name, state }) => (
            <option key={name} value={name}>
              {name}
              {state === "down" && " (unreachable)"}
            </option>
          ))}
        </select>
      </label>
    )
  );
}

function NewSession({ place, start }: { place: Place; start(wanted: Wanted): Promise<void> }): ReactNode {
  const [host, setHost] = useState(place.host);
  const folder = host === place.host ? place.path : usualFolder(host);
  const listed = useCall("agents.list", { host });
  const agents = listed.data?.filter(({ capabilities }) => capabilities.prompts);
  const [agent, setAgent] = useState("pi");
  const [inWorktree, setInWorktree] = useState(false);
  const chosen = agents?.find(({ name }) => name === agent);
  const list = useId();

  function create(field: (name: string) => string): Promise<void> {
    const given = (name: string) => field(name).trim() || undefined;
    const worktree = inWorktree
      ? { from: given("from"), branch: given("branch"), withChanges: field("withChanges") !== "" }
      : undefined;
    return start({ host, cwd: wholePath(field("folder"), host) || undefined, agent, worktree });
  }

  return (
    <DialogForm action="Start" submit={create} disabled={Boolean(chosen?.missing)}>
      <MachineChoice host={host} choose={setHost} />
      {listed.error && <p className="banner warning">{listed.error}</p>}
      <label>
        Project folder{host && ` on ${host}`}
        <input
          key={host}
          name="folder"
          list={list}
          defaultValue={withTilde(folder, host)}
          placeholder="Leave it empty for no project"
        />
      </label>
      <datalist id={list}>
        {[...(allProjects().get(host) ?? [])].map((path) => (
          <option key={path} value={withTilde(path, host)} />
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
            {host ? `Copy the uncommitted changes on ${host} into it` : "Copy my uncommitted changes into it"}
          </label>
        </>
      )}
    </DialogForm>
  );
}

export function newSession(place: Place = currentPlace()): void {
  showDialog("New session", <NewSession place={place} start={startSession} />);
}

/** Asks where `task` is to run, and starts it without showing its session. */
export function newTask(task: string, onStarted: () => void): void {
  async function start(wanted: Wanted): Promise<void> {
    await call("sessions.prompt", { session: (await createSession(wanted)).id, text: task });
    onStarted();
  }
  showDialog("Start in the background", <NewSession place={currentPlace()} start={start} />);
}
