// Holds the history notices that all agents share.
import type { SessionEvent } from "../protocol/events.ts";

export function warning(text: string): SessionEvent {
  return { type: "notice", level: "warning", text };
}

export const CUT_OFF: SessionEvent = warning("The answer was cut off at the model's output limit.");

export const COMPACTED: SessionEvent = {
  type: "notice",
  level: "info",
  text: "The earlier conversation was compacted into a summary for the model.",
};
