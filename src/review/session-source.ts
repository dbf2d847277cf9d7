// A session, or one of its turns, as something to review.
import { join } from "node:path";
import type { Change } from "../changes/change-log.ts";
import { joinLines, linesOf, runs } from "../changes/line-diff.ts";
import { netChange } from "../changes/net-change.ts";
import { pairOf, seqOfTurn, sessionPairs, stepsOf } from "../changes/session-diff.ts";
import { rootOf } from "../changes/tracker.ts";
import { isText, onDisk } from "../changes/versions.ts";
import type { Hunk } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import { type FilePlan, planReversal } from "../rewind/reversal.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import type { Session } from "../sessions/session.ts";
import type { Database } from "../store/database.ts";
import type { FileName, ReviewSource } from "./source.ts";

export async function sessionSource(rewinder: Rewinder, session: Session, turn?: number): Promise<ReviewSource> {
  const { log } = rewinder.tracker;
  const root = await rootOf(session);
  const seq = turn && seqOfTurn(session, turn);

  function changesOf(name: string): Change[] {
    const changes = log.ofTurns(session.id, seq, seq).filter(({ path }) => path === join(root, name));
    if (changes.length === 0) throw new Refusal(`${name} is no longer among these changes. Refresh the diff.`);
    return changes;
  }

  function one({ path, oldPath }: FileName) {
    const pair = pairOf(log.db, path, changesOf(path));
    return oldPath ? { ...pair, before: pairOf(log.db, oldPath, changesOf(oldPath)).before } : pair;
  }

  function revertFile({ path, oldPath }: FileName) {
    const changes = () => [...changesOf(path), ...(oldPath ? changesOf(oldPath) : [])];
    return rewinder.revert(session, path, () => planReversal(log, changes(), true));
  }

  function revertHunk(file: FileName, hunk: Hunk) {
    const { before, after } = one(file);
    if (!before || !after || !isText(before) || !isText(after)) return revertFile(file);
    const slice = (lines: string[], { start, count }: Hunk["before"]) => lines.slice(start - 1, start - 1 + count);
    const lines = linesOf(after.bytes);
    const [removed, added] = [slice(linesOf(before.bytes), hunk.before), slice(lines, hunk.after)];
    const without = lines
      .slice(0, hunk.after.start - 1)
      .concat(removed, lines.slice(hunk.after.start - 1 + hunk.after.count));

    function plan(): FilePlan {
      const path = join(root, file.path);
      const current = onDisk(path);
      const step = { before: after && { ...after, bytes: joinLines(without) }, after };
      const { without: wanted, conflict } = netChange([step], current);
      return conflict
        ? { writes: [], conflicts: [{ path, reason: conflict }] }
        : { writes: [{ path, current, wanted, undoes: [] }], conflicts: [] };
    }
    const { session: id, turn: number, seq: key } = authorOfHunk(log.db, changesOf(file.path), removed, added);
    return rewinder.revert(session, `a hunk of ${file.path}`, plan, { session: id, turn: number, seq: key });
  }

  const { name, title } = session.ledger.record;
  return {
    title: turn ? `Turn ${turn} of ${name ?? title}` : (name ?? title),
    root,
    all: () => sessionPairs(log, session, seq),
    one,
    revertFile,
    revertHunk,
  };
}

/** The change that made most of the hunk. The revert counts towards its turn, so that a rewind takes both or neither. */
function authorOfHunk(db: Database, changes: Change[], removed: string[], added: string[]): Change {
  const [gone, made] = [new Set(removed), new Set(added)];
  const scores = [...stepsOf(db, changes)].map(
    ({ before, after }) =>
      runs(linesOf(before?.bytes), linesOf(after?.bytes))
        .filter(({ same }) => !same)
        .flatMap((run) => [
          ...run.removed.filter((line) => gone.has(line)),
          ...run.added.filter((line) => made.has(line)),
        ])
        .join("").length,
  );
  return changes[scores.lastIndexOf(Math.max(...scores))] as Change;
}
