// Shows the session's project, model, mode and preset under the prompt box, and lets the user change them.
import { Folder } from "lucide-react";
import type { ReactNode } from "react";
import type { Preset, SessionInfo } from "../../src/protocol/sessions.ts";
import { describeRecording, describeSandbox } from "../../src/protocol/wording.ts";
import { choose, choosePreset, PRESETS } from "../sessions/actions.tsx";
import { editRoots } from "../sessions/roots.tsx";
import { baseName, projectOf } from "../state/sessions.ts";
import { Button } from "../ui/button.tsx";

export function Settings({ session }: { session: SessionInfo }): ReactNode {
  const { id, roots, preset, model, agent, recording, sandbox } = session;
  const mode = session.mode && session.mode === session.usualMode ? "default" : session.mode;
  const branch = session.worktree ? ` on ${session.worktree.branch}` : "";
  const project =
    baseName(projectOf(session) ?? "No project") + branch + (roots.length > 1 ? ` +${roots.length - 1}` : "");
  return (
    <>
      <Button
        className={`quiet${roots.every(({ available }) => available) ? "" : " is-Warning"}`}
        aria-label={`Project roots: ${project}`}
        title={recording && describeRecording(recording)}
        onClick={() => editRoots(id)}
      >
        <Folder />
        <span className="clip">{project}</span>
      </Button>
      <Button className="quiet" aria-label={`Model: ${model ?? agent}`} onClick={() => choose(session, "model")}>
        <span className="clip">{model ?? agent}</span>
      </Button>
      {mode && (
        <Button className="quiet wide" aria-label={`Mode: ${mode}`} onClick={() => choose(session, "mode")}>
          {mode} mode
        </Button>
      )}
      <select
        className="quiet"
        aria-label="Consent preset"
        title={sandbox && describeSandbox(sandbox)}
        value={preset}
        onChange={({ target }) => choosePreset(session, target.value as Preset)}
      >
        {Object.entries(PRESETS).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
      {sandbox?.reason && (
        <small className="is-Warning" title={describeSandbox(sandbox)}>
          {sandbox.status === "partial" ? "partly sandboxed" : "not sandboxed"}
        </small>
      )}
    </>
  );
}
