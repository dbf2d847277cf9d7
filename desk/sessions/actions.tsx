// What can be done to a session as a whole.
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { addToDraft } from "../state/drafts.ts";
import { nameOf, selectNew } from "../state/sessions.ts";
import { askText, confirm } from "../ui/dialog.tsx";
import { pick } from "../ui/picker.tsx";
import { notify } from "../ui/toasts.tsx";

export const isBusy = ({ status }: SessionInfo): boolean => status === "working" || status === "attention";

export async function fork({ id }: SessionInfo): Promise<void> {
  selectNew(await call("sessions.fork", { session: id }));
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

export async function abort({ id }: SessionInfo): Promise<void> {
  const { unsent, attachments } = await call("sessions.abort", { session: id });
  addToDraft(id, unsent.join("\n\n"), attachments);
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
    values.map((label) => ({ label, hint: label === current ? "current" : "", run: () => set(label) })),
  );
}
