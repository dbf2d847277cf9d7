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
import { infoOf } from "./info.ts";
import { Ledger } from "./ledger.ts";
import { attachedTo, Queue } from "./queue.ts";
import type { Prompt, SessionRecord } from "./record.ts";
import type { Requests } from "./requests.ts";
import { describeRoots, requirePrimary } from "./roots.ts";

const ABORT_GRACE_MS = 5000;

export interface SessionContext {
  db: Database;
  requests: Requests;
  gateFor(session: Session): Gate;
  changes: ChangeWatcher;
  changed(session: Session): void;
  /** Someone wants the session up to date. */
  wanted(session: Session): void;
  suggest(session: string, prompt: string): void;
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
  /** How many clients show it. */
  viewers = 0;
  /** How many have it open, shown or not. */
  views = 0;
  readonly queue: Queue;
  readonly #context: SessionContext;
  readonly #driver: AgentDriver;
  readonly #slot: AgentSlot;
  #turn: Turn | undefined;
  #launch: Launch = { env: {} };
  #problem: string | undefined;
  #activity: string | undefined;
  #foreignActivity: string | undefined;

  constructor(record: SessionRecord, context: SessionContext) {
    const changed = () => context.changed(this);
    this.#context = context;
    this.#driver = driverOf(record.agent);
    this.ledger = new Ledger(context.db, record, this.#driver.saved, changed);
    this.queue = new Queue(context.db, this.ledger);
    const host: AgentHost = {
      ...context.gateFor(this),
      emit: (event) => this.#orInterrupt(() => this.#receive(event)),
      report: (state) => this.#orInterrupt(() => this.#noteState(state)),
      died: (cause) => void this.interrupt(cause),
      steering: () => (this.active ? this.queue.steer() : undefined),
      display: (display) => display.kind === "prompt" && context.suggest(this.id, display.text),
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

  get #isBusy(): boolean {
    return this.#turn !== undefined || this.#activity !== undefined;
  }

  get allowedThisTurn(): Capability[] {
    return this.#turn?.allow ?? [];
  }

  /** What its agent was started with. */
  get env(): Launch["env"] {
    return this.#slot.env;
  }

  info(): SessionInfo {
    const { record, heldElsewhere } = this.ledger;
    const { live, statuses, widgets } = this.#slot;
    const presence = {
      live,
      statuses,
      widgets,
      heldElsewhere,
      shown: this.viewers > 0,
      activity: this.#activity ?? this.#foreignActivity,
    };
    const rest = { problem: this.#problem, capabilities: this.#driver.capabilities };
    return infoOf(record, { ...presence, ...rest }, this.#context.requests.list(this.id).length > 0);
  }

  /** Takes in turns that were run without us. An idle agent would not know of them, so it is let go. */
  catchUp(): void {
    this.#context.wanted(this);
    if (!this.#isBusy && this.ledger.catchUp()) void this.#slot.release();
  }

  /** What its agent is doing in a terminal of its own. */
  noteForeignActivity(activity: string | undefined): void {
    if (activity !== this.#foreignActivity) this.#context.changed(this);
    this.#foreignActivity = activity;
  }

  /** The next turn gets a new process. */
  retireAgent(): void {
    if (this.#turn) this.#turn.isAgentsLast = true;
    else void this.#slot.release();
  }

  /** Throws while another program has the agent's record open: it must never get a second writer. */
  requireOwnRecord(): void {
    this.catchUp();
    if (!this.ledger.heldElsewhere) return;
    const remedy = `Quit that, or fork it: :AgentWorkbenchFork or \`awb fork ${this.id}\`.`;
    throw new Refusal(`This session is open in another ${this.ledger.record.agent}. ${remedy}`);
  }

  /** Starts the agent when needed. A failure to start also shows as the session's `problem`. */
  async withAgent<T>(launch: Launch, work: (agent: Agent) => Promise<T>): Promise<T> {
    this.requireOwnRecord();
    if (!this.#slot.live) this.#launch = launch;
    try {
      return await work(await this.#acquire());
    } finally {
      if (!this.#turn) this.#slot.releaseWhenIdle();
    }
  }

  releaseAgent(): Promise<void> {
    return this.#slot.release();
  }

  prompt(prompt: Prompt, launch: Launch): void {
    const { refusal, capabilities } = this.#driver;
    if (refusal) throw new Refusal(refusal);
    requirePrimary(this.ledger.record);
    this.requireOwnRecord();
    this.#launch = launch;
    if (this.#isBusy) this.queue.add({ ...prompt, steer: prompt.steer && capabilities.steer });
    else this.#run(prompt);
  }

  /** Resolves, once the turn has ended, with the prompts that were queued behind it. */
  async abort(outcome: "aborted" | "rejected" = "aborted"): Promise<Prompt[]> {
    const turn = this.#turn;
    const unsent = this.queue.drop();
    if (turn) turn.ending ??= outcome;
    this.#context.requests.closeAllOf(this.id);
    if (this.#activity) await this.#slot.release();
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
    this.queue.drop();
    this.ledger.regardless(() => this.ledger.update({ stopped: true }));
    await this.interrupt("the session was stopped");
  }

  /** Ends the turn, the requests and every process of the session. Also mends what a killed daemon left. */
  async interrupt(cause: string): Promise<void> {
    const ended = this.#slot.endAll();
    if (!this.#turn) this.queue.drop();
    this.#context.requests.closeAllOf(this.id);
    await Promise.all([this.#endTurn("interrupted", cause, ended), ended]);
    if (!this.#slot.live) this.ledger.regardless(() => this.ledger.update({ spawned: false }));
  }

  /** Runs `work` between turns. With `withoutAgent`, also while no process has the agent's record open. */
  async whileIdle<T>(withoutAgent: boolean, work: () => T): Promise<T> {
    do {
      this.#requireIdle();
      if (withoutAgent) this.requireOwnRecord();
      if (withoutAgent) await this.#slot.release();
    } while (this.#isBusy || (withoutAgent && this.#slot.live));
    return work();
  }

  /** Runs `work`, which may take long, between turns. Prompts queue behind it, and an abort ends the agent. */
  async exclusively<T>(activity: string, work: () => Promise<T>): Promise<T> {
    this.#requireIdle();
    this.#activity = activity;
    this.#context.changed(this);
    try {
      return await work();
    } finally {
      this.#activity = undefined;
      this.#context.changed(this);
      this.#runNext();
    }
  }

  #requireIdle(): void {
    if (this.#isBusy) throw new Refusal("A turn is running in this session. Wait for it or abort it first.");
  }

  #runNext(): void {
    const [next, ...rest] = this.ledger.record.queue;
    try {
      if (next) this.#run(next, rest);
      else this.#slot.releaseWhenIdle();
    } catch (error) {
      void this.interrupt(messageOf(error));
    }
  }

  #takeBriefing(): string | undefined {
    const { briefing } = this.ledger.record;
    if (briefing) this.ledger.update({ briefing: undefined });
    return briefing?.join("\n");
  }

  #run(prompt: Prompt, queue: Prompt[] = []): void {
    const { text, kind, allow, model } = prompt;
    const { pointer } = this.ledger.record;
    const inFlight = pointer && { ...pointer, ownTurn: true, inFlight: text };
    const turn = this.#beginTurn(text, allow, { queue, pointer: inFlight, turnKind: kind }, [prompt]);
    if (model) void this.#slot.release();
    this.#acquire(model)
      .then((agent) => {
        if (this.#turn !== turn || turn.ending) return undefined;
        const current = this.ledger.pointerAtEnd();
        this.ledger.update({ pointer: current && { ...current, inFlight: text } });
        turn.agent = agent;
        if (kind === "shell") return agent.shell(text.replace(/^!/, ""));
        return kind === "compact"
          ? agent.compact(text.replace(/^\/compact\s*/, ""))
          : agent.prompt(this.queue.messageOf([prompt]));
      })
      .catch((error) => this.#fail(turn, error));
  }

  #beginTurn(prompt: string, allow: Capability[], fields?: Partial<SessionRecord>, sent: Prompt[] = []): Turn {
    const { pointer } = this.ledger.record;
    const mark = pointer ? this.#driver.saved.mark(pointer) : 0;
    this.ledger.add({ type: "turn_started", prompt, mark, ...attachedTo(sent) }, fields);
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
    if (!turn.ending && reported !== "completed") this.queue.drop();
    turn.ending ??= reported;
    this.#context.requests.closeAllOf(this.id);
    await quiet;
    const receipt = await this.#context.changes.turnEnds(this).catch((error) => void log("no receipt", error));

    this.#turn = undefined;
    turn.ended.resolve();
    // After a killed daemon the turn has no agent, and the agent's file may have gone on without us.
    const pointer = turn.agent ? this.ledger.pointerAtEnd() : this.ledger.record.pointer;
    const ended = { type: "turn_ended" as const, outcome: turn.ending, cause, receipt };
    const unstored = this.ledger.regardless(() =>
      this.ledger.add(ended, { pointer, turnKind: undefined, unread: this.viewers === 0 }),
    );
    if (unstored) this.queue.drop();

    if (turn.isAgentsLast) void this.#slot.release();
    this.#runNext();
  }

  async #acquire(asked?: string): Promise<Agent> {
    const { cwd, name, pointer, conversation, turns, provider, model: chosen, thinking, mode } = this.ledger.record;
    // The agent saves nothing before the first answer, not even the choice of model.
    const model = asked ?? (turns === 0 && provider ? `${provider}/${chosen}` : undefined);
    try {
      requirePrimary(this.ledger.record);
      if (!this.#slot.live) {
        this.#problem = undefined;
        this.ledger.update({ spawned: true });
        const hadTurns = pointer?.cursor || this.ledger.record.lastTurn?.outcome === "completed";
        if (pointer && hadTurns && this.#driver.saved.end(pointer.ref) === 0) {
          const text = `${pointer.ref} is gone or was never saved, so the model starts without the turns above.`;
          this.ledger.add({ type: "notice", level: "warning", text });
        }
      }
      const [ref, previous] = [pointer?.ref ?? conversation, { model: chosen, thinking, mode }];
      return await this.#slot.acquire({ cwd, name, model, ref, previous, launch: this.#launch });
    } catch (error) {
      if (!(error instanceof StoppedWhileStarting)) this.#problem = messageOf(error);
      this.#context.changed(this);
      throw error;
    }
  }

  /** An agent must not go on when what it does cannot be recorded. */
  #orInterrupt(record: () => void): void {
    const failure = this.ledger.regardless(record);
    if (failure) void this.interrupt(messageOf(failure));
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
