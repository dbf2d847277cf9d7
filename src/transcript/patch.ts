import type { FileDiff } from "../protocol/blocks.ts";

/** A unified patch of one file, with its lines counted. */
export function fileDiff(patch: string): FileDiff {
  const hunks = patch.slice(Math.max(0, patch.search(/^@@ /m)));
  const count = (lineStart: RegExp) => hunks.match(lineStart)?.length ?? 0;
  return { patch: { text: patch }, added: count(/\n\+/g), removed: count(/\n-/g) };
}
