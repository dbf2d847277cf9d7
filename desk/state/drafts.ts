// The prompt that is being written for each session, and the ways in which other text may enter it.
import type { Attachment } from "../../src/protocol/blocks.ts";
import type { Unsent } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { notify } from "./notices.ts";
import { Stored } from "./stored.ts";
import { showConversation } from "./tabs.ts";

export interface Sending {
  id: string;
  text: string;
  attachments: Attachment[];
  steer: boolean;
  force: boolean;
}

export interface Draft {
  text: string;
  attachments: Attachment[];
  /** What has gone to the daemon and has had no reply yet. */
  sending?: Sending;
  /** Why the daemon did not take `text`. Sending that same text again overrides it. */
  warning?: { text: string; message: string };
}

export const drafts = new Stored<Draft>("draft", { text: "", attachments: [] });

export function updateDraft(session: string, fields: Partial<Draft>): void {
  drafts.set({ ...drafts.get(session), ...fields }, session);
}

export const without = (all: Attachment[], some: Attachment[]): Attachment[] =>
  all.filter(({ blob }) => !some.some((other) => other.blob === blob));

export function attachToDraft(session: string, added: Attachment[]): void {
  updateDraft(session, { attachments: [...without(drafts.get(session).attachments, added), ...added] });
}

/** A command starts with `!`, or with a `/` that does not begin a path. A space in front makes any text a message. */
const mayBeCommand = (text: string): boolean => /^(!|\/(?![^\s/]+\/))/.test(text);

/** Returns `text` as words for the model, whatever it begins with. */
export function asMessage(text: string, attachments: Attachment[] = []): Unsent {
  return { kind: "message", text, typed: mayBeCommand(text) ? ` ${text}` : text, attachments };
}

/** Returns an id that is the same for the same prompt, in every window. */
async function fingerprintOf({ kind, text, attachments }: Unsent): Promise<string> {
  const json = JSON.stringify([kind, text, attachments.map(({ blob }) => blob)]);
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(json));
  return new DataView(hash).getBigUint64(0).toString(16).padStart(16, "0");
}

async function storePaused(session: string, fingerprint: string, { kind, text, attachments }: Unsent): Promise<void> {
  // The daemon ignores an id that it has had lately, such as that of a copy which the user has since sent or dropped.
  for (let copy = 0; ; copy++) {
    const id = `${fingerprint}-${copy}`;
    const { queue } = await call("sessions.prompt", { session, id, kind, text, attachments, paused: true });
    if (queue.some((item) => item.id === id)) return;
  }
}

/**
 * Hands a prompt back to the user, once, and never joined to other text: in the draft if that is empty, and otherwise
 * paused in the queue. Nothing runs.
 */
export async function giveBack(session: string, unsent: Unsent): Promise<void> {
  const [fingerprint, { queue }] = await Promise.all([fingerprintOf(unsent), call("sessions.get", { session })]);
  const isQueued = queue.some(({ id }) => id.startsWith(fingerprint));
  const { text, attachments } = drafts.get(session);
  const isEmpty = !text.trim() && attachments.length === 0;
  if (text === unsent.typed && without(unsent.attachments, attachments).length === 0) {
    showConversation(session, true);
  } else if (isEmpty && !isQueued) {
    updateDraft(session, { text: unsent.typed, attachments: unsent.attachments });
    showConversation(session, true);
  } else {
    if (!isQueued) await storePaused(session, fingerprint, unsent);
    notify("The prompt waits in the queue, paused. Your draft is as it was.");
  }
}

/** Adds words for the model to the draft. If the draft may be a command, they go to the paused queue instead. */
export async function addToDraft(session: string, words: string): Promise<void> {
  const before = drafts.get(session).text.trimEnd();
  if (mayBeCommand(before)) return giveBack(session, asMessage(words));
  updateDraft(session, { text: before ? `${before}\n\n${words}` : asMessage(words).typed });
  showConversation(session, true);
}
