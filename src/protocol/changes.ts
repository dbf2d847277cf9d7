// What sessions changed in files: taking it back, tracing it, and merging worktrees.
import * as z from "zod";
import { Launch, SessionRef, Unsent } from "./sessions.ts";

/** The `summary` of the preview. It is refused if the plan is no longer that. */
const shown = z.array(z.string()).optional();
const Turn = z.int().min(1);

/** Something that may have changed, of which we hold no copy. */
export const Gap = z.object({ path: z.string().optional(), reason: z.string() });
export type Gap = z.infer<typeof Gap>;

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
  /** Some of the files were found by comparing snapshots, so another program may have changed them. */
  inferred: z.boolean().optional(),
  /** How many turns leave the conversation, and how many return to it. */
  conversation: z.object({ removed: z.number(), restored: z.number() }).optional(),
  /** The rewound turn's prompt, to be edited and sent again. */
  prompt: z.string().optional(),
  /** The same prompt, with its kind and its images. */
  unsent: Unsent.optional(),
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
  /** Without `apply`, these four only preview. */
  "rewind.to": {
    params: Previewed.extend({
      shown,
      turn: Turn,
      files: z.boolean().default(true),
      conversation: z.boolean().default(true),
    }),
    result: Plan,
  },
  "rewind.undo": { params: Previewed.extend({ shown }), result: Plan },
  /** Takes back the session's changes to these files and folders, uncertain ones too. With any conflict, it does nothing. */
  "rewind.paths": { params: Previewed.extend({ paths: z.array(z.string().startsWith("/")).min(1) }), result: Plan },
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
};

export interface ChangeNotifications {
  /** Goes to the caller of a rewind, undo, revert or merge that has taken over a second. With no `text`, that has ended. */
  "work.progress": { text?: string };
}
