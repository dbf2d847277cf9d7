// Defines the feed, through which another machine's daemon keeps a mirror of this one's sessions and requests.
import * as z from "zod";
import { UndoStanding } from "./clones.ts";
import { OverviewRow } from "./overview.ts";
import { Request } from "./requests.ts";
import { SessionInfo } from "./sessions.ts";

/** How much a daemon mirrors of one host. Sizes are in characters of JSON. */
export const FEED_LIMITS = {
  sessions: 1000,
  sessionSize: 2 ** 18,
  requestsOfSession: 100,
  requestSize: 2 ** 20,
  totalSize: 2 ** 24,
};

/** How a session's work last ended, if that was news for the user. Each ending has an `id` of its own. */
export const Ending = z.object({ id: z.string(), event: z.enum(["finished", "failed"]), detail: z.string() });
export type Ending = z.infer<typeof Ending>;

/** All that lists and notifications need of one session. */
export const FeedEntry = z.object({
  info: SessionInfo,
  details: OverviewRow.pick({ group: true, step: true, changedFiles: true, finish: true, overlaps: true }),
  /** The pending requests, oldest first. */
  requests: z.array(Request),
  ending: Ending.optional(),
  /** An undo goes by this while the session's machine cannot be asked. */
  standing: UndoStanding.optional(),
});
export type FeedEntry = z.infer<typeof FeedEntry>;

export const FeedStart = z.object({
  /** Names the daemon's process, so that a follower can tell two ways to one machine apart from two machines. */
  daemon: z.string().max(100),
  now: z.number(),
  /** The busy and unread sessions come first, and then the newest. */
  entries: z.array(FeedEntry),
  /** The ids of the sessions that are beyond the limits. */
  others: z.array(z.string()),
});
export type FeedStart = z.infer<typeof FeedStart>;

export const feedMethods = {
  /** Returns this machine's own sessions, never those of its hosts, and then sends `feed.changed` and `feed.deleted`. */
  "feed.follow": { params: z.object({}), result: FeedStart },
  /** Renews what is looked at only for an overview, such as worktrees. With `discover`, it looks for sessions on disk. */
  "feed.refresh": { params: z.object({ discover: z.boolean().default(false) }), result: z.null() },
};

export interface FeedNotifications {
  "feed.changed": FeedEntry;
  "feed.deleted": { session: string };
}
