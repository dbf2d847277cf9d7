// Deletes what reviews have stored once it has gone unused for 30 days.
import type { Database } from "../../store/database.ts";

const KEEP_MS = 30 * 24 * 60 * 60_000;

/** Drops old comments, viewed marks and discards. Returns whether there were any. */
export function pruneReviews(db: Database): boolean {
  const pruned = ["comments", "viewed", "discards"].flatMap((table) =>
    db.all(`DELETE FROM ${table} WHERE at < ? RETURNING 1`, Date.now() - KEEP_MS),
  );
  return pruned.length > 0;
}
