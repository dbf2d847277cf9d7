// Turns the rows of a Claude Code transcript into our events. The format is internal, so unknown rows are skipped.

import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import type { Outcome, Usage } from "../../protocol/blocks.ts";
import type { SessionEvent, TimedEvent } from "../../protocol/events.ts";
import { COMPACTED, warning } from "../notices.ts";
import { type ToolStarted, toolEnded, toolStarted, withDiffOfArguments } from "./tools.ts";

const Part = z.object({
  type: z.string(),
  text: z.string().optional(),
  thinking: z.string().optional(),
  id: z.string().optional(),
  name: z.string().optional(),
  input: z.unknown().optional(),
  tool_use_id: z.string().optional(),
  is_error: z.boolean().optional(),
  content: z.unknown().optional(),
});
const tokens = z.number().nullish();
const Message = z.object({
  id: z.string().optional(),
  model: z.string().optional(),
  content: z.union([z.array(Part), z.string().transform((text) => [Part.parse({ type: "text", text })])]),
  stop_reason: z.string().nullish(),
  usage: z
    .object({
      input_tokens: tokens,
      output_tokens: tokens,
      cache_read_input_tokens: tokens,
      cache_creation_input_tokens: tokens,
    })
    .nullish()
    .catch(undefined),
});
type Message = z.infer<typeof Message>;
type Row = Record<string, unknown>;

/** The parser's state, which is kept from one read of the transcript to the next. */
export interface ConversationState {
  cwd?: string;
  name?: string;
  at?: number;
  /** `answered` means that the model has given its final answer, though more rows of that message may follow. */
  turn?: "open" | "answered";
  /** The last row was text with no reason for stopping. Some versions end every answer that way, but a call may still follow. */
  mayBeAnswered?: boolean;
  /** The tokens of `message` that have been counted. */
  counted?: Usage;
  hasTurns?: boolean;
  message?: string;
  /** The call id of the user's latest `!command`. */
  shell?: string;
  /** Subagents' calls that have no result yet. Subagents outlive turns, so a call is shown only with its result. */
  pending: Record<string, ToolStarted>;
}

const INTERRUPTED = "[Request interrupted by user";
/** Matches what an editor's plugin puts in front of the words that the user typed. */
const EDITOR_CONTEXT = /^(?:<(ide_\w+|system-reminder)>.*?<\/\1>\s*)+/s;

const stringOr = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
const tagged = (text: string, tag: string) => new RegExp(`<${tag}>(.*?)</${tag}>`, "s").exec(text)?.[1];

function textOf(content: unknown): string {
  if (!Array.isArray(content)) return stringOr(content) ?? "";
  return content.map((part) => stringOr(part?.text) ?? `[${part?.type}]`).join("\n");
}

export function timeOf(row: Row | undefined): number {
  return Date.parse(stringOr(row?.timestamp) ?? "") || 0;
}

export function isOfOtherSession({ uuid, sessionId }: Row, seen: Set<string>): boolean {
  return Boolean(uuid && sessionId) && !seen.has(`session ${sessionId}`);
}

export class Conversation {
  readonly events: TimedEvent[] = [];
  /** The ids that this reading has added to `seen`. */
  readonly newIds: string[] = [];
  readonly #state: ConversationState;
  readonly #seen: Set<string>;

  constructor(state: ConversationState, seen: Set<string>) {
    this.#state = state;
    this.#seen = seen;
  }

  /**
   * Handles one row, where undefined stands for a damaged line. `subagent` names the subagent that wrote it, if any.
   */
  take(row: Row | undefined, subagent?: string): void {
    if (!row) {
      this.gap("a line is damaged or too long");
      return;
    }
    const [id, parent] = [stringOr(row.uuid), stringOr(row.parentUuid)];
    // The files of another conversation's subagents may have been left behind.
    if (subagent && isOfOtherSession(row, this.#seen)) return;
    if (id && row.sessionId) this.#isNew(`session ${row.sessionId}`);
    if (id && !this.#isNew(id)) return;
    const state = this.#state;
    if (id) state.at = timeOf(row) || state.at;
    if (parent && !this.#seen.has(parent) && this.#isNew(`missing ${parent}`)) this.gap("a record is missing");
    if (!subagent) state.cwd ??= stringOr(row.cwd);

    if (row.type === "user" || row.type === "assistant") {
      const message = Message.safeParse(row.message).data;
      if (!message) this.gap("a message cannot be read");
      else if (subagent) this.#subagentSays(row, message, subagent);
      else if (row.type === "user") this.#userSays(row, message);
      else this.#modelSays(row, message);
    } else if (!subagent) {
      this.#bookkeeping(row);
    }
  }

  /** Ends an answered turn. Call it when the transcript has no more rows for now, with `isQuiet` if that has long been so. */
  endAnsweredTurn(isQuiet: boolean): void {
    const { turn, mayBeAnswered } = this.#state;
    if (turn === "answered" || (mayBeAnswered && isQuiet)) this.#endTurn("completed");
  }

  gap(cause: string): void {
    const last = this.events.at(-1);
    if (last?.type !== "notice" || !last.text.startsWith("Gap")) this.#add(warning(`Gap in the transcript: ${cause}.`));
  }

  #isNew(id: string): boolean {
    if (this.#seen.has(id)) return false;
    this.#seen.add(id);
    this.newIds.push(id);
    return true;
  }

  #add(event: SessionEvent): void {
    this.events.push({ ...event, at: this.#state.at ?? Date.now() });
  }

  #info(text: string): void {
    if (text.trim()) this.#add({ type: "notice", level: "info", text });
  }

  #startTurn(prompt: string): void {
    this.#add({ type: "turn_started", prompt, imported: true });
    this.#state.turn = "open";
    this.#state.hasTurns = true;
    this.#state.mayBeAnswered = undefined;
  }

  #endTurn(outcome: Outcome, cause?: string): void {
    if (this.#state.turn) this.#add({ type: "turn_ended", outcome, cause });
    this.#state.turn = undefined;
    this.#state.mayBeAnswered = undefined;
  }

  #bookkeeping({ type, subtype, customTitle, attachment }: Row): void {
    const { type: attached, prompt, commandMode }: Row = Object(attachment);
    if (type === "custom-title") this.#state.name = stringOr(customTitle);
    else if (subtype === "turn_duration") this.#endTurn("completed");
    else if (subtype === "compact_boundary") this.#add(COMPACTED);
    else if (attached === "queued_command" && commandMode === "prompt")
      this.#add({ type: "steered", text: textOf(prompt) });
  }

  #results(row: Row, { content }: Message): SessionEvent[] {
    return content.flatMap(({ tool_use_id: call, content: output, is_error: failed = false }) =>
      call ? toolEnded(call, textOf(output), failed, row.toolUseResult, this.#state.cwd) : [],
    );
  }

  #calls({ content }: Message): ToolStarted[] {
    return content.flatMap(({ id, name, input }) =>
      id && name && this.#isNew(`call ${id}`) ? toolStarted(id, name, input, this.#state.cwd) : [],
    );
  }

  #userSays(row: Row, message: Message): void {
    const results = this.#results(row, message);
    for (const { tool_use_id: call } of message.content)
      if (call && this.#isNew(`call ${call}`)) this.#add(toolStarted(call, "unknown", {}));
    for (const result of results) this.#add(result);
    if (results.length > 0 || row.isMeta || row.isCompactSummary) return;
    const text = textOf(message.content).replace(EDITOR_CONTEXT, "") || textOf(message.content);
    const [, tag] = /^<([\w-]+)>/.exec(text) ?? [];
    const state = this.#state;
    if (text.startsWith(INTERRUPTED)) {
      this.#endTurn("aborted");
    } else if (tag === "task-notification") {
      if (state.turn === "open") this.#info(tagged(text, "summary") ?? "");
      else this.#startTurn(`(${tagged(text, "summary") ?? "a background task ended"})`);
    } else if (tag === "bash-input") {
      const command = tagged(text, tag) ?? "";
      state.shell = `user ${row.uuid}`;
      this.#startTurn(`!${command}`);
      this.#add(toolStarted(state.shell, "Bash", { command }));
    } else if (tag === "bash-stdout") {
      this.#add(
        toolEnded(state.shell ?? "", `${tagged(text, tag) ?? ""}${tagged(text, "bash-stderr") ?? ""}`, false, {}),
      );
    } else if (tag === "local-command-stdout") {
      this.#info(stripVTControlCharacters(tagged(text, tag) ?? ""));
    } else if (tag === "command-name") {
      this.#info(`${tagged(text, tag)} ${tagged(text, "command-args") ?? ""}`.trim());
    } else {
      // A skill's row begins with `command-message`. It goes to the model, so it starts a turn like any prompt.
      this.#startTurn(
        tag === "command-message"
          ? `${tagged(text, "command-name")} ${tagged(text, "command-args") ?? ""}`.trim()
          : text,
      );
    }
  }

  #modelSays(row: Row, message: Message): void {
    const state = this.#state;
    const { id, model, usage, content } = message;
    if (!state.hasTurns) this.#startTurn("(the prompt is missing)");
    if (row.isApiErrorMessage && state.turn) {
      this.#endTurn("failed", textOf(content));
      return;
    }
    for (const { text, thinking } of content) {
      if (text || thinking)
        this.#add({ type: "text", kind: text ? "answer" : "thinking", text: text || thinking || "" });
    }
    const calls = this.#calls(message);
    for (const call of calls) this.#add(call);
    const added = usage && this.#uncounted(usage, Boolean(id) && id === state.message);
    if (added || calls.length === 0)
      this.#add({
        type: "message_ended",
        model: model?.startsWith("<") ? undefined : model,
        usage: added ?? undefined,
      });
    state.message = id;
    state.mayBeAnswered = state.turn && !message.stop_reason && calls.length === 0 && content.some(({ text }) => text);
    state.turn &&= message.stop_reason === "end_turn" && content.some(({ text }) => text) ? "answered" : "open";
  }

  /** Each row of a message has the message's usage so far, so this returns only what it adds, if anything. */
  #uncounted(usage: NonNullable<Message["usage"]>, isSameMessage: boolean): Usage | undefined {
    const total = {
      input: usage.input_tokens ?? 0,
      output: usage.output_tokens ?? 0,
      cacheRead: usage.cache_read_input_tokens ?? 0,
      cacheWrite: usage.cache_creation_input_tokens ?? 0,
      cost: 0,
    };
    const before = isSameMessage ? (this.#state.counted ?? total) : undefined;
    if (before && total.output <= before.output) return undefined;
    this.#state.counted = total;
    return before ? { input: 0, output: total.output - before.output, cacheRead: 0, cacheWrite: 0, cost: 0 } : total;
  }

  #subagentSays(row: Row, message: Message, subagent: string): void {
    const { pending } = this.#state;
    for (const call of this.#calls(message)) pending[call.call] = { ...call, subagent };
    for (const result of this.#results(row, message)) {
      const started = "call" in result && Object.hasOwn(pending, result.call) ? pending[result.call] : undefined;
      if (!started) continue;
      delete pending[started.call];
      this.#add(started);
      this.#add(withDiffOfArguments(started, result));
    }
    if (row.type === "user" && textOf(message.content).startsWith(INTERRUPTED)) {
      for (const started of Object.values(pending).filter((call) => call.subagent === subagent)) {
        delete pending[started.call];
        this.#add(started);
        this.#add({ type: "tool_ended", call: started.call, status: "cancelled", output: { text: "" } });
      }
    }
    const words = row.type === "assistant" ? message.content.flatMap(({ text }) => text ?? []).join("\n") : "";
    if (words.trim()) this.#info(`${subagent}: ${words}`);
  }
}
