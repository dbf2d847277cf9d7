// Defines the full-text search of all sessions.
import * as z from "zod";
import { Launch } from "./sessions.ts";

export const Match = z.object({
  session: z.string(),
  turn: z.number(),
  snippet: z.string(),
  /** True if the block has all the words, but not the exact text. */
  scattered: z.boolean().optional(),
  block: z.number(),
  kind: z.string(),
  agent: z.string(),
  /** The session's name or title. */
  title: z.string(),
  /** The other machine on which the session runs. */
  host: z.string().optional(),
  cwd: z.string(),
  at: z.number(),
});
export type Match = z.infer<typeof Match>;

export const searchMethods = {
  /**
   * Finds blocks with the exact text, then those with all its words, each newest first and ignoring case. With
   * `launch`, sessions on disk are imported first. The caller gets `search.progress` until all is indexed.
   */
  "search.query": {
    params: z.object({
      text: z.string().trim().min(1, "the search is empty").max(1000, "a search holds at most 1000 characters"),
      limit: z.int().min(1).max(10_000).default(100),
      launch: Launch.optional(),
    }),
    result: z.array(Match),
  },
};

export interface SearchNotifications {
  "search.progress": { what: "sessions" | "blocks"; done: number; total: number };
  /** Comes before the result of a search that lacks the matches of these hosts. `text` says so to the user. */
  "search.incomplete": { hosts: string[]; text: string };
}
