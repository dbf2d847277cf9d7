// Merges three versions of a text in this process, since starting git for each of thousands of files takes too long.
import { diffArrays } from "diff";
import { linesOf } from "./line-diff.ts";

/** These two limits keep one merge from holding the event loop. */
const MAX_BYTES = 512 * 1024;
const MAX_EDITS = 400;

export interface MergeStyle {
  /** The names that follow the opening and the closing conflict marker. */
  labels: [ours: string, theirs: string];
  /** Where both sides changed the same lines, theirs are taken in place of markers. The result is still not `clean`. */
  favoursTheirs?: boolean;
}

/** Says that a side has `lines` in place of the base's lines from `start` up to `end`. */
interface Hunk {
  side: number;
  start: number;
  end: number;
  lines: string[];
}

function hunksOf(base: string[], changed: string[], side: number): Hunk[] | undefined {
  const parts = diffArrays(base, changed, { maxEditLength: MAX_EDITS });
  if (!parts) return undefined;
  const hunks: Hunk[] = [];
  let at = 0;
  for (const { added, removed, value } of parts) {
    if (added || removed) {
      if (hunks.at(-1)?.end !== at) hunks.push({ side, start: at, end: at, lines: [] });
      const hunk = hunks.at(-1) as Hunk;
      if (added) hunk.lines.push(...value);
      else hunk.end += value.length;
    }
    if (!added) at += value.length;
  }
  return hunks;
}

/** Groups the hunks that overlap or touch. As in git, changes on neighbouring lines count as one place. */
function placesOf(hunks: Hunk[]): { start: number; end: number; hunks: Hunk[] }[] {
  const places: ReturnType<typeof placesOf> = [];
  for (const hunk of hunks.toSorted((a, b) => a.start - b.start)) {
    const last = places.at(-1);
    if (last && hunk.start <= last.end) {
      last.end = Math.max(last.end, hunk.end);
      last.hunks.push(hunk);
    } else places.push({ start: hunk.start, end: hunk.end, hunks: [hunk] });
  }
  return places;
}

/** Whether `ours` has the whole of their change already, as after somebody has resolved the conflict by hand. */
function includesChange(base: string[], ours: string[], theirs: string[]): boolean {
  const [was, kept, has] = [new Set(base), new Set(theirs), new Set(ours)];
  return (
    theirs.some((line) => !was.has(line) && /\w/.test(line)) &&
    `\n${ours.join("")}\n`.includes(`\n${theirs.join("")}`.replace(/\n?$/, "\n")) &&
    !base.some((line) => !kept.has(line) && has.has(line))
  );
}

/** Puts conflict markers around both sides. `lineEnd` is the file's own. */
export function marked(ours: string, theirs: string, [first, last]: MergeStyle["labels"], lineEnd: string): string {
  const ended = (text: string) => (text === "" || text.endsWith("\n") ? text : text + lineEnd);
  return `<<<<<<< ${first}${lineEnd}${ended(ours)}=======${lineEnd}${ended(theirs)}>>>>>>> ${last}${lineEnd}`;
}

function markedTightly(ours: string[], theirs: string[], labels: MergeStyle["labels"], lineEnd: string): string {
  const shortest = Math.min(ours.length, theirs.length);
  let [head, tail] = [0, 0];
  while (head < shortest && ours[head] === theirs[head]) head++;
  while (tail < shortest - head && ours.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const middle = (lines: string[]) => lines.slice(head, lines.length - tail).join("");
  const conflict = marked(middle(ours), middle(theirs), labels, lineEnd);
  return ours.slice(0, head).join("") + conflict + ours.slice(ours.length - tail).join("");
}

/** Merges the changes from `base` to `ours` and to `theirs`. Returns undefined if they are too large to merge at once. */
export function mergeLines(
  base: Buffer,
  ours: Buffer,
  theirs: Buffer,
  { labels, favoursTheirs }: MergeStyle,
): { bytes: Buffer; clean: boolean } | undefined {
  if (Math.max(base.length, ours.length, theirs.length) > MAX_BYTES) return undefined;
  const original = linesOf(base);
  const ourHunks = hunksOf(original, linesOf(ours), 0);
  const theirHunks = ourHunks && hunksOf(original, linesOf(theirs), 1);
  if (!theirHunks) return undefined;

  const lineEnd = ours.includes("\r\n") ? "\r\n" : "\n";
  let [text, at, clean] = ["", 0, true];
  for (const { start, end, hunks } of placesOf([...ourHunks, ...theirHunks])) {
    const linesOn = (side: number) => {
      let [lines, from]: [string[], number] = [[], start];
      for (const hunk of hunks.filter((each) => each.side === side))
        [lines, from] = [lines.concat(original.slice(from, hunk.start), hunk.lines), hunk.end];
      return lines.concat(original.slice(from, end));
    };
    const [were, mine, others] = [original.slice(start, end), linesOn(0), linesOn(1)];
    const [was, our, their] = [were.join(""), mine.join(""), others.join("")];
    text += original.slice(at, start).join("");
    at = end;
    if (our === was) text += their;
    else if (their === was || their === our || includesChange(were, mine, others)) text += our;
    else {
      clean = false;
      text += favoursTheirs ? their : markedTightly(mine, others, labels, lineEnd);
    }
  }
  return { bytes: Buffer.from(text + original.slice(at).join(""), "latin1"), clean };
}
