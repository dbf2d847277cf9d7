// Reviews: a source of changes, with comments and viewed marks that all clients share.
import * as z from "zod";
import { ChangedFile } from "./blocks.ts";
import { Gap } from "./changes.ts";
import { Launch, SessionRef } from "./sessions.ts";

export const MAX_COMMENT_CHARACTERS = 20_000;

const SessionSource = SessionRef.extend({ kind: z.literal("session"), turn: z.int().min(1).optional() });
const Revision = z.string().regex(/^[^-]/, "must not be empty or start with a dash");

/** What a review compares. */
export const Source = z.discriminatedUnion("kind", [
  SessionSource,
  z.object({ kind: z.enum(["worktree", "staged"]) }),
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
  /** What the paths are relative to. */
  root: z.string(),
  files: z.array(ChangedFile),
  uncaptured: z.array(Gap),
});

export const ReviewFile = ChangedFile.extend({
  /** It is the index against HEAD. A file that is partly staged is listed twice. */
  staged: z.boolean().optional(),
  unmerged: z.boolean().optional(),
  viewed: z.boolean().optional(),
  /** Changes whenever either side does. */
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
  /** Where its lines are now, from 1; or where they were, when it is outdated. */
  first: z.number(),
  last: z.number(),
  outdated: z.boolean(),
  /** The start of the lines as they were when it was made. */
  quote: z.string(),
  text: z.string(),
  author: z.enum(["user", "agent"]),
  resolved: z.boolean(),
  /** What was said when it was resolved. */
  reply: z.string().optional(),
  at: z.number(),
});
export type Comment = z.infer<typeof Comment>;

export const ReviewState = SessionDiff.extend({
  id: z.string(),
  source: Source,
  files: z.array(ReviewFile),
  comments: z.array(Comment),
  /** Why the last refresh failed. */
  problem: z.string().optional(),
});
export type ReviewState = z.infer<typeof ReviewState>;

/** Lines `start` (from 1) to `start + count - 1`. With a count of 0, the place before line `start`. */
const Range = z.object({ start: z.int().min(1), count: z.int().min(0) });
export const Hunk = z.object({ before: Range, after: Range, version: z.string() });
export type Hunk = z.infer<typeof Hunk>;

const ReviewRef = z.object({ review: z.string() });
const FileRef = ReviewRef.extend({ path: z.string(), staged: z.boolean().optional() });
/** A whole file, provided that it still has this `stamp`; or a hunk of a `version` that `review.file` gave. */
const Part = FileRef.extend({ stamp: z.string().optional(), hunk: Hunk.optional() });
export type Part = z.infer<typeof Part>;
const CommentText = z.string().trim().min(1).max(MAX_COMMENT_CHARACTERS);

export const reviewMethods = {
  "review.files": { params: z.object({ source: SessionSource }), result: SessionDiff },
  /** For `git apply`. Base64, because files need not be UTF-8. It holds the files under one `root`. */
  "review.patch": {
    params: z.object({ source: SessionSource, root: z.string().optional() }),
    result: SessionDiff.extend({ base64: z.string() }),
  },
  /**
   * `source` may be the words of `awb review`, in which `session` and `turn N` then mean `session`.
   * With `follow`, `review.changed` is sent until `review.close`, and agents' tools work on this review.
   */
  "review.open": {
    params: z.object({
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
    params: z.object({ cwd: z.string(), launch: Launch }),
    result: z.array(z.object({ revision: z.string(), subject: z.string() })),
  },
  /** Both sides as people read them. `version` names this very comparison. */
  "review.file": {
    params: FileRef,
    result: z.object({ before: z.string(), after: z.string(), version: z.string(), note: z.string().optional() }),
  },
  /** Where a line of the after side is in the file now. */
  "review.locate": {
    params: FileRef.extend({ line: z.int().min(1) }),
    result: z.object({ path: z.string(), line: z.number() }),
  },
  /** The mark lasts until the file changes. */
  "review.view": { params: FileRef.extend({ viewed: z.boolean() }), result: z.null() },
  /** `shown` is the side as the client has it, in case it has changed since. */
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
  /** The open comments as a prompt. The session's tools then work on this review. */
  "review.prompt": { params: ReviewRef.extend(SessionRef.shape), result: z.string() },
  /** Takes back a session's change, or discards an unstaged one. */
  "review.revert": { params: Part, result: z.null() },
  /** Takes back the repository's last discard, and says what it did. A session's revert is undone by `rewind.undo`. */
  "review.undo": { params: ReviewRef, result: z.string() },
  /** Stages it; or, when it is `staged`, unstages it. */
  "review.stage": { params: Part, result: z.null() },
  /** Commits what is staged, and gives the commit in a line. */
  "review.commit": { params: ReviewRef.extend({ message: z.string().trim().min(1) }), result: z.string() },
};

export interface ReviewNotifications {
  "review.changed": ReviewState;
}
