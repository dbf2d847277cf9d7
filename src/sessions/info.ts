// Builds a session as clients see it. Only the fields that are listed here ever leave the daemon.
import type { QueueItem, SessionInfo } from "../protocol/sessions.ts";
import { headline } from "../transcript/lines.ts";
import type { Queue } from "./queue.ts";
import { type Prompt, PUBLIC_FIELDS, type SessionRecord } from "./record.ts";
import { rootsOf } from "./roots.ts";

/** The part of a session's info that is never stored, and so lasts only as long as the daemon. */
export type LiveState = Pick<
  SessionInfo,
  | "live"
  | "shown"
  | "problem"
  | "capabilities"
  | "heldElsewhere"
  | "activity"
  | "statuses"
  | "widgets"
  | "jobs"
  | "ports"
>;

export function queueItemOf(
  { id, kind, text, steer, paused = false, plan, attachments }: Prompt,
  editing: boolean,
): QueueItem {
  return {
    id,
    kind,
    title: headline(plan ? `/plan ${text}` : text, 200),
    steer,
    paused: paused || editing,
    editing,
    attachments,
  };
}

export function infoOf(
  record: SessionRecord,
  state: LiveState,
  queue: Pick<Queue, "isBeingEdited">,
  hasRequests: boolean,
): SessionInfo {
  let status: SessionInfo["status"] = "idle";
  if (hasRequests) status = "attention";
  else if (record.turnStartedAt !== undefined || state.activity) status = "working";
  else if (record.stopped) status = "stopped";
  else if (record.lastTurn?.outcome === "interrupted") status = "interrupted";
  const stored = Object.fromEntries(PUBLIC_FIELDS.map((field) => [field, record[field]]));
  return {
    ...(stored as Pick<SessionRecord, (typeof PUBLIC_FIELDS)[number]>),
    ...state,
    status,
    roots: rootsOf(record),
    queue: record.queue.map((prompt) => queueItemOf(prompt, queue.isBeingEdited(prompt.id))),
    file: record.pointer?.ref,
  };
}
