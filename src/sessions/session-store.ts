// Stores one session: its record and its journal, which always change in one transaction.
import { EventEmitter } from "node:events";
import type { Block } from "../protocol/blocks.ts";
import { Refusal } from "../protocol/errors.ts";
import type { SessionEvent, TimedEvent } from "../protocol/events.ts";
import type { Database } from "../store/database.ts";
import { Journal, type Rewound } from "./journal.ts";
import { recordAfter, type SessionRecord, saveRecord, turnEndOf } from "./record.ts";

/** Emits `changed` after each change of the record. */
export class SessionStore extends EventEmitter<{ changed: [] }> {
  readonly db: Database;
  /** True once the session has been deleted. */
  isSealed = false;
  #record: SessionRecord;
  #journal: Journal | undefined;
  #wasJournalUsed = false;
  /** While `keepInMemoryOnFailure` runs, failed writes are collected here instead of thrown. */
  #failures: unknown[] | undefined;

  constructor(db: Database, record: SessionRecord) {
    super();
    this.db = db;
    this.#record = record;
  }

  get record(): Readonly<SessionRecord> {
    return this.#record;
  }

  /** The journal is loaded on first use, so a session that is only listed costs no more than its record. */
  get journal(): Journal {
    this.#journal ??= new Journal(this.db, this.#record.id);
    this.#wasJournalUsed = true;
    return this.#journal;
  }

  /** Whether some events exist only in memory, because storing them failed. */
  get hasUnstoredEvents(): boolean {
    return this.#journal?.hasUnstoredEvents ?? false;
  }

  /** Drops the journal from memory if it has not been used since the last call. Returns whether it did. */
  evictJournal(): boolean {
    const isIdle = !this.#wasJournalUsed && this.#record.turnStartedAt === undefined;
    this.#wasJournalUsed = false;
    if (!isIdle || !this.#journal?.isDisposable) return false;
    this.#journal = undefined;
    return true;
  }

  update(fields: Partial<SessionRecord>): void {
    const record = { ...this.#record, ...fields };
    const save = () => saveRecord(this.db, record);
    // If the record were stored without the events that led to it, the next daemon would never look for those events.
    this.#write(() => (this.hasUnstoredEvents ? this.journal.commit([], save) : save()), []);
    this.#setRecord(record);
  }

  /** Logs `event`, and changes the record's `fields` in the same transaction. */
  add(event: SessionEvent, fields?: Partial<SessionRecord>): void {
    if (event.type === "text" && !this.isSealed) this.journal.gather(event);
    else this.#commit([{ ...event, at: Date.now() }], fields);
  }

  /**
   * Logs events of turns that another program ran. The last may be unfinished, but it never counts as a turn that we run.
   * `inTransaction` can write other tables along with them.
   */
  import(events: TimedEvent[], fields?: Partial<SessionRecord>, inTransaction?: () => void): void {
    this.#commit(events, { ...fields, turnStartedAt: undefined }, inTransaction);
  }

  /** Removes the turns from `event.turn` on, and puts the `restored` blocks in their place. */
  replaceTurns(event: Rewound, restored: Block[], fields: Partial<SessionRecord>, inTransaction: () => void): void {
    const end = [...this.journal.blocks(event.turn - 1, event.turn - 1), ...restored].findLast(
      (block) => block.kind === "end",
    );
    const record = {
      ...this.#record,
      ...fields,
      turns: restored.at(-1)?.turn ?? event.turn - 1,
      lastTurn: end && turnEndOf(end),
      lastPrompt: undefined,
      contextTokens: undefined,
      updatedAt: Date.now(),
    };
    this.journal.replaceTurns(event, restored, () => {
      saveRecord(this.db, record);
      inTransaction();
    });
    this.#setRecord(record);
  }

  /**
   * Runs `work`, whose writes describe something that has happened whether or not it can be stored. If one fails, as on a
   * full disk, it takes effect in memory and is stored with the next write that succeeds. Returns the first error, if any.
   */
  keepInMemoryOnFailure(work: () => void): unknown {
    const failures: unknown[] = [];
    const outer = this.#failures;
    this.#failures = failures;
    try {
      work();
    } finally {
      this.#failures = outer;
    }
    return failures[0];
  }

  #commit(events: TimedEvent[], fields?: Partial<SessionRecord>, inTransaction?: () => void): void {
    const after = events.reduce(recordAfter, this.#record);
    const record = fields ? { ...after, ...fields } : after;
    const isChanged = record !== this.#record;
    const save = () => {
      if (isChanged) saveRecord(this.db, record);
      inTransaction?.();
    };
    this.#write(() => this.journal.commit(events, save), events);
    if (isChanged) this.#setRecord(record);
  }

  #write(write: () => void, events: TimedEvent[]): void {
    try {
      if (this.isSealed) throw new Refusal("That session has been deleted.");
      write();
    } catch (error) {
      if (!this.#failures) throw error;
      this.#failures.push(error);
      this.journal.keepUnstored(events);
    }
  }

  #setRecord(record: SessionRecord): void {
    this.#record = record;
    this.emit("changed");
  }
}
