// Defines side questions, which a session's agent answers without their entering the conversation.
import * as z from "zod";
import { Line } from "./history.ts";
import { Launch, PromptText, SessionRef } from "./sessions.ts";

export const sideQuestionMethods = {
  /**
   * Answers a question from the conversation and the project, also while a turn runs. It is cancelled if the client
   * leaves, or asks the same session another. With `width`, `lines` is the answer styled for that many cells.
   */
  "sessions.ask": {
    params: SessionRef.extend({ question: PromptText, width: z.int().min(1).optional(), launch: Launch }),
    result: z.object({ session: z.string(), answer: z.string(), lines: z.array(Line).optional() }),
  },
  /** Cancels the question that this client has put to the session, if there is one. */
  "sessions.cancelAsk": { params: SessionRef, result: z.null() },
};
