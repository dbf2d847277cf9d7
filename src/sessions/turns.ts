// A session's turns: prompts become turns, and every turn ends, whatever becomes of the agent.
import type { Agent } from "../agents/agent.ts";
import { warning } from "../agents/notices.ts";
import { configFault } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import type { Outcome } from "../protocol/blocks.ts";
import { messageOf } from "../protocol/errors.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Capability } from "../protocol/sessions.ts";
import type { AgentRunner } from "./agent-runner.ts";
import { attachedTo } from "./queue.ts";
import type { Prompt, SessionRecord } from "./record.ts";
import type { Session, SessionContext } from "./session.ts";

const ABORT_GRACE_MS = 5000;

interface Turn {
  allow: Capability[];
  /** Set once the agent has been given the prompt. */
  agent?: Agent;
  /** The outcome that the user asked for. */
  ending?: Outcome;
  /** It is over, and only its receipt is awaited. */
  closing?: boolean;
  isAgentsLast?: boolean;
  /** How many items of the session's briefing went with the prompt, until the model has shown that it got them. */
  briefed?: number;
  ended: PromiseWithResolvers<void>;
}

export class Turns {
  readonly #session: Session;
  readonly #slot: AgentRunner;
  readonly #context: SessionContext;
  #turn: Turn | undefined;

  constructor(session: Session, slot: AgentRunner, context: SessionContext) {
    this.#session = session;
    this.#slot = slot;
    this.#context = context;
    // Left open by a killed daemon.
    if (session.ledger.record.turnStartedAt !== undefined) this.#turn = { allow: [], ended: Promise.withResolvers() };
  }

  get current(): Readonly<Turn> | undefined {
    return this.#turn;
  }

  /** `queue` is what waits behind it. */
  run(prompt: Prompt, queue: Prompt[] = []): void {
    const { ledger } = this.#session;
    const { text, kind, allow, model } = prompt;
    const { pointer } = ledger.record;
    const inFlight = pointer && { ...pointer, ownTurn: true, inFlight: text };
    const turn = this.#begin(text, allow, { queue, pointer: inFlight, turnKind: kind }, [prompt]);
    const fault = configFault();
    if (fault)
      ledger.keepInMemoryOnFailure(() => ledger.add(warning(`${fault} Until then, the last valid config holds.`)));
    if (model) void this.#slot.release();
    this.#slot
      .acquire(model)
      .then((agent) => {
        if (this.#turn !== turn || turn.ending) return undefined;
        const current = ledger.pointerAtEnd();
        ledger.update({ pointer: current && { ...current, inFlight: text } });
        turn.agent = agent;
        if (kind === "shell") return agent.shell(text.replace(/^!/, ""));
        return kind === "compact"
          ? agent.compact(text.replace(/^\/compact\s*/, ""))
          : agent.prompt(this.#session.queue.messageOf([prompt]));
      })
      .catch((error) => this.#fail(turn, error));
  }

  runNext(): void {
    const [next, ...rest] = this.#session.ledger.record.queue;
    try {
      if (next) this.run(next, rest);
      else this.#slot.releaseWhenIdle();
    } catch (error) {
      void this.interrupt(messageOf(error));
    }
  }

  /** What the agent emits. */
  receive(event: SessionEvent): void {
    const { ledger } = this.#session;
    if (event.type === "text" || event.type === "tool_started") this.#forgetNews();
    if (event.type === "turn_ended") {
      if (event.outcome === "completed") this.#forgetNews();
      if (this.#turn?.agent) void this.#end(event.outcome, event.cause);
    } else if (event.type === "turn_started") {
      if (this.#turn) return;
      const turn = this.#begin(event.prompt, []);
      this.#slot.acquire().then(
        (agent) => Object.assign(turn, { agent }),
        (error) => this.#fail(turn, error),
      );
    } else if (event.type === "tool_ended") {
      ledger.add(event.status === "failed" && this.#turn?.ending ? { ...event, status: "cancelled" } : event);
      this.#context.changes.callEnded(this.#session, event.call);
    } else {
      ledger.add(event);
    }
  }

  /** What the model is told with this prompt. If the prompt fails before it is answered, the next one tells it again. */
  takeNews(): string | undefined {
    const { briefing } = this.#session.ledger.record;
    if (this.#turn) this.#turn.briefed = briefing?.length;
    return briefing?.join("\n");
  }

  /** The next turn gets a new process. */
  retireAgent(): void {
    if (this.#turn) this.#turn.isAgentsLast = true;
    else void this.#slot.release();
  }

  /** Resolves, once the turn has ended, with the prompts that were queued behind it. */
  async abort(outcome: Outcome, endsAgent: boolean): Promise<Prompt[]> {
    const turn = this.#turn;
    const unsent = this.#session.queue.drop();
    if (turn) turn.ending ??= outcome;
    this.#context.requests.closeAllOf(this.#session.id);
    if (endsAgent) await this.#slot.release();
    if (!turn) return unsent;
    if (!turn.agent) void this.#end(outcome);
    turn.agent?.abort().catch((error) => log(`session ${this.#session.id}: abort failed`, error));
    const timer = setTimeout(() => void this.interrupt("the agent did not react, so it was ended"), ABORT_GRACE_MS);
    await turn.ended.promise;
    clearTimeout(timer);
    return unsent;
  }

  async stop(): Promise<void> {
    const { ledger, queue } = this.#session;
    if (this.#turn) this.#turn.ending ??= "aborted";
    queue.drop();
    ledger.keepInMemoryOnFailure(() => ledger.update({ stopped: true }));
    await this.interrupt("the session was stopped");
  }

  /** Ends the turn, the requests and every process of the session. Also mends what a killed daemon left. */
  async interrupt(cause: string): Promise<void> {
    const { id, ledger, queue } = this.#session;
    const ended = this.#slot.endAll();
    if (!this.#turn) queue.drop();
    this.#context.requests.closeAllOf(id);
    await Promise.all([this.#end("interrupted", cause, ended), ended]);
    if (!this.#slot.live) ledger.keepInMemoryOnFailure(() => ledger.update({ spawned: false }));
  }

  #begin(prompt: string, allow: Capability[], fields?: Partial<SessionRecord>, sent: Prompt[] = []): Turn {
    const { ledger } = this.#session;
    ledger.add({ type: "turn_started", prompt, mark: ledger.nextMark(), ...attachedTo(sent) }, fields);
    this.#slot.keep();
    this.#context.changes.turnStarts(this.#session);
    this.#turn = { allow, ended: Promise.withResolvers() };
    return this.#turn;
  }

  #forgetNews(): void {
    const [{ ledger }, turn] = [this.#session, this.#turn];
    if (!turn?.briefed) return;
    const rest = ledger.record.briefing?.slice(turn.briefed);
    ledger.update({ briefing: rest?.length ? rest : undefined });
    turn.briefed = undefined;
  }

  #fail(turn: Turn, error: unknown): void {
    if (this.#turn === turn) void this.#end("failed", messageOf(error));
  }

  /** The receipt is made after `quiet`, when nothing of the turn changes files any more. */
  async #end(reported: Outcome, cause?: string, quiet?: Promise<void>): Promise<void> {
    const [session, turn] = [this.#session, this.#turn];
    const { ledger, queue } = session;
    if (!turn || turn.closing) return turn?.ended.promise;
    turn.closing = true;
    // What is sent after an abort, or from here on, is meant to run.
    if (!turn.ending && reported !== "completed") queue.drop();
    turn.ending ??= reported;
    this.#context.requests.closeAllOf(session.id);
    await quiet;
    const receipt = await this.#context.changes.turnEnds(session).catch((error) => void log("no receipt", error));
    this.#turn = undefined;
    turn.ended.resolve();
    // After a killed daemon the turn has no agent, and the agent's file may have gone on without us.
    const pointer = turn.agent ? ledger.pointerAtEnd() : ledger.record.pointer;
    const ended = { type: "turn_ended" as const, outcome: turn.ending, cause, receipt };
    const unstored = ledger.keepInMemoryOnFailure(() =>
      ledger.add(ended, { pointer, turnKind: undefined, unread: session.viewers === 0 }),
    );
    if (unstored) queue.drop();
    if (turn.isAgentsLast) void this.#slot.release();
    this.runNext();
  }
}
