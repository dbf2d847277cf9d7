// Parses pi's messages and turns them into events, both for live output and for saved sessions.

import * as z from "zod";
import type { Failure, ToolAction, TurnEnd } from "../../protocol/blocks.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import { actionOfOwnTool } from "../../protocol/tools.ts";
import { fileDiff } from "../../transcript/patch.ts";
import { isRejection, MAX_TITLE_CHARACTERS, type ToolCall } from "../agent.ts";
import { describeLimit, failureInWords } from "../failures.ts";
import { CUT_OFF } from "../notices.ts";
import { resetTimeIn } from "../reset-time.ts";

const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  thinking: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  arguments: z.unknown().optional(),
});

export const Content = z.union([z.array(Part), z.string().transform((text) => [Part.parse({ type: "text", text })])]);
type Content = z.infer<typeof Content>;

const Usage = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  cost: z.object({ total: z.number() }).transform(({ total }) => total),
});

export const ToolResult = z.object({
  content: Content.default([]),
  details: z
    .object({ patch: z.string().optional(), diff: z.string().optional(), printed: z.string().optional() })
    .optional()
    .catch(undefined),
});

export const Message = ToolResult.extend({
  role: z.string(),
  model: z.string().optional(),
  usage: Usage.optional().catch(undefined),
  stopReason: z.string().optional(),
  errorMessage: z.string().optional(),
  timestamp: z.number().optional().catch(undefined),
  toolCallId: z.string().optional(),
  isError: z.boolean().optional(),
  display: z.boolean().optional(),
  command: z.string().optional(),
  output: z.string().optional(),
  exitCode: z.number().nullish(),
});
export type Message = z.infer<typeof Message>;

const KNOWN_TOOLS = new Map<string, [ToolAction, string]>([
  ["read", ["read", "path"]],
  ["ls", ["search", "path"]],
  ["grep", ["search", "pattern"]],
  ["find", ["search", "pattern"]],
  ["edit", ["edit", "path"]],
  ["write", ["edit", "path"]],
  ["bash", ["execute", "command"]],
]);

export function textOf(content: Content): string {
  return content.map((part) => part.text ?? `[${part.type}]`).join("\n");
}

export function describeCall(call: string, name: string, args: unknown): ToolCall {
  const action = actionOfOwnTool(name);
  const [known = "other", subject = ""] = KNOWN_TOOLS.get(name) ?? (action ? [action, "path"] : []);
  const title = (args as Record<string, unknown> | undefined)?.[subject];
  const input = JSON.stringify(args ?? {}, null, 2);
  return { call, name, action: known, title: typeof title === "string" ? title : "", input };
}

export function toolStarted(call: string, name: string, args: unknown): SessionEvent {
  const { input, title, action } = describeCall(call, name, args);
  return {
    type: "tool_started",
    call,
    name,
    action,
    title: title.slice(0, MAX_TITLE_CHARACTERS),
    input: { text: input },
  };
}

export function toolEnded(
  call: string,
  { content, details }: z.infer<typeof ToolResult>,
  failed = false,
): SessionEvent {
  const diff = details?.patch ? fileDiff(details.patch) : undefined;
  const text = textOf(content);
  const status = !failed ? "ok" : isRejection(text) ? "rejected" : "failed";
  return { type: "tool_ended", call, status, output: { text }, diff };
}

/** Returns the events for the text and tool calls of a complete assistant message. */
export function contentEvents(content: Content): SessionEvent[] {
  return content.flatMap((part): SessionEvent[] => {
    if (part.text) return [{ type: "text", kind: "answer", text: part.text }];
    if (part.thinking) return [{ type: "text", kind: "thinking", text: part.thinking }];
    return part.id && part.name ? [toolStarted(part.id, part.name, part.arguments)] : [];
  });
}

export function assistantEnded({ usage, model, stopReason }: Message): SessionEvent[] {
  const ended: SessionEvent = { type: "message_ended", usage, model };
  return stopReason === "length" ? [ended, CUT_OFF] : [ended];
}

/** Turns a model provider's raw status and body, which pi passes on unchanged, into readable words. */
export function describeModelError(raw = "no cause given"): string {
  const [, status, body = ""] = /^(\d{3}):? (.*)/s.exec(raw) ?? [];
  if (!status) return raw === "terminated" ? "the connection to the model was lost" : raw;
  const words = /"message": ?"((?:[^"\\]|\\.)*)"/.exec(body)?.[1]?.replaceAll('\\"', '"') ?? body;
  return `the model's provider answered ${status}${status === "429" ? " (rate limit or quota)" : ""}: ${words}`;
}

/** Returns the event that ends a turn whose last assistant message is `last`. */
export function turnEnded(last: Message | undefined): SessionEvent {
  if (last?.stopReason === "error") return { type: "turn_ended", outcome: "failed", ...failureOf(last) };
  return { type: "turn_ended", outcome: last?.stopReason === "aborted" ? "aborted" : "completed" };
}

function failureOf({ errorMessage, timestamp }: Message): Failure & Pick<TurnEnd, "resetsAt"> {
  const cause = describeModelError(errorMessage);
  const failure = failureInWords(cause) ?? "model";
  if (failure === "usage-limit")
    return { failure, cause: describeLimit("pi", cause), resetsAt: resetTimeIn(errorMessage ?? "", timestamp) };
  return { failure, cause: failure === "sign-in" ? `${cause} Run \`awb login\` to sign in.` : cause };
}
