// What sessions changed in files: reviewing it, taking it back, tracing it, and merging worktrees.
import * as z from "zod";
import { ChangedFile } from "./blocks.ts";
import { Launch, SessionRef } from "./sessions.ts";

const Turn = z.int().min(1);

/** What a review compares. */
export const Source = z.discriminatedUnion("kind", [
  SessionRef.extend({ kind: z.literal("session"), turn: Turn.optional() }),
]);
export type Source = z.infer<typeof Source>;

/** Something that may have changed, of which we hold no copy. */
export const Gap = z.object({ path: z.string().optional(), reason: z.string() });
export type Gap = z.infer<typeof Gap>;

export const Review = z.object({
  title: z.string(),
  /** What the paths are relative to. */
  root: z.string(),
  files: z.array(ChangedFile),
  uncaptured: z.array(Gap),
});
export type Review = z.infer<typeof Review>;

/** Lines `start` (from 1) to `start + count - 1`. With a count of 0, the place before line `start`. */
const Range = z.object({ start: z.int().min(1), count: z.int().min(0) });
export const Hunk = z.object({ before: Range, after: Range });
export type Hunk = z.infer<typeof Hunk>;

const FileRef = z.object({ source: Source, path: z.string(), oldPath: z.string().optional() });
export type FileRef = z.infer<typeof FileRef>;

/** What a rewind, undo, revert or merge does or would do. */
export const Plan = z.object({
  session: z.string(),
  title: z.string(),
  applied: z.boolean(),
  /** What the paths are relative to. */
  root: z.string(),
  files: z.array(z.object({ path: z.string(), action: z.enum(["change", "create", "delete"]) })),
  /** These are left alone. */
  conflicts: z.array(z.object({ path: z.string(), reason: z.string() })),
  uncaptured: z.array(Gap),
  /** How many turns leave the conversation, and how many return to it. */
  conversation: z.object({ removed: z.number(), restored: z.number() }).optional(),
  /** The rewound turn's prompt, to be edited and sent again. */
  prompt: z.string().optional(),
  /** All of the above in words. */
  summary: z.array(z.string()),
});
export type Plan = z.infer<typeof Plan>;

export const Blame = z.object({
  session: z.string(),
  turn: z.number(),
  prompt: z.string(),
  at: z.number(),
  uncertain: z.boolean(),
  /** The turn has since been rewound out of the conversation. */
  rewound: z.boolean(),
});
export type Blame = z.infer<typeof Blame>;

const Previewed = SessionRef.extend({ apply: z.boolean().default(false) });

export const changeMethods = {
  "review.files": { params: z.object({ source: Source }), result: Review },
  /** For `git apply`. Base64, because files need not be UTF-8. It holds the files under one `root`. */
  "review.patch": {
    params: z.object({ source: Source, root: z.string().optional() }),
    result: Review.extend({ base64: z.string() }),
  },
  /** Both sides as people read them. `version` names this very comparison. */
  "review.file": {
    params: FileRef,
    result: z.object({ before: z.string(), after: z.string(), version: z.string() }),
  },
  /** Where a line of the after side is in the file now. */
  "review.locate": {
    params: FileRef.extend({ line: z.int().min(1) }),
    result: z.object({ path: z.string(), line: z.number() }),
  },
  /** Takes back one file, or one hunk of the given `version`. */
  "review.revert": {
    params: FileRef.extend({ hunk: Hunk.extend({ version: z.string() }).optional() }),
    result: Plan,
  },
  /** Without `apply`, these three only preview. */
  "rewind.to": {
    params: Previewed.extend({ turn: Turn, files: z.boolean().default(true), conversation: z.boolean().default(true) }),
    result: Plan,
  },
  "rewind.undo": { params: Previewed, result: Plan },
  "worktree.merge": { params: Previewed.extend({ launch: Launch }), result: Plan },
  /** Removes nothing while there is `unmerged` work, unless forced. */
  "worktree.remove": {
    params: SessionRef.extend({ force: z.boolean().default(false), launch: Launch }),
    result: z.object({ removed: z.boolean(), path: z.string(), unmerged: z.array(z.string()) }),
  },
  /** `text` stands in for the file, as for a buffer with unsaved changes. */
  "blame.line": {
    params: z.object({ path: z.string(), line: z.int().min(1), text: z.string().optional() }),
    result: Blame.nullable(),
  },
  /** An editor wrote or read a file. While a command runs, this tells the user's changes from the agent's. */
  "editor.touched": { params: z.object({ path: z.string(), wrote: z.boolean() }), result: z.null() },
};
