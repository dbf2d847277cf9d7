// Defines the methods about a session's background jobs, which are what its commands have left running.
import * as z from "zod";
import { Job, Port, SessionRef } from "./sessions.ts";

const JobRef = SessionRef.extend({ job: z.int().min(1) });

export const jobMethods = {
  /** Lists a session's jobs and ports as they are now. `limit` says which jobs cannot be known, if any. */
  "jobs.list": {
    params: SessionRef,
    result: z.object({ jobs: z.array(Job), ports: z.array(Port), limit: z.string().optional() }),
  },
  /** Returns the end of what a job has printed, and of each file to which its output was redirected. */
  "jobs.output": { params: JobRef, result: z.object({ job: Job, text: z.string() }) },
  /** Ends a job's processes, and answers once they are gone. The model is told with the next prompt. */
  "jobs.stop": { params: JobRef, result: Job },
};
