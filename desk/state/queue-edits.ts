// Editing a queued prompt. The daemon holds it back meanwhile, and it keeps its place, kind and images.
import type { Attachment } from "../../src/protocol/blocks.ts";
import { call, tell } from "../daemon/connection.ts";
import { Stored } from "./stored.ts";

export interface QueueEdit {
  text: string;
  attachments: Attachment[];
}

export const queueEdits = new Stored<QueueEdit | null>("queue-edit", null);

export const editKey = (session: string, item: string): string => `${session} ${item}`;

export async function beginEdit(session: string, item: string): Promise<void> {
  const { text, attachments } = await call("queue.pause", { session, item });
  queueEdits.set({ text, attachments }, editKey(session, item));
}

export async function saveEdit(session: string, item: string, { text, attachments }: QueueEdit): Promise<void> {
  await call("queue.update", { session, item, text, attachments });
  queueEdits.set(null, editKey(session, item));
}

/** A failure is harmless, because the daemon also ends an edit when the connection closes. */
function release(key: string): void {
  const [session = "", ...item] = key.split(" ");
  tell("queue.endEdit", { session, item: item.join(" ") });
}

export function cancelEdit(key: string): void {
  queueEdits.set(null, key);
  release(key);
}

// All of this browser's windows show an edit, but only the one that holds it in the daemon can end it there.
queueEdits.onRemovedElsewhere(release);
