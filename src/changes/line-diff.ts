// Compares files line by line and byte for byte.

import { diffArrays } from "diff";
import { linesWithEnds } from "../transcript/lines.ts";

const DIFF_TIMEOUT_MS = 500;

export interface Run<T> {
  removed: T[];
  added: T[];
  same: boolean;
}

/** Splits bytes into lines that keep their ends, with one character for each byte. */
export function linesOf(bytes: Buffer | undefined): string[] {
  return linesWithEnds(bytes?.toString("latin1") ?? "");
}

/** Splits text into lines without their ends. As in an editor's buffer, an empty text has one line. */
export function rowsOf(text: string): string[] {
  return (text.endsWith("\n") ? text.slice(0, -1) : text).split("\n");
}

/** Splits text into lines without their ends. An empty text has none. */
export function rowsOfFile(text: string): string[] {
  return text ? rowsOf(text) : [];
}

/** Joins lines into bytes, adding a line end to any that used to be the last and no longer is. */
export function joinLines(lines: string[]): Buffer {
  const end = lines[0]?.endsWith("\r\n") ? "\r\n" : "\n";
  const ended = lines.map((line, index) => (line.endsWith("\n") || index === lines.length - 1 ? line : line + end));
  return Buffer.from(ended.join(""), "latin1");
}

/**
 * Diffs two lists into alternating runs of equal and unequal items. On a timeout, the whole middle counts as unequal.
 */
export function runs<T>(before: T[], after: T[], textOf: (item: T) => string = String): Run<T>[] {
  const [old, fresh] = [before.map(textOf), after.map(textOf)];
  const shortest = Math.min(old.length, fresh.length);
  let head = 0;
  let tail = 0;
  while (head < shortest && old[head] === fresh[head]) head++;
  while (tail < shortest - head && old.at(-1 - tail) === fresh.at(-1 - tail)) tail++;
  const [from, to] = [old.slice(head, old.length - tail), fresh.slice(head, fresh.length - tail)];
  const middle = from.length > 0 && to.length > 0 ? diffArrays(from, to, { timeout: DIFF_TIMEOUT_MS }) : undefined;

  const result: Run<T>[] = [];
  let [atBefore, atAfter] = [0, 0];
  function take(removedCount: number, addedCount: number, same: boolean): void {
    if (removedCount + addedCount === 0) return;
    const open = result.at(-1)?.same === same ? result.pop() : undefined;
    const removed = (open?.removed ?? []).concat(before.slice(atBefore, atBefore + removedCount));
    const added = (open?.added ?? []).concat(after.slice(atAfter, atAfter + addedCount));
    result.push({ removed, added, same });
    atBefore += removedCount;
    atAfter += addedCount;
  }
  take(head, head, true);
  if (!middle) take(from.length, to.length, false);
  for (const { count, added, removed } of middle ?? [])
    take(added ? 0 : count, removed ? 0 : count, !added && !removed);
  take(tail, tail, true);
  return result;
}

/** Finds where line `index` of `from` is in `to`, counting from 0. If it is not `kept`, that is where it used to be. */
export function followLine(from: string[], to: string[], index: number): { index: number; kept: boolean } {
  let [atFrom, atTo] = [0, 0];
  for (const { removed, added, same } of runs(from, to)) {
    if (index < atFrom + removed.length) return { index: atTo + (same ? index - atFrom : 0), kept: same };
    atFrom += removed.length;
    atTo += added.length;
  }
  return { index: atTo, kept: false };
}
