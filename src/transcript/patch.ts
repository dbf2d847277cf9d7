// Makes the unified patch of one file.
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import type { FileDiff } from "../protocol/blocks.ts";
import { countsOf } from "../protocol/wording.ts";
import { linesWithEnds } from "./lines.ts";

/** Returns a file's unified patch together with the numbers of lines that it adds and removes. */
export function fileDiff(patch: string): FileDiff {
  return { patch: { text: patch }, ...countsOf(patch) };
}

const DIFF_TIMEOUT_MS = 500;

/** Returns the patch that turns `from` into `to`. For a new file, `from` is null. */
export function unifiedDiff(name: string, from: string | null, to: string): string {
  const oldName = from === null ? "/dev/null" : name;
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY, timeout: DIFF_TIMEOUT_MS };
  const patch = createTwoFilesPatch(oldName, name, from ?? "", to, undefined, undefined, options);
  return patch ?? `--- ${oldName}\n+++ ${name}\n${rewriteHunk(from ?? "", to)}`;
}

/** Returns a hunk that removes every old line and adds every new one, for texts that take too long to compare. */
function rewriteHunk(from: string, to: string): string {
  const [removed = [], added = []] = [from, to].map(linesWithEnds);
  const signed = (sign: string, lines: string[]) =>
    lines
      .map((line) => (line.endsWith("\n") ? sign + line : `${sign}${line}\n\\ No newline at end of file\n`))
      .join("");
  const range = ({ length }: string[]) => `${Math.min(1, length)},${length}`;
  return `@@ -${range(removed)} +${range(added)} @@\n${signed("-", removed)}${signed("+", added)}`;
}
