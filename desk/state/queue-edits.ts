// Editing a queued prompt. It is paused meanwhile, and keeps its place, kind and images.
import type { Attachment } from "../../src/protocol/blocks.ts";
import type { QueueItem, SessionInfo } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { isBusy } from "./sessions.ts";
import { Stored } from "./stored.ts";

export interface QueueEdit {
  text: string;
  attachments: Attachment[];
  wasPaused: boolean;
}

export const queueEdits = new Stored<QueueEdit | null>("queue-edit", null);

export const editKey = (session: string, item: string): string => `${session} ${item}`;

export async function beginEdit(session: string, { id: item, paused }: QueueItem): Promise<void> {
  const { text, attachments } = await call("queue.pause", { session, item });
  queueEdits.set({ text, attachments, wasPaused: paused }, editKey(session, item));
}

/** The prompt goes on as it would have without the edit: it stays paused if it was, or if the turn has not completed. */
export async function endEdit(session: string, item: string, outcome: "save" | "cancel"): Promise<void> {
  const edit = queueEdits.get(editKey(session, item));
  if (!edit) return;
  const { text, attachments, wasPaused } = edit;
  const now: SessionInfo = await (outcome === "save"
    ? call("queue.update", { session, item, text, attachments })
    : call("sessions.get", { session }));
  queueEdits.set(null, editKey(session, item));
  const goesOn = isBusy(now) || (now.status === "idle" && now.lastTurn?.outcome === "completed");
  if (!wasPaused && goesOn) await call("queue.send", { session, item });
}
