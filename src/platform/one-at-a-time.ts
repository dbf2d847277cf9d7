/** Gives a function that starts each piece of work once the one before has ended, however that ended. */
export function oneAtATime(): <T>(work: () => T | Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/** The same, with a line of its own for each key. */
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

  /** Resolves once the work that is now under way or waiting has ended. Nothing when there is none. */
  pending(key: string): Promise<unknown> | undefined {
    return this.#last.get(key);
  }
}
