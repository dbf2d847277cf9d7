// Defines the merge of a remote session's work into a clone on this machine, and what the host is asked for it.
import * as z from "zod";
import { Gap, Plan } from "./changes.ts";
import { Launch, SessionRef } from "./sessions.ts";

export const MAX_EXPORTED_FILES = 10_000;
/** Both versions of every file count. In base64 they still fit in one message. */
export const MAX_EXPORTED_BYTES = 32 * 2 ** 20;
export const MAX_LISTED_COMMITS = 1000;

/** What decides whether an undo of a remote session takes back its merge into a clone. */
export const UndoStanding = z.object({ lastAction: z.int(), isWorktreeGone: z.boolean() });
export type UndoStanding = z.infer<typeof UndoStanding>;

const Commit = z.string().regex(/^([0-9a-f]{40}|[0-9a-f]{64})$/);
const Commits = z.array(Commit).max(MAX_LISTED_COMMITS);
const Name = z.string().max(4096);
const perFile = <T extends z.ZodType>(item: T) => z.array(item).max(MAX_EXPORTED_FILES);
/** `data` is in base64. Null stands for no file. */
const FileVersion = z.object({ data: z.string(), mode: z.int().min(0).max(0o177777) }).nullable();
export type FileVersion = z.infer<typeof FileVersion>;

/** Says where a session's work stands in the history of its repository. */
export const WorkSource = z.object({
  /** The top folder of the session's checkout, or of the main checkout if it has a worktree. */
  checkout: Name,
  /** The commit that the work builds on. */
  base: Commit,
  /** The latest commits up to `base`, by which a clone is recognised. */
  earlier: Commits,
  /** The worktree's commits on top of `base`, the latest first. */
  later: Commits,
});
export type WorkSource = z.infer<typeof WorkSource>;

/** A session's work, with names that are relative to the top of its repository. */
export const ExportedWork = z.object({
  files: perFile(
    z.object({
      name: Name,
      /** The file without the work. */
      before: FileVersion,
      after: FileVersion,
      /** True when the work does not change the file. `before` is then null, and `after` stands for both. */
      unchanged: z.boolean().optional(),
      /** True when git is set to check the file out with CRLF there. */
      crlf: z.boolean().optional(),
      /** True when somebody other than the agent may have made part of the change. */
      uncertain: z.boolean().optional(),
    }),
  ),
  /** The files that are part of the work and cannot be sent, which prevents the merge. */
  refused: perFile(z.object({ name: Name, reason: z.string() })),
  /** What the session changed outside the repository, or with no copy kept. */
  leftOut: perFile(Gap),
  /** The id of the session's last rewind, revert, merge or update that can be undone, or 0. */
  lastAction: z.int(),
});
export type ExportedWork = z.infer<typeof ExportedWork>;

export const cloneMethods = {
  /**
   * Brings a remote session's work into a clone on this machine, as uncommitted changes. With any conflict, it does
   * nothing. `rewind.undo` takes it back. To merge into the host's own checkout, call `worktree.merge`.
   */
  "clone.merge": {
    params: SessionRef.extend({
      /** A folder in the clone. By default it is `cwd` if that is in such a clone, or else the one last merged into. */
      into: z
        .string()
        .regex(/^(\/|~(\/|$))/, "must be an absolute path, or start with ~")
        .optional(),
      cwd: z.string().startsWith("/").optional(),
      /** Goes ahead where both sides changed the same lines, and leaves conflict markers in the clone. */
      markers: z.boolean().default(false),
      /** The `digest` of the preview that the user saw. The call is refused if it would now write anything else. */
      digest: z.string().optional(),
      apply: z.boolean().default(false),
      launch: Launch,
    }),
    result: Plan.extend({
      digest: z.string(),
      /** True when `markers` would get past all the conflicts. */
      canMark: z.boolean(),
      /**
       * True when it was not applied for want of a `digest`. A merge needs one if it writes files that git ignores, or
       * that can make tools run programs.
       */
      needsPreview: z.boolean().optional(),
    }),
  },
  /** Says where a session's work stands in its repository. Another machine's daemon asks this before a merge into a clone. */
  "clone.source": { params: SessionRef.extend({ launch: Launch }), result: WorkSource },
  "clone.export": {
    params: SessionRef.extend({
      /** The commit from which a worktree's work counts: `base`, or one of `later`. */
      since: Commit,
      /** The files of earlier exports, which are sent even if the work no longer changes them. */
      also: z.array(Name),
      launch: Launch,
    }),
    result: ExportedWork,
  },
  "clone.standing": {
    params: SessionRef,
    result: UndoStanding,
  },
};
