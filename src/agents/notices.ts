// What the history says of things that happen to any agent.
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
