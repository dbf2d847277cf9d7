// Translates pi's RPC events into ours.

import * as z from "zod";
import { type SessionEvent, USER_CALL } from "../../protocol/events.ts";
import { COMPACTED, warning } from "../notices.ts";
import { CommandOutputs } from "./command-outputs.ts";
import {
  assistantEnded,
  contentEvents,
  describeModelError,
  Message,
  ToolResult,
  textOf,
  toolEnded,
  toolStarted,
  turnEnded,
} from "./messages.ts";

/** Only this much of the end of a running command's output goes into each event, since every event is stored. */
const PROGRESS_CHARACTERS = 2000;

const LiveEvent = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("message_update"),
    assistantMessageEvent: z.object({
      type: z.string(),
      delta: z.string().optional(),
      id: z.string().optional(),
      toolName: z.string().optional(),
    }),
  }),
  z.object({ type: z.literal("message_end"), message: Message }),
  z.object({
    type: z.literal("tool_execution_start"),
    toolCallId: z.string(),
    toolName: z.string(),
    args: z.unknown(),
  }),
  z.object({ type: z.literal("tool_execution_update"), toolCallId: z.string(), partialResult: ToolResult }),
  z.object({ type: z.literal("tool_execution_end"), toolCallId: z.string(), result: ToolResult, isError: z.boolean() }),
  z.object({
    type: z.literal("auto_retry_start"),
    attempt: z.number(),
    maxAttempts: z.number(),
    errorMessage: z.string(),
  }),
  z.object({ type: z.literal("compaction_start") }),
  z.object({ type: z.literal("bash_execution_update"), delta: z.string() }),
  z.object({
    type: z.literal("compaction_end"),
    reason: z.string().optional(),
    result: z.unknown().optional(),
    errorMessage: z.string().optional(),
  }),
  z.object({ type: z.literal("extension_error"), extensionPath: z.string(), error: z.string() }),
  z.object({ type: z.literal("agent_settled"), aborted: z.boolean().optional() }),
]);

const HANDLED_TYPES = new Set<string>(LiveEvent.options.map((option) => option.shape.type.value));

export class LiveEvents {
  /** The latest output of the user's own `!command`. */
  shellOutput = "";
  readonly outputs = new CommandOutputs();
  #streamedText = false;
  #lastAssistant: Message | undefined;

  /** Returns our events for one of pi's records. It throws if a record of a known type is malformed. */
  translate(record: { type: string }): SessionEvent[] {
    if (!HANDLED_TYPES.has(record.type)) return [];
    const event = LiveEvent.parse(record);
    switch (event.type) {
      case "message_update": {
        const { type, delta, id, toolName } = event.assistantMessageEvent;
        if (type === "toolcall_start" && id && toolName) return [toolStarted(id, toolName, undefined)];
        if (!delta || (type !== "text_delta" && type !== "thinking_delta")) return [];
        this.#streamedText = true;
        return [{ type: "text", kind: type === "text_delta" ? "answer" : "thinking", text: delta }];
      }
      case "message_end":
        return this.#messageEnded(event.message);
      case "tool_execution_start":
        return [toolStarted(event.toolCallId, event.toolName, event.args)];
      case "tool_execution_update": {
        this.outputs.add(event.toolCallId, event.partialResult.details?.printed ?? "");
        const text = textOf(event.partialResult.content).slice(-PROGRESS_CHARACTERS);
        return text ? [{ type: "tool_updated", call: event.toolCallId, output: { text } }] : [];
      }
      case "tool_execution_end": {
        const text = this.outputs.finish(event.toolCallId, textOf(event.result.content));
        return [toolEnded(event.toolCallId, { ...event.result, content: [{ type: "text", text }] }, event.isError)];
      }
      case "auto_retry_start":
        return [
          warning(
            `Trying again (${event.attempt} of ${event.maxAttempts}) after: ${describeModelError(event.errorMessage)}`,
          ),
        ];
      case "bash_execution_update":
        this.outputs.add(USER_CALL, event.delta);
        this.shellOutput = (this.shellOutput + event.delta).slice(-PROGRESS_CHARACTERS);
        return [{ type: "tool_updated", call: USER_CALL, output: { text: this.shellOutput } }];
      case "compaction_start":
        return [{ type: "notice", level: "info", text: "Compacting the conversation…" }];
      case "compaction_end":
        // A compaction that the user asked for is a turn, and that turn's end already gives the error.
        if (event.errorMessage) return event.reason === "manual" ? [] : [warning(event.errorMessage)];
        return event.result ? [COMPACTED] : [];
      case "extension_error":
        return [warning(`The pi extension ${event.extensionPath} failed: ${event.error}`)];
      case "agent_settled": {
        const last = this.#lastAssistant;
        this.#lastAssistant = undefined;
        return [event.aborted ? { type: "turn_ended", outcome: "aborted" } : turnEnded(last)];
      }
    }
  }

  #messageEnded(message: Message): SessionEvent[] {
    if (message.display) return [{ type: "notice", level: "info", text: textOf(message.content) }];
    if (message.role !== "assistant") return [];
    const unstreamed = this.#streamedText ? [] : contentEvents(message.content);
    this.#streamedText = false;
    this.#lastAssistant = message;
    return [...unstreamed, ...assistantEnded(message)];
  }
}
