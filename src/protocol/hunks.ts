// Defines unreviewed hunks: what agents changed without the user seeing it, until it is kept, reverted or committed.
import * as z from "zod";
import { Gap } from "./changes.ts";

const Path = z.string().startsWith("/");
const Row = z.int().min(1);

const HunkFacts = z.object({
  /** The hunk's first line, counted from 1. If the hunk only removes lines, it is the line below them. */
  line: z.number(),
  /** How many lines the hunk has in the file now. */
  added: z.number(),
  /** The sessions that wrote the hunk, each with the latest of its turns that did. */
  authors: z.array(z.object({ session: z.string(), title: z.string(), turn: z.number() })),
  /** True when somebody other than the agent may have written part of it. */
  uncertain: z.boolean(),
  /** What the lines do not show, such as `new file` or `made executable`. */
  note: z.string().optional(),
});

export const UnreviewedHunk = HunkFacts.extend({
  path: z.string(),
  removed: z.number(),
  /** True when the file is, or was, binary or a link. */
  binary: z.boolean(),
  /** The start of the hunk's first line that has text. */
  preview: z.string(),
});
export type UnreviewedHunk = z.infer<typeof UnreviewedHunk>;

/** For each line, the start and end of each run of changed words, in bytes. It is empty if all of the text is new. */
const Words = z.array(z.array(z.tuple([z.number(), z.number()])));

export const BufferHunk = HunkFacts.extend({ old: z.array(z.string()), oldWords: Words, words: Words });
export type BufferHunk = z.infer<typeof BufferHunk>;

/**
 * A file or a folder. With `first` it is the hunk at that line, and with `last` as well it is only those lines.
 * If the client follows the file, the lines are those of the text that it has sent.
 */
export const HunkPlace = z.object({ path: Path, first: Row.optional(), last: Row.optional() });
export type HunkPlace = z.infer<typeof HunkPlace>;

const InProject = z.object({ cwd: Path });
const Places = z.object({ places: z.array(HunkPlace).min(1) });
/** `summary` says what was done in a sentence, and `paths` are the files that it was done to. */
const Outcome = z.object({ summary: z.string(), paths: z.array(z.string()) });
export type HunkOutcome = z.infer<typeof Outcome>;

export const hunkMethods = {
  /** Lists the hunks in `paths`, or else in the project around `cwd` and in the files that the client follows. */
  "hunks.list": {
    params: InProject.extend({ paths: z.array(Path).optional() }),
    result: z.object({ root: z.string(), hunks: z.array(UnreviewedHunk), unreadable: z.array(Gap) }),
  },
  /** Counts what `hunks.list` would list. */
  "hunks.count": { params: InProject, result: z.number() },
  /** Returns those of the files that may have hunks. It reads none of them. */
  "hunks.among": { params: z.object({ paths: z.array(Path) }), result: z.array(z.string()) },
  /**
   * Follows the hunks in a buffer. The first call sends all its `lines`. In a later one, they replace `remove` lines from
   * index `at` of what was sent so far. The result changes the client's list of hunks in the same way, and the hunks
   * after those move by `shift` lines. It is null when the file has nothing unreviewed, and is no longer followed.
   */
  "hunks.follow": {
    params: z.object({
      path: Path,
      lines: z.array(z.string()),
      splice: z.object({ at: z.int().min(0), remove: z.int().min(0) }).optional(),
    }),
    result: z.object({ at: z.number(), remove: z.number(), hunks: z.array(BufferHunk), shift: z.number() }).nullable(),
  },
  "hunks.unfollow": { params: z.object({ path: Path }), result: z.null() },
  "hunks.keep": { params: Places, result: Outcome },
  /** Takes hunks back, all or none, on disk and in the caller's buffer. An uncertain one needs `force`. */
  "hunks.revert": { params: Places.extend({ force: z.boolean().default(false) }), result: Outcome },
  /** Undoes the last keep or revert in the project around `cwd`, or in a file that the client has open. */
  "hunks.undo": { params: InProject, result: Outcome },
  /** Returns, for each session that wrote some of a place, the start of a prompt that quotes its lines. */
  "hunks.quote": {
    params: HunkPlace,
    result: z.array(z.object({ session: z.string(), title: z.string(), quote: z.string() })),
  },
};

export interface HunkNotifications {
  /** The hunks of these files may be different now. */
  "hunks.changed": { paths: string[] };
}
