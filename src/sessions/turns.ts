// Does one thing at a time for a session: a turn, or an activity such as a rewind. Prompts that arrive meanwhile wait in the queue.
// Every turn that begins here also ends here, whatever becomes of the agent. One that does not complete pauses the queue.
import { EventEmitter, once } from "node:events";
import { type Agent, AgentFailure, type Message } from "../agents/agent.ts";
import { warning } from "../agents/notices.ts";
import { configFault } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import type { Failure, Outcome, Receipt, TurnEnd } from "../protocol/blocks.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Capability } from "../protocol/sessions.ts";
import { PLAN_MODE } from "../protocol/tools.ts";
import type { AgentRunner } from "./agent-runner.ts";
import type { Importer } from "./importer.ts";
import { attachedTo, messageFor, type Queue } from "./queue.ts";
import { recapOf } from "./recap.ts";
import { type Prompt, type SessionRecord, turnEndOf } from "./record.ts";
import type { SessionStore } from "./session-store.ts";

const ABORT_GRACE_MS = 5000;
const UNRESPONSIVE: Failure = { failure: "agent-unresponsive", cause: "the agent did not react, so it was ended" };
const STOPPED: Failure = { failure: "session-stopped", cause: "the session was stopped" };

interface Turn {
  allow: Capability[];
  allowHosts?: string[];
  /** The agent that has been given the prompt. It is absent while the agent starts. */
  agent?: Agent;
  /** How the turn will end. It is set as soon as the user aborts, or else when the agent has finished. */
  outcome?: Outcome;
  /** The agent has finished, and the turn waits only for its receipt. */
  isClosing?: boolean;
  /** The agent's process is to be ended after this turn. */
  releasesAgent?: boolean;
  /** How many items of the record's `briefing` went with the prompt. They are dropped once the model has responded. */
  briefed?: number;
  /** A recap of the earlier turns went with the prompt. */
  isRecapped?: boolean;
  /** What the model is told about the work that this session has taken over. */
  handover?: string;
  ended: PromiseWithResolvers<void>;
}

/** Makes an activity stand in for a turn: these need no consent meanwhile, and an abort waits for it and spares the agent. */
export type LikeTurn = Partial<Pick<Turn, "allow" | "allowHosts">>;

export interface TurnParts {
  store: SessionStore;
  queue: Queue;
  runner: AgentRunner;
  importer: Importer;
  /** Closes the session's pending requests unanswered. */
  closeRequests(): void;
  /** Resolves with the files that the turn changed. The turn's end waits for it. */
  makeReceipt(): Promise<Receipt | undefined>;
  /** Resolves with what the model has yet to be told about work that the session took over, if anything. */
  describeHandover(): Promise<string | undefined>;
  /** Whether a turn that ends now is to be marked unread. */
  isUnseen(): boolean;
}

interface TurnEvents {
  started: [Prompt | undefined];
  callEnded: [call: string];
  ended: [TurnEnd];
  activityChanged: [];
}

export class Turns extends EventEmitter<TurnEvents> {
  readonly #parts: TurnParts;
  #turn: Turn | undefined;
  #activity: string | undefined;
  #activityAbort: AbortController | undefined;
  #likeTurn: LikeTurn | undefined;

  constructor(parts: TurnParts) {
    super();
    this.#parts = parts;
    const { store, runner } = parts;
    // A daemon that was killed has left this turn open, and `interrupt` will end it.
    if (store.record.turnStartedAt !== undefined) this.#turn = { allow: [], ended: Promise.withResolvers() };
    runner.on("event", (event) => this.storeOrInterrupt(() => this.#receive(event)));
    runner.on("died", (cause) => void this.interrupt({ failure: "agent-exited", cause }));
  }

  /** Whether a turn has begun and not yet ended. */
  get isRunning(): boolean {
    return this.#turn !== undefined;
  }

  /** Whether the agent may act, which is while a turn runs and is not being ended. */
  get isActive(): boolean {
    return this.#turn !== undefined && this.#turn.outcome === undefined;
  }

  get isBusy(): boolean {
    return this.#turn !== undefined || this.#activity !== undefined;
  }

  /** Words for what `exclusively` is running now, such as "rewinding". */
  get activity(): string | undefined {
    return this.#activity;
  }

  /** What needs no consent during the running turn. */
  get allowed(): Capability[] {
    return (this.#turn ?? this.#likeTurn)?.allow ?? [];
  }

  get allowedHosts(): string[] {
    return (this.#turn ?? this.#likeTurn)?.allowHosts ?? [];
  }

  /** Resolves once the running turn, if there is one, has ended. */
  async whenEnded(): Promise<void> {
    await this.#turn?.ended.promise;
  }

  /** Runs the next prompt of the queue that is not paused, unless something else runs. */
  advance(): void {
    const { queue, runner } = this.#parts;
    if (this.isBusy) return;
    try {
      if (queue.next) this.#run(queue.next);
      else runner.releaseWhenIdle();
    } catch (error) {
      void this.interrupt({ failure: "storage", cause: messageOf(error) });
    }
  }

  /** Begins a turn for work that the agent has started by itself, once the session is free. Resolves with whether it did. */
  async beginForAgent(prompt: string): Promise<boolean> {
    while (this.#activity || this.#turn?.isClosing) await (this.#turn?.ended.promise ?? once(this, "activityChanged"));
    if (this.#turn || !this.#parts.runner.isLive) return false;
    this.#beginForAgent(prompt);
    return true;
  }

  requireIdle(): void {
    if (this.#activity) throw new Refusal(`This session is busy ${this.#activity}. Wait for that to end.`);
    if (this.#turn) throw new Refusal("A turn is running in this session. Wait for it or abort it first.");
  }

  /** Runs `work` in place of a turn, or throws if something runs already. Prompts queue behind it, and an abort ends the agent and fires `signal`. */
  async exclusively<T>(activity: string, work: (signal: AbortSignal) => Promise<T>, likeTurn?: LikeTurn): Promise<T> {
    this.requireIdle();
    [this.#activity, this.#likeTurn] = [activity, likeTurn];
    this.#activityAbort = new AbortController();
    this.emit("activityChanged");
    try {
      return await work(this.#activityAbort.signal);
    } finally {
      [this.#activity, this.#activityAbort, this.#likeTurn] = [undefined, undefined, undefined];
      this.emit("activityChanged");
      this.advance();
    }
  }

  /** Returns what the model is to be told with this turn's prompt. If the turn fails before the model responds, the next one tells it again. */
  takeBriefing(): string | undefined {
    const { record, journal } = this.#parts.store;
    const { briefing = [], needsRecap } = record;
    if (this.#turn) Object.assign(this.#turn, { briefed: briefing.length, isRecapped: needsRecap });
    const recap = needsRecap ? recapOf(journal, journal.turns - 1) : undefined;
    return [this.#turn?.handover, recap, ...briefing].filter(Boolean).join("\n") || undefined;
  }

  /** Returns the queued prompts that are to join the running turn, as one message. */
  takeSteering(): Message | undefined {
    const { queue, importer } = this.#parts;
    return this.isActive ? queue.takeSteering(importer.pointerAtEnd()) : undefined;
  }

  /** Ends the agent's process, at once or after the running turn, so that the next turn gets a new one. */
  restartAgent(): void {
    if (this.#turn) this.#turn.releasesAgent = true;
    else void this.#parts.runner.release();
  }

  /** Runs `write`, and interrupts the turn if the store fails: an agent must not go on while its work cannot be recorded. */
  storeOrInterrupt(write: () => void): void {
    const error = this.#parts.store.keepInMemoryOnFailure(write);
    if (error) void this.interrupt({ failure: "storage", cause: messageOf(error) });
  }

  /** Asks the agent to end the turn. Resolves once it has ended, with the queued prompts that this has paused. */
  async abort(outcome: Outcome): Promise<Prompt[]> {
    const { store, queue, runner, closeRequests } = this.#parts;
    const turn = this.#turn;
    const unsent = queue.pauseAll();
    if (turn) turn.outcome ??= outcome;
    closeRequests();
    this.#activityAbort?.abort();
    if (this.#likeTurn) await once(this, "activityChanged");
    else if (this.#activity) await runner.release();
    if (!turn) return unsent;
    if (!turn.agent) void this.#end({ outcome });
    turn.agent?.abort().catch((error) => log(`session ${store.record.id}: abort failed`, error));
    const timer = setTimeout(() => void this.interrupt(UNRESPONSIVE), ABORT_GRACE_MS);
    await turn.ended.promise;
    clearTimeout(timer);
    return unsent;
  }

  /** Ends everything as `interrupt` does, and marks the session as stopped by the user. */
  async stop(): Promise<void> {
    const { store, queue } = this.#parts;
    if (this.#turn) this.#turn.outcome ??= "aborted";
    queue.pauseAll();
    store.keepInMemoryOnFailure(() => store.update({ stopped: true }));
    await this.interrupt(STOPPED);
  }

  /** Ends the turn, the requests and every process of the session. It also cleans up after a daemon that was killed. */
  async interrupt(failure: Failure): Promise<void> {
    const { store, queue, runner, closeRequests } = this.#parts;
    const activityEnded = this.#likeTurn && once(this, "activityChanged");
    this.#activityAbort?.abort(failure);
    const processesEnded = runner.endAll();
    if (!this.#turn) queue.pauseAll();
    closeRequests();
    await Promise.all([
      this.#end({ outcome: "interrupted", ...failure }, processesEnded),
      processesEnded,
      activityEnded,
    ]);
    if (!runner.isLive) store.keepInMemoryOnFailure(() => store.update({ spawned: false }));
  }

  /** Begins a turn for `prompt`, which leaves the queue in the same write. */
  #run(prompt: Prompt): void {
    const { store, queue, runner, importer } = this.#parts;
    const { id: _id, text, kind, attachments: _images, steer: _steer, paused: _paused, ...lastPrompt } = prompt;
    const { allow, model } = prompt;
    const { pointer } = store.record;
    const inFlight = pointer && { ...pointer, ownTurn: true, inFlight: text };
    const turn = this.#begin(
      text,
      allow,
      { queue: queue.without(prompt), pointer: inFlight, turnKind: kind, lastPrompt },
      [prompt],
    );
    const fault = configFault();
    if (fault)
      store.keepInMemoryOnFailure(() => store.add(warning(`${fault} Until then, the last valid config holds.`)));
    if (model) void runner.release();
    runner
      .acquire(model)
      .then(async (agent) => {
        if (prompt.plan && this.#turn === turn) await agent.configure({ mode: PLAN_MODE });
        if (kind === "message" && store.record.predecessors) turn.handover = await this.#parts.describeHandover();
        if (this.#turn !== turn || turn.outcome) return undefined;
        const current = importer.pointerAtEnd();
        store.update({
          pointer: current && { ...current, inFlight: text },
          lastPrompt: { ...lastPrompt, model: undefined, plan: undefined },
        });
        turn.agent = agent;
        if (kind === "shell") return agent.shell(text.replace(/^!/, ""));
        if (kind === "compact") return agent.compact(text.replace(/^\/compact\s*/, ""));
        return agent.prompt(messageFor(store.db, [prompt]));
      })
      .catch((error) => this.#fail(turn, error));
  }

  #receive(event: SessionEvent): void {
    const { store } = this.#parts;
    if (event.type === "text" || event.type === "tool_started") this.#dropDeliveredBriefing();
    if (event.type === "turn_ended") {
      if (event.outcome === "completed") this.#dropDeliveredBriefing();
      if (this.#turn?.agent) void this.#end(turnEndOf(event));
    } else if (event.type === "turn_started") {
      if (!this.#turn) this.#beginForAgent(event.prompt);
    } else if (event.type === "tool_ended") {
      store.add(event.status === "failed" && this.#turn?.outcome ? { ...event, status: "cancelled" } : event);
      this.emit("callEnded", event.call);
    } else {
      store.add(event);
    }
  }

  /** Begins a turn that the agent has started by itself, perhaps while its process is still starting. */
  #beginForAgent(prompt: string): void {
    const { runner } = this.#parts;
    const turn = this.#begin(prompt, []);
    turn.agent = runner.readyAgent;
    if (turn.agent) return;
    runner.acquire().then(
      (agent) => Object.assign(turn, { agent }),
      (error) => this.#fail(turn, error),
    );
  }

  #begin(prompt: string, allow: Capability[], fields?: Partial<SessionRecord>, sent: Prompt[] = []): Turn {
    const { store, runner, importer } = this.#parts;
    const promptKind = fields?.turnKind === "message" ? undefined : fields?.turnKind;
    store.add(
      { type: "turn_started", prompt, promptKind, plan: sent[0]?.plan, mark: importer.nextMark(), ...attachedTo(sent) },
      fields,
    );
    runner.cancelIdleRelease();
    this.#turn = { allow, allowHosts: sent[0]?.allowHosts, ended: Promise.withResolvers() };
    this.emit("started", sent[0]);
    return this.#turn;
  }

  #dropDeliveredBriefing(): void {
    const [{ store }, turn] = [this.#parts, this.#turn];
    if (!turn?.briefed && !turn?.isRecapped) return;
    const rest = store.record.briefing?.slice(turn.briefed);
    store.update({ briefing: rest?.length ? rest : undefined, needsRecap: undefined });
    [turn.briefed, turn.isRecapped] = [undefined, undefined];
  }

  #fail(turn: Turn, error: unknown): void {
    const failure = error instanceof AgentFailure ? error.failure : turn.agent ? "agent-error" : "agent-start";
    const resetsAt = error instanceof AgentFailure ? error.resetsAt : undefined;
    if (this.#turn === turn) void this.#end({ outcome: "failed", failure, cause: messageOf(error), resetsAt });
  }

  /** The receipt is made after `processesEnded`, when nothing of the turn changes files any more. */
  async #end(reported: TurnEnd, processesEnded?: Promise<void>): Promise<void> {
    const { store, queue, runner, importer, closeRequests, makeReceipt, isUnseen } = this.#parts;
    const turn = this.#turn;
    if (!turn || turn.isClosing) return turn?.ended.promise;
    turn.isClosing = true;
    // An abort has paused the queue already. A prompt that arrived after it, or arrives from here on, is meant to run.
    if (!turn.outcome && reported.outcome !== "completed") queue.pauseAll();
    turn.outcome ??= reported.outcome;
    closeRequests();
    await processesEnded;
    const receipt = await makeReceipt().catch((error) => void log("no receipt", error));
    this.#turn = undefined;
    turn.ended.resolve();
    // A turn that a killed daemon left has no agent, and the agent's session file may have grown since, so the pointer stays.
    const pointer = turn.agent ? importer.pointerAtEnd() : store.record.pointer;
    const end = { ...reported, outcome: turn.outcome };
    const storeError = store.keepInMemoryOnFailure(() =>
      store.add({ type: "turn_ended", ...end, receipt }, { pointer, turnKind: undefined, unread: isUnseen() }),
    );
    if (storeError) queue.pauseAll();
    if (turn.releasesAgent) void runner.release();
    this.emit("ended", end);
    this.advance();
  }
}
