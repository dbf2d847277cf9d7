// Serves the methods that start a session in a new worktree.
import type { Router } from "../../protocol/methods.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { resolveStart } from "./start.ts";
import type { Worktrees } from "./worktrees.ts";

export function serveWorktreeStarts(router: Router, sessions: Sessions, worktrees: Worktrees): void {
  router.handle("worktree.create", async ({ cwd, agent, branch, wait, launch, ...wanted }, peer) => {
    const start = await resolveStart(sessions.check(cwd, agent), wanted, launch);
    const session = await worktrees.create(start, { agent, branch, launch });
    if (!(await worktrees.needsSetup(session))) return session.info();
    const onOutput = (text: string) => peer.notify("worktree.output", { session: session.id, text });
    const setUp = worktrees.setUp(session, launch, { asksOnFailure: !wait, onOutput });
    // Without `wait`, the session's history reports a failure.
    const handled = setUp.catch(async (error) => {
      if (!wait) return;
      await worktrees.discard(session, launch);
      throw error;
    });
    if (wait) await handled;
    return session.info();
  });

  router.handle("worktree.discard", async ({ session, launch }) => {
    await worktrees.discard(sessions.find(session), launch);
    return null;
  });
}
