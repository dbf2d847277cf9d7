// Defines how a client finds, greets and stops the daemon.
import * as z from "zod";
import { Launch, Recording } from "./sessions.ts";

export const Build = z.object({ version: z.string(), builtAt: z.number() });
export type Build = z.infer<typeof Build>;

/** What a running daemon writes to its discovery file. */
export interface Discovery {
  pid: number;
  socket: string;
  token: string;
}

/** The one line that `awb serve` prints: a daemon now accepts connections, or why none does. */
export type StartReport = { ready: true; warning?: string } | { error: string };

const DaemonStatus = z.object({
  pid: z.number(),
  version: z.string(),
  startedAt: z.number(),
  socket: z.string(),
  state: z.string(),
  agents: z.number(),
  working: z.number(),
  requests: z.number(),
});

export const daemonMethods = {
  /**
   * Must be a connection's first call. To a newer `build`, an idle daemon answers `leaving` and exits, and the client
   * starts another; a busy one answers `outdated` and carries on. `client` is the caller's name in the log of
   * decisions. `launch` stands in wherever a later call leaves it out, and a further `hello` replaces it. A daemon of
   * the first release ignores `launch`, and does not answer `keepsLaunch`. With `hosts`, the client promises never to
   * use a path on this machine that belongs to another. Only such a client is shown other machines' sessions.
   */
  hello: {
    params: z.object({
      token: z.string(),
      build: Build.optional(),
      client: z.string().max(100).optional(),
      launch: Launch.optional(),
      hosts: z.boolean().optional(),
      /** Asks for `instance` and `methods`. */
      describe: z.boolean().optional(),
    }),
    result: z.object({
      daemon: z.enum(["current", "outdated", "leaving"]),
      version: z.string(),
      keepsLaunch: z.boolean().optional(),
      /** Differs for each start of a daemon. */
      instance: z.string().optional(),
      methods: z.array(z.string()).optional(),
    }),
  },
  /** Turns on the notifications about all sessions, requests and files. */
  "daemon.watch": { params: z.object({}), result: z.null() },
  "daemon.status": { params: z.object({}), result: DaemonStatus },
  /**
   * Tests how a new session's changes would be recorded. `uncovered` lists projects that snapshots cover only in part.
   */
  "daemon.recording": {
    params: z.object({}),
    result: Recording.extend({ uncovered: z.array(z.object({ root: z.string(), problems: z.array(z.string()) })) }),
  },
  /** Ends every agent, then the daemon. The connection closes when it is done. */
  "daemon.stop": { params: z.object({}), result: z.null() },
};

export interface DaemonNotifications {
  /** The connection is about to close on purpose. With `replaced`, a newer daemon follows. */
  "daemon.stopping": { replaced: boolean };
}
