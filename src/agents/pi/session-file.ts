// Reads the entries of a pi session file.
import { statSync } from "node:fs";
import * as z from "zod";
import { readAt } from "../../platform/disk.ts";
import { Content, Message } from "./messages.ts";

const LINE_FEED = 0x0a;
const LOOK_BACK_BYTES = 64 * 1024;

const Entry = z.object({
  type: z.string(),
  id: z.string().optional(),
  parentId: z.string().nullish(),
  timestamp: z.string().optional(),
  cwd: z.string().optional(),
  name: z.string().optional(),
  summary: z.string().optional(),
  message: Message.optional(),
  content: Content.optional(),
  display: z.boolean().optional(),
});
export type Entry = z.infer<typeof Entry>;

const decoder = new TextDecoder();

/** Yields each line's entry from `start` on, with the offset after it. A damaged line's entry is undefined. */
export function* entriesOf(bytes: Buffer, start = 0): Generator<[Entry | undefined, number]> {
  for (let from = start; from < bytes.length; ) {
    const lineFeed = bytes.indexOf(LINE_FEED, from);
    const end = lineFeed < 0 ? bytes.length : lineFeed + 1;
    const line = decoder.decode(bytes.subarray(from, end));
    const entry = parseEntry(line);
    // A broken last line may be one that pi is still writing.
    if (entry || (lineFeed >= 0 && line.trim())) yield [entry, end];
    from = end;
  }
}

/** Returns the entry on the line that holds the byte at `offset`. */
export function entryAt(bytes: Buffer, offset: number): Entry | undefined {
  const [first] = entriesOf(bytes, offset > 0 ? bytes.lastIndexOf(LINE_FEED, offset - 1) + 1 : 0);
  return first?.[0];
}

/** Reads from the start of the line that holds the byte before `offset` to the end, without reading the whole file. */
export function readFromLineBefore(file: string, offset: number): { bytes: Buffer; start: number } {
  const { size } = statSync(file);
  let start = Math.max(0, Math.min(offset, size) - 1);
  while (start > 0) {
    const from = Math.max(0, start - LOOK_BACK_BYTES);
    const lineFeed = readAt(file, from, start - from).lastIndexOf(LINE_FEED);
    start = from + lineFeed + 1;
    if (lineFeed >= 0) break;
  }
  return { bytes: readAt(file, start, size - start), start };
}

export function isLineBoundary(bytes: Buffer, offset: number): boolean {
  return offset === 0 || bytes[offset - 1] === LINE_FEED || bytes[offset] === LINE_FEED;
}

function parseEntry(line: string): Entry | undefined {
  try {
    return Entry.parse(JSON.parse(line));
  } catch {
    return undefined;
  }
}

/**
 * Returns the entries from the root to the last one, following parents; undefined stands for a damaged line. With
 * `partial`, the entries are only the end of a file, and the branch starts where its parent is not among them.
 */
export function activeBranch(entries: (Entry | undefined)[], partial: boolean): (Entry | undefined)[] {
  const indexOfId = new Map(entries.map((entry, index) => [entry?.id, index]));
  const branch: (Entry | undefined)[] = [];
  for (let index = entries.length - 1; index >= 0; ) {
    const entry = entries[index];
    branch.push(entry);
    if (entry?.parentId === null) break;
    const parent = entry?.parentId === undefined ? undefined : indexOfId.get(entry.parentId);
    if (partial && entry && parent === undefined && (index === 0 || entries[index - 1])) break;
    // If the parent cannot be found, as in a version 1 file or a damaged one, the line above is the best guess.
    index = parent !== undefined && parent < index ? parent : index - 1;
  }
  return branch.reverse();
}
