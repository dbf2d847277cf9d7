// Runs a session's agent: at most one process at a time, started on demand and ended when it has long been idle.
import { EventEmitter } from "node:events";
import { stripVTControlCharacters } from "node:util";
import {
  type Agent,
  type AgentDriver,
  type AgentHost,
  type AgentState,
  type Display,
  type Gate,
  type StartOptions,
  StoppedWhileStarting,
  type Verdict,
} from "../agents/agent.ts";
import { warning } from "../agents/notices.ts";
import { readConfig } from "../platform/config.ts";
import { endProcessesOf, OWNER_VARIABLE } from "../platform/end-processes.ts";
import { messageOf } from "../protocol/errors.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Launch, SessionInfo } from "../protocol/sessions.ts";
import { requirePrimary } from "./roots.ts";
import type { SessionStore } from "./session-store.ts";

const RELEASED: Verdict = { allowed: false, message: "The session was stopped." };

/** Everything that an agent asks and waits for. What it only reports becomes the runner's events. */
export type AgentServices = Gate & Pick<AgentHost, "briefing" | "steering" | "beginTurn" | "imported">;

interface RunnerEvents {
  /** One of the runner's public fields has changed. */
  changed: [];
  event: [SessionEvent];
  state: [AgentState];
  /** The process ended without being released. */
  died: [cause: string];
  /** The agent and every process that it started have been ended. */
  allEnded: [];
  /** One of the agent's extensions offers this text as the next prompt. */
  promptSuggested: [text: string];
}

/** One process of the agent, from the moment that it is wanted. */
interface Run {
  agent?: Agent;
  starting?: Promise<Agent>;
  isReady?: boolean;
}

export class AgentRunner extends EventEmitter<RunnerEvents> {
  /** The environment and options with which the next process is started. */
  launch: Launch = { env: {} };
  /** Why the last process could not be started. */
  problem: string | undefined;
  /** The environment of the process that was started last. */
  env: Record<string, string> = {};
  statuses: SessionInfo["statuses"] = [];
  widgets: SessionInfo["widgets"] = [];
  readonly #store: SessionStore;
  readonly #driver: AgentDriver;
  readonly #createServices: () => AgentServices;
  #run: Run | undefined;
  /** Resolves once the previous process is gone. */
  #gone: Promise<void> = Promise.resolve();
  #idleMs = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  /** `createServices` is called once for each process. */
  constructor(store: SessionStore, driver: AgentDriver, createServices: () => AgentServices) {
    super();
    this.#store = store;
    this.#driver = driver;
    this.#createServices = createServices;
  }

  /** Whether an agent runs or is starting. */
  get isLive(): boolean {
    return this.#run !== undefined;
  }

  /** The agent, if it runs and has finished starting. */
  get readyAgent(): Agent | undefined {
    return this.#run?.isReady ? this.#run.agent : undefined;
  }

  /** Resolves with the agent once it can take a prompt. `model` is used only if the agent has to be started. */
  async acquire(model?: string): Promise<Agent> {
    try {
      requirePrimary(this.#store.record);
      this.cancelIdleRelease();
      return await (this.#run?.starting ?? this.#start(model));
    } catch (error) {
      if (!(error instanceof StoppedWhileStarting)) this.problem = messageOf(error);
      this.emit("changed");
      throw error;
    }
  }

  releaseWhenIdle(): void {
    this.cancelIdleRelease();
    if (this.isLive) this.#idleTimer = setTimeout(() => void this.release(), this.#idleMs);
  }

  cancelIdleRelease(): void {
    clearTimeout(this.#idleTimer);
  }

  /** Ends the agent's own process. A server that the agent started in the background goes on. */
  release(): Promise<void> {
    this.cancelIdleRelease();
    const run = this.#run;
    this.#run = undefined;
    [this.statuses, this.widgets] = [[], []];
    this.#gone = this.#gone.then(() => run?.agent?.close());
    if (run) this.emit("changed");
    return this.#gone;
  }

  /** Ends the agent and every process that it started. */
  endAll(): Promise<void> {
    this.#gone = this.release()
      .then(() => endProcessesOf(this.#store.record.id))
      .then(() => void this.emit("allEnded"));
    return this.#gone;
  }

  #start(model: string | undefined): Promise<Agent> {
    const options = this.#optionsFor(model);
    this.problem = undefined;
    this.#store.update({ spawned: true });
    this.#warnIfSessionFileIsGone();
    this.#idleMs = readConfig().idle_minutes * 60_000;
    const run: Run = {};
    const isCurrent = () => this.#run === run;
    this.#run = run;
    run.starting = this.#gone.then(async () => {
      try {
        if (!isCurrent()) throw new StoppedWhileStarting();
        this.env = options.launch.env;
        run.agent = this.#driver.start(options, this.#hostWhile(isCurrent));
        await run.agent.ready;
        run.isReady = true;
        return run.agent;
      } catch (error) {
        if (!isCurrent()) throw new StoppedWhileStarting();
        void this.release();
        throw error;
      }
    });
    this.emit("changed");
    return run.starting;
  }

  #optionsFor(askedModel: string | undefined): StartOptions {
    const { id, cwd, name, pointer, conversation, turns, pendingSync, provider, model, thinking, mode } =
      this.#store.record;
    const { bookmark, unloaded, totalCost, usage } = this.#store.record;
    // An agent saves its model and thinking level only with its first answer.
    const hasSavedChoices = pointer && turns > 0 && !pendingSync?.choices;
    return {
      cwd,
      name,
      model: askedModel,
      ephemeral: this.#store.record.background === "aside",
      ref: pointer?.ref ?? conversation,
      bookmark,
      unloaded,
      totalCost: totalCost ?? usage?.cost,
      previous: hasSavedChoices ? { mode } : { provider, model, thinking, mode },
      launch: { ...this.launch, env: { ...this.launch.env, [OWNER_VARIABLE]: id, PWD: cwd } },
    };
  }

  #warnIfSessionFileIsGone(): void {
    const { pointer, lastTurn } = this.#store.record;
    const hadTurns = pointer?.cursor || lastTurn?.outcome === "completed";
    if (pointer && hadTurns && this.#driver.saved.end(pointer.ref) === 0)
      this.#store.add(
        warning(`${pointer.ref} is gone or was never saved, so the model starts without the turns above.`),
      );
  }

  #display(display: Display): void {
    if (display.kind === "prompt") {
      this.emit("promptSuggested", display.text);
      return;
    }
    const { key } = display;
    const replacing = <T extends { key: string }>(all: T[], item: T | undefined) =>
      [...all.filter((other) => other.key !== key), ...(item ? [item] : [])].sort((a, b) => a.key.localeCompare(b.key));
    if (display.kind === "status") {
      const status = display.text ? { key, text: stripVTControlCharacters(display.text) } : undefined;
      this.statuses = replacing(this.statuses, status);
    } else {
      const lines = display.lines?.map(stripVTControlCharacters);
      this.widgets = replacing(this.widgets, lines && { key, lines, below: display.below });
    }
    this.emit("changed");
  }

  /** A released agent may go on talking until it has exited, so this host ignores it once `isCurrent` is false. */
  #hostWhile(isCurrent: () => boolean): AgentHost {
    const services = this.#createServices();
    return {
      ...services,
      emit: (event) => isCurrent() && this.emit("event", event),
      report: (state) => isCurrent() && this.emit("state", state),
      died: (cause) => isCurrent() && this.emit("died", cause),
      display: (display) => isCurrent() && this.#display(display),
      briefing: () => (isCurrent() ? services.briefing() : {}),
      steering: () => (isCurrent() ? services.steering() : undefined),
      beginTurn: async (prompt) => isCurrent() && services.beginTurn(prompt),
      imported: (events) => isCurrent() && services.imported(events),
      plan: async (text) => (isCurrent() ? services.plan(text) : RELEASED),
      questions: async (...asked) => (isCurrent() ? services.questions(...asked) : undefined),
      trust: async (resources, signal) => (isCurrent() ? services.trust(resources, signal) : undefined),
      permit: async (call) => (isCurrent() ? services.permit(call) : RELEASED),
      confineUnasked: async (call) => (isCurrent() ? services.confineUnasked(call) : RELEASED),
      edit: async (proposal) => (isCurrent() ? services.edit(proposal) : RELEASED),
      tool: async (call) => (isCurrent() ? services.tool(call) : RELEASED),
      prepareRecording: async () => (isCurrent() ? services.prepareRecording() : undefined),
      announced: (call) => isCurrent() && services.announced(call),
      question: async (question, signal) => (isCurrent() ? services.question(question, signal) : undefined),
    };
  }
}
