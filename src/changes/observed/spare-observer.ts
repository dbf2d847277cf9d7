// Keeps one observer loaded ahead of need, because an agent cannot start until its observer has. When the last two agents
// had the same standby, the spare observer also runs that standby, so that the next such agent is loaded too.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { AgentProcess, Standby } from "../../agents/process.ts";
import { readConfig } from "../../platform/config.ts";
import { ObserverProcess } from "./observer-process.ts";

/** A spare that no agent has needed for this long is ended, to give its memory back. */
const LIFETIME_MS = 30 * 60_000;
/** A session waits this long for a standby that has only just been asked for, and then starts an agent of its own. */
const START_LIMIT_MS = 2000;

interface Spare {
  observer: ObserverProcess;
  standby?: Standby;
  /** Resolves with the standby's process, or with undefined if it could not be started. */
  started?: Promise<AgentProcess | undefined>;
}

async function start(observer: ObserverProcess, { words, env }: Standby): Promise<AgentProcess | undefined> {
  const started = await observer.startAgent(words, { cwd: "/", env });
  return "refused" in started ? undefined : started;
}

function end({ observer, started }: Spare): void {
  observer.abandon();
  void started?.then((agent) => agent?.kill("SIGKILL"));
}

const areSame = (a?: Standby, b?: Standby) => a && b && isDeepStrictEqual([a.words, a.env], [b.words, b.env]);

export class SpareObserver {
  #spare: Spare | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** The standby, if any, of each of the last two agents. */
  #recent: (Standby | undefined)[] = [];

  /** Returns an observer. If it was running this standby, `agent` is that process, and otherwise it has no agent yet. */
  async take(standby: Standby | undefined): Promise<{ observer: ObserverProcess; agent?: AgentProcess }> {
    const spare = this.#spare;
    this.#spare = undefined;
    clearTimeout(this.#timer);
    this.#recent = [...this.#recent.slice(-1), standby];
    if (spare && !spare.standby) return { observer: spare.observer };
    const tooLate = () => sleep(START_LIMIT_MS, undefined, { ref: false });
    const agent = areSame(spare?.standby, standby) && (await Promise.race([spare?.started, tooLate()]));
    if (spare && agent && standby?.assign(agent)) return { observer: spare.observer, agent };
    if (spare) end(spare);
    return { observer: new ObserverProcess() };
  }

  /** Starts a spare if there is none. A daemon that has started only one agent, as for a script, keeps none. */
  prepare(): void {
    if (this.#spare || this.#recent.length < 2) return;
    const standby = areSame(...this.#recent) ? this.#recent[1] : undefined;
    const observer = new ObserverProcess({ isSpare: true });
    const spare = { observer, standby, started: standby && start(observer, standby) };
    this.#spare = spare;
    // A standby takes as much memory as an idle agent, and so is kept no longer than one.
    const lifetime = standby ? readConfig().idle_minutes * 60_000 : LIFETIME_MS;
    this.#timer = setTimeout(() => this.#forget(spare), lifetime).unref();
    void observer.ended.then(() => this.#forget(spare));
  }

  #forget(spare: Spare): void {
    if (this.#spare !== spare) return;
    this.#spare = undefined;
    end(spare);
  }
}
