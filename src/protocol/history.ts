// A session's history as styled lines, for clients that only paint.
import * as z from "zod";
import { SessionInfo, SessionRef } from "./sessions.ts";

/** From and to are UTF-8 byte columns. With a fourth item the text is concealed behind that character, or nothing. */
export const Span = z.tuple([z.number(), z.number(), z.string(), z.string().optional()]);
export type Span = z.infer<typeof Span>;

export const Line = z.object({
  text: z.string(),
  spans: z.array(Span).optional(),
  /** Text to draw before a byte column, which lines up a table. */
  pads: z.array(z.tuple([z.number(), z.string()])).optional(),
  /** A style for the row's whole width. */
  fill: z.string().optional(),
  /** Names what expands or collapses from this line. */
  fold: z.string().optional(),
  /** On a prompt's first line: when it was sent. */
  at: z.number().optional(),
});
export type Line = z.infer<typeof Line>;

/** Replaces `remove` lines from row `at`, which counts from 0. With `all`, those are all that there were. */
export const Splice = z.object({
  at: z.number(),
  remove: z.number(),
  lines: z.array(Line),
  all: z.boolean().optional(),
});
export type Splice = z.infer<typeof Splice>;

const Fold = SessionRef.extend({ fold: z.string() });

export const historyMethods = {
  /**
   * The last turns; then `history.changed` notifications. One view for each connection and session.
   * Of a long session that is still to be imported, the lines are a preview, which a later notification replaces.
   */
  "history.open": {
    params: SessionRef.extend({ showThinking: z.boolean().default(false) }),
    result: z.object({ session: SessionInfo, lines: z.array(Line) }),
  },
  "history.close": { params: SessionRef, result: z.null() },
  /** A hidden view is sent nothing until it is shown again. */
  "history.show": { params: SessionRef.extend({ shown: z.boolean() }), result: z.null() },
  /** Without `open`, toggles. */
  "history.fold": { params: Fold.extend({ open: z.boolean().optional() }), result: z.null() },
  /** Toggles whether all thinking, or every step of the open turns, is expanded. Answers with the new state. */
  "history.expand": { params: SessionRef.extend({ what: z.enum(["thinking", "steps"]) }), result: z.boolean() },
  /** A step's whole output. With `path`, it is that file's text. */
  "history.output": {
    params: Fold,
    result: z.object({
      title: z.string(),
      text: z.string(),
      filetype: z.string().optional(),
      path: z.string().optional(),
    }),
  },
  /** The places in files that a step's output names. */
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
  /** A search tool has finished in a view that is shown. */
  "history.searched": { session: string; fold: string; tool: string };
}
