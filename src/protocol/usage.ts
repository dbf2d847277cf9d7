// Defines the report of tokens and cost.
import * as z from "zod";
import { Launch } from "./sessions.ts";

export const USAGE_GROUPS = ["day", "project", "agent"] as const;
export type UsageGroup = (typeof USAGE_GROUPS)[number];

export const UsageTotal = z.object({
  turns: z.number(),
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  /** The sum of the four counts above. */
  tokens: z.number(),
  /** The dollars that agents reported, or null if there were turns and none of them had a cost. */
  cost: z.number().nullable(),
  /** How many of the turns have no known cost, and so are missing from `cost`. */
  unpricedTurns: z.number(),
});
export type UsageTotal = z.infer<typeof UsageTotal>;

/** A row has the fields that the report is grouped by. A session with no project has an empty `project`. On a host, it is `HOST:PATH`. */
export const UsageRow = UsageTotal.extend({
  day: z.string().optional(),
  project: z.string().optional(),
  agent: z.string().optional(),
});
export type UsageRow = z.infer<typeof UsageRow>;

export const UsageReport = z.object({
  by: z.array(z.enum(USAGE_GROUPS)),
  /** The first and the last day, both included. Without `since`, the report starts with the first turn ever. */
  since: z.string().optional(),
  until: z.string(),
  rows: z.array(UsageRow),
  total: UsageTotal,
  /** Says which hosts are left out, and why. */
  missing: z.string().optional(),
  /** The report as a plain table. */
  lines: z.array(z.string()),
});
export type UsageReport = z.infer<typeof UsageReport>;

const Day = z.iso.date("write a day as YYYY-MM-DD");

export const usageMethods = {
  /** Adds up the turns of all sessions, deleted ones included. A turn counts on the day when it began. */
  "usage.report": {
    params: z.object({
      by: z
        .array(z.enum(USAGE_GROUPS))
        .min(1)
        .default([...USAGE_GROUPS]),
      /** The number of days up to `until`, for a report without `since`. With neither, every day counts. */
      days: z.int().min(1).max(36_500).optional(),
      since: Day.optional(),
      until: Day.optional(),
      /** The zone whose days count, such as `Europe/Paris`. It defaults to `TZ` of the launch, and then to the daemon's. */
      timeZone: z.string().optional(),
      launch: Launch,
    }),
    result: UsageReport,
  },
};
