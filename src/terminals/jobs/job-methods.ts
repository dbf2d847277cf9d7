// Serves a session's background jobs and ports.
import type { Router } from "../../protocol/methods.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Jobs } from "./jobs.ts";

function limitOf({ record: { agent } }: Session): string | undefined {
  if (process.platform !== "linux") return "Jobs and ports can be listed only on Linux.";
  return agent === "pi" ? undefined : `Only the commands that ${agent} runs in our sandbox are followed.`;
}

export function serveJobs(router: Router, sessions: Sessions, jobsOf: (session: Session) => Jobs): void {
  router.handle("jobs.list", async ({ session: ref }) => {
    const session = sessions.find(ref);
    await jobsOf(session).refresh();
    const { jobs, ports } = session.info();
    return { jobs, ports, limit: limitOf(session) };
  });
  router.handle("jobs.output", ({ session, job }) => jobsOf(sessions.find(session)).output(job));
  router.handle("jobs.stop", ({ session, job }) => jobsOf(sessions.find(session)).stop(job));
}
