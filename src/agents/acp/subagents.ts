// Shows each subagent of an ACP agent as one call, under which the subagent's own calls are nested.
import type * as acp from "@agentclientprotocol/sdk";
import type { SessionEvent } from "../../protocol/events.ts";
import { at, textAt } from "./adapter.ts";

/** The name of the call that stands for a subagent. */
const SUBAGENT_TOOL = "subagent";

export interface Subagent {
  /** The id of its call. A subagent that is given more work later gets a new one. */
  call: string;
  title: string;
  cwd?: string;
  isRunning: boolean;
  /** Its latest message, which becomes the call's output. */
  said: { id?: string | null; text: string };
  parent?: Subagent;
}

export class Subagents {
  readonly #bySession = new Map<string, Subagent>();
  #runs = 0;

  get(session: string): Subagent | undefined {
    return this.#bySession.get(session);
  }

  /** The session ids of the subagents that are at work. */
  get running(): string[] {
    return [...this.#bySession].filter(([, { isRunning }]) => isRunning).map(([session]) => session);
  }

  /** Applies an update that the session `from` sent about one of its subagents. */
  update(from: string, { sessionId, title, cwd, state }: acp.SubagentUpdate): SessionEvent[] {
    const blank = { call: "", title: SUBAGENT_TOOL, isRunning: false, said: { text: "" }, parent: this.get(from) };
    const subagent: Subagent = this.get(sessionId) ?? blank;
    this.#bySession.set(sessionId, subagent);
    subagent.title = title ?? subagent.title;
    if (cwd !== undefined) subagent.cwd = cwd ?? undefined;
    const works = state?.state === "running" || state?.state === "requires_action";
    if (!state || works === subagent.isRunning) return [];
    subagent.isRunning = works;
    if (works) {
      Object.assign(subagent, { call: `${sessionId}:${++this.#runs}`, said: { text: "" } });
      return [started(subagent, "")];
    }
    const reason = at(state, "stopReason");
    const status = reason === "cancelled" ? "cancelled" : reason === "error" ? "failed" : "ok";
    const text = textAt(state, "error", "message") ?? textAt(state, "error") ?? subagent.said.text;
    return [{ type: "tool_ended", call: subagent.call, status, output: { text } }];
  }

  /** Shows the task that a subagent was given as its call's arguments. */
  instruct(session: string, task: string): SessionEvent[] {
    const subagent = this.get(session);
    if (!subagent?.isRunning) return [];
    if (subagent.title === SUBAGENT_TOOL) subagent.title = task.trim().split("\n", 1)[0]?.slice(0, 80) || SUBAGENT_TOOL;
    return [started(subagent, task)];
  }

  /** Counts every subagent as finished, because the turn that showed them is over. */
  endAll(): void {
    for (const subagent of this.#bySession.values()) subagent.isRunning = false;
  }
}

function started({ call, title, parent }: Subagent, task: string): SessionEvent {
  const input = { text: JSON.stringify({ task }, null, 2) };
  const nesting = { parent: parent?.call, subagent: parent?.title };
  return { type: "tool_started", call, name: SUBAGENT_TOOL, action: "other", title, input, ...nesting };
}
