// Defines a session's history as styled lines, for clients that only paint.
import * as z from "zod";
import { SessionInfo, SessionRef } from "./sessions.ts";

/**
 * A styled part of a line: start and end as UTF-8 byte columns, then the style. A fourth item conceals the text behind
 * that character, or hides it if empty.
 */
export const Span = z.tuple([z.number(), z.number(), z.string(), z.string().optional()]);
export type Span = z.infer<typeof Span>;

export const Line = z.object({
  text: z.string(),
  spans: z.array(Span).optional(),
  /** Text to draw before a byte column. Only a daemon of the first release sends it, to line up a table. */
  pads: z.array(z.tuple([z.number(), z.string()])).optional(),
  /** A horizontal line is drawn from this screen column to the window's edge. */
  rule: z.number().optional(),
  /**
   * The Markdown that a yank should give in place of `text`, as for a table's row. Where one row is drawn as several
   * lines, the first has the Markdown and the others have an empty string.
   */
  source: z.string().optional(),
  /** A style for the row's whole width. */
  fill: z.string().optional(),
  /** The id of the fold that this line expands or collapses. */
  fold: z.string().optional(),
  /** The time at which a prompt was sent. Only the prompt's first line has it. */
  at: z.number().optional(),
});
export type Line = z.infer<typeof Line>;

/** Replaces `remove` lines from row `at`, which counts from 0. With `all`, it replaces the whole view. */
export const Splice = z.object({
  at: z.number(),
  remove: z.number(),
  lines: z.array(Line),
  all: z.boolean().optional(),
});
export type Splice = z.infer<typeof Splice>;

/** The window's width in cells, which tables and summary rows are made to fit. Without it, tables stay Markdown. */
const Width = z.int().min(1).max(10_000).optional();
const Fold = SessionRef.extend({ fold: z.string() });

export const historyMethods = {
  /**
   * Returns the last turns, and then sends `history.changed` notifications. A connection has one view of each session.
   * For a long session that is still being imported, the lines are a preview that a notification later replaces.
   */
  "history.open": {
    params: SessionRef.extend({ showThinking: z.boolean().default(false), width: Width }),
    result: z.object({ session: SessionInfo, lines: z.array(Line) }),
  },
  "history.close": { params: SessionRef, result: z.null() },
  /** Sends again the lines that differ at this width. */
  "history.resize": { params: SessionRef.extend({ width: Width }), result: z.null() },
  /** Says whether the view is on screen. A hidden view is sent nothing until it is shown again. */
  "history.show": { params: SessionRef.extend({ shown: z.boolean() }), result: z.null() },
  /** Opens or closes a fold. Without `open`, it toggles. */
  "history.fold": { params: Fold.extend({ open: z.boolean().optional() }), result: z.null() },
  /** Expands all that is loaded, or collapses each loaded turn to one line. Later turns start as they usually do. */
  "history.foldAll": { params: SessionRef.extend({ open: z.boolean() }), result: z.null() },
  /** Toggles whether all thinking, or every step of the open turns, is expanded. Answers with the new state. */
  "history.expand": { params: SessionRef.extend({ what: z.enum(["thinking", "steps"]) }), result: z.boolean() },
  /** Returns a step's whole output. If the result has a `path`, the output is that file's text. */
  "history.output": {
    params: Fold,
    result: z.object({
      title: z.string(),
      text: z.string(),
      filetype: z.string().optional(),
      path: z.string().optional(),
    }),
  },
  /** Lists the places in files that a step's output names. */
  "history.locations": {
    params: Fold,
    result: z.object({
      title: z.string(),
      items: z.array(z.object({ path: z.string(), line: z.number(), column: z.number(), text: z.string() })),
    }),
  },
  /** Loads a turn and expands it. */
  "history.reveal": { params: SessionRef.extend({ turn: z.int().min(0) }), result: z.null() },
  /** Loads one more page of earlier turns, or all of them. */
  "history.earlier": { params: SessionRef.extend({ all: z.boolean().default(false) }), result: z.null() },
};

export interface HistoryNotifications {
  "history.changed": { session: string; splices: Splice[] };
  /** Sent when a search tool finishes in a view that is shown. */
  "history.searched": { session: string; fold: string; tool: string };
}
