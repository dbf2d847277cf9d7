// Defines reviews. A review is a source of changes, with comments and viewed marks that all clients share.
import * as z from "zod";
import { ChangedFile } from "./blocks.ts";
import { Gap } from "./changes.ts";
import { Launch, OnHost, SessionRef } from "./sessions.ts";

export const MAX_COMMENT_CHARACTERS = 20_000;

const SessionSource = SessionRef.extend({
  kind: z.literal("session"),
  turn: z.int().min(1).optional(),
  /** Leaves out the changes of the sessions whose work this one took over. A turn never has those. */
  own: z.boolean().optional(),
});
/** Compares the worktrees of two sessions, in the files that either has changed. */
const BetweenSource = z.object({ kind: z.literal("between"), from: z.string().min(1), to: z.string().min(1) });
const DiffSource = z.discriminatedUnion("kind", [SessionSource, BetweenSource]);
const Revision = z.string().regex(/^[^-]/, "must not be empty or start with a dash");

/** What a review compares. */
export const Source = z.discriminatedUnion("kind", [
  SessionSource,
  BetweenSource,
  z.object({ kind: z.enum(["worktree", "staged"]) }),
  z.object({ kind: z.literal("unreviewed") }),
  z.object({ kind: z.literal("branch"), base: Revision.optional() }),
  z.object({ kind: z.literal("pr"), pr: Revision.optional() }),
  z.object({ kind: z.literal("commits"), count: z.int().min(1) }),
  z.object({ kind: z.literal("commit"), revision: Revision }),
  z.object({ kind: z.literal("range"), range: Revision }),
  z.object({ kind: z.literal("patch"), file: z.string() }),
  z.object({ kind: z.literal("git"), args: z.array(z.string()) }),
]);
export type Source = z.infer<typeof Source>;

const SessionDiff = z.object({
  title: z.string(),
  /** The folder that the files' paths are relative to. */
  root: z.string(),
  files: z.array(ChangedFile),
  uncaptured: z.array(Gap),
});

export const ReviewFile = ChangedFile.extend({
  /** True when the entry compares the index with HEAD. A file that is partly staged is listed twice. */
  staged: z.boolean().optional(),
  unmerged: z.boolean().optional(),
  viewed: z.boolean().optional(),
  /** A value that changes whenever either side of the file does. */
  stamp: z.string(),
});
export type ReviewFile = z.infer<typeof ReviewFile>;

export const Side = z.enum(["before", "after"]);
export type Side = z.infer<typeof Side>;

export const Comment = z.object({
  id: z.string(),
  path: z.string(),
  staged: z.boolean().optional(),
  side: Side,
  /** The comment's first line now, counted from 1. For an outdated comment, it is where that line used to be. */
  first: z.number(),
  last: z.number(),
  outdated: z.boolean(),
  /** The start of the commented lines, as they were when the comment was made. */
  quote: z.string(),
  text: z.string(),
  author: z.enum(["user", "agent"]),
  resolved: z.boolean(),
  /** The reply with which the comment was resolved. */
  reply: z.string().optional(),
  at: z.number(),
});
export type Comment = z.infer<typeof Comment>;

export const CommentOnDisk = Comment.extend({
  /** The file on disk does not have the comment's lines, so the numbers are those of the reviewed version. */
  notOnDisk: z.boolean().optional(),
});
export type CommentOnDisk = z.infer<typeof CommentOnDisk>;

/** The latest commit that a review of this repository has tried to make. */
export const CommitAttempt = z.object({
  at: z.number(),
  message: z.string(),
  status: z.enum(["running", "made", "failed"]),
  /** What git and its hooks printed, or why git was not run. */
  output: z.string(),
});
export type CommitAttempt = z.infer<typeof CommitAttempt>;

export const ReviewState = SessionDiff.extend({
  id: z.string(),
  /** The other machine on which `root` is. */
  host: z.string().optional(),
  source: Source,
  files: z.array(ReviewFile),
  comments: z.array(Comment),
  /** Why the last refresh failed. */
  problem: z.string().optional(),
  commit: CommitAttempt.optional(),
});
export type ReviewState = z.infer<typeof ReviewState>;

/** A run of `count` lines from `start`, which counts from 1. A count of 0 means the gap before line `start`. */
const Range = z.object({ start: z.int().min(1), count: z.int().min(0) });
export const Hunk = z.object({ before: Range, after: Range, version: z.string() });
export type Hunk = z.infer<typeof Hunk>;

const ReviewRef = z.object({ review: z.string() });
const FileRef = ReviewRef.extend({ path: z.string(), staged: z.boolean().optional() });
/** Names a whole file, provided that it still has this `stamp`, or a hunk of a `version` that `review.file` gave. */
const Part = FileRef.extend({ stamp: z.string().optional(), hunk: Hunk.optional() });
export type Part = z.infer<typeof Part>;
const SeenFiles = ReviewRef.extend({ files: z.array(z.object({ path: z.string(), stamp: z.string() })) });
/** `session` adds that session's other roots to the folders in which the last discard is looked for. */
const UndoRef = ReviewRef.extend({ session: z.string().optional() });
const CommentText = z.string().trim().min(1).max(MAX_COMMENT_CHARACTERS);

export const reviewMethods = {
  "review.files": { params: z.object({ source: DiffSource }), result: SessionDiff },
  /** Returns a patch of the files under one `root`, for `git apply`. It is base64 because files need not be UTF-8. */
  "review.patch": {
    params: z.object({ source: DiffSource, root: z.string().optional() }),
    result: SessionDiff.extend({ base64: z.string() }),
  },
  /**
   * Opens a review. `source` may be the arguments of `awb review`, where `session` and `turn N` refer to the `session`
   * parameter. With `follow`, `review.changed` is sent until `review.close`, and agents' tools work on this review.
   */
  "review.open": {
    params: OnHost.extend({
      source: z.union([z.array(z.string()), Source]),
      cwd: z.string(),
      session: z.string().optional(),
      follow: z.boolean().default(false),
      launch: Launch,
    }),
    result: ReviewState,
  },
  "review.close": { params: ReviewRef, result: z.null() },
  "review.refresh": { params: ReviewRef, result: z.null() },
  "review.commits": {
    params: OnHost.extend({ cwd: z.string(), launch: Launch }),
    result: z.array(z.object({ revision: z.string(), subject: z.string() })),
  },
  /** Returns both sides of a file as people read them. `version` identifies this exact comparison. */
  "review.file": {
    params: FileRef,
    result: z.object({
      before: z.string(),
      after: z.string(),
      version: z.string(),
      note: z.string().optional(),
      /** The hunks, if the source has its own. Another diff of the two sides may not be possible to act on. */
      hunks: z.array(Hunk.omit({ version: true })).optional(),
    }),
  },
  /** Returns the bytes of both sides of an image, as base64. A side is absent if it has no file, or is not known. */
  "review.images": {
    params: FileRef,
    result: z.object({ before: z.string().optional(), after: z.string().optional() }),
  },
  /** Returns the comments with the line numbers of the files as they are now, whichever version the review shows. */
  "review.locateComments": { params: ReviewRef, result: z.array(CommentOnDisk) },
  /** Finds where a line of the after side is in the file now. */
  "review.locate": {
    params: FileRef.extend({ line: z.int().min(1) }),
    result: z.object({ path: z.string(), line: z.number() }),
  },
  /** Marks a file as viewed or not. The mark lasts until the file changes. */
  "review.view": { params: FileRef.extend({ viewed: z.boolean() }), result: z.null() },
  /** Adds a comment. `shown` is the side's text as the client has it, in case the file has changed since. */
  "review.comment": {
    params: FileRef.extend({
      side: Side.default("after"),
      first: z.int().min(1),
      last: z.int().min(1).optional(),
      text: CommentText,
      shown: z.string().optional(),
    }),
    result: Comment,
  },
  "review.amend": {
    params: ReviewRef.extend({ comment: z.string(), text: CommentText.optional(), resolved: z.boolean().optional() }),
    result: z.null(),
  },
  "review.uncomment": { params: ReviewRef.extend({ comment: z.string() }), result: z.null() },
  /** Returns the open comments as a prompt. The session's tools then work on this review. */
  "review.prompt": { params: ReviewRef.extend(SessionRef.shape), result: z.string() },
  /** Returns the open comments on unreviewed hunks as a prompt for each session that wrote some of their lines. */
  "review.promptAuthors": { params: ReviewRef, result: z.array(z.object({ session: z.string(), text: z.string() })) },
  /** Takes back a session's change, or discards an unstaged one. */
  "review.revert": { params: Part, result: z.null() },
  /** Keeps an unreviewed file or hunk. */
  "review.keep": { params: Part, result: z.null() },
  /** Keeps these files in one step. If one of them no longer has its `stamp`, none is kept. */
  "review.keepFiles": { params: SeenFiles, result: z.null() },
  /**
   * Undoes the last discard or revert that any review made in this review's folders, and says what happened.
   * In the review of unreviewed hunks, it undoes the last keep or revert of those.
   */
  "review.undo": { params: UndoRef, result: z.string() },
  /**
   * Tells how to undo from this review. `rewind` means that it shows a session and that no other discard is more recent,
   * so the client should preview that session's `rewind.undo`. `discard` means that it should call `review.undo`.
   */
  "review.nextUndo": { params: UndoRef, result: z.enum(["discard", "rewind"]) },
  /** Stages these unstaged files in one step. If one of them no longer has its `stamp`, none is staged. */
  "review.stageFiles": {
    params: SeenFiles,
    result: z.null(),
  },
  /** Stages a file or hunk, or unstages it if it is `staged`. */
  "review.stage": { params: Part, result: z.null() },
  /**
   * Commits what is staged, and returns a one-line description of the commit. It waits for staging that is under way.
   * Asking again with the same message while it runs gives the same result, and no second commit.
   */
  "review.commit": { params: ReviewRef.extend({ message: z.string().trim().min(1) }), result: z.string() },
};

export interface ReviewNotifications {
  "review.changed": ReviewState;
}
