// Keeps the record of changes from growing without end.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { namesIn, orNothing, tryStat } from "../platform/disk.ts";
import { keptCopiesDir, snapshotsDir } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import { deleteUnusedContents } from "../store/contents.ts";
import type { Database } from "../store/database.ts";
import { authorshipToKeep } from "./blame.ts";
import type { ChangeLog } from "./change-log.ts";

/** The authors of a file's lines are forgotten once the file is gone, and no agent has changed it for this long. */
const MISSING_FILE_MS = 365 * 24 * 60 * 60_000;

// Only whole turns are pruned, so that none is ever half reversible.
const OLD_TURNS =
  "SELECT session, seq FROM changes WHERE kind IN ('agent', 'revert') GROUP BY session, seq HAVING max(at) < ?1";
const IS_OLD = `(kind IN ('agent', 'revert') AND (session, seq) IN (${OLD_TURNS})
  OR kind != 'revert' AND action IN (SELECT id FROM actions WHERE at < ?1))`;

/** For each file, the packed authors of its lines, or nothing if none is worth keeping. */
export type KeptAuthors = Map<string, { at: number; lines: Buffer | undefined }>;

/**
 * Works out what blame will need once the changes older than `cutoff` are gone, and lets other work run meanwhile.
 * Resolves with undefined if no change is that old.
 */
export async function authorsToKeep(log: ChangeLog, cutoff: number): Promise<KeptAuthors | undefined> {
  if (!log.db.get("SELECT 1 FROM changes WHERE at < ? LIMIT 1", cutoff)) return undefined;
  const sql = `SELECT id, path FROM changes WHERE ${IS_OLD} AND NOT in_ignored_folder`;
  const kept: KeptAuthors = new Map();
  for (const [path, rows] of Map.groupBy(log.db.all<{ id: number; path: string }>(sql, cutoff), (row) => row.path)) {
    const ids = new Set(rows.map(({ id }) => id));
    const changes = log.ofPath(path).filter(({ id }) => ids.has(id));
    const at = changes.at(-1)?.at;
    try {
      if (at !== undefined) kept.set(path, { at, lines: await authorshipToKeep(log, path, changes) });
    } catch (error) {
      // A copy that a damaged store has lost must not keep all the others from being pruned.
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return kept;
}

/** Deletes the changes that are older than `cutoff`, and stores `authors` in their place. */
export function pruneChanges(db: Database, cutoff: number, days: number, authors: KeptAuthors): void {
  db.transaction(() => {
    for (const [path, { at, lines }] of authors) {
      if (lines) db.run("INSERT OR REPLACE INTO authorship VALUES (?, ?, ?)", path, at, lines);
      else db.run("DELETE FROM authorship WHERE path = ?", path);
    }
    for (const { path } of db.all<{ path: string }>(
      "SELECT path FROM authorship WHERE at < ?",
      Date.now() - MISSING_FILE_MS,
    ))
      if (!tryStat(path)) db.run("DELETE FROM authorship WHERE path = ?", path);
    db.run(`DELETE FROM blame_checkpoints WHERE path IN (SELECT path FROM changes WHERE ${IS_OLD})`, cutoff);
    const reason = `changes older than ${days} days were pruned`;
    db.run(`INSERT OR IGNORE INTO gaps SELECT session, seq, '', ?2 FROM (${OLD_TURNS})`, cutoff, reason);
    db.run(`DELETE FROM changes WHERE ${IS_OLD}`, cutoff);
    db.run("DELETE FROM changes WHERE kind = 'restore' AND action IS NULL AND at < ?", cutoff);
    db.run("DELETE FROM hunk_actions WHERE at < ?", cutoff);
    db.run("UPDATE actions SET state = 'expired' WHERE at < ? AND state = 'done'", cutoff);
  });
}

/** Deletes the stored copies of files that nothing refers to any more. */
export function pruneContents(db: Database): void {
  deleteUnusedContents(
    db,
    `SELECT value FROM changes, json_tree(change) WHERE key = 'hash'
      UNION SELECT value FROM comments, json_tree(comment) WHERE key = 'hash'
      UNION SELECT value FROM discards, json_tree(discard) WHERE key = 'hash'
      UNION SELECT value FROM actions, json_tree(action) WHERE key = 'hash' AND state != 'undone'`,
  );
  db.shrink();
  db.emptyLog();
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
