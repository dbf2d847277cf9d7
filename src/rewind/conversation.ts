// Takes the end of a conversation away and puts it back, in our history and in what the model remembers.
import type { Place } from "../agents/agent.ts";
import { driverOf } from "../agents/drivers.ts";
import type { Tracker } from "../changes/tracker.ts";
import type { Block } from "../protocol/blocks.ts";
import type { Session } from "../sessions/session.ts";
import type { Shelved } from "./actions.ts";

/** Where the agent's record stood before `turn`. Throws when that can no longer be told. */
export function placeBefore({ ledger }: Session, turn: number): Place | undefined {
  const { agent, pointer } = ledger.record;
  return pointer && driverOf(agent).saved.placeBefore(pointer.ref, ledger.journal.promptOf(turn)?.mark);
}

/**
 * Replaces the turns from `turn` on by those in the blob `restored`, or by none, and returns what it took away.
 * The agent must not be running.
 */
export function replaceTurns(
  { log: { db }, reads }: Tracker,
  { ledger }: Session,
  turn: number,
  place?: Place,
  restored?: string,
): Shelved {
  const { agent, pointer } = ledger.record;
  const blocks = db.putBlob(Buffer.from(JSON.stringify(ledger.journal.blocks(turn))));
  const shelved = { turn, count: Math.max(0, ledger.journal.turns - turn + 1), blocks };
  const previous = pointer && place && driverOf(agent).saved.moveTo(pointer.ref, place);
  const replacement: Block[] = restored ? JSON.parse(db.blob(restored).toString()) : [];
  ledger.replaceTurns({ type: "rewound", turn, restored }, replacement);
  reads.outdate(ledger.record.id);
  return { ...shelved, place: previous };
}
