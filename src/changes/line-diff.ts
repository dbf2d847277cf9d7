// Comparing files line by line, byte for byte.

import { diffArrays } from "diff";
import { endedLines } from "../transcript/lines.ts";

const DIFF_TIMEOUT_MS = 500;

export interface Run<T> {
  removed: T[];
  added: T[];
  same: boolean;
}

/** Lines with their ends, one byte a character. */
export function linesOf(bytes: Buffer | undefined): string[] {
  return endedLines(bytes?.toString("latin1") ?? "");
}

/** Lines without their ends. As in an editor's buffer, an empty text has one. */
export function rowsOf(text: string): string[] {
  return text.replace(/\n$/, "").split("\n");
}

/** As `rowsOf`, but an empty file has none. */
export function rowsOfFile(text: string): string[] {
  return text ? rowsOf(text) : [];
}

/** A line that once was the last gets an end when another now follows it. */
export function joinLines(lines: string[]): Buffer {
  const end = lines[0]?.endsWith("\r\n") ? "\r\n" : "\n";
  const ended = lines.map((line, index) => (line.endsWith("\n") || index === lines.length - 1 ? line : line + end));
  return Buffer.from(ended.join(""), "latin1");
}

/** Alternating runs of equal and unequal items. When comparing takes too long, all between the equal ends is unequal. */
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

/** Where line `index` of `from` is in `to`, from 0. When it is not `kept`, the place where it was. */
export function followLine(from: string[], to: string[], index: number): { index: number; kept: boolean } {
  let [atFrom, atTo] = [0, 0];
  for (const { removed, added, same } of runs(from, to)) {
    if (index < atFrom + removed.length) return { index: atTo + (same ? index - atFrom : 0), kept: same };
    atFrom += removed.length;
    atTo += added.length;
  }
  return { index: atTo, kept: false };
}
