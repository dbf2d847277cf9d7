// Holds a session's agent process: at most one at a time, started on demand and released when long idle.

import { stripVTControlCharacters } from "node:util";
import {
  type Agent,
  type AgentDriver,
  type AgentHost,
  type Display,
  type StartOptions,
  StoppedWhileStarting,
  type Verdict,
} from "../agents/agent.ts";
import { warning } from "../agents/notices.ts";
import { readConfig } from "../platform/config.ts";
import { endProcessesOf, OWNER_VARIABLE } from "../platform/end-processes.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Launch, SessionInfo } from "../protocol/sessions.ts";
import { requirePrimary } from "./roots.ts";
import type { SessionStore } from "./session-store.ts";

const RELEASED: Verdict = { allowed: false, message: "The session was stopped." };

export class AgentRunner {
  /** How the next process is started. */
  launch: Launch = { env: {} };
  /** Why the last one could not be. */
  problem: string | undefined;
  /** Of the process that was started last. */
  env: Record<string, string> = {};
  statuses: SessionInfo["statuses"] = [];
  widgets: SessionInfo["widgets"] = [];
  readonly #ledger: SessionStore;
  readonly #driver: AgentDriver;
  readonly #host: AgentHost;
  readonly #onChange: () => void;
  #run: { agent?: Agent; ready?: Promise<Agent> } | undefined;
  #gone: Promise<void> = Promise.resolve();
  #idleMs = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(ledger: SessionStore, driver: AgentDriver, host: AgentHost, onChange: () => void) {
    this.#ledger = ledger;
    this.#driver = driver;
    this.#host = host;
    this.#onChange = onChange;
  }

  get live(): boolean {
    return this.#run !== undefined;
  }

  /** The agent, once it can take a prompt. `model` counts only if it has to be started. */
  async acquire(model?: string): Promise<Agent> {
    try {
      requirePrimary(this.#ledger.record);
      clearTimeout(this.#idleTimer);
      return await (this.#run?.ready ?? this.#start(model));
    } catch (error) {
      if (!(error instanceof StoppedWhileStarting)) this.problem = messageOf(error);
      this.#onChange();
      throw error;
    }
  }

  releaseWhenIdle(): void {
    clearTimeout(this.#idleTimer);
    if (this.live) this.#idleTimer = setTimeout(() => void this.release(), this.#idleMs);
  }

  keep(): void {
    clearTimeout(this.#idleTimer);
  }

  /** Ends the agent alone. A server that it started in the background goes on. */
  release(): Promise<void> {
    clearTimeout(this.#idleTimer);
    const run = this.#run;
    this.#run = undefined;
    [this.statuses, this.widgets] = [[], []];
    this.#gone = this.#gone.then(() => run?.agent?.close());
    if (run) this.#onChange();
    return this.#gone;
  }

  /** Ends the agent and everything that it started. */
  endAll(): Promise<void> {
    this.#gone = this.release().then(() => endProcessesOf(this.#ledger.record.id));
    return this.#gone;
  }

  #start(model: string | undefined): Promise<Agent> {
    const options = this.#optionsFor(model);
    this.problem = undefined;
    this.#ledger.update({ spawned: true });
    this.#warnIfRecordIsGone();
    this.#idleMs = readConfig().idle_minutes * 60_000;
    const run: { agent?: Agent; ready?: Promise<Agent> } = {};
    const isCurrent = () => this.#run === run;
    this.#run = run;
    run.ready = this.#gone.then(async () => {
      try {
        if (!isCurrent()) throw new StoppedWhileStarting();
        this.env = options.launch.env;
        run.agent = this.#driver.start(options, this.#hostWhile(isCurrent));
        await run.agent.ready;
        return run.agent;
      } catch (error) {
        if (!isCurrent()) throw new StoppedWhileStarting();
        void this.release();
        throw error;
      }
    });
    this.#onChange();
    return run.ready;
  }

  #optionsFor(asked: string | undefined): StartOptions {
    const { id, cwd, name, pointer, conversation, turns, untold, provider, model, thinking, mode } =
      this.#ledger.record;
    // An agent saves no choice before its first answer.
    const isInItsRecord = pointer && turns > 0 && !untold?.choices;
    return {
      cwd,
      name,
      model: asked,
      ref: pointer?.ref ?? conversation,
      previous: isInItsRecord ? {} : { provider, model, thinking, mode },
      launch: { ...this.launch, env: { ...this.launch.env, [OWNER_VARIABLE]: id, PWD: cwd } },
    };
  }

  #warnIfRecordIsGone(): void {
    const { pointer, lastTurn } = this.#ledger.record;
    const hadTurns = pointer?.cursor || lastTurn?.outcome === "completed";
    if (pointer && hadTurns && this.#driver.saved.end(pointer.ref) === 0)
      this.#ledger.add(
        warning(`${pointer.ref} is gone or was never saved, so the model starts without the turns above.`),
      );
  }

  #display(display: Display): void {
    if (display.kind === "prompt") {
      this.#host.display(display);
      return;
    }
    const { key } = display;
    const inPlace = <T extends { key: string }>(all: T[], item: T | undefined) =>
      [...all.filter((other) => other.key !== key), ...(item ? [item] : [])].sort((a, b) => a.key.localeCompare(b.key));
    if (display.kind === "status") {
      this.statuses = inPlace(
        this.statuses,
        display.text ? { key, text: stripVTControlCharacters(display.text) } : undefined,
      );
    } else {
      const lines = display.lines?.map(stripVTControlCharacters);
      this.widgets = inPlace(this.widgets, lines && { key, lines, below: display.below });
    }
    this.#onChange();
  }

  /** A released agent may talk on until it has exited. That must not reach the session. */
  #hostWhile(isCurrent: () => boolean): AgentHost {
    const host = this.#host;
    return {
      emit: (event) => isCurrent() && host.emit(event),
      report: (state) => isCurrent() && host.report(state),
      died: (cause) => isCurrent() && host.died(cause),
      briefing: () => (isCurrent() ? host.briefing() : {}),
      steering: () => (isCurrent() ? host.steering() : undefined),
      display: (display) => isCurrent() && this.#display(display),
      trust: async (resources, signal) => (isCurrent() ? host.trust(resources, signal) : undefined),
      permit: async (call) => (isCurrent() ? host.permit(call) : RELEASED),
      edit: async (proposal) => (isCurrent() ? host.edit(proposal) : RELEASED),
      tool: async (call) => (isCurrent() ? host.tool(call) : RELEASED),
      standBy: async () => (isCurrent() ? host.standBy() : undefined),
      unasked: (call) => isCurrent() && host.unasked(call),
      launch: (words, options) => host.launch(words, options),
      toolServer: () => host.toolServer(),
      unsaved: (path) => host.unsaved(path),
      question: async (question, signal) => (isCurrent() ? host.question(question, signal) : undefined),
    };
  }
}
