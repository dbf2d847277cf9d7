// Benches: Neovim beside an agent's own terminal program, in tmux.
import * as z from "zod";
import { Launch, SessionInfo, SessionRef } from "./sessions.ts";

const BenchRef = z.object({ bench: z.string().regex(/^\w+$/), launch: Launch });

export const benchMethods = {
  /** The session that the bench's agent is in; null until it has saved one. */
  "bench.session": { params: BenchRef, result: SessionInfo.nullable() },
  /** Makes the caller the bench's editor. It gets `bench.changed` with each session that the agent goes to, and with none while that is empty. */
  "bench.follow": { params: BenchRef, result: z.null() },
  /** By Claude Code's id for it, or by the start of ours. */
  "bench.find": { params: SessionRef.extend({ launch: Launch }), result: SessionInfo },
};

export interface BenchNotifications {
  "bench.changed": { bench: string; session?: SessionInfo };
}
