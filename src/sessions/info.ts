// Builds a session as clients see it. Only the fields that are listed here ever leave the daemon.
import { usualModeOf } from "../agents/acp/catalog.ts";
import type { QueueItem, Recovery, SessionInfo } from "../protocol/sessions.ts";
import { withSummary } from "../protocol/wording.ts";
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

/** How the session's work goes on beyond its own turns. */
export type FollowUp = Pick<SessionInfo, "handedFrom" | "handedTo"> & {
  wait?: { until: number; tries: number; needsClient: boolean };
};

function recoveryOf({ lastTurn, updatedAt }: SessionRecord, { wait, handedTo }: FollowUp): Recovery | undefined {
  if (lastTurn?.outcome !== "failed" && lastTurn?.outcome !== "interrupted") return undefined;
  if (wait?.needsClient) return withSummary({ state: "needs-client", until: wait.until }, lastTurn);
  if (wait) return withSummary({ state: "waiting", until: wait.until, tries: wait.tries }, lastTurn);
  if (handedTo && handedTo.at >= updatedAt) return undefined;
  return withSummary({ state: lastTurn.failure === "usage-limit" ? "limited" : "failed" }, lastTurn);
}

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
  { wait, ...state }: LiveState & FollowUp,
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
    usualMode: usualModeOf(record.agent),
    recovery:
      state.capabilities.prompts && record.turnStartedAt === undefined
        ? recoveryOf(record, { ...state, wait })
        : undefined,
    roots: rootsOf(record),
    queue: record.queue.map((prompt) => queueItemOf(prompt, queue.isBeingEdited(prompt.id))),
    file: record.pointer?.ref,
  };
}
