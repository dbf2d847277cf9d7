// Keeps one observer loaded ahead of need, because an agent cannot start until its observer has.
import { ObserverProcess } from "./observer-process.ts";

/** A spare that no agent has needed for this long is ended, to give its memory back. */
const LIFETIME_MS = 30 * 60_000;

export class SpareObserver {
  #spare: ObserverProcess | undefined;
  #timer: NodeJS.Timeout | undefined;
  #takenCount = 0;

  /** Returns an observer that has no agent yet. */
  take(): ObserverProcess {
    const observer = this.#spare ?? new ObserverProcess();
    this.#spare = undefined;
    clearTimeout(this.#timer);
    this.#takenCount++;
    return observer;
  }

  /** Starts a spare if there is none. A daemon that has started only one agent, as for a script, keeps none. */
  prepare(): void {
    if (this.#spare || this.#takenCount < 2) return;
    const spare = new ObserverProcess({ isSpare: true });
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
