// Keeps the record of changes and reviews from growing without end.
import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readConfig } from "../platform/config.ts";
import { log } from "../platform/log.ts";
import { snapshotsDir, tempDir } from "../platform/paths.ts";
import type { Tracker } from "./tracker.ts";

const DAY_MS = 24 * 60 * 60_000;
const KEEP_REVIEW_DAYS = 30;

export function pruneRegularly(tracker: Tracker): void {
  function attempt(): void {
    try {
      prune(tracker);
    } catch (error) {
      log("could not prune", error);
    }
  }
  attempt();
  setInterval(attempt, DAY_MS / 4);
}

function prune(tracker: Tracker): void {
  const { db } = tracker.log;
  // A running command may hold copies that no change refers to yet.
  if (tracker.busy) return;
  const days = readConfig().snapshots.keep_days;
  const cutoff = Date.now() - days * DAY_MS;

  const reviewCutoff = Date.now() - KEEP_REVIEW_DAYS * DAY_MS;
  const pruned = ["comments", "viewed", "discards"].flatMap((table) =>
    db.all(`DELETE FROM ${table} WHERE at < ? RETURNING 1`, reviewCutoff),
  );

  // Most days there is nothing to do, and the daemon should start fast.
  const isDue = pruned.length > 0 || db.get("SELECT 1 FROM changes WHERE at < ? LIMIT 1", cutoff);
  if (isDue)
    db.transaction(() => {
      // Whole turns, so that none is ever half reversible.
      const old =
        "SELECT session, seq FROM changes WHERE kind IN ('agent', 'revert') GROUP BY session, seq HAVING max(at) < ?";
      db.run(
        `INSERT OR IGNORE INTO gaps SELECT session, seq, '', ? FROM (${old})`,
        `changes older than ${days} days were pruned`,
        cutoff,
      );
      db.run(`DELETE FROM changes WHERE kind IN ('agent', 'revert') AND (session, seq) IN (${old})`, cutoff);
      db.run("DELETE FROM changes WHERE action IN (SELECT id FROM actions WHERE at < ?) AND kind != 'revert'", cutoff);
      db.run("UPDATE actions SET state = 'expired' WHERE at < ? AND state = 'done'", cutoff);
      db.run(`
      DELETE FROM contents WHERE hash NOT IN (
        SELECT value FROM changes, json_tree(change) WHERE key = 'hash'
        UNION SELECT value FROM comments, json_tree(comment) WHERE key = 'hash'
        UNION SELECT value FROM discards, json_tree(discard) WHERE key = 'hash'
        UNION SELECT value FROM actions, json_tree(action, '$.merged') WHERE key = 'hash' AND state != 'undone')`);
    });
  if (isDue) db.shrink();

  for (const name of existsSync(tempDir()) ? readdirSync(tempDir()) : []) {
    const isInUse = db.get("SELECT 1 FROM sessions WHERE id = ? AND updated_at >= ?", name, cutoff);
    if (!isInUse) rmSync(tempDir(name), { recursive: true, force: true });
  }

  for (const name of existsSync(snapshotsDir()) ? readdirSync(snapshotsDir()) : []) {
    const ledger = join(snapshotsDir(), name, "ledger.json");
    const createdAt = existsSync(ledger) ? JSON.parse(readFileSync(ledger, "utf8")).createdAt : 0;
    if (createdAt < cutoff) rmSync(join(snapshotsDir(), name), { recursive: true, force: true });
  }
}
