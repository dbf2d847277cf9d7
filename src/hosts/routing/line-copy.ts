// Keeps a copy of the lines that a client shows, so that after a cut it is sent only those that differ.
import { isDeepStrictEqual } from "node:util";
import { Refusal } from "../../protocol/errors.ts";
import type { Line, Splice } from "../../protocol/history.ts";

const MAX_CHARACTERS = 2 ** 28;
/** An empty line takes memory too, so each counts as this many further characters. */
const LINE_WEIGHT = 100;

const weightOf = (lines: Line[]) => lines.reduce((sum, { text }) => sum + text.length + LINE_WEIGHT, 0);
const clamp = (value: number, most: number) => Math.max(0, Math.min(Math.trunc(value), most));

export class LineCopy {
  #lines: Line[];
  #weight: number;

  constructor(lines: Line[]) {
    this.#lines = lines;
    this.#weight = weightOf(lines);
  }

  /** Applies splices, and returns them with their rows kept within the lines that exist. With too many lines, it throws. */
  apply(splices: Splice[]): Splice[] {
    if (this.#weight + weightOf(splices.flatMap(({ lines }) => lines)) > MAX_CHARACTERS)
      throw new Refusal("The view has too many lines.");
    return splices.map((splice) => {
      const old = this.#lines;
      const at = splice.all ? 0 : clamp(splice.at, old.length);
      const remove = splice.all ? old.length : clamp(splice.remove, old.length - at);
      this.#weight += weightOf(splice.lines) - weightOf(old.slice(at, at + remove));
      this.#lines = old.slice(0, at).concat(splice.lines, old.slice(at + remove));
      return { ...splice, at, remove };
    });
  }

  /** Returns the splice that turns these lines into those of `other`, unless they are the same. */
  splicesTo(other: LineCopy): Splice[] {
    const [old, now] = [this.#lines, other.#lines];
    const most = Math.min(old.length, now.length);
    let [head, tail] = [0, 0];
    while (head < most && isDeepStrictEqual(old[head], now[head])) head++;
    while (head + tail < most && isDeepStrictEqual(old.at(-1 - tail), now.at(-1 - tail))) tail++;
    const splice = { at: head, remove: old.length - head - tail, lines: now.slice(head, now.length - tail) };
    return splice.remove + splice.lines.length > 0 ? [{ ...splice, all: most === 0 || undefined }] : [];
  }
}
