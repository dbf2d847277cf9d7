// What the review surface needs of anything that it can show.
import type { Pair } from "../changes/compare.ts";
import { joinLines, linesOf } from "../changes/line-diff.ts";
import { type Content, hashOf, isText } from "../changes/versions.ts";
import type { Gap } from "../protocol/changes.ts";
import type { Hunk, ReviewFile, Side } from "../protocol/review.ts";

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
  undo?(): string;
  stage?(entry: Entry, piece?: Piece): Promise<void>;
  commit?(message: string): Promise<string>;
}

export const MAX_FILES = 10_000;
export const POLL_MS = 700;
export const NOTHING = Buffer.alloc(0);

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

/** One side, with the other's lines in the place of its own for this hunk. */
export function swapped(piece: Piece, side: Side): NonNullable<Content> {
  const { start, count } = piece.hunk[side];
  const lines = linesOf(piece[side].bytes);
  const others = linesOfHunk(piece, side === "after" ? "before" : "after");
  return { ...piece[side], bytes: joinLines(lines.slice(0, start - 1).concat(others, lines.slice(start - 1 + count))) };
}
