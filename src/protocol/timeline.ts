// Defines the timeline: a session's tool calls as steps, with one playhead that all clients share.
import * as z from "zod";
import { Line, Splice } from "./history.ts";
import { SessionRef } from "./sessions.ts";

/** Which view shows a step: Agent Terminal, Agent View or Tool Info. */
export const StepKind = z.enum(["terminal", "file", "info"]);
export type StepKind = z.infer<typeof StepKind>;

export const Playhead = z.object({
  session: z.string(),
  /** The current step, counted from 1. It is 0 while there are no steps. */
  step: z.number(),
  steps: z.number(),
  /** True when the playhead moves on to each new step. */
  live: z.boolean(),
  playing: z.boolean(),
  /** The turn that the current step belongs to. */
  turn: z.number(),
  block: z.number(),
  title: z.string(),
  /** A counter that goes up whenever a step is added or changes. */
  revision: z.number(),
});
export type Playhead = z.infer<typeof Playhead>;

export const StepLine = Line.extend({ step: z.number().optional() });
export type StepLine = z.infer<typeof StepLine>;

export const FileView = z.object({
  step: z.number(),
  /**
   * What `text` holds: what was read, the whole file after an edit, the edit's patch if the file cannot be rebuilt
   * exactly, or the call's arguments if there is no patch.
   */
  kind: z.enum(["read", "file", "diff", "arguments"]),
  path: z.string(),
  text: z.string(),
  /** The line number in the file at which `text` starts. */
  first: z.number(),
  /** The changed lines of `text`. A `count` of 0 marks where lines were removed. */
  changed: z.array(z.object({ start: z.number(), count: z.number() })),
  note: z.string().optional(),
});
export type FileView = z.infer<typeof FileView>;

export const timelineMethods = {
  /** Returns the playhead, and then sends `timeline.changed` notifications. */
  "timeline.open": { params: SessionRef, result: Playhead },
  "timeline.close": { params: SessionRef, result: z.null() },
  /** Moves the playhead and pauses playback. With `kind`, it moves among the steps of that kind. */
  "timeline.seek": {
    params: SessionRef.extend({
      to: z.union([z.int(), z.enum(["first", "previous", "next", "last", "live", "here"])]),
      kind: StepKind.optional(),
    }),
    result: Playhead,
  },
  /** Plays or pauses. From the end, it plays from the first step. */
  "timeline.play": { params: SessionRef.extend({ intervalMs: z.int().min(20).default(750) }), result: Playhead },
  /** Returns the requested views as of the playhead. Each shows the latest step of its kind. */
  "timeline.frame": {
    params: SessionRef.extend({
      /** Asks for the list of calls, saying how many rows of it the client has and as of which revision. */
      calls: z.object({ rows: z.int().min(0), revision: z.number() }).optional(),
      terminal: z.object({ columns: z.int().min(2).max(1000) }).optional(),
      file: z.boolean().optional(),
      info: z.boolean().optional(),
    }),
    result: z.object({
      playhead: Playhead,
      calls: Splice.optional(),
      terminal: z.array(StepLine).optional(),
      file: FileView.optional(),
      info: z.array(Line).optional(),
    }),
  },
};

export interface TimelineNotifications {
  "timeline.changed": Playhead;
}
