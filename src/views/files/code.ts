// Highlights text as lines, and finds where two texts differ.

import { basename } from "node:path";
import { rowsOfFile, runs } from "../../changes/line-diff.ts";
import type { Difference } from "../../protocol/files.ts";
import type { Line } from "../../protocol/history.ts";
import { highlightCode } from "../../transcript/code.ts";
import { linesWithEnds } from "../../transcript/lines.ts";

export const MAX_CODE_BYTES = 256 * 1024;
const MAX_HIGHLIGHTED_CHARACTERS = 120_000;

export function highlighted(text: string, languageOrFile: string): Line[] {
  const rows = rowsOfFile(text);
  const language = basename(languageOrFile).split(".").at(-1)?.toLowerCase() ?? "";
  const lines = highlightCode(language, rows, MAX_HIGHLIGHTED_CHARACTERS);
  return lines?.map(({ text, spans }) => ({ text, spans })) ?? rows.map((row) => ({ text: row }));
}

/** Lists the runs of lines that differ. A last line that gains or loses its line end counts as changed. */
export function differences(before: string, after: string): Difference[] {
  const [from = [], to = []] = [before, after].map(linesWithEnds);
  const found: Difference[] = [];
  let [atBefore, atAfter] = [1, 1];
  for (const { removed, added, same } of runs<string>(from, to)) {
    if (!same)
      found.push({
        before: { start: atBefore, count: removed.length },
        after: { start: atAfter, count: added.length },
      });
    atBefore += removed.length;
    atAfter += added.length;
  }
  return found;
}
