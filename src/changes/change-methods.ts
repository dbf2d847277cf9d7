// Serves the check of how changes are recorded, and announces changed files.
import type { Router } from "../protocol/methods.ts";
import { probeObserver } from "./observed/observer-process.ts";
import { uncoveredProjects } from "./snapshots/repository.ts";
import { obstacleToObserving, type Tracker } from "./tracker.ts";

export function serveChanges(router: Router, tracker: Tracker): void {
  router.handle("daemon.recording", async () => {
    const reason = obstacleToObserving() ?? (await probeObserver());
    return { method: reason ? "inferred" : "observed", reason, uncovered: uncoveredProjects() };
  });

  tracker.on("changed", (changed) => router.broadcast("files.changed", changed));
}
