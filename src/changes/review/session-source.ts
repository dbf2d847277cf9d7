// Makes a review source of what a session, or one of its turns, changed.
import { join } from "node:path";
import { relativeTo } from "../../platform/paths.ts";
import type { ChangedFile } from "../../protocol/blocks.ts";
import type { Plan } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Session } from "../../sessions/session.ts";
import type { Database } from "../../store/database.ts";
import type { Change } from "../change-log.ts";
import { compare } from "../compare.ts";
import { linesOf, runs } from "../line-diff.ts";
import { takeBack } from "../net-change.ts";
import { type FilePlan, planReversal } from "../rewind/reversal.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import { pairOf, type SessionChanges, seqOfTurn, sessionPairs, workOf } from "../session-diff.ts";
import { rootOf } from "../session-roots.ts";
import { load, onDisk, PLAIN } from "../versions.ts";
import type { Discards } from "./discards.ts";
import { type Entry, hashOfPair, type LoadedHunk, linesOfHunk, type ReviewSource, withOtherSide } from "./source.ts";

export async function sessionSource(
  rewinder: Rewinder,
  discards: Discards,
  session: Session,
  { turn, own }: { turn?: number; own?: boolean },
): Promise<ReviewSource> {
  const { log } = rewinder.tracker;
  const root = await rootOf(session);
  const seq = turn && seqOfTurn(session, turn);
  const authors = own ? [session.id] : workOf(session);
  await rewinder.tracker.catchUp(session);

  function changesOf(name: string): Change[] {
    const path = join(root, name);
    const changes = seq ? log.ofFile(session.id, path, seq, seq) : log.ofFileBySessions(authors, path);
    if (changes.length === 0) throw new Refusal(`${name} is no longer among these changes.`);
    return changes;
  }

  async function list() {
    const { pairs, groups, uncaptured } = await sessionPairs(log, session, seq, authors);
    const byPath = new Map(pairs.map((pair) => [pair.path, pair]));
    const entries = (await compare(pairs, false)).files.map((file): Entry => {
      const { path, oldPath = path } = file;
      const stamp = hashOfPair({
        path,
        before: byPath.get(oldPath)?.before ?? null,
        after: byPath.get(path)?.after ?? null,
      });
      return { file: { ...file, stamp }, load: loader(file) };
    });
    return { entries: [...entries, ...groups.map(entryOfGroup)], uncaptured };
  }

  /** An ignored folder is shown as the list of its changed files. */
  function entryOfGroup({ row, files }: SessionChanges["groups"][number]): Entry {
    const bytes = Buffer.from(
      files
        .map(({ status, path }) => `${status.padEnd(8)} ${relativeTo(root, path)}\n`)
        .sort()
        .join(""),
    );
    const pair = { path: row.path, before: null, after: { bytes, mode: PLAIN } };
    return { file: { ...row, stamp: hashOfPair(pair) }, load: async () => pair };
  }

  function loader({ path, oldPath }: ChangedFile): Entry["load"] {
    return async () => {
      const pair = pairOf(log.db, root, changesOf(path));
      return oldPath ? { ...pair, before: pairOf(log.db, root, changesOf(oldPath)).before } : pair;
    };
  }

  async function revertFile({ path, oldPath, summarised }: ChangedFile): Promise<Plan> {
    await rewinder.tracker.catchUp(session);
    const group =
      summarised && (await sessionPairs(log, session, seq, authors)).groups.find(({ row }) => row.path === path);
    const changes = group
      ? group.files.flatMap((file) => file.changes)
      : [...changesOf(path), ...(oldPath ? changesOf(oldPath) : [])];
    return rewinder.revert(session, path, await planReversal(log, changes, { evenUncertain: true, root }));
  }

  function revertHunk(file: ChangedFile, loaded: LoadedHunk): Promise<Plan> {
    function plan(): FilePlan {
      const path = join(root, file.path);
      const current = onDisk(path);
      const { without: wanted, conflict } = takeBack(
        [{ before: withOtherSide(loaded, "after"), after: loaded.after }],
        current,
      );
      return conflict
        ? { writes: [], conflicts: [{ path, reason: conflict }] }
        : { writes: [{ path, current, wanted, undoes: [] }], conflicts: [] };
    }
    const author = authorOfHunk(
      log.db,
      changesOf(file.path),
      linesOfHunk(loaded, "before"),
      linesOfHunk(loaded, "after"),
    );
    return rewinder.revert(session, `a hunk of ${file.path}`, plan(), {
      partOf: { session: author.session, turn: author.turn, seq: author.seq },
    });
  }

  async function revert({ file }: Entry, loaded?: LoadedHunk): Promise<void> {
    const [conflict] = (await (loaded ? revertHunk(file, loaded) : revertFile(file))).conflicts;
    if (conflict) throw new Refusal(`${conflict.path}: ${conflict.reason}`);
    discards.recordRevert(root, join(root, file.path), session.id);
  }

  return { title: titleOf(session, turn), root, scope: `session ${session.id}`, isLocal: true, list, revert };
}

export function titleOf({ record }: Session, turn?: number): string {
  return `${turn ? `Turn ${turn} of ` : ""}${record.name ?? record.title}`;
}

/**
 * Returns the change that made most of a hunk. The hunk's revert is recorded in that change's turn, so that a rewind
 * takes back both or neither.
 */
function authorOfHunk(db: Database, changes: Change[], removed: string[], added: string[]): Change {
  const [gone, made] = [new Set(removed), new Set(added)];
  const scores = changes.map(
    ({ before, after }) =>
      runs(linesOf(load(db, before)?.bytes), linesOf(load(db, after)?.bytes))
        .filter(({ same }) => !same)
        .flatMap((run) => [
          ...run.removed.filter((line) => gone.has(line)),
          ...run.added.filter((line) => made.has(line)),
        ])
        .join("").length,
  );
  return changes[scores.lastIndexOf(Math.max(...scores))] as Change;
}
