// Defines the methods with which an editor has an agent change some lines of a buffer, with no chat.
import * as z from "zod";
import { MAX_EDIT_BYTES } from "./limits.ts";
import { Launch, PromptText, SessionInfo, SessionRef } from "./sessions.ts";

export const selectionMethods = {
  /**
   * Starts an agent in a background session, which may change only the lines `first` to `last` of `text`, the buffer's.
   * It is the agent and model of `session` if that works on the file, and otherwise `agent`.
   */
  "selection.edit": {
    params: z.object({
      instruction: PromptText,
      path: z.string().startsWith("/"),
      text: z.string().max(MAX_EDIT_BYTES),
      first: z.int().min(1),
      last: z.int().min(1),
      diagnostics: z.array(z.object({ line: z.number(), severity: z.string(), message: z.string() })).default([]),
      cwd: z.string().startsWith("/"),
      agent: z.string().default("pi"),
      session: z.string().optional(),
      launch: Launch,
    }),
    result: SessionInfo,
  },
  /** Stops the agent. Nothing that it has done reaches the buffer. */
  "selection.cancel": { params: SessionRef, result: z.null() },
  /** Makes the edit's session an ordinary one, for a chat. An edit that is under way still lands. */
  "selection.continue": { params: SessionRef, result: SessionInfo },
};

export interface SelectionEnded {
  session: string;
  outcome: "landed" | "unchanged" | "cancelled" | "failed";
  /** The agent's answer, or the cause of a failure. */
  text: string;
}

export interface SelectionNotifications {
  /** Sent to the editor that asked for the edit. */
  "selection.ended": SelectionEnded;
}
