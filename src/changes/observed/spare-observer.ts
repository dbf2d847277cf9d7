// Keeps one observer loaded ahead of need, because an agent cannot start until its observer has. When the last two agents
// had the same standby, the spare observer also runs that standby, so that the next such agent is loaded too.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { AgentProcess, Standby } from "../../agents/process.ts";
import { readConfig } from "../../platform/config.ts";
import { ObserverProcess } from "./observer-process.ts";

/** A spare that no agent has needed for this long is ended, to give its memory back. */
const LIFETIME_MS = 30 * 60_000;
/** A standby whose process has not started after this long is not used, so that no session waits for it. */
const START_LIMIT_MS = 5000;

interface Spare {
  observer: ObserverProcess;
  standby?: Standby;
  /** Resolves with the standby's process, or with undefined if it could not be started in time. */
  started?: Promise<AgentProcess | undefined>;
}

async function start(observer: ObserverProcess, { words, env }: Standby): Promise<AgentProcess | undefined> {
  const tooLate = sleep(START_LIMIT_MS, { refused: "it took too long" }, { ref: false });
  const started = await Promise.race([observer.startAgent(words, { cwd: "/", env }), tooLate]);
  return "refused" in started ? undefined : started;
}

async function end({ observer, started }: Spare): Promise<void> {
  (await started)?.kill("SIGKILL");
  observer.abandon();
  await observer.ended;
}

const areSame = (a?: Standby, b?: Standby) => a && b && isDeepStrictEqual([a.words, a.env], [b.words, b.env]);

export class SpareObserver {
  #spare: Spare | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** The standby, if any, of each of the last two agents. */
  #recent: (Standby | undefined)[] = [];
  #isClosed = false;

  /** Returns an observer. If it was running this standby, `agent` is that process, and otherwise it has no agent yet. */
  async take(standby: Standby | undefined): Promise<{ observer: ObserverProcess; agent?: AgentProcess }> {
    const spare = this.#spare;
    this.#spare = undefined;
    clearTimeout(this.#timer);
    this.#recent = [...this.#recent.slice(-1), standby];
    if (spare && !spare.standby) return { observer: spare.observer };
    const agent = areSame(spare?.standby, standby) && (await spare?.started);
    if (spare && agent && standby?.assign(agent)) return { observer: spare.observer, agent };
    if (spare) void end(spare);
    return { observer: new ObserverProcess() };
  }

  /** Starts a spare if there is none. A daemon that has started only one agent, as for a script, keeps none. */
  prepare(): void {
    if (this.#isClosed || this.#spare || this.#recent.length < 2) return;
    const standby = areSame(...this.#recent) ? this.#recent[1] : undefined;
    const observer = new ObserverProcess({ isSpare: true });
    const spare = { observer, standby, started: standby && start(observer, standby) };
    this.#spare = spare;
    // A standby takes as much memory as an idle agent, and so is kept no longer than one.
    const lifetime = standby ? readConfig().idle_minutes * 60_000 : LIFETIME_MS;
    this.#timer = setTimeout(() => this.#forget(spare), lifetime).unref();
    void observer.ended.then(() => this.#forget(spare));
  }

  /** Starts no more spares, and resolves once the current one has ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#spare) await this.#forget(this.#spare);
  }

  async #forget(spare: Spare): Promise<void> {
    if (this.#spare !== spare) return;
    this.#spare = undefined;
    await end(spare);
  }
}
