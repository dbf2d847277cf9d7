// A session as features see it, and what may be done to it when: during a turn, between turns, or with no agent.

import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import type { Agent, AgentDriver, AgentHost, AgentState, Gate } from "../agents/agent.ts";
import { driverOf } from "../agents/drivers.ts";
import type { Receipt } from "../protocol/blocks.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { Capability, Launch, SessionInfo } from "../protocol/sessions.ts";
import type { Database } from "../store/database.ts";
import { AgentRunner } from "./agent-runner.ts";
import { infoOf } from "./info.ts";
import { Queue } from "./queue.ts";
import type { Prompt, SessionRecord } from "./record.ts";
import type { Requests } from "./requests.ts";
import { describeRoots, requirePrimary } from "./roots.ts";
import { SessionStore } from "./session-store.ts";
import { Turns } from "./turns.ts";

export interface SessionContext {
  db: Database;
  requests: Requests;
  gateFor(session: Session): Gate;
  changes: ChangeWatcher;
  changed(session: Session): void;
  /** Resolves once a watched session has all that its transcript holds. */
  followTranscript(session: Session): Promise<void>;
  suggest(session: string, prompt: string): void;
}

/** Whoever keeps track of what agents do to files. */
export interface ChangeWatcher {
  turnStarts(session: Session): void;
  callEnded(session: Session, call: string): void;
  /** The turn's end waits for this. */
  turnEnds(session: Session): Promise<Receipt | undefined>;
  overlapping(session: string): string[];
}

export class Session {
  readonly ledger: SessionStore;
  /** How many clients show it. */
  viewers = 0;
  /** How many have it open, shown or not. */
  views = 0;
  readonly queue: Queue;
  readonly #context: SessionContext;
  readonly #driver: AgentDriver;
  readonly #slot: AgentRunner;
  readonly #turns: Turns;
  #activity: string | undefined;
  #foreignActivity: string | undefined;
  #slicing: Promise<void> | undefined;

  constructor(record: SessionRecord, context: SessionContext) {
    const changed = () => this.announce();
    this.#context = context;
    this.#driver = driverOf(record.agent);
    this.ledger = new SessionStore(context.db, record, this.#driver.saved, changed);
    this.queue = new Queue(context.db, this.ledger);
    const host: AgentHost = {
      ...context.gateFor(this),
      emit: (event) => this.#orInterrupt(() => this.#turns.receive(event)),
      report: (state) => this.#orInterrupt(() => this.#noteState(state)),
      died: (cause) => void this.interrupt(cause),
      steering: () => (this.active ? this.queue.steer() : undefined),
      display: (display) => display.kind === "prompt" && context.suggest(this.id, display.text),
      briefing: () => ({ news: this.#turns.takeNews(), standing: describeRoots(this.ledger.record) }),
    };
    this.#slot = new AgentRunner(this.ledger, this.#driver, host, changed);
    this.#turns = new Turns(this, this.#slot, context);
  }

  get id(): string {
    return this.ledger.record.id;
  }

  /** Whether the agent may act: a turn runs, and is not being ended. */
  get active(): boolean {
    return this.#turns.current !== undefined && this.#turns.current.ending === undefined;
  }

  get #isBusy(): boolean {
    return this.#turns.current !== undefined || this.#activity !== undefined;
  }

  get allowedThisTurn(): Capability[] {
    return this.#turns.current?.allow ?? [];
  }

  /** What its agent was started with. */
  get env(): Launch["env"] {
    return this.#slot.env;
  }

  info(): SessionInfo {
    const { record, heldElsewhere } = this.ledger;
    const { live, statuses, widgets, problem } = this.#slot;
    const presence = {
      live,
      statuses,
      widgets,
      heldElsewhere,
      shown: this.viewers > 0,
      activity: this.#activity ?? this.#foreignActivity,
    };
    const rest = { problem, capabilities: this.#driver.capabilities };
    return infoOf(record, { ...presence, ...rest }, this.#context.requests.list(this.id).length > 0);
  }

  /** Tells clients that its `info` has changed. */
  announce(): void {
    this.#context.changed(this);
  }

  /** Takes in turns that were run without us. Those of a watched transcript follow later. */
  catchUp(): void {
    this.#importSaved();
    void this.#context.followTranscript(this);
  }

  /** The same, but waits for those too, and lets other work in between. */
  async caughtUp(): Promise<void> {
    await this.imported();
    await this.#context.followTranscript(this);
  }

  /** The agent's own record alone. All who wait share one import, so that its pauses stay pauses. */
  imported(): Promise<void> {
    this.#slicing ??= this.#importInSlices().finally(() => {
      this.#slicing = undefined;
    });
    return this.#slicing;
  }

  /** What its agent is doing in a terminal of its own. */
  noteForeignActivity(activity: string | undefined): void {
    if (activity !== this.#foreignActivity) this.announce();
    this.#foreignActivity = activity;
  }

  retireAgent(): void {
    this.#turns.retireAgent();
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
    if (this.ledger.isImporting) await this.imported();
    this.requireOwnRecord();
    if (!this.#slot.live) this.#slot.launch = launch;
    try {
      return await work(await this.#slot.acquire());
    } finally {
      if (!this.#turns.current) this.#slot.releaseWhenIdle();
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
    this.#slot.launch = launch;
    if (this.#isBusy) this.queue.add({ ...prompt, steer: prompt.steer && capabilities.steer });
    else this.#turns.run(prompt);
  }

  /** Resolves, once the turn has ended, with the prompts that were queued behind it. */
  abort(outcome: "aborted" | "rejected" = "aborted"): Promise<Prompt[]> {
    return this.#turns.abort(outcome, this.#activity !== undefined);
  }

  stop(): Promise<void> {
    return this.#turns.stop();
  }

  interrupt(cause: string): Promise<void> {
    return this.#turns.interrupt(cause);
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

  /** Runs `work` at a moment when no process of ours has the agent's record open. */
  async withoutAgent<T>(work: () => T): Promise<T> {
    do await this.#slot.release();
    while (this.#slot.live);
    return work();
  }

  /** As `exclusively`. With no `activity`, it only checks that no turn runs now, as is enough for a preview. */
  async betweenTurns<T>(activity: string | false, work: () => Promise<T>): Promise<T> {
    if (activity) return this.exclusively(activity, work);
    this.#requireIdle();
    return work();
  }

  /** Runs `work`, which may take long, between turns. Prompts queue behind it, and an abort ends the agent. */
  async exclusively<T>(activity: string, work: () => Promise<T>): Promise<T> {
    this.#requireIdle();
    this.#activity = activity;
    this.announce();
    try {
      return await work();
    } finally {
      this.#activity = undefined;
      this.announce();
      this.#turns.runNext();
    }
  }

  async #importInSlices(): Promise<void> {
    // Only a running agent could add to the history meanwhile.
    if (this.#slot.live) this.#importSaved();
    else while (!this.#isBusy && !this.#slot.live && this.ledger.importSome()) await yieldToEventLoop();
  }

  /** An idle agent would not know of the new turns, so it is let go. */
  #importSaved(): void {
    if (!this.#isBusy && this.ledger.catchUp()) void this.#slot.release();
  }

  #requireIdle(): void {
    if (this.#activity) throw new Refusal(`This session is busy ${this.#activity}. Wait for that to end.`);
    if (this.#isBusy) throw new Refusal("A turn is running in this session. Wait for it or abort it first.");
  }

  /** An agent must not go on when what it does cannot be recorded. */
  #orInterrupt(record: () => void): void {
    const failure = this.ledger.keepInMemoryOnFailure(record);
    if (failure) void this.interrupt(messageOf(failure));
  }

  #noteState({ ref, name: reported, ...rest }: AgentState): void {
    const { name, untold } = this.ledger.record;
    const isNewer = untold?.name && reported !== name?.trim();
    const naming = isNewer ? { untold: { name: true } } : { name: reported ?? name, untold: undefined };
    this.ledger.update({ ...rest, ...naming, pointer: this.ledger.pointerAtEnd(ref) });
  }
}
