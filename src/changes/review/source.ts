// What the review surface needs of anything that it can show.

import type { Gap } from "../../protocol/changes.ts";
import type { Hunk, ReviewFile, Side } from "../../protocol/review.ts";
import type { Pair } from "../compare.ts";
import { joinLines, linesOf } from "../line-diff.ts";
import { type Content, hashOf, isText } from "../versions.ts";

export interface Entry {
  file: ReviewFile;
  /** For a rename, the old file against the new. */
  load(): Promise<Pair & { note?: string }>;
}

/** One hunk of a file that is text on both sides. */
export interface Piece {
  hunk: Hunk;
  before: NonNullable<Content>;
  after: NonNullable<Content>;
}

export interface ReviewSource {
  readonly title: string;
  readonly root: string;
  /** Sources with the same scope share their comments and viewed marks. */
  readonly scope: string;
  /** How often to look for changes that nobody announces. */
  readonly pollMs?: number;
  /** A file that leaves the list is still there to be commented on. */
  readonly isLocal?: boolean;
  list(): Promise<{ entries: Entry[]; uncaptured: Gap[] }>;
  revert?(entry: Entry, piece?: Piece): Promise<void>;
  /** Stages an entry, or unstages it if it is staged. */
  stage?(entry: Entry, piece?: Piece): Promise<void>;
  stageFiles?(entries: Entry[]): Promise<void>;
  /** `made` describes the new commit in a line, and is absent if git refused. `output` is what git and its hooks printed. */
  commit?(message: string): Promise<{ made?: string; output: string }>;
}

export const MAX_FILES = 10_000;
export const POLL_MS = 700;
export const NOTHING = Buffer.alloc(0);
/** As `linesOf` gives it. */
const BOM = "\xef\xbb\xbf";

export function versionOf({ before, after }: Pair): string {
  return [before, after].map((content) => hashOf(content?.bytes ?? NOTHING).slice(0, 16)).join("-");
}

/** Nothing where the hunk is the whole file. */
export function pieceOf({ before, after }: Pair, hunk: Hunk): Piece | undefined {
  return before && after && isText(before) && isText(after) ? { before, after, hunk } : undefined;
}

export function linesOfHunk(piece: Piece, side: Side): string[] {
  const { start, count } = piece.hunk[side];
  return linesOf(piece[side].bytes).slice(start - 1, start - 1 + count);
}

/** The line end of a file that has only one kind. */
function endOf(bytes: Buffer): string | undefined {
  const ends = new Set(bytes.toString("latin1").match(/\r?\n/g));
  return ends.size === 1 ? [...ends][0] : undefined;
}

/** One side, with the other's lines in the place of its own for this hunk. It keeps its BOM and its kind of line end. */
export function swapped(piece: Piece, side: Side): NonNullable<Content> {
  const { start, count } = piece.hunk[side];
  const other = side === "after" ? "before" : "after";
  const bom = (lines: string[]) => (lines[0]?.startsWith(BOM) ? BOM : "");
  const bare = (lines: string[]) => lines.map((line, index) => (index === 0 ? line.slice(bom(lines).length) : line));
  const lines = linesOf(piece[side].bytes);
  const end = endOf(piece[other].bytes) && endOf(piece[side].bytes);
  const taken = piece.hunk[other].start === 1 ? bare(linesOfHunk(piece, other)) : linesOfHunk(piece, other);
  const others = taken.map((line) => (end ? line.replace(/\r?\n$/, end) : line));
  const result = bare(lines)
    .slice(0, start - 1)
    .concat(others, bare(lines).slice(start - 1 + count));
  return { ...piece[side], bytes: Buffer.concat([Buffer.from(bom(lines), "latin1"), joinLines(result)]) };
}

/** What differs between the two, though they are shown alike. */
export function unseenChange({ before, after }: Pair): string | undefined {
  if (!before || !after) return undefined;
  const traits = [
    (bytes: Buffer) => (bytes.toString("latin1", 0, BOM.length) === BOM ? "BOM" : "no BOM"),
    (bytes: Buffer) => (bytes.includes("\r\n") ? (endOf(bytes) ? "CRLF" : "mixed line ends") : "LF"),
    (bytes: Buffer) => (bytes.length === 0 || bytes.at(-1) === 0x0a ? "final newline" : "no final newline"),
  ];
  const changed = traits.map((trait) => [trait(before.bytes), trait(after.bytes)]).filter(([was, is]) => was !== is);
  return changed.map((both) => both.join(" → ")).join(", ") || undefined;
}
