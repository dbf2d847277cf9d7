// The dialog that starts a race. Its prompt is kept until the race has started.

import type { ReactNode } from "react";
import type { Preset } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { useCall } from "../daemon/use-call.ts";
import { PRESETS } from "../sessions/actions.tsx";
import { currentPlace, type Place } from "../sessions/new-session.tsx";
import { remember, wholePath, withTilde } from "../state/sessions.ts";
import { Stored, useStored } from "../state/stored.ts";
import { DialogForm, showDialog } from "../ui/dialog.tsx";
import { showRace } from "./open.ts";

const unsentPrompt = new Stored("race-prompt", "");
const lastEntries = new Stored("race-entries", "");

function NewRace({ place: { host, path: folder } }: { place: Place }): ReactNode {
  const { data, error } = useCall("races.defaults", { host, cwd: folder });
  const text = useStored(unsentPrompt);

  async function start(field: (name: string) => string): Promise<void> {
    const race = await call("races.start", {
      host,
      cwd: wholePath(field("folder"), host),
      text,
      agents: field("agents").match(/[^,\s]+/g) ?? [],
      check: field("check").trim() || undefined,
      attempts: Number(field("attempts")) > 1 ? Number(field("attempts")) : undefined,
      preset: field("preset") as Preset,
      from: field("from").trim() || undefined,
      withChanges: field("withChanges") !== "",
    });
    unsentPrompt.set("");
    lastEntries.set(field("agents"));
    remember(...race.entries);
    if (race.entries[0]) showRace(race.entries[0].id);
  }

  if (!data && !error) return null;
  return (
    <DialogForm action="Start the race" submit={start}>
      <label>
        What to ask
        <textarea
          rows={3}
          required
          value={text}
          onChange={({ target }) => unsentPrompt.set(target.value)}
          ref={focus}
        />
      </label>
      <label>
        Entries, each AGENT or AGENT:MODEL
        <input name="agents" required defaultValue={lastEntries.get() || data?.agents.join(", ")} />
      </label>
      <div className="race-fields">
        <label>
          Check
          <input name="check" placeholder={data?.check ?? "None"} />
        </label>
        <label>
          Attempts
          <input name="attempts" type="number" min={1} defaultValue={1} />
        </label>
        <label>
          Project folder{host && ` on ${host}`}
          <input name="folder" required defaultValue={withTilde(folder, host)} />
        </label>
        <label>
          Start from
          <input name="from" placeholder="HEAD" />
        </label>
      </div>
      <label>
        Preset
        <select name="preset" defaultValue={data?.preset ?? "ask"}>
          {Object.entries(PRESETS).map(([preset, label]) => (
            <option key={preset} value={preset}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <label className="check">
        <input type="checkbox" name="withChanges" />
        {host ? `With the uncommitted work on ${host}` : "With my uncommitted work"}
      </label>
    </DialogForm>
  );
}

function focus(box: HTMLTextAreaElement | null): void {
  box?.focus();
}

export function newRace(prompt = ""): void {
  if (prompt) unsentPrompt.set(prompt);
  showDialog("Start a race", <NewRace place={currentPlace()} />);
}
