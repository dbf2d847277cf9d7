// Defines the methods that go on after a failure: retrying, waiting for a usage limit to reset, and handing over.
import * as z from "zod";
import { Launch, SessionInfo, SessionRef } from "./sessions.ts";

export const recoveryMethods = {
  /** Starts a turn that goes on with the last one, which must have failed, or been interrupted or aborted. */
  "sessions.retry": { params: SessionRef.extend({ launch: Launch }), result: SessionInfo },
  /** Has a session that a usage limit has stopped retry by itself once the limit resets, or with `wait: false` no longer. */
  "sessions.waitForReset": {
    params: SessionRef.extend({ wait: z.boolean().default(true), launch: Launch }),
    result: SessionInfo,
  },
  /**
   * Creates a session that takes over this one's work in the same folders, and aborts a turn that still runs here. The
   * new session runs no turn yet. Without `agent`, it has the same one.
   */
  "sessions.handoff": {
    params: SessionRef.extend({
      agent: z.string().min(1).optional(),
      model: z.string().min(1).optional(),
      launch: Launch,
    }),
    result: SessionInfo,
  },
};
