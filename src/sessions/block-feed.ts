// Sends a session's blocks to one subscribed client.
import type { Block } from "../protocol/blocks.ts";
import type { Peer, Subscription } from "../protocol/methods.ts";
import type { BlockBatch } from "../protocol/sessions.ts";
import type { History } from "./journal.ts";
import type { Session } from "./session.ts";

const TAIL_TURNS = 20;
const MAX_CHANGES = 500;

export class BlockFeed implements Subscription {
  readonly close: () => void;
  readonly #session: string;
  readonly #journal: History;
  readonly #peer: Peer;
  #behind = false;

  constructor(session: Session, peer: Peer) {
    this.#session = session.id;
    this.#journal = session.history;
    this.#peer = peer;
    this.close = this.#journal.subscribe((changes) => {
      this.#behind ||= peer.congested;
      if (this.#behind) return;
      const batch = { session: this.#session, seq: this.#journal.seq, reset: false, changes };
      peer.notify("blocks.changed", changes.length > MAX_CHANGES ? this.since(undefined) : batch);
    });
  }

  /** Returns what changed after event `seq`, or all the latest turns afresh if the changes reach further back. */
  since(seq: number | undefined): BlockBatch {
    const firstTurn = Math.max(0, this.#journal.turns - TAIL_TURNS + 1);
    const tail = this.#journal.blocks(firstTurn);
    const isInTail = seq !== undefined && seq <= this.#journal.seq && (firstTurn === 0 || seq >= (tail[0]?.seq ?? 0));
    const resumes = isInTail && !this.#journal.rewoundSince(seq);
    const blocks: Block[] = resumes ? tail.filter((block) => block.seq > seq) : tail;
    const changes = blocks.map((block) => ({ op: "put" as const, block }));
    return { session: this.#session, seq: this.#journal.seq, reset: !resumes, changes };
  }

  drained(): void {
    if (!this.#behind) return;
    this.#behind = false;
    this.#peer.notify("blocks.changed", this.since(undefined));
  }
}
