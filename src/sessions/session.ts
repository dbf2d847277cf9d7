// A session's lifecycle: prompts become turns, and every turn ends, whatever becomes of the agent.
import {
  type Agent,
  type AgentDriver,
  type AgentHost,
  type AgentState,
  type Gate,
  StoppedWhileStarting,
} from "../agents/agent.ts";
import { driverOf } from "../agents/drivers.ts";
import { log } from "../platform/log.ts";
import type { Outcome, Receipt } from "../protocol/blocks.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Capability, Launch, SessionInfo } from "../protocol/sessions.ts";
import type { Database } from "../store/database.ts";
import { AgentSlot } from "./agent-slot.ts";
import { Ledger } from "./ledger.ts";
import type { Prompt, SessionRecord } from "./record.ts";
import type { Requests } from "./requests.ts";
import { describeRoots, requirePrimary, rootsOf } from "./roots.ts";

const ABORT_GRACE_MS = 5000;

export interface SessionContext {
  db: Database;
  requests: Requests;
  gateFor(session: Session): Gate;
  changes: ChangeWatcher;
  changed(session: Session): void;
}

/** Whoever keeps track of what agents do to files. */
export interface ChangeWatcher {
  callEnded(session: Session, call: string): void;
  /** The turn's end waits for this. */
  turnEnds(session: Session): Promise<Receipt | undefined>;
  overlapping(session: string): string[];
}

interface Turn {
  allow: Capability[];
  /** Set once the agent has been given the prompt. */
  agent?: Agent;
  /** The outcome that the user asked for. */
  ending?: Outcome;
  /** It is over, and only its receipt is awaited. */
  closing?: boolean;
  isAgentsLast?: boolean;
  ended: PromiseWithResolvers<void>;
}

export class Session {
  readonly ledger: Ledger;
  /** How many editors show it. */
  viewers = 0;
  readonly #context: SessionContext;
  readonly #driver: AgentDriver;
  readonly #slot: AgentSlot;
  #turn: Turn | undefined;
  #launch: Launch = { env: {} };
  #problem: string | undefined;

  constructor(record: SessionRecord, context: SessionContext) {
    const changed = () => context.changed(this);
    this.#context = context;
    this.#driver = driverOf(record.agent);
    this.ledger = new Ledger(context.db, record, this.#driver.saved, changed);
    const host: AgentHost = {
      ...context.gateFor(this),
      emit: (event) => this.#receive(event),
      report: (state) => this.#noteState(state),
      died: (cause) => void this.interrupt(cause),
      briefing: () => ({ news: this.#takeBriefing(), standing: describeRoots(this.ledger.record) }),
    };
    this.#slot = new AgentSlot(record.id, this.#driver, host, changed);
    // Left open by a killed daemon.
    if (record.turnStartedAt !== undefined) this.#turn = { allow: [], ended: Promise.withResolvers() };
  }

  get id(): string {
    return this.ledger.record.id;
  }

  /** Whether the agent may act: a turn runs, and is not being ended. */
  get active(): boolean {
    return this.#turn !== undefined && this.#turn.ending === undefined;
  }

  get allowedThisTurn(): Capability[] {
    return this.#turn?.allow ?? [];
  }

  /** What its agent was started with. */
  get env(): Launch["env"] {
    return this.#slot.env;
  }

  info(): SessionInfo {
    const { record } = this.ledger;
    const {
      stopped,
      pointer,
      queue,
      spawned: _,
      secondary: _s,
      rootless: _l,
      root: _r,
      briefing: _b,
      ...shared
    } = record;
    let status: SessionInfo["status"] = "idle";
    if (this.#context.requests.list(this.id).length > 0) status = "attention";
    else if (shared.turnStartedAt !== undefined) status = "working";
    else if (stopped) status = "stopped";
    else if (shared.lastTurn?.outcome === "interrupted") status = "interrupted";
    return {
      ...shared,
      status,
      roots: rootsOf(record),
      live: this.#slot.live,
      shown: this.viewers > 0,
      queue: queue.map(({ text }) => text),
      problem: this.#problem,
      file: pointer?.ref,
      capabilities: this.#driver.capabilities,
    };
  }

  /** Takes in turns that were run without us. An idle agent would not know of them, so it is let go. */
  catchUp(): void {
    if (!this.#turn && this.ledger.catchUp()) void this.#slot.release();
  }

  /** The next turn gets a new process. */
  retireAgent(): void {
    if (this.#turn) this.#turn.isAgentsLast = true;
    else void this.#slot.release();
  }

  async warm(launch: Launch): Promise<void> {
    if (this.#slot.live) return;
    this.#launch = launch;
    this.catchUp();
    // A failure shows as the session's `problem`.
    await this.#acquire().catch(() => {});
    if (!this.#turn) this.#slot.releaseWhenIdle();
  }

  prompt(prompt: Prompt, launch: Launch): void {
    requirePrimary(this.ledger.record);
    this.#launch = launch;
    if (this.#turn) {
      this.ledger.update({ queue: [...this.ledger.record.queue, prompt] });
    } else {
      this.catchUp();
      this.#run(prompt);
    }
  }

  /** Resolves, once the turn has ended, with the prompts that were queued behind it. */
  async abort(outcome: "aborted" | "rejected" = "aborted"): Promise<string[]> {
    const turn = this.#turn;
    const unsent = this.#dropQueue();
    if (turn) turn.ending ??= outcome;
    this.#context.requests.closeAllOf(this.id);
    if (!turn) return unsent;
    if (!turn.agent) void this.#endTurn(outcome);
    turn.agent?.abort().catch((error) => log(`session ${this.id}: abort failed`, error));
    const timer = setTimeout(() => void this.interrupt("the agent did not react, so it was ended"), ABORT_GRACE_MS);
    await turn.ended.promise;
    clearTimeout(timer);
    return unsent;
  }

  async stop(): Promise<void> {
    if (this.#turn) this.#turn.ending ??= "aborted";
    this.#dropQueue();
    this.ledger.update({ stopped: true });
    await this.interrupt("the session was stopped");
  }

  /** Ends the turn, the requests and every process of the session. Also mends what a killed daemon left. */
  async interrupt(cause: string): Promise<void> {
    const ended = this.#slot.endAll();
    this.#context.requests.closeAllOf(this.id);
    await Promise.all([this.#endTurn("interrupted", cause, ended), ended]);
    if (!this.#slot.live) this.ledger.update({ spawned: false });
  }

  /** Runs `work` between turns. With `withoutAgent`, also while no process has the agent's record open. */
  async whileIdle<T>(withoutAgent: boolean, work: () => T): Promise<T> {
    do {
      if (this.#turn) throw new Refusal("A turn is running in this session. Wait for it or abort it first.");
      if (withoutAgent) await this.#slot.release();
    } while (this.#turn || (withoutAgent && this.#slot.live));
    return work();
  }

  #takeBriefing(): string | undefined {
    const { briefing } = this.ledger.record;
    if (briefing) this.ledger.update({ briefing: undefined });
    return briefing?.join("\n");
  }

  #run({ text, allow, model }: Prompt, queue: Prompt[] = []): void {
    const { pointer } = this.ledger.record;
    const inFlight = pointer && { ...pointer, ownTurn: true, inFlight: text };
    const turn = this.#beginTurn(text, allow, { queue, pointer: inFlight });
    if (model) void this.#slot.release();
    this.#acquire(model)
      .then((agent) => {
        if (this.#turn !== turn || turn.ending) return undefined;
        const current = this.ledger.pointerAtEnd();
        this.ledger.update({ pointer: current && { ...current, inFlight: text } });
        turn.agent = agent;
        return agent.prompt(text);
      })
      .catch((error) => this.#fail(turn, error));
  }

  #beginTurn(prompt: string, allow: Capability[], fields?: Partial<SessionRecord>): Turn {
    const { pointer } = this.ledger.record;
    const mark = pointer ? this.#driver.saved.mark(pointer) : 0;
    this.ledger.add({ type: "turn_started", prompt, mark }, fields);
    this.#slot.keep();
    this.#turn = { allow, ended: Promise.withResolvers() };
    return this.#turn;
  }

  #fail(turn: Turn, error: unknown): void {
    if (this.#turn === turn) void this.#endTurn("failed", messageOf(error));
  }

  /** The receipt is made after `quiet`, when nothing of the turn changes files any more. */
  async #endTurn(reported: Outcome, cause?: string, quiet?: Promise<void>): Promise<void> {
    const turn = this.#turn;
    if (!turn || turn.closing) return turn?.ended.promise;
    turn.closing = true;
    // What is sent after an abort, or from here on, is meant to run.
    if (!turn.ending && reported !== "completed") this.#dropQueue();
    turn.ending ??= reported;
    this.#context.requests.closeAllOf(this.id);
    await quiet;
    const receipt = await this.#context.changes.turnEnds(this).catch((error) => void log("no receipt", error));

    this.#turn = undefined;
    turn.ended.resolve();
    // After a killed daemon the turn has no agent, and the agent's file may have gone on without us.
    const pointer = turn.agent ? this.ledger.pointerAtEnd() : this.ledger.record.pointer;
    this.ledger.add(
      { type: "turn_ended", outcome: turn.ending, cause, receipt },
      { pointer, unread: this.viewers === 0 },
    );

    if (turn.isAgentsLast) void this.#slot.release();
    const [next, ...rest] = this.ledger.record.queue;
    if (next) this.#run(next, rest);
    else this.#slot.releaseWhenIdle();
  }

  /** The history keeps their text, in case no client takes them back. */
  #dropQueue(): string[] {
    const texts = this.ledger.record.queue.map(({ text }) => text);
    const text = texts.map((unsent) => `Not sent: ${unsent}`).join("\n");
    if (text) this.ledger.add({ type: "notice", level: "warning", text }, { queue: [] });
    return texts;
  }

  async #acquire(model?: string): Promise<Agent> {
    const { cwd, name, pointer } = this.ledger.record;
    try {
      requirePrimary(this.ledger.record);
      if (!this.#slot.live) {
        this.#problem = undefined;
        this.ledger.update({ spawned: true });
        if (pointer?.cursor && this.#driver.saved.end(pointer.ref) === 0) {
          const text = `${pointer.ref} is gone, so the model starts without the turns above.`;
          this.ledger.add({ type: "notice", level: "warning", text });
        }
      }
      return await this.#slot.acquire({ cwd, name, model, ref: pointer?.ref, launch: this.#launch });
    } catch (error) {
      if (!(error instanceof StoppedWhileStarting)) this.#problem = messageOf(error);
      this.#context.changed(this);
      throw error;
    }
  }

  #receive(event: SessionEvent): void {
    if (event.type === "turn_ended") {
      if (this.#turn?.agent) void this.#endTurn(event.outcome, event.cause);
    } else if (event.type === "turn_started") {
      if (this.#turn) return;
      const turn = this.#beginTurn(event.prompt, []);
      this.#acquire().then(
        (agent) => Object.assign(turn, { agent }),
        (error) => this.#fail(turn, error),
      );
    } else if (event.type === "tool_ended") {
      this.ledger.add(event.status === "failed" && this.#turn?.ending ? { ...event, status: "cancelled" } : event);
      this.#context.changes.callEnded(this, event.call);
    } else {
      this.ledger.add(event);
    }
  }

  #noteState({ ref, name = this.ledger.record.name, ...rest }: AgentState): void {
    this.ledger.update({ ...rest, name, pointer: this.ledger.pointerAtEnd(ref) });
  }
}
