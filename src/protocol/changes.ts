// Defines the methods that take back a session's changes, trace a line to its turn, and merge worktrees.
import * as z from "zod";
import { Launch, OnHost, SessionInfo, SessionRef, Unsent } from "./sessions.ts";

/** The `summary` of the preview that the user saw. The call is refused if the plan has changed since. */
const shown = z.array(z.string()).optional();
const Turn = z.int().min(1);

/** Something that may have changed, of which we hold no copy. */
export const Gap = z.object({ path: z.string().optional(), reason: z.string() });
export type Gap = z.infer<typeof Gap>;

/** Describes what a rewind, undo, revert, merge or update did or would do. */
export const Plan = z.object({
  session: z.string(),
  title: z.string(),
  applied: z.boolean(),
  /** The other machine on which `root` is. */
  host: z.string().optional(),
  /** The folder that the plan's paths are relative to. */
  root: z.string(),
  files: z.array(z.object({ path: z.string(), action: z.enum(["change", "create", "delete"]) })),
  /** The files that are left alone because they conflict, each with the reason. */
  conflicts: z.array(z.object({ path: z.string(), reason: z.string() })),
  /** True for an update that goes ahead with its `conflicts`, and leaves them in the worktree as markers. */
  leavesConflicts: z.boolean().optional(),
  /**
   * What ends the conflicts. For a merge or update, that is `worktree.update` or resolving the markers that one has
   * left. For a move into a worktree, it is `withChanges`.
   */
  remedy: z.enum(["update", "resolve", "with-changes"]).optional(),
  /** How many commits an update brings, or a merge could keep. */
  commits: z.number().optional(),
  uncaptured: z.array(Gap),
  /** True when some files were found by comparing snapshots, so another program may have changed them. */
  inferred: z.boolean().optional(),
  /** How many turns leave the conversation, and how many return to it. */
  conversation: z
    .object({
      removed: z.number(),
      restored: z.number(),
      /** The agent cannot go back, so it will start a new conversation that is given the kept turns as text. */
      afresh: z.boolean().optional(),
    })
    .optional(),
  /** The rewound turn's prompt, to be edited and sent again. */
  prompt: z.string().optional(),
  /** The rewound turn's prompt, with its kind and its images. */
  unsent: Unsent.optional(),
  /** The whole plan in words, as lines to show to the user. */
  summary: z.array(z.string()),
});
export type Plan = z.infer<typeof Plan>;

export const Blame = z.object({
  session: z.string(),
  turn: z.number(),
  agent: z.string(),
  prompt: z.string(),
  at: z.number(),
  uncertain: z.boolean(),
  /** True when the turn has since been rewound out of the conversation. */
  rewound: z.boolean(),
});
export type Blame = z.infer<typeof Blame>;

/** The lines from `start` to `end`, counting from 1. `session` and `turn` are null if no agent wrote them. */
export const BlamedLines = Blame.partial().extend({
  start: z.number(),
  end: z.number(),
  session: z.string().nullable(),
  turn: z.number().nullable(),
});
export type BlamedLines = z.infer<typeof BlamedLines>;

export const WorktreeStatus = z.object({
  /** The branch that the worktree is on now. It is empty if HEAD is detached. */
  branch: z.string(),
  /**
   * `conflict` means that a merge would be refused, and `unresolved` that an update's conflicts are still there. `unknown`
   * comes with a `problem`, unless the worktree has not been looked at yet.
   */
  state: z.enum(["unchanged", "unmerged", "conflict", "unresolved", "merged", "removed", "unknown"]),
  /** How many of the main checkout's commits the worktree lacks. */
  behind: z.number(),
  /** The first few files that conflict. */
  conflicts: z.array(z.string()),
  /** The branches of other unmerged worktrees that changed some of the same files. */
  sharesFilesWith: z.array(z.string()),
  /** The other branches that hold commits which were made in the worktree, and which the main checkout lacks. */
  workOn: z.array(z.string()).optional(),
  problem: z.string().optional(),
});
export type WorktreeStatus = z.infer<typeof WorktreeStatus>;

const Previewed = SessionRef.extend({ apply: z.boolean().default(false) });

export const changeMethods = {
  /** Goes back to before a turn. Like the other methods that return a plan, it only previews unless `apply` is set. */
  "rewind.to": {
    params: Previewed.extend({
      /** To rewind only the files or the conversation, this may also be the summary of rewinding both. */
      shown,
      turn: Turn,
      files: z.boolean().default(true),
      conversation: z.boolean().default(true),
    }),
    result: Plan,
  },
  /** With `here`, it undoes a remote session's last merge into a local clone, whatever has happened on its host since. */
  "rewind.undo": { params: Previewed.extend({ shown, here: z.boolean().optional() }), result: Plan },
  /** Takes back the session's changes to these files and folders, uncertain ones too. With any conflict, it does nothing. */
  "rewind.paths": { params: Previewed.extend({ paths: z.array(z.string().startsWith("/")).min(1) }), result: Plan },
  /** Brings a worktree's work into the main checkout. With `commits`, its commits join the branch there. */
  "worktree.merge": { params: Previewed.extend({ commits: z.boolean().default(false), launch: Launch }), result: Plan },
  /** Brings the main checkout's commits and uncommitted work into the worktree. */
  "worktree.update": { params: Previewed.extend({ launch: Launch }), result: Plan },
  /** Sends the agent a prompt to resolve the conflicts that an update has left. */
  "worktree.resolve": { params: SessionRef.extend({ launch: Launch }), result: SessionInfo },
  /**
   * Lists the worktrees that exist, each with its latest session: those of the repository around `cwd`, that of `session`,
   * or all. It looks at each afresh. After `waitMs`, it answers with what it knows.
   */
  "worktree.list": {
    params: OnHost.extend({
      cwd: z.string().optional(),
      session: z.string().optional(),
      waitMs: z.int().min(0).optional(),
      launch: Launch,
    }),
    result: z.array(
      WorktreeStatus.extend({ session: z.string(), title: z.string(), path: z.string(), summary: z.string() }),
    ),
  },
  /** Removes a session's worktree. Unless forced, it removes nothing while there is `unmerged` work. */
  "worktree.remove": {
    params: SessionRef.extend({ force: z.boolean().default(false), launch: Launch }),
    result: z.object({ removed: z.boolean(), path: z.string(), unmerged: z.array(z.string()) }),
  },
  /**
   * Moves an idle session into a new worktree, and takes its uncommitted changes out of its checkout. With any conflict,
   * it does nothing. It answers before the worktree's set-up has ended.
   */
  "worktree.isolate": {
    params: Previewed.extend({
      branch: z.string().min(1).optional(),
      /** The worktree also gets a copy of everybody else's uncommitted work. */
      withChanges: z.boolean().optional(),
      launch: Launch,
    }),
    result: Plan,
  },
  /** Finds the turn that wrote a line. `text` stands in for the file, as for a buffer with unsaved changes. */
  "blame.line": {
    params: OnHost.extend({ path: z.string(), line: z.int().min(1), text: z.string().optional() }),
    result: Blame.nullable(),
  },
  /** Finds the turn that wrote each line. The ranges cover the file in order, and have the start of each prompt. */
  "blame.file": {
    params: OnHost.extend({ path: z.string(), text: z.string().optional() }),
    result: z.array(BlamedLines),
  },
};

export interface ChangeNotifications {
  /** Sent to the caller of a rewind, undo, revert or merge that takes over a second. With no `text`, it has ended. */
  "work.progress": { text?: string };
}
