// Passes an ACP agent's session updates on to its host, as our events and state.

import { EventEmitter } from "node:events";
import type * as acp from "@agentclientprotocol/sdk";
import type { Todo } from "../../protocol/blocks.ts";
import type { SessionEvent, TimedEvent } from "../../protocol/events.ts";
import { TODO_MARKS } from "../../protocol/wording.ts";
import { shortTitle } from "../../transcript/titles.ts";
import type { AgentHost } from "../agent.ts";
import { warning } from "../notices.ts";
import { type Adapter, listAt, type Signal, textAt } from "./adapter.ts";
import { AcpCall } from "./calls.ts";
import { Inventory } from "./inventory.ts";
import { AcpSettings } from "./settings.ts";
import { type Subagent, Subagents } from "./subagents.ts";

/** Emits `stepEnded` when the last open call of the agent itself has ended, and `changed` after anything that it says. */
export class AcpUpdates extends EventEmitter<{ callEnded: [AcpCall]; stepEnded: []; changed: [] }> {
  /** The id of the agent's session. Updates of any other count only if it is a subagent's. */
  session = "";
  /** False until the session has opened. Until then the agent only replays history. */
  isLive = false;
  /** While this is set, replayed history is collected in it. */
  replayed: TimedEvent[] | undefined;
  /** Whether the agent says that it is working. It is undefined for an agent that never says. */
  isBusy: boolean | undefined;
  /** The running total in dollars, as the agent last reported it. */
  totalCost: number | undefined;
  contextTokens: number | undefined;
  /** When the usage limit that the account has reached resets. */
  resetsAt: number | undefined;
  /** The id of the agent's last message, unless something has followed it in the conversation. */
  lastMessage: string | undefined;
  /** The latest plan that the agent has shown, for a request that does not repeat it. */
  lastPlan: string | undefined;
  /** The start of each text that we sent. An agent that has no title to give sends one of these instead. */
  readonly #prompts: string[] = [];
  readonly settings = new AcpSettings();
  readonly inventory = new Inventory();
  readonly subagents = new Subagents();
  readonly #host: AgentHost;
  readonly #adapter: Adapter;
  readonly #cwd: string;
  readonly #calls = new Map<string, AcpCall | "ended">();
  /** The commands that have outlived their prompt. What the agent still says of them has no place in a later turn. */
  readonly #leftRunning = new Set<string>();
  #message: string | null | undefined;
  #todos = "[]";

  constructor(host: AgentHost, adapter: Adapter, cwd: string) {
    super();
    this.#host = host;
    this.#adapter = adapter;
    this.#cwd = cwd;
  }

  get openCalls(): AcpCall[] {
    return [...this.#calls.values()].filter((call) => call !== "ended");
  }

  /** Whether this update is new work, and not a late word about a turn that is over. */
  isNewWork({ sessionId, update }: acp.SessionNotification): boolean {
    if (!this.isLive || sessionId !== this.session || this.isBusy === false) return false;
    if (update.sessionUpdate === "tool_call") return update.status !== "completed" && update.status !== "failed";
    const starts = ["agent_message_chunk", "agent_thought_chunk", "subagent_update"].includes(update.sessionUpdate);
    return starts && this.isBusy === true;
  }

  /** Outside a turn, which `isInTurn` tells, only what concerns the whole session is passed on. */
  receive({ sessionId, update }: acp.SessionNotification, isInTurn: boolean): void {
    const subagent = this.subagents.get(sessionId);
    if (this.session && sessionId !== this.session && !subagent) return;
    const signal = this.#adapter.readUpdate?.(update);
    if (signal && (!subagent || signal.type === "printed")) this.signal(signal);
    if (signal?.type === "mode") return;
    if (!subagent) this.#receiveState(update);
    if (this.replayed && update.sessionUpdate === "user_message_chunk" && !subagent) this.#replayPrompt(update);
    else if (isInTurn || this.replayed) this.#receiveWork(sessionId, update, subagent);
    this.emit("changed");
  }

  signal(signal: Signal): void {
    if (signal.type === "busy") this.isBusy = signal.isBusy;
    if (signal.type === "limit") this.resetsAt = signal.resetsAt;
    if (signal.type === "inventory") this.inventory.report(signal);
    if (signal.type === "warning" && this.isLive) this.#emit(warning(signal.text));
    if (signal.type === "printed") this.openCalls.find(({ id }) => id === signal.call)?.print(signal.text);
    if (signal.type === "mode") {
      this.settings.noteMode(signal.mode);
      this.reportSettings();
    }
    this.emit("changed");
  }

  reportSettings(): void {
    const [model, mode, thinking] = (["model", "mode", "thinking"] as const).map((name) => this.settings.current(name));
    if (this.isLive) this.#host.report({ model, mode, thinking });
  }

  /** Applies an update to its call and emits the resulting events. Returns undefined if the call had already ended. */
  updateCall(sessionId: string, update: acp.ToolCallUpdate): AcpCall | undefined {
    const [subagent, servers] = [this.subagents.get(sessionId), () => this.inventory.serverNames];
    const call =
      this.#calls.get(update.toolCallId) ??
      new AcpCall(update.toolCallId, { adapter: this.#adapter, cwd: this.#cwd, servers, subagent });
    if (call === "ended") return undefined;
    call.merge(update);
    this.#calls.set(call.id, call.hasEnded ? "ended" : call);
    const { mcp } = call.facts;
    if (mcp) this.inventory.noteUse(mcp);
    if (!subagent) this.lastMessage = undefined;
    if (this.isLive && !call.hasAsked && call.mayWrite) this.#host.announced(call.describe());
    for (const event of call.events()) this.#emit(event);
    if (this.isLive && call.hasEnded) this.emit("callEnded", call);
    if (this.isLive && call.hasEnded && this.openCalls.every((open) => open.isOfSubagent)) this.emit("stepEnded");
    return call;
  }

  /** Ends the calls of commands that the agent keeps running, so that they do not show as cancelled. */
  leaveCommandsRunning(): void {
    if (!this.#adapter.keepsCommandsRunning) return;
    for (const { id, kind, isRunning, isOfSubagent, output } of this.openCalls) {
      if (kind !== "execute" || !isRunning || isOfSubagent) continue;
      this.#calls.set(id, "ended");
      this.#leftRunning.add(id);
      const text = `${output.trimEnd()}\n\nThe command goes on in the background.`.trimStart();
      this.#emit({ type: "tool_ended", call: id, status: "ok", output: { text } });
    }
  }

  /** Remembers a prompt, a steering message or a refusal's reason, so that it is not taken for a title later. */
  noteSent(blocks: acp.ContentBlock[]): void {
    this.#prompts.push(...blocks.flatMap((block) => (block.type === "text" && promptStartOf(block.text)) || []));
  }

  /** Forgets the ids of calls, because some agents number theirs afresh for each prompt. A subagent's open calls stay. */
  forgetCalls(): void {
    const works = this.subagents.running.length > 0;
    for (const [id, call] of this.#calls) if (call === "ended" || !call.isOfSubagent || !works) this.#calls.delete(id);
  }

  #emit(event: SessionEvent): void {
    if (event.type === "todos" && !this.#noteTodos(event.items)) return;
    if (this.replayed) this.replayed.push({ ...event, at: Date.now() });
    else this.#host.emit(event);
  }

  /** Shows the open to-dos above the prompt. Returns false for a finished list that the agent only repeats. */
  #noteTodos(items: Todo[]): boolean {
    const [before, isOpen] = [this.#todos, items.some(({ status }) => status !== "completed")];
    this.#todos = JSON.stringify(items);
    const lines = isOpen ? items.map(({ status, text }) => `${TODO_MARKS[status]} ${text}`) : undefined;
    this.#host.display({ kind: "widget", key: "plan", lines, below: false });
    return isOpen || before !== this.#todos;
  }

  #receiveState(update: acp.SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "available_commands_update":
        this.inventory.available = update.availableCommands;
        break;
      case "config_option_update":
        this.settings.note(update);
        this.reportSettings();
        break;
      case "current_mode_update":
        this.signal({ type: "mode", mode: update.currentModeId });
        break;
      case "session_info_update": {
        const title = promptStartOf(update.title ?? "");
        if (
          this.isLive &&
          title &&
          !this.#prompts.some((prompt) => title.startsWith(prompt) || prompt.startsWith(title))
        )
          this.#host.report({ title: shortTitle(update.title ?? "") });
        break;
      }
      case "usage_update":
        if (update.cost?.currency === "USD") this.totalCost = update.cost.amount;
        this.contextTokens = update.used;
        if (this.isLive) this.#host.report({ contextTokens: update.used, contextWindow: update.size });
        break;
      case "notice": {
        const level = update.severity === "info" ? "info" : update.severity === "error" ? "error" : "warning";
        const text = [update.title, update.description].filter(Boolean).join(": ");
        if (this.isLive) this.#emit({ type: "notice", level, text });
        break;
      }
    }
  }

  #receiveWork(sessionId: string, update: acp.SessionUpdate, subagent: Subagent | undefined): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const { content, messageId: id } = update;
        const text = content.type === "text" ? content.text : `[${content.type}]`;
        const kind = update.sessionUpdate === "agent_message_chunk" ? "answer" : "thinking";
        if (subagent) {
          if (kind === "answer")
            subagent.said = { id, text: (subagent.said.id === id ? subagent.said.text : "") + text };
          break;
        }
        if (id !== this.#message) this.#emit({ type: "message_ended" });
        this.#message = id;
        this.lastMessage = kind === "answer" ? (id ?? undefined) : undefined;
        if (text) this.#emit({ type: "text", kind, text });
        break;
      }
      case "tool_call":
      case "tool_call_update":
        if (update.sessionUpdate === "tool_call") this.#leftRunning.delete(update.toolCallId);
        if (!this.#leftRunning.has(update.toolCallId)) this.updateCall(sessionId, update);
        break;
      case "plan":
        if (!subagent) this.#emit(todosOf(update.entries));
        break;
      case "plan_update":
        if (update.plan.type === "markdown") this.lastPlan = update.plan.content;
        else if (update.plan.type === "items" && !subagent) this.#emit(todosOf(update.plan.entries));
        break;
      case "subagent_update":
        for (const event of this.subagents.update(sessionId, update)) this.#emit(event);
        break;
      case "session_message": {
        const task = listAt(update, "content").flatMap((part) => textAt(part, "text") ?? []);
        if (subagent && textAt(update, "recipientSessionId") === sessionId)
          for (const event of this.subagents.instruct(sessionId, task.join("\n"))) this.#emit(event);
        break;
      }
    }
  }

  /** A replayed prompt begins a turn, unless it only continues the prompt before it. */
  #replayPrompt({ content }: acp.ContentChunk): void {
    const text = content.type === "text" ? content.text : `[${content.type}]`;
    const last = this.replayed?.at(-1);
    if (last?.type === "turn_started") {
      last.prompt += `\n${text}`;
      return;
    }
    const mark = this.lastMessage && JSON.stringify({ conversation: this.session, after: this.lastMessage });
    this.lastMessage = undefined;
    this.noteSent([{ type: "text", text }]);
    this.#emit({ type: "turn_started", prompt: text, imported: true, mark });
  }
}

/** Returns enough of a text's start to recognise it in a title. */
function promptStartOf(text: string): string {
  return text.replaceAll(/\s+/g, " ").trim().slice(0, 30).replace(/…$/, "");
}

function todosOf(entries: acp.PlanEntry[]): SessionEvent {
  return { type: "todos", items: entries.map(({ content, status }) => ({ text: content, status })) };
}
