// Defines what a review needs from its source, and the operations on hunks that all sources share.

import type { Gap } from "../../protocol/changes.ts";
import type { Comment, Hunk, ReviewFile, Side } from "../../protocol/review.ts";
import type { Pair } from "../compare.ts";
import { joinLines, linesOf } from "../line-diff.ts";
import { type Content, hashOf, isText } from "../versions.ts";

export interface Entry {
  file: ReviewFile;
  /** Reads both sides of the file. For a rename, `before` is the file under its old name. */
  load(): Promise<Pair & { note?: string; hunks?: Omit<Hunk, "version">[] }>;
}

/** One hunk of a file that is text on both sides. */
export interface LoadedHunk {
  hunk: Hunk;
  before: NonNullable<Content>;
  after: NonNullable<Content>;
}

export interface ReviewSource {
  readonly title: string;
  readonly root: string;
  /** Sources with the same scope share their comments and viewed marks. */
  readonly scope: string;
  /** How often the files are listed again, to notice changes that the daemon is not told of. */
  readonly pollMs?: number;
  /** The source shows the user's own files, so a comment on a file that leaves the list is looked for on disk. */
  readonly isLocal?: boolean;
  list(): Promise<{ entries: Entry[]; uncaptured: Gap[] }>;
  revert?(entry: Entry, loaded?: LoadedHunk): Promise<void>;
  keep?(entry: Entry, loaded?: LoadedHunk): Promise<void>;
  keepFiles?(entries: Entry[]): Promise<void>;
  /** Returns the session that wrote the lines of a comment, or else the last one to change its file. */
  authorOf?(comment: Comment): Promise<string | undefined>;
  /** Undoes the last action, for a source that has a stack of its own, and says what happened. */
  undo?(): Promise<string>;
  /** Stages an entry, or unstages it if it is staged. */
  stage?(entry: Entry, loaded?: LoadedHunk): Promise<void>;
  stageFiles?(entries: Entry[]): Promise<void>;
  /**
   * `made` describes the new commit in a line, and is absent if git refused. `output` is what git and its hooks
   * printed.
   */
  commit?(message: string): Promise<{ made?: string; output: string }>;
}

export const MAX_FILES = 10_000;
export const POLL_MS = 700;
export const NO_BYTES = Buffer.alloc(0);
/** The UTF-8 byte order mark with one character for each byte, which is how `linesOf` returns text. */
const BOM = "\xef\xbb\xbf";

/** Identifies the exact contents of both sides, so that an action can be refused if either has changed. */
export function hashOfPair({ before, after }: Pair): string {
  return [before, after].map((content) => hashOf(content?.bytes ?? NO_BYTES).slice(0, 16)).join("-");
}

/** Returns nothing for a new, deleted or binary file, because such a file can only be handled whole. */
export function loadHunk({ before, after }: Pair, hunk: Hunk): LoadedHunk | undefined {
  return before && after && isText(before) && isText(after) ? { before, after, hunk } : undefined;
}

export function linesOfHunk(loaded: LoadedHunk, side: Side): string[] {
  const { start, count } = loaded.hunk[side];
  return linesOf(loaded[side].bytes).slice(start - 1, start - 1 + count);
}

/** Returns a file's line end, or nothing if it has both kinds or none. */
function lineEndOf(bytes: Buffer): string | undefined {
  const ends = new Set(bytes.toString("latin1").match(/\r?\n/g));
  return ends.size === 1 ? [...ends][0] : undefined;
}

/** Returns one side of the file with the hunk's lines taken from the other side. Its BOM and line ends are kept. */
export function withOtherSide(loaded: LoadedHunk, side: Side): NonNullable<Content> {
  const { start, count } = loaded.hunk[side];
  const other = side === "after" ? "before" : "after";
  const bom = (lines: string[]) => (lines[0]?.startsWith(BOM) ? BOM : "");
  const bare = (lines: string[]) => lines.map((line, index) => (index === 0 ? line.slice(bom(lines).length) : line));
  const lines = linesOf(loaded[side].bytes);
  const end = lineEndOf(loaded[other].bytes) && lineEndOf(loaded[side].bytes);
  const taken = loaded.hunk[other].start === 1 ? bare(linesOfHunk(loaded, other)) : linesOfHunk(loaded, other);
  const others = taken.map((line) => (end ? line.replace(/\r?\n$/, end) : line));
  const result = bare(lines)
    .slice(0, start - 1)
    .concat(others, bare(lines).slice(start - 1 + count));
  return { ...loaded[side], bytes: Buffer.concat([Buffer.from(bom(lines), "latin1"), joinLines(result)]) };
}

/** Describes the changes that a diff of the text cannot show: of the BOM, the line ends and the final newline. */
export function describeInvisibleChange({ before, after }: Pair): string | undefined {
  if (!before || !after) return undefined;
  const traits = [
    (bytes: Buffer) => (bytes.toString("latin1", 0, BOM.length) === BOM ? "BOM" : "no BOM"),
    (bytes: Buffer) => (bytes.includes("\r\n") ? (lineEndOf(bytes) ? "CRLF" : "mixed line ends") : "LF"),
    (bytes: Buffer) => (bytes.length === 0 || bytes.at(-1) === 0x0a ? "final newline" : "no final newline"),
  ];
  const changed = traits.map((trait) => [trait(before.bytes), trait(after.bytes)]).filter(([was, is]) => was !== is);
  return changed.map((both) => both.join(" → ")).join(", ") || undefined;
}
