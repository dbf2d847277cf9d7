// Takes the end of a conversation away and puts it back, in our history and in what the model remembers.
import type { Place } from "../../agents/agent.ts";
import type { Block } from "../../protocol/blocks.ts";
import { resumeBefore, resumeOf } from "../../sessions/bookmarks.ts";
import type { Session } from "../../sessions/session.ts";
import type { Tracker } from "../tracker.ts";
import type { Shelved } from "./actions.ts";

/** Returns where the agent's conversation stood before `turn`. It throws if the turn can no longer be found. */
export function placeBefore({ record, driver, history }: Session, turn: number): Place | undefined {
  const mark = history.promptOf(turn)?.mark;
  if (!driver.capabilities.tree) return { after: null, resume: resumeBefore(turn, mark) };
  return record.pointer && driver.saved.placeBefore(record.pointer.ref, mark);
}

interface Replacement {
  /** The first turn to be replaced. */
  turn: number;
  /** The point from which the agent's session file is to go on. */
  place?: Place;
  /** The id of a blob with the blocks that take the turns' place. */
  restored?: string;
}

/** Ends the agent and replaces the turns. `inTransaction` gets what was taken away, inside the same store transaction. */
export function replaceTurns(
  { log: { db }, reads }: Tracker,
  session: Session,
  { turn, place, restored }: Replacement,
  inTransaction: (shelved: Shelved) => void,
): Promise<void> {
  return session.withoutAgent(() => {
    const { pointer } = session.record;
    const blocks = db.putBlob(Buffer.from(JSON.stringify(session.history.blocks(turn))));
    const shelved = { turn, count: Math.max(0, session.history.turns - turn + 1), blocks };
    const replacement: Block[] = restored ? JSON.parse(db.blob(restored).toString()) : [];
    const previous = place?.resume
      ? { after: null, resume: resumeOf(session.record) }
      : pointer && place && session.driver.saved.moveTo(pointer.ref, place);
    session.replaceTurns({ type: "rewound", turn, restored }, replacement, place?.resume, () => {
      reads.outdate(session.id);
      inTransaction({ ...shelved, place: previous });
    });
  });
}
