// Prunes every feature's old data, when the daemon starts and a few times a day.
import { pruneChanges, pruneContents, pruneKeptCopies, pruneSnapshots } from "../changes/prune.ts";
import { pruneReviews } from "../changes/review/prune.ts";
import type { Tracker } from "../changes/tracker.ts";
import { readConfig } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import { pruneTempFolders } from "../sessions/prune.ts";

const DAY_MS = 24 * 60 * 60_000;

function prune(tracker: Tracker): void {
  const { db } = tracker.log;
  // A running command may hold copies that no change refers to yet.
  if (tracker.busy) return;
  const days = readConfig().snapshots.keep_days;
  const cutoff = Date.now() - days * DAY_MS;
  // Stored contents are scanned only if something was pruned, so that the daemon usually starts fast.
  if ([pruneReviews(db), pruneChanges(db, cutoff, days)].includes(true)) pruneContents(db);
  pruneTempFolders(db, cutoff);
  pruneSnapshots(cutoff);
  pruneKeptCopies(cutoff);
}

/** Prunes now and every six hours, except while `isWriting` says that a rewind or merge needs its copies. */
export function pruneRegularly(tracker: Tracker, isWriting: () => boolean): void {
  function attempt(): void {
    try {
      if (!isWriting()) prune(tracker);
    } catch (error) {
      log("could not prune", error);
    }
  }
  attempt();
  setInterval(attempt, DAY_MS / 4);
}
