// The session's project, model, mode and preset, under the prompt.
import { Folder } from "lucide-react";
import type { ReactNode } from "react";
import type { Preset, SessionInfo } from "../../src/protocol/sessions.ts";
import { describeRecording } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { choose } from "../sessions/actions.tsx";
import { editRoots } from "../sessions/roots.tsx";
import { baseName, projectOf } from "../state/sessions.ts";

const PRESETS: Record<Preset, string> = {
  "read-only": "Read only",
  ask: "Ask",
  "accept-edits": "Accept edits",
  auto: "Auto",
};

export function Settings({ session }: { session: SessionInfo }): ReactNode {
  const { id, roots, preset, model, agent, mode, recording } = session;
  const project = baseName(projectOf(session) ?? "No project") + (roots.length > 1 ? ` +${roots.length - 1}` : "");
  return (
    <>
      <button
        type="button"
        className={`quiet${roots.every(({ available }) => available) ? "" : " is-Warning"}`}
        aria-label={`Project roots: ${project}`}
        title={recording && describeRecording(recording)}
        onClick={() => editRoots(id)}
      >
        <Folder />
        <span className="clip">{project}</span>
      </button>
      <button
        type="button"
        className="quiet"
        aria-label={`Model: ${model ?? agent}`}
        onClick={() => choose(session, "model")}
      >
        <span className="clip">{model ?? agent}</span>
      </button>
      {mode && (
        <button
          type="button"
          className="quiet wide"
          aria-label={`Mode: ${mode}`}
          onClick={() => choose(session, "mode")}
        >
          {mode}
        </button>
      )}
      <select
        className="quiet"
        aria-label="Consent preset"
        value={preset}
        onChange={({ target }) => call("consent.preset", { session: id, preset: target.value as Preset })}
      >
        {Object.entries(PRESETS).map(([value, label]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </>
  );
}
