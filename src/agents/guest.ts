// Stands for an agent that runs elsewhere and calls our tools through `awb mcp`. It has no process of its own.
// A call that asks the user or edits a buffer becomes a turn, and a call that only looks leaves no trace.
import { randomUUID } from "node:crypto";
import { Refusal } from "../protocol/errors.ts";
import { actionOfOwnTool } from "../protocol/tools.ts";
import type { Agent, AgentHost, StartOptions, Verdict } from "./agent.ts";

export const GUEST_REFUSAL =
  "This session only records what another agent did through `awb mcp`. Talk to that agent where it runs.";

export interface GuestCall {
  /** The name that the calling program gave itself. */
  client: string;
  name: string;
  input?: unknown;
}

const refuse = () => Promise.reject(new Refusal(GUEST_REFUSAL));

export class GuestAgent implements Agent {
  readonly ready = Promise.resolve();
  readonly prompt = refuse;
  readonly shell = refuse;
  readonly compact = refuse;
  readonly choices = refuse;
  readonly configure = refuse;
  readonly summarizeTo = refuse;
  readonly #host: AgentHost;
  readonly #sessionName: string | undefined;
  #running: AbortController | undefined;

  constructor({ name }: StartOptions, host: AgentHost) {
    this.#host = host;
    this.#sessionName = name;
  }

  /** Runs one of our tools. The previous call must have ended. */
  async callTool({ client, name, input }: GuestCall, cancelled: AbortSignal): Promise<Verdict> {
    const [host, call] = [this.#host, randomUUID()];
    let hasTurn = false;
    const announce = () => {
      if (hasTurn) return;
      hasTurn = true;
      host.report({ name: this.#sessionName ?? `${client} through MCP` });
      host.emit({ type: "turn_started", prompt: `(${client} called ${name})` });
      host.emit({
        type: "tool_started",
        call,
        name,
        action: actionOfOwnTool(name) ?? "other",
        title: String(Object(input).path ?? ""),
        input: { text: JSON.stringify(input ?? {}, null, 2) },
      });
    };
    this.#running = new AbortController();
    const signal = AbortSignal.any([cancelled, this.#running.signal]);
    const verdict = await host.tool({ call, name, input, unannounced: { announce, signal } });
    if (hasTurn) {
      const status = verdict.allowed ? "ok" : "failed";
      host.emit({ type: "tool_ended", call, status, output: { text: verdict.message } });
      host.emit({ type: "turn_ended", outcome: verdict.endsTurn ? "rejected" : "completed" });
    }
    return verdict;
  }

  async abort(): Promise<void> {
    this.#running?.abort();
  }

  close(): Promise<void> {
    return this.abort();
  }
}
