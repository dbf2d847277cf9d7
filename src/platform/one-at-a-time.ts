// Runs asynchronous tasks in order, one at a time.
/** Returns a function that starts each piece of work once the one before has ended, however that ended. */
export function oneAtATime(): <T>(work: () => T | Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** Runs tasks one at a time for each key. Tasks with different keys run together. */
export class OneAtATimeByKey {
  readonly #last = new Map<string, Promise<unknown>>();

  run<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(work);
    const last: Promise<unknown> = result
      .catch(() => {})
      .then(() => this.#last.get(key) === last && this.#last.delete(key));
    this.#last.set(key, last);
    return result;
  }

  /**
   * Returns a promise that resolves once the key's running and waiting tasks have ended, or undefined if it has none.
   */
  pending(key: string): Promise<unknown> | undefined {
    return this.#last.get(key);
  }
}
