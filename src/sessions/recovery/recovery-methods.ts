// Serves the ways to go on after a failure: retrying, waiting for a usage limit to reset, and handing over.
import type { Router } from "../../protocol/methods.ts";
import type { Database } from "../../store/database.ts";
import type { Sessions } from "../sessions.ts";
import { handOver, linkSessions, unlink } from "./handoff.ts";
import { retry } from "./retry.ts";
import type { Waits } from "./waits.ts";

export function serveRecovery(router: Router, sessions: Sessions, db: Database, waits: Waits): void {
  linkSessions(sessions);
  sessions.on("deleted", (session) => unlink(sessions, session));

  router.handle("sessions.retry", async ({ session: ref, launch }) => {
    const session = await sessions.open(ref);
    retry(db, session, launch);
    return session.info();
  });

  router.handle("sessions.waitForReset", async ({ session: ref, wait, launch }) => {
    const session = await sessions.open(ref);
    if (wait) waits.begin(session, launch);
    else waits.cancel(session);
    return session.info();
  });

  router.handle("sessions.handoff", async ({ session: ref, ...wanted }) =>
    (await handOver(sessions, sessions.find(ref), wanted)).info(),
  );
}
