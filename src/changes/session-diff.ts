// Works out what a session, or one of its turns, changed.
import { orNothing } from "../platform/disk.ts";
import { isInside, relativeTo, tempDir } from "../platform/paths.ts";
import { inSlices } from "../platform/slices.ts";
import type { ChangedFile, Receipt } from "../protocol/blocks.ts";
import type { Gap } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import { counted, describeGap } from "../protocol/wording.ts";
import type { Session } from "../sessions/session.ts";
import type { Database } from "../store/database.ts";
import type { Change, ChangeLog } from "./change-log.ts";
import { compare, type Pair } from "./compare.ts";
import { causeOf, realTarget } from "./files.ts";
import { groupIgnored, type IgnoredGroup, labelIn, rowOf } from "./ignored-groups.ts";
import { netChange } from "./net-change.ts";
import { currentTurn, rootOf } from "./session-roots.ts";
import { stepsOf } from "./steps.ts";
import { onDisk, sameContent } from "./versions.ts";

const MAX_RECEIPT_FILES = 20;
const MAX_RECEIPT_GAPS = 5;

/** Returns the `seq` of a turn's prompt, and throws if there is no such turn. */
export function seqOfTurn({ history }: Session, turn: number): number {
  const prompt = history.promptOf(turn);
  if (!prompt) throw new Refusal(`There is no turn ${turn}: the session has ${counted(history.turns, "turn")}.`);
  return prompt.seq;
}

export function pairOf(db: Database, root: string, changes: Change[]): Pair {
  const { path } = changes[0] as Change;
  const net = netChange(stepsOf(db, changes), () => orNothing(() => onDisk(path)) ?? null);
  return { ...net, path: relativeTo(root, path), uncertain: changes.some(({ uncertain }) => uncertain) };
}

export interface SessionChanges {
  pairs: Pair[];
  /** The ignored folders that are summed up, each with its row. */
  groups: (IgnoredGroup & { row: ChangedFile })[];
  uncaptured: Gap[];
}

/** Lists the sessions whose changes are one piece of work: those that this one took over from, and itself. */
export function workOf({ id, record }: Session): string[] {
  return [...(record.predecessors ?? []), id];
}

/** Returns each changed file's text before and after the work of `authors`, or with `seq` one turn of the session. */
export async function sessionPairs(
  log: ChangeLog,
  session: Session,
  seq?: number,
  authors: string[] = workOf(session),
): Promise<SessionChanges> {
  const temp = realTarget(tempDir());
  const all = await (seq === undefined ? log.ofSessions(authors) : log.ofTurns(session.id, seq, seq));
  const changes = all.filter(({ path }) => !isInside(temp, path));
  const uncaptured = (seq === undefined ? authors : [session.id]).flatMap((id) => log.gapsOfTurns(id, seq, seq));
  if (changes.length === 0) return { pairs: [], groups: [], uncaptured };
  const root = await rootOf(session);
  const { listed, groups } = groupIgnored(Map.groupBy(changes, ({ path }) => path));
  const pairs: Pair[] = [];
  await inSlices(listed, ([path, ofFile]) => {
    try {
      const pair = pairOf(log.db, root, ofFile);
      if (!sameContent(pair.before, pair.after)) pairs.push(pair);
    } catch (error) {
      uncaptured.push({ path: relativeTo(root, path), reason: causeOf(error) });
    }
  });
  return {
    pairs,
    groups: groups.map((group) => ({ ...group, row: rowOf(labelIn(root, group.label), group) })),
    uncaptured,
  };
}

/** Returns the rows of a list of changed files. */
export async function changedFiles({ pairs, groups }: SessionChanges): Promise<ChangedFile[]> {
  return [...(await compare(pairs, false)).files, ...groups.map(({ row }) => row)];
}

/** Sums up what the turn that is ending has changed, or returns undefined if it changed nothing. */
export async function receiptOf(log: ChangeLog, session: Session): Promise<Receipt | undefined> {
  const changes = await sessionPairs(log, session, currentTurn(session).seq);
  const { uncaptured } = changes;
  const files = await changedFiles(changes);
  if (files.length + uncaptured.length === 0) return undefined;
  const deleted = files.filter(({ status }) => status === "deleted");
  return {
    files: files.length,
    added: files.reduce((sum, { added }) => sum + added, 0),
    removed: files.reduce((sum, { removed }) => sum + removed, 0),
    deleted: deleted.length,
    uncaptured: uncaptured.length,
    listed: [...deleted, ...files.filter(({ status }) => status !== "deleted")].slice(0, MAX_RECEIPT_FILES),
    gaps: uncaptured.slice(0, MAX_RECEIPT_GAPS).map(describeGap),
  };
}
