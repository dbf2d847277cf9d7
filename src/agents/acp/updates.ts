// Passes an ACP agent's session updates on to its host, as our events and state.
import type * as acp from "@agentclientprotocol/sdk";
import type { Choices } from "../../protocol/controls.ts";
import type { AgentHost } from "../agent.ts";
import { AcpCall } from "./calls.ts";
import { AcpSettings } from "./settings.ts";

const PLAN_MARKS: Record<string, string> = { completed: "✓", in_progress: "●" };

export class AcpUpdates {
  /** False until the session has opened. Until then the agent only replays history that our store already has. */
  isLive = false;
  commands: Choices["commands"] = [];
  /** The cost in dollars of everything that this process of the agent has done. */
  cost = 0;
  contextTokens: number | undefined;
  readonly settings = new AcpSettings();
  readonly #host: AgentHost;
  readonly #cwd: string;
  readonly #calls = new Map<string, AcpCall | "ended">();
  #message: string | null | undefined;

  constructor(host: AgentHost, cwd: string) {
    this.#host = host;
    this.#cwd = cwd;
  }

  receive(update: acp.SessionUpdate): void {
    if (update.sessionUpdate === "available_commands_update") {
      this.commands = update.availableCommands.map(({ name, description }) => ({
        name,
        description,
        source: "extension",
      }));
    } else if (update.sessionUpdate === "config_option_update") {
      this.settings.note(update);
      this.reportSettings();
    } else if (update.sessionUpdate === "current_mode_update") {
      this.settings.noteMode(update.currentModeId);
      this.reportSettings();
    } else if (this.isLive) {
      this.#receiveLive(update);
    }
  }

  reportSettings(): void {
    const [model, mode, thinking] = (["model", "mode", "thinking"] as const).map((name) => this.settings.current(name));
    if (this.isLive) this.#host.report({ model, mode, thinking });
  }

  /** Applies an update to its call and emits the resulting events. Returns undefined if the call had already ended. */
  updateCall(update: acp.ToolCallUpdate): AcpCall | undefined {
    const call = this.#calls.get(update.toolCallId) ?? new AcpCall(update.toolCallId, this.#cwd);
    if (call === "ended") return undefined;
    call.merge(update);
    this.#calls.set(call.id, call.hasEnded ? "ended" : call);
    if (!call.hasAsked && call.mayWrite) this.#host.announced(call.describe());
    for (const event of call.events()) this.#host.emit(event);
    return call;
  }

  /** Forgets all call ids, because some agents number their calls afresh in each turn. */
  forgetCalls(): void {
    this.#calls.clear();
  }

  #receiveLive(update: acp.SessionUpdate): void {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const { content, messageId } = update;
        if (messageId !== this.#message) this.#host.emit({ type: "message_ended" });
        this.#message = messageId;
        const text = content.type === "text" ? content.text : `[${content.type}]`;
        const kind = update.sessionUpdate === "agent_message_chunk" ? "answer" : "thinking";
        if (text) this.#host.emit({ type: "text", kind, text });
        break;
      }
      case "tool_call":
      case "tool_call_update":
        this.updateCall(update);
        break;
      case "plan": {
        const lines = update.entries.map(({ status, content }) => `${PLAN_MARKS[status] ?? "○"} ${content}`);
        const isOpen = update.entries.some(({ status }) => status !== "completed");
        this.#host.display({ kind: "widget", key: "plan", lines: isOpen ? lines : undefined, below: false });
        break;
      }
      case "usage_update":
        if (update.cost?.currency === "USD") this.cost = update.cost.amount;
        this.contextTokens = update.used;
        this.#host.report({ contextTokens: update.used, contextWindow: update.size });
        break;
    }
  }
}
