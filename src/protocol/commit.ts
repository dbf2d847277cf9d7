// Defines the methods that commit one session's work, and draft commit messages.
import * as z from "zod";
import { ChangedFile } from "./blocks.ts";
import { Gap } from "./changes.ts";
import { Launch, OnHost, SessionRef } from "./sessions.ts";

/** Counts uncertain changes as the session's. Otherwise each is a conflict. */
const uncertain = z.boolean().default(false);

/** A file in which the session's work cannot be told from others'. `lines` has the first and last of each place. */
export const CommitConflict = z.object({ path: z.string(), reason: z.string(), lines: z.array(z.array(z.number())) });
export type CommitConflict = z.infer<typeof CommitConflict>;

export const SessionCommit = z.object({
  session: z.string(),
  /** The session's name, or else its title. */
  title: z.string(),
  /** The repository, which the paths are relative to. */
  root: z.string(),
  /** The other machine on which `root` is. */
  host: z.string().optional(),
  /** The new commit's id, or null if none was made. */
  commit: z.string().nullable(),
  files: z.array(ChangedFile),
  conflicts: z.array(CommitConflict),
  /** The session's changes that the commit cannot hold, such as those in another repository. */
  leftOut: z.array(Gap),
  /** What the hooks printed. */
  output: z.string().optional(),
  /** The files, conflicts and omissions in words, as lines to show to the user. */
  summary: z.array(z.string()),
});
export type SessionCommit = z.infer<typeof SessionCommit>;

export const commitMethods = {
  /** Commits the session's lines and nothing else. With no `message`, or with any conflict, it only previews. */
  "commit.session": {
    params: SessionRef.extend({ message: z.string().trim().min(1).optional(), uncertain, launch: Launch }),
    result: SessionCommit,
  },
  /**
   * Has the session's agent draft a message, outside its conversation. The draft is for the session's work, or for
   * what is staged in the directory `staged`. There, the default is the agent of the directory's newest session.
   */
  "commit.draft": {
    params: z
      .object({
        ...OnHost.shape,
        session: z.string().min(1).optional(),
        staged: z.string().min(1).optional(),
        uncertain,
        launch: Launch,
      })
      .refine(({ session, staged }) => session ?? staged, "Give session or staged."),
    result: z.string(),
  },
};
