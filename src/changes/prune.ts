// Keeps the record of changes from growing without end.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, orNothing, tryStat } from "../platform/disk.ts";
import { keptCopiesDir, snapshotsDir } from "../platform/paths.ts";
import { deleteUnusedContents } from "../store/contents.ts";
import type { Database } from "../store/database.ts";

/** Deletes the changes that are older than `cutoff`, and returns whether any was that old. */
export function pruneChanges(db: Database, cutoff: number, days: number): boolean {
  if (!db.get("SELECT 1 FROM changes WHERE at < ? LIMIT 1", cutoff)) return false;
  db.transaction(() => {
    // Only whole turns are pruned, so that none is ever half reversible.
    const old =
      "SELECT session, seq FROM changes WHERE kind IN ('agent', 'revert') GROUP BY session, seq HAVING max(at) < ?";
    const reason = `changes older than ${days} days were pruned`;
    db.run(`INSERT OR IGNORE INTO gaps SELECT session, seq, '', ? FROM (${old})`, reason, cutoff);
    db.run(`DELETE FROM changes WHERE kind IN ('agent', 'revert') AND (session, seq) IN (${old})`, cutoff);
    db.run("DELETE FROM changes WHERE action IN (SELECT id FROM actions WHERE at < ?) AND kind != 'revert'", cutoff);
    db.run("UPDATE actions SET state = 'expired' WHERE at < ? AND state = 'done'", cutoff);
  });
  return true;
}

/** Deletes the stored copies of files that nothing refers to any more. */
export function pruneContents(db: Database): void {
  deleteUnusedContents(
    db,
    `SELECT value FROM changes, json_tree(change) WHERE key = 'hash'
      UNION SELECT value FROM comments, json_tree(comment) WHERE key = 'hash'
      UNION SELECT value FROM discards, json_tree(discard) WHERE key = 'hash'
      UNION SELECT value FROM actions, json_tree(action, '$.merged') WHERE key = 'hash' AND state != 'undone'`,
  );
  db.shrink();
}

export function pruneSnapshots(cutoff: number): void {
  for (const name of namesIn(snapshotsDir())) {
    const ledger = join(snapshotsDir(), name, "ledger.json");
    const createdAt = orNothing(() => JSON.parse(readFileSync(ledger, "utf8")).createdAt) ?? 0;
    if (createdAt < cutoff) rmSync(join(snapshotsDir(), name), { recursive: true, force: true });
  }
}

export function pruneKeptCopies(cutoff: number): void {
  for (const folder of namesIn(keptCopiesDir()).map((name) => join(keptCopiesDir(), name)))
    if ((tryStat(folder)?.mtimeMs ?? 0) < cutoff) rmSync(folder, { recursive: true, force: true });
}
