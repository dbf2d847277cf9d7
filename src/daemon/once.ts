// Remembers the outcomes of calls that came over a link, so that one which is sent again after a cut takes effect once.
import { LRUCache } from "lru-cache";
import * as z from "zod";
import { Refusal } from "../protocol/errors.ts";

const MAX_CALLS = 5000;
const MAX_CHARACTERS = 16 * 2 ** 20;

/** `number` rises with each call of a sender. `again` says that the call has been sent before. */
export const CallKey = z.object({ sender: z.string().max(100), number: z.number(), again: z.boolean() });
export type CallKey = z.infer<typeof CallKey>;

interface Outcome {
  key: CallKey;
  /** Returns the call's result or promise, or throws its error. */
  repeat(): unknown;
}

export class Once {
  /** The highest number of each sender whose outcome is no longer known. */
  readonly #forgotten = new Map<string, number>();
  readonly #running = new Map<string, Outcome>();
  readonly #finished = new LRUCache<string, Outcome>({
    max: MAX_CALLS,
    maxSize: MAX_CHARACTERS,
    dispose: ({ key }) => this.#forget(key),
  });

  /** Runs `call` unless it has run under this key, and gives its outcome either way. */
  run(key: CallKey, call: () => unknown): unknown {
    const name = `${key.sender} ${key.number}`;
    const known = this.#running.get(name) ?? this.#finished.get(name);
    if (known) return known.repeat();
    if (key.again && key.number <= (this.#forgotten.get(key.sender) ?? -1))
      throw new Refusal(
        "The connection was cut. It is not known whether this took effect, so look before you repeat it.",
      );
    const finish = (repeat: () => unknown, result?: unknown) => {
      const size = JSON.stringify(result ?? null).length;
      this.#running.delete(name);
      if (size > MAX_CHARACTERS) this.#forget(key);
      else this.#finished.set(name, { key, repeat }, { size });
    };
    try {
      const result = call();
      const repeat = () => result;
      if (result instanceof Promise) {
        this.#running.set(name, { key, repeat });
        result.then(
          (value) => finish(repeat, value),
          () => finish(repeat),
        );
      } else finish(repeat, result);
      return result;
    } catch (error) {
      finish(() => Promise.reject(error));
      throw error;
    }
  }

  #forget({ sender, number }: CallKey): void {
    this.#forgotten.set(sender, Math.max(number, this.#forgotten.get(sender) ?? -1));
  }
}
