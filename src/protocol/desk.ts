// Defines the methods that turn the browser desk on and off. Calls over its WebSocket may leave `launch` out.
import * as z from "zod";
import { Launch } from "./sessions.ts";

export const deskMethods = {
  /**
   * Starts the desk, and returns a `url` that signs one browser in. The desk starts agents and shells with `launch`,
   * and offers `cwd` first.
   */
  "desk.serve": {
    params: z.object({ port: z.int().min(1).max(65_535).optional(), cwd: z.string(), launch: Launch }),
    result: z.object({ url: z.string(), port: z.number() }),
  },
  /** Stops the desk, and signs every browser out. */
  "desk.stop": { params: z.object({}), result: z.object({ stopped: z.boolean() }) },
  /** Tells whether a server accepts connections on a port of the daemon's own machine. Nothing is sent to it. */
  "desk.listening": {
    params: z.object({ host: z.enum(["localhost", "127.0.0.1"]), port: z.int().min(1).max(65_535) }),
    result: z.boolean(),
  },
  "desk.info": {
    params: z.object({}),
    result: z.object({ cwd: z.string(), home: z.string(), builtAt: z.number() }),
  },
};
