// Keeps one observer loaded ahead of need, because an agent cannot start until its observer has.
import { ObserverProcess } from "./observer-process.ts";

/** The spare is started this long after an agent, so that the two do not compete for a processor. */
const DELAY_MS = 1000;
/** A spare that no agent has needed for this long is ended, to give its memory back. */
const LIFETIME_MS = 30 * 60_000;

export class SpareObserver {
  #spare: ObserverProcess | undefined;
  #timer: NodeJS.Timeout | undefined;
  #takenCount = 0;

  /** Returns an observer that has no agent yet. A daemon that has only ever started one agent keeps no spare. */
  take(): ObserverProcess {
    const observer = this.#spare ?? new ObserverProcess();
    this.#spare = undefined;
    clearTimeout(this.#timer);
    if (++this.#takenCount > 1) this.#timer = setTimeout(() => this.#start(), DELAY_MS).unref();
    return observer;
  }

  #start(): void {
    const spare = new ObserverProcess();
    this.#spare = spare;
    this.#timer = setTimeout(() => this.#forget(spare), LIFETIME_MS).unref();
    void spare.ended.then(() => this.#forget(spare));
  }

  #forget(spare: ObserverProcess): void {
    if (this.#spare !== spare) return;
    this.#spare = undefined;
    spare.abandon();
  }
}
