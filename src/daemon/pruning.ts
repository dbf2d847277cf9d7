// Prunes every feature's old data, when the daemon starts and a few times a day.
import { setTimeout as sleep } from "node:timers/promises";
import { authorsToKeep, pruneChanges, pruneContents, pruneKeptCopies, pruneSnapshots } from "../changes/prune.ts";
import { pruneReviews } from "../changes/review/prune.ts";
import type { Tracker } from "../changes/tracker.ts";
import { readConfig } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import { pruneTempFolders } from "../sessions/prune.ts";

const DAY_MS = 24 * 60 * 60_000;
/** The daemon's start waits at most this long for pruning, which then goes on beside other work. */
const START_DELAY_MS = 500;

async function prune(tracker: Tracker, isWriting: () => boolean): Promise<void> {
  const { db } = tracker.log;
  const days = readConfig().snapshots.keep_days;
  const cutoff = Date.now() - days * DAY_MS;
  const authors = await authorsToKeep(tracker.log, cutoff);
  // A running command may hold copies that no change refers to yet.
  if (tracker.busy || isWriting()) return;
  if (authors) pruneChanges(db, cutoff, days, authors);
  // Stored contents are scanned only if something was pruned, so that the daemon usually starts fast.
  if (pruneReviews(db) || authors) pruneContents(db);
  pruneTempFolders(db, cutoff);
  pruneSnapshots(cutoff);
  pruneKeptCopies(cutoff);
}

/** Prunes now and every six hours, except while `isWriting` says that a rewind or merge needs its copies. */
export async function pruneRegularly(tracker: Tracker, isWriting: () => boolean): Promise<void> {
  const attempt = () => prune(tracker, isWriting).catch((error) => log("could not prune", error));
  setInterval(attempt, DAY_MS / 4);
  await Promise.race([attempt(), sleep(START_DELAY_MS)]);
}
