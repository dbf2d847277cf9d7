// Serves the sessions that are made from another: a fork, which has a copy of its conversation, and a replacement.
import { randomUUID } from "node:crypto";
import { cpSync } from "node:fs";
import { requireAgent, requireRewinding } from "../agents/drivers.ts";
import { rootlessDir } from "../platform/paths.ts";
import type { Router } from "../protocol/methods.ts";
import { requireDirectory, requirePrimary, secondaryRootsFor } from "./roots.ts";
import type { Sessions } from "./sessions.ts";

export function serveForks(router: Router, sessions: Sessions): void {
  router.handle("sessions.replace", async ({ session: ref }) => {
    const old = sessions.find(ref);
    const { agent, cwd, rootless, secondary, preset } = old.record;
    requireAgent(agent);
    if (!rootless) requirePrimary(old.record);
    const fields = { secondary, preset };
    const fresh = await old.betweenTurns(false, async () => sessions.create(rootless ? undefined : cwd, agent, fields));
    await old.stop();
    return fresh.info();
  });

  router.handle("sessions.fork", async ({ session: ref, primary, launch }) => {
    const original = await sessions.open(ref);
    if (launch) await original.load(launch);
    return original.betweenTurns(false, async () => {
      const { agent, cwd: own, rootless, worktree, pointer, title, preset } = original.record;
      requireRewinding(agent, "fork");
      const id = randomUUID();
      if (rootless && !primary) cpSync(own, rootlessDir(id), { recursive: true, verbatimSymlinks: true });
      const cwd = requireDirectory(primary ?? (rootless ? rootlessDir(id) : own));
      const copy = pointer && original.driver.saved.fork(pointer.ref, id, cwd);
      const fork = sessions.create(cwd, agent, {
        id,
        title,
        secondary: secondaryRootsFor(cwd, original.record),
        rootless: primary ? undefined : rootless,
        pointer: copy ? { ref: copy, cursor: 0 } : undefined,
        ...((preset === "read-only" || (worktree && !primary)) && { preset }),
      });
      await fork.importFork(original);
      // A copy of the conversation's end has to be made now, before the original goes on.
      if (fork.record.bookmark && !fork.record.bookmark.after)
        await fork.withAgent(launch ?? { env: original.env }, async () => {});
      return fork.info();
    });
  });
}
