import type { ChangeWatcher } from "../sessions/session.ts";
import { receiptOf } from "./session-diff.ts";
import type { Tracker } from "./tracker.ts";

/** The tracker, as sessions see it. */
export function changeWatcher(tracker: Tracker): ChangeWatcher {
  return {
    turnStarts: (session) => tracker.turnStarts(session),
    callEnded: (session, call) => void tracker.callEnded(session, call),
    async turnEnds(session) {
      await tracker.callEnded(session);
      return receiptOf(tracker.log, session);
    },
    overlapping: (session) => tracker.log.overlapping(session),
  };
}
