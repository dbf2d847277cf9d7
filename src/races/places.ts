// Bounds how many entries of all races work at once. An entry that waits for the user leaves its place to the next.
import { readConfig } from "../platform/config.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Entries } from "./entries.ts";

export class Places {
  readonly #sessions: Sessions;
  readonly #entries: Entries;
  /** The sessions that wait for a place, the first to come first, each with the function that lets it in. */
  readonly #waiting = new Map<Session, () => void>();
  #isDue = false;

  constructor(sessions: Sessions, entries: Entries) {
    this.#sessions = sessions;
    this.#entries = entries;
    sessions.on("changed", () => this.#admitSoon());
  }

  isWaiting(session: Session): boolean {
    return this.#waiting.has(session);
  }

  /** Resolves once the session may work, and rejects if `signal` fires first. Call it within an activity of the session. */
  async take(session: Session, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    signal.addEventListener("abort", () => reject(signal.reason));
    this.#waiting.set(session, resolve);
    session.notifyChanged();
    await promise.finally(() => {
      this.#waiting.delete(session);
      session.notifyChanged();
    });
  }

  /** The count is put off, because a session looks idle for an instant between a turn and its check. */
  #admitSoon(): void {
    if (this.#isDue || this.#waiting.size === 0) return;
    this.#isDue = true;
    setImmediate(() => {
      this.#isDue = false;
      const working = this.#sessions
        .all()
        .filter((each) => this.#entries.of(each.id) && !this.#waiting.has(each) && each.info().status === "working");
      const free = Math.max(0, readConfig().race.at_once - working.length);
      for (const admit of this.#waiting.values().take(free)) admit();
    });
  }
}
