// Takes the end of a conversation away and puts it back, in our history and in what the model remembers.
import type { Place } from "../../agents/agent.ts";
import { driverOf } from "../../agents/drivers.ts";
import type { Block } from "../../protocol/blocks.ts";
import type { Session } from "../../sessions/session.ts";
import type { Tracker } from "../tracker.ts";
import type { Shelved } from "./actions.ts";

/** Where the agent's record stood before `turn`. Throws when that can no longer be told. */
export function placeBefore({ ledger }: Session, turn: number): Place | undefined {
  const { agent, pointer } = ledger.record;
  return pointer && driverOf(agent).saved.placeBefore(pointer.ref, ledger.journal.promptOf(turn)?.mark);
}

interface Replacement {
  /** The first turn to be replaced. */
  turn: number;
  /** Where the agent's own record is to go on from. */
  place?: Place;
  /** A blob with the blocks that take the turns' place. */
  restored?: string;
}

/** Ends the agent and replaces the turns. `alongside` gets what was taken away, inside the same store transaction. */
export function replaceTurns(
  { log: { db }, reads }: Tracker,
  session: Session,
  { turn, place, restored }: Replacement,
  alongside: (shelved: Shelved) => void,
): Promise<void> {
  const { ledger } = session;
  return session.withoutAgent(() => {
    const { agent, pointer } = ledger.record;
    const blocks = db.putBlob(Buffer.from(JSON.stringify(ledger.journal.blocks(turn))));
    const shelved = { turn, count: Math.max(0, ledger.journal.turns - turn + 1), blocks };
    const replacement: Block[] = restored ? JSON.parse(db.blob(restored).toString()) : [];
    const previous = pointer && place && driverOf(agent).saved.moveTo(pointer.ref, place);
    ledger.replaceTurns({ type: "rewound", turn, restored }, replacement, () => {
      reads.outdate(ledger.record.id);
      alongside({ ...shelved, place: previous });
    });
  });
}
