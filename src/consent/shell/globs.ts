// The files that a glob stands for. Where bash is subtle, more rather than fewer.
import { lstatSync, readdirSync } from "node:fs";
import { isAbsolute } from "node:path";

const MAX_NAMES = 20_000;

/** A word's characters, with the unquoted wildcards among them as these two. */
export const [ANY_TEXT, ANY_CHARACTER] = ["\0*", "\0?"];

function expressionOf(segment: string): RegExp {
  const source = segment.replaceAll(/\0[*?]|[\\^$.*+?()[\]{}|]/g, (special) => {
    if (special.length === 1) return `\\${special}`;
    // In the C locale one character of ours is up to four of bash's.
    return special === ANY_TEXT ? ".*" : ".?";
  });
  return new RegExp(`^${source.replaceAll(/(\.\*)+/g, ".*")}$`, "su");
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** Nothing when there are too many to look at. */
export function matchesOf(glob: string, cwd: string): string[] | undefined {
  const absolute = (path: string) => (isAbsolute(path) ? path : `${cwd}/${path}`);
  let found = [""];
  let seen = 0;
  const segments = glob.split("/");
  for (const [index, segment] of segments.entries()) {
    const end = index < segments.length - 1 ? "/" : "";
    if (!segment.includes("\0")) {
      found = found.map((folder) => folder + segment + end);
      continue;
    }
    // Many wildcards make matching take exponential time.
    if (segment.split("\0").length > 7) return undefined;
    const expression = expressionOf(segment);
    const wantsHidden = segment.startsWith(".");
    const next: string[] = [];
    for (const folder of found) {
      const names = ["..", ...(attempt(() => readdirSync(absolute(folder))) ?? [])];
      seen += names.length;
      const fitting = names.filter((name) => (wantsHidden || !name.startsWith(".")) && expression.test(name));
      if (seen > MAX_NAMES || fitting.some((name) => name.includes("\uFFFD"))) return undefined;
      next.push(...fitting.map((name) => folder + name + end));
    }
    found = next;
  }
  return found.filter((path) => attempt(() => lstatSync(absolute(path))));
}
