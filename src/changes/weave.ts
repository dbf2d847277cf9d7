// Follows one file through changes of ours and of others, and knows at each point how it would read without ours.
// Unlike a merge by git, it takes a change on the line next to ours for no conflict.
import { joinLines, linesOf, runs } from "./line-diff.ts";

interface Thread {
  text: string;
  /** What we did to this line. A line that we removed stays in the weave, unseen. */
  ours?: "added" | "removed";
}

export class Weave {
  /** Someone else rewrote our lines, or wrote among them, so ours cannot be taken out cleanly. */
  entangled = false;
  #threads: Thread[];

  constructor(original: Buffer | undefined) {
    this.#threads = linesOf(original).map((text) => ({ text }));
  }

  withoutOurs(): Buffer {
    return joinLines(this.#threads.filter(({ ours }) => ours !== "added").map(({ text }) => text));
  }

  advance(bytes: Buffer | undefined, by: "us" | "others"): void {
    const old = this.#threads;
    const visible = old.filter(({ ours }) => ours !== "removed");
    const fresh = linesOf(bytes).map((text): Thread => ({ text }));
    const pieces: Thread[][] = [];
    let at = 0;

    for (const { removed, added, same } of runs(visible, fresh, ({ text }) => text)) {
      const start = at;
      const last = removed.at(-1);
      if (last) at = old.indexOf(last, at) + 1;
      if (same) {
        pieces.push(old.slice(start, at));
        continue;
      }
      while (old[at]?.ours === "removed") at++;
      const gap = old.slice(start, at);
      pieces.push(by === "us" ? ourChange(gap, added) : this.#theirChange(gap, added, old[start - 1], old[at]));
    }
    this.#threads = pieces.flat().concat(old.slice(at));
  }

  /** `gap` is all between two lines that stay; its visible lines give way to `added`. */
  #theirChange(gap: Thread[], added: Thread[], previous: Thread | undefined, next: Thread | undefined): Thread[] {
    const unseen = gap.filter(({ ours }) => ours === "removed");
    if (added.length === 0) {
      // Our old lines would return without what replaced them, or without the lines on both sides.
      const isEnclosed = gap[0]?.ours !== "removed" && gap.at(-1)?.ours !== "removed";
      this.entangled ||= unseen.length > 0 && (isEnclosed || gap.some(({ ours }) => ours === "added"));
      return unseen;
    }

    // They put back what we had removed.
    const compared = runs(unseen, added, ({ text }) => text);
    const onlyPutBack = compared.every((run) => run.same || run.added.length === 0);
    if (onlyPutBack) return compared.flatMap((run) => (run.same ? run.added : run.removed));
    if (unseen.length > 0 && compared.every((run) => run.same || run.removed.length === 0)) return added;

    const replacedAt = gap.findIndex(({ ours }) => ours !== "removed");
    const amidOurs = previous?.ours === "added" && next?.ours === "added";
    const inPlaceOfOurs = replacedAt < 0 && unseen.length > 0 && next?.ours !== "added";
    this.entangled ||= gap.some(({ ours }) => ours === "added") || (replacedAt < 0 && amidOurs) || inPlaceOfOurs;
    const place = Math.max(0, replacedAt);
    return [...unseen.slice(0, place), ...added, ...unseen.slice(place)];
  }
}

function ourChange(gap: Thread[], added: Thread[]): Thread[] {
  const removed = gap.filter(({ ours }) => ours !== "added").map(({ text }): Thread => ({ text, ours: "removed" }));
  return removed.concat(added.map(({ text }) => ({ text, ours: "added" })));
}
