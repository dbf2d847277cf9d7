// Works out what some changes of one file add up to, leaving in everything that happened between and after them.
import { outlineOf } from "./alignment.ts";
import { linesOf } from "./line-diff.ts";
import { undoLines } from "./undo-lines.ts";
import { type Content, isText, kindOf, sameContent } from "./versions.ts";

/** Joining reads every version of the file in one go, so past this many bytes the conflict stands. */
const MAX_JOINED_BYTES = 2 ** 20;

export interface Step {
  before: Content;
  after: Content;
}

export interface Reversal {
  /** The file as it would be without the steps. */
  without: Content;
  /** Why `without` is not safe to write. */
  conflict?: string;
}

/**
 * Takes `steps` back out of `now`, the latest first. Each is looked for in the text as it then stands, so it does not
 * matter how often the file was stashed, or its branch switched, in between.
 */
export function takeBack(steps: Step[], now: Content): Reversal {
  let reversal: Reversal = { without: now };
  for (const step of steps.toReversed()) {
    const { without, conflict } = takeBackOne(step, reversal.without);
    reversal = { without, conflict: reversal.conflict ?? conflict };
  }
  // A conflict may lie in a state that never reaches the disk, such as lines that one step added and the next removed.
  const joined = reversal.conflict && canJoin(steps, now) ? asOneStep(steps) : undefined;
  const together = joined && takeBackOne(joined, now);
  return together && !together.conflict ? together : reversal;
}

/** Steps cannot be joined if `now` has a line that was gone after the last, as when an earlier version was restored. */
function canJoin(steps: Step[], now: Content): boolean {
  const versions = steps.flatMap(({ before, after }) => [before, after]);
  const size = versions.reduce((sum, version) => sum + (version?.bytes.length ?? 0), 0);
  if (steps.length < 2 || size > MAX_JOINED_BYTES) return false;
  const keyNumbers = new Map<string, number>();
  const trimmedLines = (content: Content) => linesOf(content?.bytes).map((line) => line.trimEnd());
  const keysOf = (content: Content) => outlineOf(trimmedLines(content), keyNumbers).keys;
  const added = new Set(keysOf(now));
  for (const key of keysOf((steps.at(-1) as Step).after)) added.delete(key);
  return versions.every((version) => !keysOf(version).some((key) => added.has(key)));
}

/**
 * Joins `steps` into one that ends where the last does. It returns undefined unless all of each step was still in the
 * file then, because a part that was stashed at the time may have come back since.
 */
function asOneStep(steps: Step[]): Step | undefined {
  const { after } = steps.at(-1) as Step;
  let before = after;
  for (const step of steps.toReversed()) {
    const { without, conflict } = takeBackOne(step, before);
    if (conflict) return undefined;
    const redone = takeBackOne({ before: step.after, after: step.before }, without);
    if (redone.conflict || !sameContent(redone.without, before)) return undefined;
    before = without;
  }
  return { before, after };
}

/**
 * Returns the two sides of a diff that shows `steps` and nothing else. `steps` must not be empty. The last step's
 * result lacks any earlier step that was stashed at the time, and `now` tells whether that one has come back since.
 */
export function netChange(steps: Step[], now: () => Content): Step {
  let before = (steps.at(-1) as Step).after;
  let after = before;
  for (const step of steps.toReversed()) {
    const { without } = takeBackOne(step, before);
    const wasAbsent = sameContent(without, before);
    before = without;
    if (!wasAbsent || !isStillIn(step, now())) continue;
    const redone = takeBackOne({ before: step.after, after: step.before }, after);
    if (!redone.conflict) after = redone.without;
  }
  return { before, after };
}

function isStillIn(step: Step, now: Content): boolean {
  const { without, conflict } = takeBackOne(step, now);
  return !conflict && !sameContent(without, now);
}

function takeBackOne({ before, after }: Step, now: Content): Reversal {
  if (sameContent(after, now)) return { without: before };
  if (sameContent(before, now) || sameContent(before, after)) return { without: now };
  if (!now || !after || ![before, after, now].every(isText)) {
    return { without: now, conflict: `it was ${now ? (after ? "changed" : "made again") : "deleted"} since` };
  }
  const mode = kindOf(now.mode) === kindOf(after.mode) ? (before?.mode ?? now.mode) : now.mode;
  const { bytes, clean } = undoLines({ before: before?.bytes, after: after.bytes, now: now.bytes });
  if (before) return { without: { bytes, mode }, conflict: clean ? undefined : "the same lines were changed since" };
  if (bytes.length === 0) return { without: null };
  return { without: { bytes, mode }, conflict: "it is new, but has others' lines in it" };
}
