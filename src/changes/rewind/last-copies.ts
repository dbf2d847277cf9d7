// A turn may have removed something that we hold no copy of. What it made instead, such as an archive, may then be the
// last form of those bytes, and a rewind must not delete it.

import { LOST } from "../../observer/messages.ts";
import type { Change } from "../change-log.ts";
import { isText } from "../versions.ts";
import type { FilePlan, FileWrite } from "./reversal.ts";

/** A text file below this size cannot hold much of a file that was too large to keep. */
const SMALL_BYTES = 64 * 1024;
const MAY_HOLD_LOST = "it may hold what its turn removed with no copy; if you are sure, use `awb revert`";
const PARTLY_MOVED = "it was moved with files that cannot be moved back";

export interface TurnGap {
  seq: number;
  /** An absolute path. A folder ends in a slash. */
  path: string;
  reason: string;
}

export function withoutLastCopies({ writes, conflicts }: FilePlan, gaps: TurnGap[]): FilePlan {
  const losses = gaps.filter(({ reason }) => reason.startsWith(LOST));
  const partlyKept = new Set(gaps.map(({ path }) => path).filter((path) => path.endsWith("/")));
  const isInLostFolder = (path: string) => losses.some((loss) => loss.path.endsWith("/") && path.startsWith(loss.path));
  const halfMoved = new Set(
    writes.flatMap(({ path, undoes, isPaired }) =>
      isPaired && undoes[0] && isInLostFolder(undoes[0].path) ? [path, undoes[0].path] : [],
    ),
  );

  function mayHoldLost({ current, undoes }: FileWrite): boolean {
    const isBulky = current !== null && (current.bytes.length > SMALL_BYTES || !isText(current));
    return isBulky && losses.some(({ seq }) => undoes.some((change) => change.seq === seq));
  }

  // Half of a new node_modules is worse than all of it, and such a folder is named as not captured anyway.
  const isNewInPartlyKept = ([first]: Change[] = []) => first?.before === null && partlyKept.has(first.ignored ?? "");

  const plan: FilePlan = { writes: [], conflicts: conflicts.filter(({ changes }) => !isNewInPartlyKept(changes)) };
  for (const write of writes) {
    const { path, current, wanted, undoes, isPaired } = write;
    const deletesNew = current !== null && !wanted && !isPaired;
    if (deletesNew && isNewInPartlyKept(undoes)) continue;
    const reason = halfMoved.has(path) ? PARTLY_MOVED : deletesNew && mayHoldLost(write) && MAY_HOLD_LOST;
    if (!reason) plan.writes.push(write);
    else if (undoes.length > 0) plan.conflicts.push({ path, reason, changes: undoes });
  }
  return plan;
}
