// Turns the entries of a pi session file into our events.

import type { SessionEvent, TimedEvent } from "../../protocol/events.ts";
import { COMPACTED, warning } from "../notices.ts";
import { assistantEnded, contentEvents, type Message, textOf, toolEnded, toolStarted, turnEnded } from "./messages.ts";
import type { Entry } from "./session-file.ts";
import { markOfContent, patchOfNumberedDiff } from "./version-1.ts";

/**
 * Returns a branch's events, with `open` true if its last turn is unfinished. `wasOpen` says that it starts mid-turn.
 */
export function eventsOf(branch: (Entry | undefined)[], wasOpen = false): { events: TimedEvent[]; open: boolean } {
  const events: TimedEvent[] = [];
  let at = Date.now();
  let inTurn = wasOpen;
  let lastAssistant: Message | undefined;
  const add = (...added: SessionEvent[]) => events.push(...added.map((event) => ({ ...event, at })));

  for (const [index, entry] of branch.entries()) {
    const prompt = promptOf(entry);
    if (prompt !== undefined && inTurn && isSteering(entry, branch[index - 1])) {
      add({ type: "steered", text: prompt });
      continue;
    }
    if (prompt !== undefined && inTurn) add(turnEnded(lastAssistant));
    if (!entry || entry.message || entry.summary || entry.display) at = timeOf(entry) ?? at;
    if (prompt === undefined) {
      add(...entryEvents(entry && withPatch(entry, lastAssistant)));
      if (entry?.message?.role === "assistant") lastAssistant = entry.message;
    } else {
      add({ type: "turn_started", prompt, mark: entry && (entry.id ?? markOfContent(entry)), imported: true });
      inTurn = true;
      lastAssistant = undefined;
    }
  }
  const open = inTurn && (!lastAssistant || lastAssistant.stopReason === "toolUse");
  if (inTurn && !open) add(turnEnded(lastAssistant));
  return { events, open };
}

export function cutShort(events: TimedEvent[]): TimedEvent[] {
  const at = events.at(-1)?.at ?? Date.now();
  return [...events, { type: "turn_ended", outcome: "interrupted", cause: "pi's session file ends here", at }];
}

/** Gives the result of an old pi's edit the unified patch that it lacks. `caller` is the message that made the call. */
function withPatch(entry: Entry, caller: Message | undefined): Entry {
  const { message } = entry;
  if (!message?.details?.diff || message.details.patch) return entry;
  const path = Object(caller?.content.find(({ id }) => id === message.toolCallId)?.arguments).path;
  const patch = patchOfNumberedDiff(String(path ?? "file"), message.details.diff);
  return { ...entry, message: { ...message, details: { patch } } };
}

function entryEvents(entry: Entry | undefined): SessionEvent[] {
  if (!entry) return [warning("A damaged line of pi's session file is left out here.")];
  if (entry.type === "compaction") return [COMPACTED];
  if (entry.summary) return [{ type: "notice", level: "info", text: `From an abandoned branch: ${entry.summary}` }];
  const { message } = entry;
  const shown = entry.display ? entry.content : message?.display && message.content;
  if (shown) return [{ type: "notice", level: "info", text: textOf(shown) }];
  if (message?.role === "assistant") return [...contentEvents(message.content), ...assistantEnded(message)];
  if (message?.toolCallId) return [toolEnded(message.toolCallId, message, message.isError)];
  if (message?.role !== "bashExecution") return [];
  const call = entry.id ?? "";
  const result = { content: [{ type: "text", text: message.output ?? "" }] };
  return [toolStarted(call, "bash", { command: message.command }), toolEnded(call, result, message.exitCode !== 0)];
}

/** Returns a user entry's prompt as it was typed, without its images or the text of its mentions. */
export function promptOf(entry: Entry | undefined): string | undefined {
  if (entry?.message?.role !== "user") return undefined;
  const { content } = entry.message;
  const words = content.filter(({ text }) => text);
  return textOf(words.length > 0 ? words : content).split('\n\n<mention name="', 1)[0];
}

/** Whether the entry is a prompt that came between two steps of a turn. */
export function isSteering(entry: Entry | undefined, parent: Entry | undefined): boolean {
  return entry?.message?.role === "user" && parent?.message?.role === "toolResult";
}

/** Whether one of our turns could begin with this entry. */
export function startsTurn(entry: Entry | undefined): boolean {
  return entry?.type === "compaction" || entry?.message?.role === "user" || entry?.message?.role === "bashExecution";
}

export function timeOf(entry: Entry | undefined): number | undefined {
  return Date.parse(entry?.timestamp ?? "") || undefined;
}
