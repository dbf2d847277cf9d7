// Finds the files that a glob matches. Every wildcard counts as `*`, so it may find too many but never too few.

import { isAbsolute } from "node:path";
import { namesIn, tryStat } from "../../platform/disk.ts";

/** Stands for an unquoted wildcard among a word's characters. */
export const WILDCARD = "\0";

/** How many more directory entries may be examined for one command. */
export interface Budget {
  names: number;
}

function fits(name: string, [first = "", ...pieces]: string[]): boolean {
  const last = pieces.pop() ?? "";
  let at = first.length;
  for (const piece of pieces) {
    const found = name.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}

/** Returns the paths that match the glob, or undefined if there are too many names to examine. */
export function matchesOf(glob: string, cwd: string, budget: Budget): string[] | undefined {
  const absolute = (path: string) => (isAbsolute(path) ? path : `${cwd}/${path}`);
  let found = [""];
  const segments = glob.split("/");
  for (const [index, segment] of segments.entries()) {
    const end = index < segments.length - 1 ? "/" : "";
    if (!segment.includes(WILDCARD)) {
      found = found.map((folder) => folder + segment + end);
      continue;
    }
    const wantsHidden = segment.startsWith(".");
    const next: string[] = [];
    for (const folder of found) {
      if (budget.names < 0) return undefined;
      const names = ["..", ...namesIn(absolute(folder))];
      budget.names -= names.length;
      const fitting = names.filter(
        (name) => (wantsHidden || !name.startsWith(".")) && fits(name, segment.split(WILDCARD)),
      );
      if (budget.names < 0 || fitting.some((name) => name.includes("\uFFFD"))) return undefined;
      next.push(...fitting.map((name) => folder + name + end));
    }
    found = next;
  }
  return found.filter((path) => tryStat(absolute(path)));
}
