// What becomes of a draft: a prompt, or one of the desk's own slash commands.

import { MAX_IMAGE_BYTES } from "../../src/protocol/limits.ts";
import type { SessionInfo } from "../../src/protocol/sessions.ts";
import { formatBytes } from "../../src/protocol/wording.ts";
import { call } from "../daemon/connection.ts";
import { abort, choose, fork, rename } from "../sessions/actions.tsx";
import { newSession } from "../sessions/new-session.tsx";
import { drafts } from "../state/drafts.ts";

interface Slash {
  word: string;
  description: string;
  takesText?: boolean;
  run?(session: SessionInfo, text: string): unknown;
}

export const SLASHES: Slash[] = [
  { word: "abort", description: "Abort the turn", run: abort },
  { word: "compact", description: "Summarise the conversation so far" },
  { word: "fork", description: "Fork the session", run: fork },
  { word: "name", description: "Rename the session", takesText: true, run: rename },
  { word: "new", description: "Start another session", run: () => newSession() },
  ...(["model", "thinking", "mode"] as const).map((word) => ({
    word,
    description: `Choose the ${word === "thinking" ? "thinking level" : word}`,
    takesText: true,
    run: (session: SessionInfo, text: string) => choose(session, word, text),
  })),
];

/** The draft is cleared only once the daemon has stored it. What was typed meanwhile stays. */
export async function sendDraft(session: SessionInfo, steer: boolean): Promise<void> {
  const { text, attachments } = drafts.get(session.id);
  const [, word, rest = ""] = /^\/(\S+)\s*(.*?)\s*$/s.exec(text) ?? [];
  const own = SLASHES.find((slash) => slash.word === word && (slash.takesText || !rest))?.run;
  const kind = word === "compact" ? "compact" : /^![^!]/.test(text) ? "shell" : "message";
  const sent = own || kind !== "message" ? [] : attachments;
  await (own
    ? own(session, rest)
    : call("sessions.prompt", { session: session.id, text, kind, steer, attachments: sent }));
  const now = drafts.get(session.id);
  const left = now.attachments.filter(({ blob }) => !sent.some((each) => each.blob === blob));
  drafts.set(
    { text: now.text.startsWith(text) ? now.text.slice(text.length) : now.text, attachments: left },
    session.id,
  );
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function attach(session: string, files: FileList | null): void {
  async function add(file: File): Promise<void> {
    if (file.size > MAX_IMAGE_BYTES)
      throw new Error(`Cannot attach ${file.name}: it is over the limit of ${formatBytes(MAX_IMAGE_BYTES)}.`);
    const added = await call("attachments.add", { name: file.name, base64: await base64Of(file) });
    const { text, attachments } = drafts.get(session);
    drafts.set({ text, attachments: [...attachments.filter(({ blob }) => blob !== added.blob), added] }, session);
  }
  for (const file of files ?? []) void add(file);
}
