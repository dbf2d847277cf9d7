// A session, or one of its turns, as something to review.
import { join } from "node:path";
import type { Change } from "../changes/change-log.ts";
import { compare } from "../changes/compare.ts";
import { linesOf, runs } from "../changes/line-diff.ts";
import { netChange } from "../changes/net-change.ts";
import { pairOf, seqOfTurn, sessionPairs, stepsOf } from "../changes/session-diff.ts";
import { rootOf } from "../changes/tracker.ts";
import { onDisk } from "../changes/versions.ts";
import type { ChangedFile } from "../protocol/blocks.ts";
import type { Plan } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import { type FilePlan, planReversal } from "../rewind/reversal.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import type { Session } from "../sessions/session.ts";
import type { Database } from "../store/database.ts";
import { type Entry, linesOfHunk, type Piece, type ReviewSource, swapped, versionOf } from "./source.ts";

export async function sessionSource(rewinder: Rewinder, session: Session, turn?: number): Promise<ReviewSource> {
  const { log } = rewinder.tracker;
  const root = await rootOf(session);
  const seq = turn && seqOfTurn(session, turn);

  function changesOf(name: string): Change[] {
    const changes = log.ofTurns(session.id, seq, seq).filter(({ path }) => path === join(root, name));
    if (changes.length === 0) throw new Refusal(`${name} is no longer among these changes.`);
    return changes;
  }

  async function list() {
    const { pairs, uncaptured } = await sessionPairs(log, session, seq);
    const byPath = new Map(pairs.map((pair) => [pair.path, pair]));
    const entries = (await compare(pairs, false)).files.map((file): Entry => {
      const { path, oldPath = path } = file;
      const stamp = versionOf({
        path,
        before: byPath.get(oldPath)?.before ?? null,
        after: byPath.get(path)?.after ?? null,
      });
      return { file: { ...file, stamp }, load: loader(file) };
    });
    return { entries, uncaptured };
  }

  function loader({ path, oldPath }: ChangedFile): Entry["load"] {
    return async () => {
      const pair = pairOf(log.db, path, changesOf(path));
      return oldPath ? { ...pair, before: pairOf(log.db, oldPath, changesOf(oldPath)).before } : pair;
    };
  }

  function revertFile({ path, oldPath }: ChangedFile): Promise<Plan> {
    const changes = () => [...changesOf(path), ...(oldPath ? changesOf(oldPath) : [])];
    return rewinder.revert(session, path, () => planReversal(log, changes(), true));
  }

  function revertHunk(file: ChangedFile, piece: Piece): Promise<Plan> {
    function plan(): FilePlan {
      const path = join(root, file.path);
      const current = onDisk(path);
      const { without: wanted, conflict } = netChange(
        [{ before: swapped(piece, "after"), after: piece.after }],
        current,
      );
      return conflict
        ? { writes: [], conflicts: [{ path, reason: conflict }] }
        : { writes: [{ path, current, wanted, undoes: [] }], conflicts: [] };
    }
    const author = authorOfHunk(
      log.db,
      changesOf(file.path),
      linesOfHunk(piece, "before"),
      linesOfHunk(piece, "after"),
    );
    return rewinder.revert(session, `a hunk of ${file.path}`, plan, {
      session: author.session,
      turn: author.turn,
      seq: author.seq,
    });
  }

  async function revert({ file }: Entry, piece?: Piece): Promise<void> {
    const [conflict] = (await (piece ? revertHunk(file, piece) : revertFile(file))).conflicts;
    if (conflict) throw new Refusal(`${conflict.path}: ${conflict.reason}`);
  }

  return { title: titleOf(session, turn), root, scope: `session ${session.id}`, isLocal: true, list, revert };
}

export function titleOf({ ledger: { record } }: Session, turn?: number): string {
  return `${turn ? `Turn ${turn} of ` : ""}${record.name ?? record.title}`;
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
