// Defines the overview of all sessions: its rows, the preview of one, and the counts for status lines.
import * as z from "zod";
import { WorktreeStatus } from "./changes.ts";
import { Line } from "./history.ts";
import { Request } from "./requests.ts";
import { Launch, Preset, SessionInfo, SessionRef } from "./sessions.ts";

export const GROUPS = ["Needs you", "Failed", "Working", "Unread", "Unreachable", "Read", "On disk"] as const;

/** A few words about a session, and the style to show them in. */
export const Note = z.tuple([z.string(), z.enum(["Error", "Warning", "Success", "Note", "Dim"])]);
export type Note = z.infer<typeof Note>;

export const OverviewRow = SessionInfo.extend({
  /** A session is in `Failed` only until the user has seen the failure. `Unreachable` holds the busy ones of a host that is down. */
  group: z.enum(GROUPS),
  step: z.string().optional(),
  changedFiles: z.number(),
  notes: z.array(Note),
  /** What was last found out about the session's worktree. */
  finish: WorktreeStatus.optional(),
  /** Why the session's last piece of work failed. */
  failure: z.string().optional(),
  /** The id of the session's oldest pending request. */
  request: z.string().optional(),
});
export type OverviewRow = z.infer<typeof OverviewRow>;

export const Preview = z.object({
  session: z.string(),
  lines: z.array(Line),
  /** The last answer as Markdown, if `markdown` was asked for. It is then left out of the lines. */
  answer: z.string().optional(),
  /** The session's oldest pending request. Without one, the lines are about the last turn. */
  request: Request.optional(),
  /**
   * It is present only if the lines hold all that an approval would allow, and the request needs no other answer than
   * yes or no. Pass `digest` and `preset` on to `requests.answer`.
   */
  approval: z.object({ digest: z.string().optional(), preset: Preset.optional() }).optional(),
});
export type Preview = z.infer<typeof Preview>;

/** Says in a sentence why a host's sessions are outdated or incomplete. It has a `state` if the host is not connected. */
export const HostNotice = z.object({
  host: z.string(),
  state: z.enum(["connecting", "unreachable"]).optional(),
  text: z.string(),
});
export type HostNotice = z.infer<typeof HostNotice>;

/** How many sessions are in each of the overview's first four groups. */
export const Counts = z.object({
  waiting: z.number(),
  failed: z.number(),
  working: z.number(),
  unread: z.number(),
  /** The counts that are not zero and the hosts that are unreachable, as words for a status line. */
  text: z.string(),
  hosts: z.array(HostNotice).optional(),
});
export type Counts = z.infer<typeof Counts>;

export const overviewMethods = {
  /**
   * Lists the sessions of all directories, in the order of their groups. With a `launch`, it first looks for sessions
   * on disk, unless `discover` is false.
   */
  "sessions.overview": {
    params: z.object({
      filter: z.string().default(""),
      limit: z.int().min(1).default(200),
      discover: z.boolean().default(true),
      launch: Launch.optional(),
    }),
    result: z.array(OverviewRow),
  },
  /** Returns a session's pending request, or else the end of its last turn. The session stays unread. */
  "overview.preview": {
    params: SessionRef.extend({ width: z.int().min(1).max(10_000).optional(), markdown: z.boolean().default(false) }),
    result: Preview,
  },
  /** With `follow`, an `overview.counted` notification follows whenever the counts change. */
  "overview.count": { params: z.object({ follow: z.boolean().default(false) }), result: Counts },
  /** Lists the project folders of a host's last known sessions, the most recently used first. It never waits for the host. */
  "overview.folders": { params: z.object({ host: z.string() }), result: z.array(z.string()) },
  /** Lists the hosts whose sessions are outdated or incomplete. Just after the daemon's start, it waits a moment for their first answers. */
  "overview.hosts": {
    params: z.object({
      /** Also lists a host of which only old sessions are missing, because it has more than the mirror holds. */
      withOlder: z.boolean().default(false),
    }),
    result: z.array(HostNotice),
  },
  "sessions.markRead": { params: SessionRef, result: z.null() },
};

export interface OverviewNotifications {
  "overview.counted": Counts;
}
