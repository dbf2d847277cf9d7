// A session's stored state: its record and journal, kept in step with each other and with the agent's own file.

import type { Pointer, SavedPart, SavedSessions } from "../agents/agent.ts";
import type { Block, Mark } from "../protocol/blocks.ts";
import type { SessionEvent, TimedEvent } from "../protocol/events.ts";
import type { Database } from "../store/database.ts";
import { blocksOf } from "../transcript/reducer.ts";
import { Journal, type Rewound } from "./journal.ts";
import { recordAfter, type SessionRecord, saveRecord } from "./record.ts";

const GLIMPSE_FROM_BYTES = 2 ** 20;

export class SessionStore {
  /** As of the last catching up. */
  heldElsewhere = false;
  readonly #db: Database;
  readonly #saved: SavedSessions;
  readonly #onChange: () => void;
  #record: SessionRecord;
  #journal: Journal | undefined;
  #wasJournalUsed = false;
  #failures: unknown[] | undefined;
  #importing: Iterator<void> | undefined;
  #importedEvents = 0;

  constructor(db: Database, record: SessionRecord, saved: SavedSessions, onChange: () => void) {
    this.#db = db;
    this.#record = record;
    this.#saved = saved;
    this.#onChange = onChange;
  }

  get record(): Readonly<SessionRecord> {
    return this.#record;
  }

  /** Loaded on first use, so that a session that is only listed costs its record alone. */
  get journal(): Journal {
    this.#journal ??= new Journal(this.#db, this.#record.id);
    this.#wasJournalUsed = true;
    return this.#journal;
  }

  /** Drops the journal from memory if it has not been used since the last call. Returns whether it did. */
  evictJournal(): boolean {
    const isIdle = !this.#wasJournalUsed && !this.#importing && this.#record.turnStartedAt === undefined;
    this.#wasJournalUsed = false;
    if (!isIdle || !this.#journal?.isDisposable) return false;
    this.#journal = undefined;
    return true;
  }

  get isBehind(): boolean {
    return this.#journal?.isBehind ?? false;
  }

  get isImporting(): boolean {
    return this.#importing !== undefined;
  }

  update(fields: Partial<SessionRecord>): void {
    const record = { ...this.#record, ...fields };
    const save = () => saveRecord(this.#db, record);
    // A record that is stored without the events that led to it would hide them from the next daemon.
    this.#store(() => (this.isBehind ? this.journal.commit([], save) : save()), []);
    this.#record = record;
    this.#onChange();
  }

  /**
   * For what has happened whether or not it can be stored, as on a full disk. It then holds in memory,
   * and is stored with the next event that can be. Returns the failure.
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

  rename(name: string): void {
    this.update({ name, untold: { ...this.#record.untold, name: true } });
  }

  /** Logs `event`, and changes `fields` in the same transaction. */
  add(event: SessionEvent, fields?: Partial<SessionRecord>): void {
    if (event.type === "text") this.journal.gather(event);
    else this.#commit([{ ...event, at: Date.now() }], fields);
  }

  /** Marks all that the agent has saved so far as known. */
  pointerAtEnd(ref: string | undefined = this.#record.pointer?.ref): SessionRecord["pointer"] {
    return ref === undefined ? undefined : { ref, cursor: this.#saved.end(ref), ownTurn: true };
  }

  /** Lets the agent find a turn that begins now. */
  nextMark(): Mark {
    const { pointer } = this.#record;
    return pointer ? this.#saved.mark(pointer) : 0;
  }

  /** Imports what the agent saved without us. Returns whether there was anything. A copy that we made is `ours` alone. */
  catchUp(ours = false): boolean {
    const before = this.#importedEvents;
    // One that is under way knows nothing of what was saved since it began.
    while (this.#importing && this.importSome());
    while (this.importSome(ours));
    return this.#importedEvents > before;
  }

  /** A few milliseconds of the same. Returns whether more is left. */
  importSome(ours = false): boolean {
    this.#importing ??= this.#importSaved(ours);
    let isDone = true;
    try {
      isDone = this.#importing.next().done === true;
    } finally {
      if (isDone) this.#importing = undefined;
    }
    return !isDone;
  }

  /** The end of the agent's record as blocks that are not stored, if importing all of it would be a wait. */
  glimpse(): Block[] | undefined {
    const { pointer, turnStartedAt } = this.#record;
    if (!pointer || turnStartedAt || this.#saved.end(pointer.ref) - pointer.cursor < GLIMPSE_FROM_BYTES)
      return undefined;
    return blocksOf(this.#saved.tail(pointer.ref));
  }

  /** Another program's turn may be left open, but is none that we run. */
  import(events: TimedEvent[], fields?: Partial<SessionRecord>, alongside?: () => void): void {
    this.#commit(events, { ...fields, turnStartedAt: undefined }, alongside);
  }

  /** The agent's own record must have been moved to match. `alongside` runs in the same transaction. */
  replaceTurns(event: Rewound, restored: Block[], alongside: () => void): void {
    const turns = restored.at(-1)?.turn ?? event.turn - 1;
    const end = [...this.journal.blocks(event.turn - 1, event.turn - 1), ...restored].findLast(
      (block) => block.kind === "end",
    );
    const lastTurn = end && { outcome: end.outcome, cause: end.cause };
    const record = {
      ...this.#record,
      turns,
      lastTurn,
      contextTokens: undefined,
      pointer: this.pointerAtEnd(),
      untold: { ...this.#record.untold, choices: true },
      updatedAt: Date.now(),
    };
    this.journal.replaceTurns(event, restored, () => {
      saveRecord(this.#db, record);
      alongside();
    });
    this.#record = record;
    this.#onChange();
  }

  *#importSaved(ours: boolean): Generator<void> {
    const { pointer, cwd } = this.#record;
    const end = pointer ? this.#saved.end(pointer.ref) : 0;
    if (!pointer || end === 0 || (end === pointer.cursor && pointer.ownTurn)) return;
    for (const part of this.#saved.read(pointer, ours ? undefined : cwd)) {
      if (part) this.#importPart(pointer, part, ours);
      yield;
    }
  }

  #importPart(from: Pointer, { events, cursor, held, open, name }: SavedPart, ours: boolean): void {
    if (held !== this.heldElsewhere) this.#onChange();
    this.heldElsewhere = held;
    if (cursor === from.cursor && events.length === 0) return;
    const ownTurn = ours || (from.ownTurn && events.length === 0);
    this.import(events, {
      pointer: { ref: from.ref, cursor, ownTurn, open },
      ...(name !== undefined && !this.#record.untold?.name && { name }),
      // Turns that ran elsewhere may have chosen others, which only the agent can tell.
      ...(events.length > 0 && { provider: undefined, thinking: undefined }),
    });
    this.#importedEvents += events.length;
  }

  #store(write: () => void, events: TimedEvent[]): void {
    try {
      write();
    } catch (error) {
      if (!this.#failures) throw error;
      this.#failures.push(error);
      this.journal.hold(events);
    }
  }

  #commit(events: TimedEvent[], fields?: Partial<SessionRecord>, alongside?: () => void): void {
    const after = events.reduce(recordAfter, this.#record);
    const record = fields ? { ...after, ...fields } : after;
    const changed = record !== this.#record;
    const save = () => {
      if (changed) saveRecord(this.#db, record);
      alongside?.();
    };
    this.#store(() => this.journal.commit(events, save), events);
    this.#record = record;
    if (changed) this.#onChange();
  }
}
