// Serves the finishing of a worktree: its status, updating it, merging it and removing it.
import { setTimeout as sleep } from "node:timers/promises";
import { isInside } from "../../platform/paths.ts";
import type { Router } from "../../protocol/methods.ts";
import { worktreePhrases } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { realTarget } from "../files.ts";
import { withProgress } from "../rewind/progress.ts";
import { type Merges, worktreeOf } from "./merges.ts";
import type { WorktreeStatuses } from "./statuses.ts";

export function serveWorktrees(router: Router, sessions: Sessions, merges: Merges, statuses: WorktreeStatuses): void {
  router.handle("worktree.merge", ({ session, ...options }, peer) =>
    withProgress(peer, "Merge", (progress) => merges.merge(sessions.find(session), { ...options, progress })),
  );

  router.handle("worktree.update", ({ session, ...options }, peer) =>
    withProgress(peer, "Update", (progress) => merges.update(sessions.find(session), { ...options, progress })),
  );

  router.handle("worktree.resolve", async ({ session: ref, launch }) => {
    const session = await sessions.open(ref);
    await merges.resolve(session, launch);
    return session.info();
  });

  router.handle("worktree.remove", ({ session, ...options }) => merges.remove(sessions.find(session), options));

  function latestOfEach(cwd: string | undefined): Session[] {
    const inWorktrees = sessions.all().filter(({ record }) => record.worktree && !record.background);
    const places = inWorktrees.map(worktreeOf);
    const around = cwd && places.filter(({ main, path }) => isInside(main, cwd) || isInside(path, cwd));
    const chosen = inWorktrees
      .filter((session) => !around || around.some(({ main }) => main === worktreeOf(session).main))
      .sort((a, b) => b.record.updatedAt - a.record.updatedAt);
    return [...Map.groupBy(chosen, (session) => worktreeOf(session).path).values()].map(
      ([latest]) => latest as Session,
    );
  }

  router.handle("worktree.list", async ({ cwd, session: ref, waitMs, launch }) => {
    const chosen = ref ? [sessions.find(ref)] : latestOfEach(cwd && realTarget(cwd));
    const renewed = Promise.all(chosen.map((session) => statuses.renew(session, launch)));
    await (waitMs === undefined ? renewed : Promise.race([renewed, sleep(waitMs)]));
    return chosen.flatMap((session) => {
      const status = statuses.of(session);
      if (!status || status.state === "removed") return [];
      const { id, name, title } = session.record;
      const phrases = worktreePhrases(status).map(([text]) => text);
      const summary = status.problem ?? phrases.join(", ");
      return { ...status, session: id, title: name ?? title, path: worktreeOf(session).path, summary };
    });
  });
}
