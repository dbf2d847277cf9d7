// Turns finished blocks back into events, so that one session's history can be imported into another.
import type { Block } from "../protocol/blocks.ts";
import type { SessionEvent, TimedEvent } from "../protocol/events.ts";

/** The blocks must hold their whole text. The turns are marked as imported, because their changes stay with the original. */
export function eventsOfBlocks(blocks: Block[]): TimedEvent[] {
  return blocks.flatMap((block) => eventsOf(block).map((event) => ({ ...event, at: block.at })));
}

function eventsOf(block: Block): SessionEvent[] {
  switch (block.kind) {
    case "prompt": {
      const { text, promptKind, plan, mark, attached, images } = block;
      return [{ type: "turn_started", prompt: text, promptKind, plan, mark, attached, images, imported: true }];
    }
    case "steer":
      return [{ type: "steered", text: block.text, attached: block.attached, images: block.images }];
    case "answer":
    case "thinking":
      return [{ type: "text", kind: block.kind, text: block.text }, { type: "message_ended" }];
    case "tool": {
      const { call, name, action, title, input, subagent, parent, status, output, diff, original, review } = block;
      return [
        { type: "tool_started", call, name, action, title, input, subagent, parent },
        { type: "tool_updated", call, review },
        { type: "tool_ended", call, status, output, diff, original },
      ];
    }
    case "plan":
      return [{ type: "plan", text: block.text, status: block.status, review: block.review }];
    case "todos":
      return [{ type: "todos", items: block.items }];
    case "notice":
      return [{ type: "notice", level: block.level, text: block.text }];
    case "check":
      // A check speaks of the original's files.
      return [];
    case "end":
      return [{ type: "turn_ended", outcome: block.outcome, cause: block.cause, failure: block.failure }];
  }
}
