// Keeps one observer loaded ahead of need, because an agent cannot start until its observer has. When the last two agents
// had the same standby, the spare observer also runs that standby, so that the next such agent is loaded too.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { AgentProcess, Standby } from "../../agents/process.ts";
import { readConfig } from "../../platform/config.ts";
import { ObserverProcess } from "./observer-process.ts";

/** A spare that no agent has needed for this long is ended, to give its memory back. */
const LIFETIME_MS = 30 * 60_000;
/** The spare that a daemon starts with is ended sooner, because the daemon may have been started only to list sessions. */
const FIRST_LIFETIME_MS = 10_000;
/** A standby is not started at once, because a script's next command would come before it had loaded. */
const STANDBY_DELAY_MS = 500;
/** A standby whose process has not started after this long is not used, so that no session waits for it. */
const START_LIMIT_MS = 5000;

interface Spare {
  observer: ObserverProcess;
  standby?: Standby;
  /** Resolves with the standby's process, or with undefined if it could not be started in time. */
  started?: Promise<AgentProcess | undefined>;
}

async function startStandby(observer: ObserverProcess, { words, env }: Standby): Promise<AgentProcess | undefined> {
  const tooLate = sleep(START_LIMIT_MS, { refused: "it took too long" }, { ref: false });
  const started = await Promise.race([observer.startAgent(words, { cwd: "/", env }), tooLate]);
  return "refused" in started ? undefined : started;
}

async function endSpare({ observer, started }: Spare): Promise<void> {
  if (started) (await started)?.kill("SIGKILL");
  else observer.kill();
  observer.abandon();
  await observer.ended;
}

const isSameStandby = (a?: Standby, b?: Standby) => a && b && isDeepStrictEqual([a.words, a.env], [b.words, b.env]);

export class SpareObserver {
  #spare: Spare | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** The standby, if any, of each of the last two agents. */
  #recentStandbys: (Standby | undefined)[] = [];
  #isClosed = false;

  /** Returns an observer. If it was running this standby, `agent` is that process, and otherwise it has no agent yet. */
  async take(
    standby: Standby | undefined,
  ): Promise<{ observer: ObserverProcess; agent?: AgentProcess; wasSpare: boolean }> {
    const spare = this.#spare;
    this.#spare = undefined;
    clearTimeout(this.#timer);
    this.#recentStandbys = [...this.#recentStandbys.slice(-1), standby];
    if (spare && !spare.standby) return { observer: spare.observer, wasSpare: true };
    const agent = isSameStandby(spare?.standby, standby) && (await spare?.started);
    if (spare && agent && standby?.assign(agent)) return { observer: spare.observer, agent, wasSpare: true };
    if (spare) void endSpare(spare);
    return { observer: new ObserverProcess(), wasSpare: false };
  }

  /** Starts a spare while the daemon itself starts, since a daemon is most often started for a session. */
  prepareFirst(): void {
    const spare = this.#keep(new ObserverProcess());
    this.#after(FIRST_LIFETIME_MS, () => this.#forget(spare));
  }

  /** Starts a spare if there is none. A daemon that has started only one agent, as for a script, starts no other. */
  prepare(): void {
    if (this.#isClosed || this.#spare || this.#recentStandbys.length < 2) return;
    const spare = this.#keep(new ObserverProcess({ isSpare: true }));
    const standby = isSameStandby(...this.#recentStandbys) && this.#recentStandbys[1];
    if (standby) this.#after(STANDBY_DELAY_MS, () => this.#load(spare, standby));
    else this.#after(LIFETIME_MS, () => this.#forget(spare));
  }

  /** Starts no more spares, and resolves once the current one has ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#spare) await this.#forget(this.#spare);
  }

  #keep(observer: ObserverProcess): Spare {
    const spare = { observer };
    this.#spare = spare;
    void observer.ended.then(() => this.#forget(spare));
    return spare;
  }

  #load(spare: Spare, standby: Standby): void {
    spare.standby = standby;
    spare.started = startStandby(spare.observer, standby);
    // A standby takes as much memory as an idle agent, and so is kept no longer than one.
    this.#after(readConfig().idle_minutes * 60_000, () => this.#forget(spare));
  }

  #after(ms: number, work: () => void): void {
    this.#timer = setTimeout(work, ms).unref();
  }

  async #forget(spare: Spare): Promise<void> {
    if (this.#spare !== spare) return;
    clearTimeout(this.#timer);
    this.#spare = undefined;
    await endSpare(spare);
  }
}
