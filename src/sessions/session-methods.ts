// Serves the methods that create, list, rename and stop sessions, and tells clients when a session changes.
import { requireAgent } from "../agents/drivers.ts";
import type { Router } from "../protocol/methods.ts";
import type { Session } from "./session.ts";
import { resolved, type Sessions } from "./sessions.ts";
import { startShowing } from "./showing.ts";

export function serveSessions(router: Router, sessions: Sessions): void {
  // Changes in the same tick are sent as one, so that no client sees a session idle between two queued turns.
  const changed = new Set<Session>();
  sessions.on("changed", (session) => {
    if (changed.has(session)) return;
    changed.add(session);
    queueMicrotask(() => {
      changed.delete(session);
      if (sessions.get(session.id)) router.broadcast("session.changed", session.info());
    });
  });
  sessions.on("promptSuggested", ({ id }, text) => router.broadcast("prompt.suggested", { session: id, text }));

  router.handle("sessions.create", ({ cwd, agent }) => {
    requireAgent(agent);
    return sessions.create(cwd, agent).info();
  });
  router.handle("sessions.list", ({ cwd, archived, launch }) => {
    const list = () => sessions.list(cwd, launch, archived);
    // Looking at the files of every project would take too long, so only one directory's list waits for that.
    const here = cwd && resolved(cwd);
    return sessions.afterRefresh(
      sessions.all().filter(({ record }) => here && (record.worktree?.origin ?? record.cwd) === here),
      list,
    );
  });
  router.handle("sessions.get", ({ session: ref }) => {
    const session = sessions.find(ref);
    return sessions.afterRefresh([session], () => session.info());
  });

  router.handle("sessions.find", ({ session, launch }) => {
    if (!sessions.all().some(({ id }) => id.startsWith(session))) sessions.list(undefined, launch);
    return sessions.find(session).info();
  });

  router.handle("sessions.rename", async ({ session: ref, name }) => {
    const session = sessions.find(ref);
    session.rename(name);
    // An agent that is not running learns the name when it next starts.
    if (session.info().live) await session.withAgent({ env: session.env }, (agent) => agent.configure({ name }));
    return session.info();
  });

  router.handle("sessions.stop", async ({ session: ref }) => {
    const session = sessions.find(ref);
    await session.stop();
    return session.info();
  });

  router.handle("sessions.show", ({ session: ref, shown, launch }, peer) => {
    const session = sessions.find(ref);
    if (shown && launch) sessions.emit("shown", session, launch);
    if (shown) peer.hold(`shown:${session.id}`, { close: startShowing(session) });
    else peer.drop(`shown:${session.id}`);
    return null;
  });
}
