// Defines archiving and deleting sessions.
import * as z from "zod";
import { Launch, SessionInfo } from "./sessions.ts";

const SessionRefs = z.object({ sessions: z.array(z.string().min(1)).min(1) });

const Deletion = z.object({
  /** The full ids of the sessions. */
  sessions: z.array(z.string()),
  applied: z.boolean(),
  /** The question to ask the user, or once `applied`, what was done. */
  title: z.string(),
  /** What would be lost and what would stay, or once `applied`, what has stayed. A line about one session is indented. */
  summary: z.array(z.string()),
  /** False while bytes may be left in the state folder. They are erased by themselves once no turn runs. */
  erased: z.boolean(),
});

export const tidyingMethods = {
  /** Hides sessions from lists, or with `archived: false` brings them back. `text` tells the user what was done. */
  "sessions.archive": {
    params: SessionRefs.extend({ archived: z.boolean().default(true), launch: Launch }),
    result: z.object({ sessions: z.array(SessionInfo), text: z.string() }),
  },
  /** Says what deleting these sessions would mean. With `apply`, it stops and erases them, which cannot be undone. */
  "sessions.delete": {
    params: SessionRefs.extend({ apply: z.boolean().default(false), launch: Launch }),
    result: Deletion,
  },
};

export interface TidyingNotifications {
  /** The session is gone, and every subscription to it has ended. */
  "session.deleted": { session: string };
}
