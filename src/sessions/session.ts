// One session as features see it: what they can read, and every operation by which they can change it.
// It puts its parts together, and those parts are private: the store, the importer, the queue, the agent's runner and the turns.
import type { EventEmitter } from "node:events";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Agent, AgentDriver, AgentState, Gate, Place } from "../agents/agent.ts";
import { readConfig } from "../platform/config.ts";
import type { Block, Failure, NoticeBlock, PlanBlock, Receipt, TurnEnd, Usage } from "../protocol/blocks.ts";
import { Refusal } from "../protocol/errors.ts";
import type { SessionEvent, TimedEvent } from "../protocol/events.ts";
import type { AgentCapabilities, Capability, Launch, Preset, Recording, SessionInfo } from "../protocol/sessions.ts";
import type { Database } from "../store/database.ts";
import { eventsOfBlocks } from "../transcript/block-events.ts";
import { addUsage, NO_USAGE } from "../transcript/reducer.ts";
import { AgentRunner } from "./agent-runner.ts";
import { resumeOf, resumeOfFork } from "./bookmarks.ts";
import { inFull } from "./excerpts.ts";
import { Importer } from "./importer.ts";
import { type FollowUp, infoOf } from "./info.ts";
import type { History, Rewound } from "./journal.ts";
import { Queue } from "./queue.ts";
import type { Prompt, Roots, SessionRecord } from "./record.ts";
import type { Requests } from "./requests.ts";
import { describeRoots, requirePrimary } from "./roots.ts";
import { SessionStore } from "./session-store.ts";
import { type LikeTurn, Turns } from "./turns.ts";

/** What features can subscribe to, on `Sessions`. Listeners are called at once, and nothing waits for them. */
export interface SessionEvents {
  /** The session's `info()` may be different now. */
  changed: [Session];
  /** A turn that the agent began by itself has no prompt. */
  turnStarted: [Session, Prompt | undefined];
  callEnded: [Session, call: string];
  /** The turn's end is stored, and the next queued prompt has not started yet. */
  turnEnded: [Session, TurnEnd];
  /** The agent and all that it started have been ended, as when the session is stopped. */
  processesEnded: [Session];
  /** The session has left the collection, and its processes have ended. Its rows are erased next. */
  deleted: [Session];
  /** A client has been given the session in a list, with an info that was not first compared with the disk. */
  listed: [Session];
  /** One of the agent's extensions offers this text as the next prompt. */
  promptSuggested: [Session, text: string];
  /** A new session has taken over the work of an old one. */
  handedOver: [old: Session, next: Session];
  /** A client with this environment has begun to show the session. */
  shown: [Session, Launch];
}

/** What sessions need from the features above them. Unlike an event, each of these gives an answer. */
export interface SessionHooks {
  /** Returns the gate for one process of the session's agent. */
  createGate(session: Session): Gate;
  /** Resolves with the files that the ending turn has changed. */
  makeReceipt(session: Session): Promise<Receipt | undefined>;
  /** Resolves once a session that follows a Claude Code transcript has all that the transcript holds. */
  followTranscript(session: Session): Promise<void>;
  /** Resolves with what the model has yet to be told about the work that the session took over, if anything. */
  describeHandover(session: Session): Promise<string | undefined>;
  /** Returns the ids of the other sessions that changed some of the same files. */
  overlapping(session: string): string[];
  /** Returns the fields of the session's info that features keep. */
  describe(session: Session): Partial<SessionInfo>;
  /** Brings what `describe` returns up to date with the disk. Returns nothing to wait for if there is nothing to look at. */
  refresh(sessions: Session[]): Promise<void> | undefined;
}

export interface SessionContext {
  db: Database;
  requests: Requests;
  hooks: SessionHooks;
  events: EventEmitter<SessionEvents>;
}

export type CallUpdate = Omit<Extract<SessionEvent, { type: "tool_updated" }>, "type" | "call">;

export class Session {
  readonly driver: AgentDriver;
  readonly #context: SessionContext;
  readonly #store: SessionStore;
  readonly #importer: Importer;
  readonly #queue: Queue;
  readonly #runner: AgentRunner;
  #presetApplied: Promise<void> | undefined;
  readonly #turns: Turns;
  #background: Pick<SessionInfo, "jobs" | "ports"> = { jobs: [], ports: [] };
  #followUp: FollowUp = {};
  #shownCount = 0;
  #openCount = 0;
  #terminalActivity: string | undefined;
  #importing: Promise<void> | undefined;

  constructor(record: SessionRecord, driver: AgentDriver, context: SessionContext) {
    const { db, requests, hooks, events } = context;
    this.driver = driver;
    this.#context = context;
    this.#store = new SessionStore(db, record);
    this.#importer = new Importer(this.#store, driver.saved);
    this.#queue = new Queue(this.#store);
    this.#runner = new AgentRunner(this.#store, driver, () => ({
      ...hooks.createGate(this),
      beginTurn: (prompt) => this.#turns.beginForAgent(prompt),
      imported: (events) => this.#store.import(events, { unloaded: undefined }),
      steering: () => this.#turns.takeSteering(),
      briefing: () => ({ news: this.#turns.takeBriefing(), standing: describeRoots(this.record) }),
    }));
    this.#turns = new Turns({
      store: this.#store,
      queue: this.#queue,
      runner: this.#runner,
      importer: this.#importer,
      closeRequests: () => requests.closeAllOf(this.id),
      makeReceipt: () => hooks.makeReceipt(this),
      describeHandover: () => hooks.describeHandover(this),
      // The user follows an agent that takes no prompts from us in its own terminal.
      isUnseen: () => this.#shownCount === 0 && driver.capabilities.prompts && !this.record.background,
    });

    const changed = () => this.notifyChanged();
    this.#store.on("changed", changed);
    this.#importer.on("changed", changed);
    this.#runner.on("changed", changed);
    this.#runner.on("state", (state) => this.#turns.storeOrInterrupt(() => this.#storeAgentState(state)));
    this.#runner.on("allEnded", () => events.emit("processesEnded", this));
    this.#runner.on("promptSuggested", (text) => events.emit("promptSuggested", this, text));
    this.#turns.on("activityChanged", changed);
    this.#turns.on("started", (prompt) => events.emit("turnStarted", this, prompt));
    this.#turns.on("callEnded", (call) => events.emit("callEnded", this, call));
    this.#turns.on("ended", (end) => events.emit("turnEnded", this, end));
  }

  // Reading the session.

  get id(): string {
    return this.record.id;
  }

  get record(): Readonly<SessionRecord> {
    return this.#store.record;
  }

  get capabilities(): AgentCapabilities {
    return { ...this.driver.capabilities, ...this.record.advertised };
  }

  get history(): History {
    return this.#store.journal;
  }

  /** Whether the agent may act, which is while a turn runs and is not being ended. */
  get isActive(): boolean {
    return this.#turns.isActive;
  }

  /** What needs no consent during the running turn, as `awb run --allow` asked. */
  get allowedThisTurn(): Capability[] {
    return this.#turns.allowed;
  }

  /** The hosts that need no consent during the running turn, as `awb run --allow-host` asked. */
  get hostsAllowedThisTurn(): string[] {
    return this.#turns.allowedHosts;
  }

  /** The environment that the agent was last started with. */
  get env(): Launch["env"] {
    return this.#runner.env;
  }

  /** What the last client that prompted the session gave it to start its agent with. It is lost with the daemon. */
  get launch(): Launch {
    return this.#runner.launch;
  }

  /** Whether the session may have processes to end or state to store before the daemon can leave it alone. */
  get needsCleanUp(): boolean {
    const { spawned, queue } = this.record;
    return spawned || this.#turns.isBusy || queue.some(({ paused }) => !paused) || this.#store.hasUnstoredEvents;
  }

  /** Returns the session as clients see it. */
  info(): SessionInfo {
    const { isLive, statuses, widgets, problem } = this.#runner;
    const { capabilities } = this;
    const state = {
      live: isLive && capabilities.prompts,
      shown: this.#shownCount > 0,
      heldElsewhere: this.#importer.isOpenElsewhere,
      activity: this.#turns.activity ?? this.#terminalActivity,
      statuses,
      widgets,
      ...this.#background,
      ...this.#followUp,
      problem,
      capabilities,
      ...this.#context.hooks.describe(this),
    };
    return infoOf(this.record, state, this.#queue, this.#context.requests.list(this.id).length > 0);
  }

  /** Tells clients to look at the session again, after a change that its record does not hold, such as a root's deletion. */
  notifyChanged(): void {
    if (!this.#store.isSealed) this.#context.events.emit("changed", this);
  }

  // Running turns.

  /** Starts a turn, or queues the prompt while something else runs. A prompt whose id was taken before is ignored. */
  prompt(prompt: Prompt, launch: Launch): void {
    if (this.#queue.hasTaken(prompt.id)) return;
    // A paused prompt is only kept, so it is taken even while it could not run.
    if (!prompt.paused || this.driver.refusal) this.#prepareToRun(launch);
    this.#queue.add({ ...prompt, steer: prompt.steer && this.capabilities.steer });
    if (!prompt.paused) this.#turns.advance();
  }

  /** The operations on one queued prompt. None of them can start a turn. */
  get queue(): Pick<Queue, "find" | "findFor" | "isBeingEdited" | "hasTaken" | "take" | "move"> {
    return this.#queue;
  }

  /** Keeps a queued prompt, and all behind it, from running while `editor` has it open. */
  beginEdit(id: string, editor: object): void {
    this.#queue.beginEdit(id, editor);
    this.notifyChanged();
  }

  /** Lets the queue go on. If the edit `isAbandoned`, the user may not want the old text to run, so the queue is paused. */
  endEdit(id: string, isAbandoned = false): void {
    if (!this.#queue.endEdit(id)) return;
    if (isAbandoned && this.record.queue.some((prompt) => prompt.id === id && !prompt.paused)) this.#queue.pauseAll();
    this.notifyChanged();
    this.#turns.advance();
  }

  /** Changes a queued prompt's content. */
  updateQueued(id: string, fields: Partial<Omit<Prompt, "id" | "paused">>): Prompt {
    return this.#queue.update(id, fields);
  }

  /** Lets the paused prompt with this id run, or all of them. */
  sendQueued(id: string | undefined, launch: Launch): void {
    this.#prepareToRun(launch);
    this.#queue.resume(id);
    this.#turns.advance();
  }

  /** Asks the agent to end its turn. Resolves once the turn has ended, with the queued prompts that this has paused. */
  abort(outcome: "aborted" | "rejected" = "aborted"): Promise<Prompt[]> {
    return this.#turns.abort(outcome);
  }

  /** Ends the turn and every process of the session, at the user's wish. */
  stop(): Promise<void> {
    return this.#turns.stop();
  }

  /** Ends the turn and every process of the session, because of `failure`. */
  interrupt(failure: Failure): Promise<void> {
    return this.#turns.interrupt(failure);
  }

  /** Resolves once the running turn, if there is one, has ended. */
  whenTurnEnds(): Promise<void> {
    return this.#turns.whenEnded();
  }

  /** Runs `work`, which may take long, in place of a turn. `activity` names it for the user, such as "rewinding". */
  exclusively<T>(activity: string, work: (signal: AbortSignal) => Promise<T>, likeTurn?: LikeTurn): Promise<T> {
    return this.#turns.exclusively(activity, work, likeTurn);
  }

  /** Runs `work` as `exclusively` does. With no `activity`, it only checks that nothing runs now, which is enough for a preview. */
  async betweenTurns<T>(activity: string | false, work: () => Promise<T>): Promise<T> {
    if (activity) return this.exclusively(activity, work);
    this.#turns.requireIdle();
    return work();
  }

  /** Returns all that a running call has printed, if the agent keeps more of it than the history shows. */
  outputOf(call: string): string | undefined {
    return this.#runner.readyAgent?.outputOf?.(call);
  }

  // Starting and ending the agent's process.

  /** Gives `work` the agent, and starts it first if needed. A failure to start also shows as the session's `problem`. */
  async withAgent<T>(launch: Launch, work: (agent: Agent) => Promise<T>): Promise<T> {
    if (this.#importer.isRunning || this.#importer.hasLongImport) await this.importSessionFile();
    this.requireNoOtherWriter();
    if (!this.#runner.isLive) this.#runner.launch = launch;
    try {
      return await work(await this.#runner.acquire());
    } finally {
      if (!this.#turns.isRunning) this.#runner.releaseWhenIdle();
    }
  }

  /** Has the agent send the turns of a conversation that began in its own terminal, unless the history has them. */
  async load(launch: Launch): Promise<void> {
    if (this.record.unloaded) await this.withAgent(launch, async () => {});
  }

  /** Ends planning, once the user has approved a plan that was proposed through our own tool. */
  async leavePlanMode(): Promise<void> {
    await this.#runner.readyAgent?.leavePlanMode?.();
  }

  /** Ends the agent's process now. Its background jobs go on. */
  releaseAgent(): Promise<void> {
    return this.#runner.release();
  }

  /** Ends the agent's process, at once or after the running turn, so that the next turn gets a new one. */
  restartAgent(): void {
    this.#turns.restartAgent();
  }

  /** Ends the agent, and runs `work` at a moment when no process of ours has the agent's session file open. */
  async withoutAgent<T>(work: () => T): Promise<T> {
    do await this.#runner.release();
    while (this.#runner.isLive);
    return work();
  }

  /** Ends the agent, and brings its session file to a format in which the conversation can be moved. */
  prepareToMove(): Promise<void> {
    return this.withoutAgent(() => {
      const { pointer } = this.record;
      if (!pointer) return;
      const before = this.driver.saved.end(pointer.ref);
      this.driver.saved.upgrade?.(pointer.ref);
      if (this.driver.saved.end(pointer.ref) !== before) this.#store.update({ pointer: this.#importer.pointerAtEnd() });
    });
  }

  /** Runs `work` as `withoutAgent` does, but throws if a turn runs or another program has the session file open. */
  async whileIdleWithoutAgent<T>(work: () => T): Promise<T> {
    do {
      this.#turns.requireIdle();
      this.requireNoOtherWriter();
      await this.#runner.release();
    } while (this.#turns.isBusy || this.#runner.isLive);
    return work();
  }

  // Changing the record and the history.

  rename(name: string): void {
    this.#store.update({ name, pendingSync: { ...this.record.pendingSync, name: true } });
  }

  /** Makes a new session the one that goes on with the work of its `predecessors`. */
  takeOver(fields: Pick<SessionRecord, "title" | "name" | "worktree" | "predecessors">): void {
    this.#store.update({ ...fields, createdAt: Date.now(), updatedAt: Date.now() });
  }

  setArchived(isArchived: boolean): void {
    this.#store.update(isArchived ? { archived: true, unread: false } : { archived: undefined });
  }

  /** Makes every later write throw, so that work which is still under way cannot bring a deleted session back. */
  seal(): void {
    this.#store.isSealed = true;
  }

  /** Makes a background session an ordinary one, which is listed and has the preset of a new session. */
  leaveBackground(): void {
    if (!this.record.background) return;
    this.#store.update({ background: undefined });
    this.setPreset(readConfig().preset);
  }

  setPreset(preset: Preset): void {
    this.setRoots({}, preset);
  }

  /** A `preset` is stored in the same write, so that new folders never run under consent that was given for the old ones. */
  setRoots(roots: Roots, preset: Preset = this.record.preset): void {
    const agent = this.#runner.readyAgent;
    const isOutdated = preset !== this.record.preset && !agent;
    this.#store.update({ ...roots, preset, ...(isOutdated && { sandbox: undefined }) });
    this.#presetApplied = agent?.presetChanged?.();
  }

  /** Takes the session to another checkout. `inTransaction` can write other tables along with that. */
  move(fields: Roots & Place["resume"] & Pick<SessionRecord, "briefing">, inTransaction: () => void): void {
    this.#store.import([], fields, inTransaction);
  }

  /** Resolves once `info()` says whether commands are sandboxed under the latest preset. */
  async presetApplied(): Promise<void> {
    await this.#presetApplied;
  }

  /** Stores how the agent's changes are known. With `isObstructed`, the agent is never run under an observer again. */
  setRecording(recording: Recording, isObstructed = false): void {
    const fields = { recording, ...(isObstructed && { observerObstacle: recording.reason }) };
    this.#store.keepInMemoryOnFailure(() => this.#store.update(fields));
  }

  /** Adds a line to the history. It never throws: a full disk must not make the work that it reports look failed. */
  addNotice(level: NoticeBlock["level"], text: string): void {
    this.#store.keepInMemoryOnFailure(() => this.#store.add({ type: "notice", level, text }));
  }

  /** Shows a step that the daemon runs between turns, such as a worktree's set-up. Like `addNotice`, it never throws. */
  addStep(event: Extract<SessionEvent, { call: string }>): void {
    this.#store.keepInMemoryOnFailure(() => this.#store.add(event));
  }

  /** Adds a check to the history, or changes one. Like `addNotice`, it never throws. */
  showCheck(check: Omit<Extract<SessionEvent, { type: "check" }>, "type">): void {
    this.#store.keepInMemoryOnFailure(() => this.#store.add({ type: "check", ...check }));
  }

  /** Counts tokens and cost that were spent for the session outside its turns. */
  addUsage(spent: Usage): void {
    const usage = addUsage(this.record.usage ?? NO_USAGE, spent);
    this.#store.keepInMemoryOnFailure(() => this.#store.update({ usage }));
  }

  /** Has the model told `text` along with the next prompt. */
  tellModel(text: string): void {
    const briefing = [...(this.record.briefing ?? []), text];
    this.#store.keepInMemoryOnFailure(() => this.#store.update({ briefing }));
  }

  /** Changes how a tool call of the running turn shows in the history. */
  updateCall(call: string, fields: CallUpdate): void {
    this.#store.add({ type: "tool_updated", call, ...fields });
  }

  /** Adds a plan to the running turn, or changes the one that is waiting. */
  showPlan(plan: Pick<PlanBlock, "text" | "status" | "review">): void {
    this.#store.add({ type: "plan", ...plan });
  }

  /** Rewinds the history, once the agent's session file has been moved to match. `inTransaction` can write other tables along with it. */
  replaceTurns(event: Rewound, restored: Block[], resume: Place["resume"], inTransaction: () => void): void {
    const pendingSync = { ...this.record.pendingSync, choices: true };
    this.#store.replaceTurns(
      event,
      restored,
      { pointer: this.#importer.pointerAtEnd(), pendingSync, ...(resume && resumeOf(resume)) },
      inTransaction,
    );
  }

  // Importing turns that ran without us.

  get isImporting(): boolean {
    return this.#importer.isRunning;
  }

  /** Imports the agent's session file without yielding, and starts catching up with a followed transcript. */
  importNow(): void {
    this.#importIfIdle();
    void this.#context.hooks.followTranscript(this);
  }

  /** Runs `work` once the agent's session file is imported. That is at once, unless the import is long and has to yield. */
  afterImport<T>(work: () => T): T | Promise<T> {
    const finish = () => {
      this.importNow();
      return work();
    };
    return this.#importer.isRunning || this.#importer.hasLongImport ? this.importSessionFile().then(finish) : finish();
  }

  /** Imports the agent's session file in slices, between which other work runs. All callers share one import. */
  importSessionFile(): Promise<void> {
    this.#importing ??= this.#importInSlices().finally(() => {
      this.#importing = undefined;
    });
    return this.#importing;
  }

  /** Resolves once the history is complete, from the agent's session file or from a followed transcript. It never blocks. */
  async importEverything(): Promise<void> {
    await this.importSessionFile();
    await this.#context.hooks.followTranscript(this);
  }

  /** Fills a new fork's history from its copy of the session file, or else from the original's, and gives it the original's name and model. */
  async importFork(original: Session): Promise<void> {
    const { title, name = title, provider, model, thinking, pendingSync } = original.record;
    while (this.#importer.importSlice(true)) await yieldToEventLoop();
    if (!this.capabilities.tree) {
      const blocks = original.history.blocks(1).map((block) => inFull(this.#context.db, block));
      this.#store.import(eventsOfBlocks(blocks), resumeOfFork(original.record));
    }
    this.#store.update({ provider, model, thinking, pendingSync });
    this.rename(`${name} (fork)`);
  }

  /** Adds turns that a feature has read from the agent's files itself. `inTransaction` can write other tables along with them. */
  importTurns(
    events: TimedEvent[],
    fields?: Partial<Pick<SessionRecord, "name" | "cwd" | "unread" | "lastTurn">>,
    inTransaction?: () => void,
  ): void {
    this.#store.import(events, fields, inTransaction);
  }

  /** Records when the agent's session file last grew, without importing it. */
  setUpdatedAt(updatedAt: number): void {
    this.#store.update({ updatedAt });
  }

  /** Returns the last turns of the agent's session file, but only if importing the rest would keep a user waiting. */
  previewTail(): Block[] | undefined {
    return this.#importer.previewTail();
  }

  /** Throws while another program has the agent's session file open, because that file must never get a second writer. */
  requireNoOtherWriter(): void {
    this.importNow();
    if (!this.#importer.isOpenElsewhere) return;
    const remedy = `Quit that, or fork it: :AgentWorkbenchFork or \`awb fork ${this.id}\`.`;
    throw new Refusal(`This session is open in another ${this.record.agent}. ${remedy}`);
  }

  // Knowing who looks at the session.

  get isShown(): boolean {
    return this.#shownCount > 0;
  }

  /** Whether an editor has a chat for the session, on screen or hidden. */
  get isOpen(): boolean {
    return this.#openCount > 0;
  }

  /** Marks the session as read, and as on a screen until the returned function is called. */
  markShown(): () => void {
    if (this.record.unread) this.#store.update({ unread: false });
    this.#shownCount++;
    return () => this.#shownCount--;
  }

  /** Marks the session as open in an editor until the returned function is called. */
  markOpen(): () => void {
    this.#openCount++;
    return () => {
      // An agent that was only started ahead of a first prompt has no use once its last chat has closed.
      if (--this.#openCount === 0 && !this.record.title) this.restartAgent();
    };
  }

  /** Sets the words for what the agent is doing in a terminal of its own. */
  setTerminalActivity(activity: string | undefined): void {
    if (activity !== this.#terminalActivity) this.notifyChanged();
    this.#terminalActivity = activity;
  }

  /** Sets the background jobs and ports that are listed with the session. */
  setJobs(jobs: SessionInfo["jobs"], ports: SessionInfo["ports"]): void {
    if (isDeepStrictEqual({ jobs, ports }, this.#background)) return;
    this.#background = { jobs, ports };
    this.notifyChanged();
  }

  /** Sets what clients are told about a wait or a hand-over. */
  setFollowUp(fields: FollowUp): void {
    this.#followUp = { ...this.#followUp, ...fields };
    this.notifyChanged();
  }

  /** Frees the history's memory if nothing has used it since the last call. */
  evictHistory(): void {
    if (!this.#importer.isRunning) this.#store.evictJournal();
  }

  #prepareToRun(launch: Launch): void {
    if (this.driver.refusal) throw new Refusal(this.driver.refusal);
    requirePrimary(this.record);
    this.requireNoOtherWriter();
    this.#runner.launch = launch;
  }

  async #importInSlices(): Promise<void> {
    // A running agent could add to the history between two slices, so then the import does not yield.
    if (this.#runner.isLive) this.#importIfIdle();
    else while (!this.#turns.isBusy && !this.#runner.isLive && this.#importer.importSlice()) await yieldToEventLoop();
  }

  /** An idle agent would not know of the imported turns, so its process is ended. */
  #importIfIdle(): void {
    if (!this.#turns.isBusy && this.#importer.importAll()) void this.#runner.release();
  }

  #storeAgentState({ ref, name: reported, ...rest }: AgentState): void {
    const { name, pendingSync, pastConversations: past } = this.record;
    const isOursNewer = pendingSync?.name && reported !== name?.trim();
    const naming = isOursNewer ? { pendingSync: { name: true } } : { name: reported ?? name, pendingSync: undefined };
    const { conversation } = rest;
    const pastConversations = conversation ? [...new Set([...(past ?? []), conversation])] : past;
    this.#store.update({ ...rest, ...naming, pastConversations, pointer: this.#importer.pointerAtEnd(ref) });
  }
}
