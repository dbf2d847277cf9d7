// Serves blame and the check of how changes are recorded, and announces changed files.
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { authorOf } from "./blame.ts";
import { probeObserver } from "./observed/observer-process.ts";
import { uncoveredProjects } from "./snapshots/repository.ts";
import { obstacleToObserving, type Tracker } from "./tracker.ts";

export function serveChanges(router: Router, sessions: Sessions, tracker: Tracker): void {
  router.handle("blame.line", async ({ path, line, text }) => {
    await tracker.flushAll();
    const change = await authorOf(tracker.log, path, line, text);
    if (!change) return null;
    const { session, turn, seq, at, uncertain = false } = change;
    const { history } = sessions.find(session);
    return {
      session,
      turn,
      at,
      uncertain,
      prompt: history.promptAt(seq),
      rewound: history.promptOf(turn)?.seq !== seq,
    };
  });

  router.handle("daemon.recording", async () => {
    const reason = obstacleToObserving() ?? (await probeObserver());
    return { method: reason ? "inferred" : "observed", reason, uncovered: uncoveredProjects() };
  });

  tracker.on("changed", (changed) => router.broadcast("files.changed", changed));
}
