// What a session, or one of its turns, changed.
import { relative } from "node:path";
import { isInside, tempDir } from "../platform/paths.ts";
import type { Receipt } from "../protocol/blocks.ts";
import type { Gap } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import { counted, describeGap } from "../protocol/wording.ts";
import type { Session } from "../sessions/session.ts";
import type { Database } from "../store/database.ts";
import type { Change, ChangeLog } from "./change-log.ts";
import { compare, type Pair } from "./compare.ts";
import { realTarget } from "./files.ts";
import { netChange, type Step } from "./net-change.ts";
import { currentTurn, rootOf } from "./tracker.ts";
import { load, sameContent } from "./versions.ts";

const MAX_RECEIPT_FILES = 20;
const MAX_RECEIPT_GAPS = 5;

/** The `seq` of a turn's prompt. */
export function seqOfTurn({ ledger: { journal } }: Session, turn: number): number {
  const prompt = journal.promptOf(turn);
  if (!prompt) throw new Refusal(`There is no turn ${turn}: the session has ${counted(journal.turns, "turn")}.`);
  return prompt.seq;
}

/** Loaded one at a time, as a file may have many versions. */
export function* stepsOf(db: Database, changes: Change[]): Generator<Step> {
  for (const { before, after } of changes) yield { before: load(db, before), after: load(db, after) };
}

export function pairOf(db: Database, path: string, changes: Change[]): Pair {
  const net = netChange(stepsOf(db, changes));
  return { path, before: net.without, after: net.with, uncertain: changes.some(({ uncertain }) => uncertain) };
}

/** With `seq`, of that turn alone. */
export async function sessionPairs(
  log: ChangeLog,
  session: Session,
  seq?: number,
): Promise<{ pairs: Pair[]; uncaptured: Gap[] }> {
  const temp = realTarget(tempDir());
  const changes = log.ofTurns(session.id, seq, seq).filter(({ path }) => !isInside(temp, path));
  const uncaptured = log.gapsOfTurns(session.id, seq, seq);
  if (changes.length === 0) return { pairs: [], uncaptured };
  const root = await rootOf(session);
  const pairs = [...Map.groupBy(changes, ({ path }) => relative(root, path))]
    .map(([path, ofFile]) => pairOf(log.db, path, ofFile))
    .filter(({ before, after }) => !sameContent(before, after));
  return { pairs, uncaptured };
}

/** Of the turn that is ending. */
export async function receiptOf(log: ChangeLog, session: Session): Promise<Receipt | undefined> {
  const { pairs, uncaptured } = await sessionPairs(log, session, currentTurn(session).seq);
  if (pairs.length + uncaptured.length === 0) return undefined;
  const { files } = await compare(pairs, false);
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
