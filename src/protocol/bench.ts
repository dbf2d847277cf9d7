// Defines the methods for benches. A bench is Neovim beside an agent's own terminal program, in tmux.
import * as z from "zod";
import { Launch, SessionInfo, SessionRef } from "./sessions.ts";

const BenchRef = z.object({ bench: z.string().regex(/^\w+$/), launch: Launch });

export const benchMethods = {
  /** Returns the session that the bench's agent is in, or null until the agent has saved one. */
  "bench.session": { params: BenchRef, result: SessionInfo.nullable() },
  /**
   * Makes the caller the bench's editor. It gets `bench.changed` whenever the agent switches sessions, with no
   * `session` while the new one is still empty.
   */
  "bench.follow": { params: BenchRef, result: z.null() },
  /** Finds a session by Claude Code's id for it, or by a prefix of our own id. */
  "bench.find": { params: SessionRef.extend({ launch: Launch }), result: SessionInfo },
};

export interface BenchNotifications {
  "bench.changed": { bench: string; session?: SessionInfo };
}
