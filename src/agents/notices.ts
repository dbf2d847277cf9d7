// Holds the history notices that all agents share.
import type { SessionEvent } from "../protocol/events.ts";
import { PLAN_TOOL } from "../protocol/tools.ts";

export function warning(text: string): SessionEvent {
  return { type: "notice", level: "warning", text };
}

export const CUT_OFF: SessionEvent = warning("The answer was cut off at the model's output limit.");

export const COMPACTED: SessionEvent = {
  type: "notice",
  level: "info",
  text: "The earlier conversation was compacted into a summary for the model.",
};

/** Goes with every prompt while an agent plans, if it has no way of its own to have a plan approved. */
export const PLAN_INSTRUCTIONS = `The user wants a plan before anything is changed. Read what you need, change nothing, and then call the tool ${PLAN_TOOL} with the plan. Start the work only once they have approved it.`;
