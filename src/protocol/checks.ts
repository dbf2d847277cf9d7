// Defines the methods that run a session's check, which is the command that tells whether its work is right.
import * as z from "zod";
import { Attempts, CheckCommand, Launch, OnHost, SessionInfo, SessionRef } from "./sessions.ts";

export const checkMethods = {
  /**
   * Starts the session's check, or during a turn has it run after that turn. It answers at once, and the blocks after
   * event `since` show the run. `command` becomes the session's own check. With `attempts`, a failure goes to the agent
   * until the check passes or that many turns are used.
   */
  "checks.run": {
    params: SessionRef.extend({ command: CheckCommand.optional(), attempts: Attempts.optional(), launch: Launch }),
    result: z.object({ session: SessionInfo, since: z.number() }),
  },
  /** Drops the session's own check, so that the project's applies again. */
  "checks.forget": { params: SessionRef, result: SessionInfo },
  /** Carries out the words after `/check`, which are `[attempts=N] [COMMAND]` or `off`. Returns what to tell the user, if anything. */
  "checks.typed": {
    params: SessionRef.extend({ words: z.string(), launch: Launch }),
    result: z.object({ message: z.string().optional() }),
  },
  /** Returns the command that would check `session`, or else a new session in `cwd`, whether or not it is trusted yet. */
  "checks.command": {
    params: OnHost.extend({ cwd: z.string(), session: z.string().optional() }),
    result: z.object({ command: z.string().optional() }),
  },
};
