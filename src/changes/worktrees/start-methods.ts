// Serves the methods that start a session in a new worktree, or move one there.
import type { Router } from "../../protocol/methods.ts";
import type { Launch } from "../../protocol/sessions.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { withProgress } from "../rewind/progress.ts";
import type { Isolations } from "./isolation.ts";
import { resolveStart } from "./start.ts";
import type { Worktrees } from "./worktrees.ts";

interface StartParts {
  sessions: Sessions;
  worktrees: Worktrees;
  isolations: Isolations;
  /** Deletes a session. It is passed in because deletion is a layer above. */
  erase(session: Session): Promise<unknown>;
}

export function serveWorktreeStarts(router: Router, { sessions, worktrees, isolations, erase }: StartParts): void {
  async function discard(session: Session, launch: Launch): Promise<void> {
    await worktrees.discard(session, launch);
    await erase(session);
  }

  router.handle("worktree.create", async ({ cwd, agent, branch, wait, launch, ...wanted }, peer) => {
    const start = await resolveStart(sessions.check(cwd, agent), wanted, launch);
    const session = await worktrees.create(start, { agent, branch, launch });
    if (!(await worktrees.needsSetup(session))) return session.info();
    const onOutput = (text: string) => peer.notify("worktree.output", { session: session.id, text });
    const setUp = worktrees.setUp(session, launch, { asksOnFailure: !wait, onOutput });
    // Without `wait`, the session's history reports a failure.
    const handled = setUp.catch(async (error) => {
      if (!wait) return;
      await discard(session, launch);
      throw error;
    });
    if (wait) await handled;
    return session.info();
  });

  router.handle("worktree.isolate", async ({ session: ref, ...options }, peer) => {
    const session = await sessions.open(ref);
    const onOutput = (text: string) => peer.notify("worktree.output", { session: session.id, text });
    return withProgress(peer, "Move", (progress) => isolations.isolate(session, { ...options, progress, onOutput }));
  });

  router.handle("worktree.discard", async ({ session, launch }) => {
    await discard(sessions.find(session), launch);
    return null;
  });
}
