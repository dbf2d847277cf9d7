// Runs long jobs in slices of a few milliseconds, so that other clients are served meanwhile.
import { setImmediate as pause } from "node:timers/promises";

const SLICE_MS = 8;

/** Receives how many items a long job has finished. `stage` is a verb, such as "writing". */
export type Progress = (stage: string, done: number, total: number) => void;

interface SliceOptions {
  /** Runs each slice, for example in a transaction. */
  around?(slice: () => void): void;
  /** Is called after each slice, with the number of items that are done. */
  onPause?(done: number): void;
}

/** Calls `work` for each item, in order. A job that fits in one slice runs without a pause. */
export async function inSlices<T>(
  items: Iterable<T>,
  work: (item: T) => void,
  { around = (slice) => slice(), onPause }: SliceOptions = {},
): Promise<void> {
  const iterator = items[Symbol.iterator]();
  let [next, done] = [iterator.next(), 0];
  while (!next.done) {
    around(() => {
      const deadline = performance.now() + SLICE_MS;
      do {
        work(next.value);
        done++;
        next = iterator.next();
      } while (!next.done && performance.now() < deadline);
    });
    onPause?.(done);
    if (!next.done) await pause();
  }
}

/** Runs `work` for each item, at most `width` at a time. After a failure it starts no more, and waits for the rest. */
export async function inParallel<T>(items: T[], width: number, work: (item: T) => Promise<void>): Promise<void> {
  const queue = items.values();
  const failures: unknown[] = [];
  async function lane(): Promise<void> {
    for (const item of queue) if (failures.length === 0) await work(item).catch((error) => failures.push(error));
  }
  await Promise.all(Array.from({ length: width }, lane));
  if (failures.length > 0) throw failures[0];
}

/** Awaits `work` for each item in turn, and pauses after every few milliseconds, even if `work` itself never waits. */
export async function inAsyncSlices<T>(
  items: Iterable<T>,
  work: (item: T) => Promise<void>,
  onPause?: (done: number) => void,
): Promise<void> {
  let [deadline, done] = [performance.now() + SLICE_MS, 0];
  for (const item of items) {
    await work(item);
    done++;
    if (performance.now() < deadline) continue;
    onPause?.(done);
    await pause();
    deadline = performance.now() + SLICE_MS;
  }
}
