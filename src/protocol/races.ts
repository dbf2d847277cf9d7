// Defines races. A race gives one prompt to several agents or models, each in a worktree of its own from the same start.
import * as z from "zod";
import { Plan } from "./changes.ts";
import { MAX_RACE_ENTRIES } from "./limits.ts";
import {
  Attempts,
  Capability,
  CheckCommand,
  Launch,
  NetworkHost,
  OnHost,
  Preset,
  PromptText,
  Provided,
  SessionInfo,
  SessionRef,
  WorktreeStart,
} from "./sessions.ts";

/** Words with the style to show them in. */
const Cell = z.object({ text: z.string(), style: z.string().optional() });
export type Cell = z.infer<typeof Cell>;

/** One entry's figures. `cells` has them in words, in the order of the race's `columns`. */
export const RaceRow = z.object({
  session: z.string(),
  label: z.string(),
  /** Its work is merged into the main checkout. */
  picked: z.boolean(),
  /** The entry was cut short, or never began, and `races.resume` would go on with it. */
  resumable: z.boolean(),
  files: z.number(),
  added: z.number(),
  removed: z.number(),
  /** The time that its turns have taken, without set-up and checks. */
  durationMs: z.number(),
  cost: z.number(),
  cells: z.array(Cell),
  /** What needs more words than a cell has, such as the cause of a failure. */
  remarks: z.array(Cell),
});
export type RaceRow = z.infer<typeof RaceRow>;

export const Race = z.object({
  id: z.string(),
  /** The race's name, or else the first line of its prompt. */
  title: z.string(),
  /** The directory that the race was started from. */
  cwd: z.string(),
  createdAt: z.number(),
  entries: z.array(SessionInfo),
  columns: z.array(z.string()),
  /** One row for each entry, in the same order. */
  rows: z.array(RaceRow),
});
export type Race = z.infer<typeof Race>;

/** Names a race by any unique start of its id, or of the id of one of its entries. */
const RaceRef = z.object({ race: z.string().min(1) });

export const raceMethods = {
  /** Makes the worktrees, and answers once every entry has the prompt. */
  "races.start": {
    params: WorktreeStart.extend({
      ...OnHost.shape,
      cwd: z.string(),
      text: PromptText,
      /** Each is `AGENT` or `AGENT:MODEL`. One may be named several times. */
      agents: z
        .array(z.string().trim().min(1, "an entry is empty"))
        .min(2, "a race needs at least two entries")
        .max(MAX_RACE_ENTRIES, `a race has at most ${MAX_RACE_ENTRIES} entries`),
      /** The model of the entries that name none. */
      model: z.string().optional(),
      name: z.string().optional(),
      /** Each entry's branch is this name with `-1`, `-2` and so on after it. */
      branch: z.string().min(1).optional(),
      preset: Preset.optional(),
      /** Further folders, which all entries share. */
      roots: z.array(z.string()).default([]),
      allow: z.array(Capability).default([]),
      allowHosts: z.array(NetworkHost).optional(),
      plan: z.boolean().optional(),
      check: CheckCommand.optional(),
      attempts: Attempts.optional(),
      provided: z.array(Provided).default([]),
      launch: Launch,
    }),
    result: Race,
  },
  /** Returns what a form for a new race starts with: the installed agents, the usual preset and the project's check. */
  "races.defaults": {
    params: OnHost.extend({ cwd: z.string(), launch: Launch }),
    result: z.object({ agents: z.array(z.string()), preset: Preset, check: z.string().optional() }),
  },
  /** Lists the races of the repository around `cwd`, or without it all races, newest first. */
  "races.list": {
    params: OnHost.extend({ cwd: z.string().optional() }),
    result: z.array(Race.omit({ columns: true, rows: true })),
  },
  /** With `polls`, the answer does not wait for a look at whether the checks are stale. A later one shows that. */
  "races.get": { params: RaceRef.extend({ polls: z.boolean().default(false) }), result: Race },
  /** Goes on with the entries that a restart or an abort has cut short. */
  "races.resume": { params: RaceRef.extend({ launch: Launch }), result: Race },
  /** Aborts every entry that works or waits. */
  "races.abort": { params: RaceRef, result: Race },
  /** Merges an entry as `worktree.merge` does, unless another entry is picked. `rewind.undo` takes it back. */
  "races.pick": { params: SessionRef.extend({ apply: z.boolean().default(false), launch: Launch }), result: Plan },
  /**
   * Removes the race and its worktrees, and keeps the conversations. Unless forced, it removes nothing while an entry
   * works or has work that is not merged, and `unmerged` names those entries.
   */
  "races.remove": {
    params: RaceRef.extend({ force: z.boolean().default(false), launch: Launch }),
    result: z.object({ removed: z.boolean(), unmerged: z.array(z.string()) }),
  },
};
