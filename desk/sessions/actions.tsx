// The actions on a session as a whole, which menus, keys and slash commands share.
import type { Preset, SessionInfo } from "../../src/protocol/sessions.ts";
import { isBusy } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { attachToDraft, drafts, updateDraft } from "../state/drafts.ts";
import { notify } from "../state/notices.ts";
import { nameOf, selectNew } from "../state/sessions.ts";
import { askText, confirm } from "../ui/dialog.tsx";
import { pick } from "../ui/picker.tsx";

export const PRESETS: Record<Preset, string> = {
  "read-only": "Read only",
  ask: "Ask",
  "accept-edits": "Accept edits",
  auto: "Auto",
};

export async function fork({ id }: SessionInfo): Promise<void> {
  selectNew(await call("sessions.fork", { session: id }));
}

/** Stops an idle session, and starts another in its place, with the images of its draft. */
export async function replace(session: SessionInfo): Promise<void> {
  const { id } = session;
  if (isBusy(session)) throw new Error("The session is busy. Abort it first, or start another beside it with /new.");
  const fresh = await call("sessions.replace", { session: id });
  attachToDraft(fresh.id, drafts.get(id).attachments);
  updateDraft(id, { attachments: [] });
  selectNew(fresh);
}

export async function rename(session: SessionInfo, given?: string): Promise<void> {
  const save = (name: string) => call("sessions.rename", { session: session.id, name });
  if (given) await save(given);
  else askText("Rename the session", "Name", nameOf(session), save);
}

export function stop({ id }: SessionInfo): void {
  const text = "This ends the agent and all that it started. The conversation stays, and a prompt takes it up again.";
  confirm("Stop the session?", text, "Stop", () => call("sessions.stop", { session: id }));
}

/** What was queued stays in the queue, paused. */
export async function abort({ id }: SessionInfo): Promise<void> {
  await call("sessions.abort", { session: id });
}

export async function choosePreset({ id, preset: current }: SessionInfo, given?: Preset): Promise<unknown> {
  const set = (preset: Preset) => call("consent.preset", { session: id, preset });
  if (given) return set(given);
  const choices = Object.entries(PRESETS).map(([preset, label]) => ({
    label,
    isCurrent: preset === current,
    run: () => set(preset as Preset),
  }));
  return pick("Consent preset", choices);
}

const SETTINGS = {
  model: ["models", "Model"],
  thinking: ["thinking", "Thinking level"],
  mode: ["modes", "Mode"],
} as const;

export async function choose(session: SessionInfo, setting: keyof typeof SETTINGS, given?: string): Promise<unknown> {
  const set = (value: string) => call("agent.configure", { session: session.id, [setting]: value });
  if (given) return set(given);
  const [list, noun] = SETTINGS[setting];
  const values = (await call("agent.choices", { session: session.id }))[list];
  if (values.length === 0) return notify(`${session.agent} has no ${noun.toLowerCase()} to choose.`);
  const current = [setting === "model" && session.provider, session[setting]].filter(Boolean).join("/");
  return pick(
    noun,
    values.map((label) => ({ label, isCurrent: label === current, run: () => set(label) })),
  );
}
