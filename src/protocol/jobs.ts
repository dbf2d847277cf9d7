// Defines the methods about a session's background jobs, which are what its commands have left running.
import * as z from "zod";
import { Job, Port, SessionRef } from "./sessions.ts";

const JobRef = SessionRef.extend({ job: z.int().min(1) });

export const jobMethods = {
  /** Lists a session's jobs and ports as they are now, and forwards those of a host. `limit` says which jobs cannot be known. */
  "jobs.list": {
    params: SessionRef,
    result: z.object({ jobs: z.array(Job), ports: z.array(Port), limit: z.string().optional() }),
  },
  /**
   * Takes a `url` on the loopback of a remote session's host, and returns the one that leads there from this machine.
   * That lasts while the session listens on `port`, and otherwise until ten minutes after it was last used or asked for.
   */
  "ports.forward": {
    params: SessionRef.extend({ url: z.url({ protocol: /^https?$/ }) }),
    result: z.object({ url: z.string(), port: z.number(), listening: z.boolean() }),
  },
  /** Returns the end of what a job has printed, and of each file to which its output was redirected. */
  "jobs.output": { params: JobRef, result: z.object({ job: Job, text: z.string() }) },
  /** Ends a job's processes, and answers once they are gone. The model is told with the next prompt. */
  "jobs.stop": { params: JobRef, result: Job },
};
