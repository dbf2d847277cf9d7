// Reads and writes one session's rows in the event log and the block table.
import type { Block, PromptBlock, ToolBlock, Usage } from "../protocol/blocks.ts";
import type { LoggedEvent } from "../protocol/events.ts";
import type { Database } from "./database.ts";

export type ToolHeading = Pick<ToolBlock, "turn" | "id" | "name" | "action" | "title" | "status" | "subagent">;

export class StoredTranscript {
  readonly #db: Database;
  readonly #session: string;

  constructor(db: Database, session: string) {
    this.#db = db;
    this.#session = session;
  }

  write(events: Iterable<LoggedEvent>, blocks: Iterable<Block>): void {
    for (const event of events) {
      this.#db.run("INSERT INTO events VALUES (?, ?, ?)", this.#session, event.seq, JSON.stringify(event));
    }
    for (const block of blocks) {
      const row = [this.#session, block.turn, block.id, JSON.stringify(block)];
      this.#db.run("INSERT OR REPLACE INTO blocks (session, turn, id, block) VALUES (?, ?, ?, ?)", ...row);
    }
  }

  /** Removes the blocks from `turn` on, and with `id` also the blocks from that id on, such as a rewind's notice. */
  removeFrom(turn: number, id: number = Number.MAX_SAFE_INTEGER): void {
    this.#db.run("DELETE FROM blocks WHERE session = ? AND (turn >= ? OR id >= ?)", this.#session, turn, id);
  }

  /** Returns each turn's first block, which is its prompt. */
  prompts(firstTurn: number, lastTurn: number): PromptBlock[] {
    if (firstTurn === lastTurn && firstTurn > 0) {
      // A single turn has its own query, because grouping would read the whole turn.
      const first = "SELECT block AS json FROM blocks WHERE session = ? AND turn = ? ORDER BY id LIMIT 1";
      return this.#db.documents(first, this.#session, firstTurn);
    }
    const sql =
      "SELECT block AS json, min(id) FROM blocks WHERE session = ? AND turn BETWEEN max(?, 1) AND ? GROUP BY turn";
    return this.#db.documents(sql, this.#session, firstTurn, lastTurn);
  }

  toolHeadings(): ToolHeading[] {
    const sql = `SELECT json_remove(block, '$.input', '$.output', '$.diff', '$.original') AS json FROM blocks
      WHERE session = ? AND block ->> 'kind' = 'tool' ORDER BY turn, id`;
    return this.#db.documents(sql, this.#session);
  }

  block(turn: number, id: number): Block | undefined {
    const sql = "SELECT block AS json FROM blocks WHERE session = ? AND turn = ? AND id = ?";
    return this.#db.documents<Block>(sql, this.#session, turn, id)[0];
  }

  countsByKind(): Map<string, number> {
    const sql = "SELECT block ->> 'kind' AS kind, count(*) AS count FROM blocks WHERE session = ? GROUP BY kind";
    return new Map(
      this.#db.all<{ kind: string; count: number }>(sql, this.#session).map(({ kind, count }) => [kind, count]),
    );
  }

  usageByTurn(): (Usage & { turn: number })[] {
    const sql = `SELECT json_set(block -> 'usage', '$.turn', turn) AS json FROM blocks
      WHERE session = ? AND block ->> 'kind' = 'end' ORDER BY turn`;
    return this.#db.documents(sql, this.#session);
  }

  durationOfTurns(): number {
    const sql = "SELECT total(block ->> 'durationMs') AS ms FROM blocks WHERE session = ? AND block ->> 'kind' = 'end'";
    return this.#db.get<{ ms: number }>(sql, this.#session)?.ms ?? 0;
  }

  event(seq: number): LoggedEvent | undefined {
    const sql = "SELECT event AS json FROM events WHERE session = ? AND seq = ?";
    return this.#db.documents<LoggedEvent>(sql, this.#session, seq)[0];
  }

  lastSeq(): number {
    const sql = "SELECT max(seq) AS last FROM events WHERE session = ?";
    return this.#db.get<{ last: number | null }>(sql, this.#session)?.last ?? 0;
  }

  lastTurn(): number {
    const sql = "SELECT max(turn) AS last FROM blocks WHERE session = ?";
    return this.#db.get<{ last: number | null }>(sql, this.#session)?.last ?? 0;
  }

  eventsFrom(seq: number): LoggedEvent[] {
    const sql = "SELECT event AS json FROM events WHERE session = ? AND seq >= ? ORDER BY seq";
    return this.#db.documents(sql, this.#session, seq);
  }

  blocks(firstTurn: number, lastTurn: number): Block[] {
    const sql = "SELECT block AS json FROM blocks WHERE session = ? AND turn BETWEEN ? AND ? ORDER BY turn, id";
    return this.#db.documents(sql, this.#session, firstTurn, lastTurn);
  }
}
