// Takes a deleted session out of what it shares with others in the record of changes, and says what would be lost with it.
import { rm } from "node:fs/promises";
import { dirname } from "node:path";
import { tryStat } from "../platform/disk.ts";
import { isInside, keptCopiesDir, tempDir } from "../platform/paths.ts";
import { inSlices } from "../platform/slices.ts";
import type { Database } from "../store/database.ts";
import { unpack } from "./authorship.ts";
import type { ChangeLog } from "./change-log.ts";
import { realTarget } from "./files.ts";
import { changeOfMark, type HunkAction } from "./hunks/review-marks.ts";
import { KEPT_AS } from "./observed/spool-intake.ts";

/** Lists the plain copies that were kept aside for this session alone, each with the file that it is a copy of. */
function keptCopiesOf(db: Database, session: string): { path: string; copy: string }[] {
  const sql = `SELECT path, substr(reason, length(?2) + 1) AS copy FROM gaps WHERE session = ?1 AND instr(reason, ?2) = 1`;
  const isShared = (copy: string) =>
    db.get("SELECT 1 FROM gaps WHERE session != ? AND instr(reason, ?)", session, dirname(copy));
  return db
    .all<{ path: string; copy: string }>(sql, session, KEPT_AS)
    .filter(({ copy }) => isInside(keptCopiesDir(), copy) && tryStat(copy) && !isShared(copy));
}

/** Lists the files that were there before the session deleted them, and are still gone. Its copies may be the only ones. */
export async function lastCopiesOf(log: ChangeLog, session: string): Promise<string[]> {
  const changes = await log.ofTurns(session);
  const temp = realTarget(tempDir());
  const moved = new Set(changes.map(({ origin }) => origin));
  const gone = keptCopiesOf(log.db, session).map(({ path }) => path);
  await inSlices(
    Map.groupBy(changes, ({ path }) => path),
    ([path, ofFile]) => {
      const wasDeleted = ofFile[0]?.before && !ofFile.at(-1)?.after && !moved.has(path);
      if (wasDeleted && !isInside(temp, path) && !tryStat(path)) gone.push(path);
    },
  );
  return gone;
}

/** Resolves with the sessions that blame still names although their changes have been pruned. */
export async function keptAuthors(db: Database): Promise<Set<string>> {
  const authors = new Set<string>();
  await inSlices(db.all<{ path: string }>("SELECT path FROM authorship"), ({ path }) => {
    const row = db.get<{ lines: Uint8Array }>("SELECT lines FROM authorship WHERE path = ?", path);
    for (const author of row ? unpack(row.lines).authors : []) if (author) authors.add(author.session);
  });
  return authors;
}

/** Erases what tables without a column for the session hold of it. Call this before the session's own rows are erased. */
export async function eraseSharedTraces(db: Database, session: string): Promise<void> {
  for (const { copy } of keptCopiesOf(db, session)) await rm(dirname(copy), { recursive: true, force: true });
  db.run("DELETE FROM blame_checkpoints WHERE path IN (SELECT path FROM changes WHERE session = ?)", session);
  db.run("DELETE FROM discards WHERE discard ->> 'session' = ?", session);
  for (const table of ["comments", "viewed"])
    db.run(`DELETE FROM ${table} WHERE scope ->> 1 = ?`, `session ${session}`);

  // The id of a deleted change is given to a later one, which an undo must not take for the old.
  const isOthers = (id: number) => !db.get("SELECT 1 FROM changes WHERE id = ? AND session = ?", id, session);
  const prune = ({ id }: { id: number }) => {
    const [action] = db.documents<HunkAction>("SELECT action AS json FROM hunk_actions WHERE id = ?", id);
    if (!action) return;
    const kept = action.kept.filter((mark) => isOthers(changeOfMark(mark)));
    const [closed, reverts] = [action.closed.filter(isOthers), action.reverts.filter(isOthers)];
    const left = kept.length + closed.length + reverts.length;
    if (left === action.kept.length + action.closed.length + action.reverts.length) return;
    const rest = JSON.stringify({ ...action, kept, closed, reverts });
    if (left > 0) db.run("UPDATE hunk_actions SET action = ? WHERE id = ?", rest, id);
    else db.run("DELETE FROM hunk_actions WHERE id = ?", id);
  };
  await inSlices(db.all<{ id: number }>("SELECT id FROM hunk_actions"), prune);
}
