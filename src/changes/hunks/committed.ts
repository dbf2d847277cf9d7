// Decides which of a file's unreviewed edits a commit has taken in.
import type { Change } from "../change-log.ts";
import type { Content } from "../versions.ts";
import { takeApart } from "./file-lines.ts";
import type { Line, LineEdit, Weave } from "./weave.ts";

export interface CommittedFile {
  /** The file as HEAD has it. */
  head: Content;
  /** True when the file on disk is the same as that. */
  isClean: boolean;
  /** For each change since whose turn the file has been committed, the file as HEAD had it when that turn began. */
  earlier: Map<number, Content>;
}

function linesIn(weave: Weave, content: Content): Set<Line | undefined> {
  const { traits, slots } = weave.place(takeApart(content));
  return new Set([...traits, ...slots].filter(({ row }) => row >= 0).map(({ line }) => line));
}

/**
 * Lists the marks of the edits that are now in HEAD. Agreeing with HEAD is not enough: an agent that throws away the
 * user's uncommitted lines makes the file agree with HEAD too. So HEAD itself must have changed in that way.
 */
export function committedMarks(weave: Weave, { head, isClean, earlier }: CommittedFile): string[] {
  const inHead = linesIn(weave, head);
  const inEarlier = new Map([...new Set(earlier.values())].map((content) => [content, linesIn(weave, content)]));
  const wasIn = (line: Line, { id }: Change) => inEarlier.get(earlier.get(id) ?? null)?.has(line) === true;

  const replaced = new Map<Line[], boolean>();
  function isReplacementCommitted(lines: Line[]): boolean {
    if (!replaced.has(lines)) {
      replaced.set(lines, false);
      replaced.set(
        lines,
        lines.some((line) => lastCommitted(line) !== undefined),
      );
    }
    return replaced.get(lines) as boolean;
  }
  function lastCommitted(line: Line): LineEdit | undefined {
    return line.edits.findLast(({ change, adds }) => {
      if (!earlier.has(change.id) || inHead.has(line) !== adds) return false;
      if (wasIn(line, change) !== adds || isClean) return true;
      return !adds && line.replacedBy !== undefined && isReplacementCommitted(line.replacedBy);
    });
  }
  return weave.edited.flatMap((line) => {
    const last = lastCommitted(line);
    return last ? line.edits.slice(0, line.edits.indexOf(last) + 1).map(({ mark }) => mark) : [];
  });
}
