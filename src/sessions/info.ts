// A session as clients see it.
import type { SessionInfo } from "../protocol/sessions.ts";
import { headline } from "../transcript/lines.ts";
import type { SessionRecord } from "./record.ts";
import { rootsOf } from "./roots.ts";

/** What lasts only as long as the daemon. */
export type Presence = Pick<
  SessionInfo,
  "live" | "shown" | "problem" | "capabilities" | "heldElsewhere" | "activity" | "statuses" | "widgets"
>;

export function infoOf(record: SessionRecord, presence: Presence, hasRequests: boolean): SessionInfo {
  const {
    stopped,
    pointer,
    queue,
    spawned: _,
    secondary: _s,
    rootless: _l,
    root: _r,
    briefing: _b,
    untold: _u,
    obstruction: _o,
    ...shared
  } = record;
  let status: SessionInfo["status"] = "idle";
  if (hasRequests) status = "attention";
  else if (record.turnStartedAt !== undefined || presence.activity) status = "working";
  else if (stopped) status = "stopped";
  else if (record.lastTurn?.outcome === "interrupted") status = "interrupted";
  return {
    ...shared,
    ...presence,
    status,
    roots: rootsOf(record),
    queue: queue.map(({ id, text, steer }) => ({ id, title: headline(text, 200), steer })),
    file: pointer?.ref,
  };
}
