// Keeps a session's history level with the agent's own session file, which also grows when the agent runs in a terminal.
import { EventEmitter } from "node:events";
import type { Pointer, SavedPart, SavedSessions } from "../agents/agent.ts";
import type { Block, Mark } from "../protocol/blocks.ts";
import { blocksOf } from "../transcript/reducer.ts";
import { markOfBookmark } from "./bookmarks.ts";
import type { SessionStore } from "./session-store.ts";

/** Importing this much in one go would keep other clients waiting. */
const LONG_IMPORT_BYTES = 2 ** 20;

/** Emits `changed` when `isOpenElsewhere` changes. */
export class Importer extends EventEmitter<{ changed: [] }> {
  /** Whether another program had the file open when it was last read. */
  isOpenElsewhere = false;
  readonly #store: SessionStore;
  readonly #saved: SavedSessions;
  #running: Iterator<void> | undefined;
  #importedEvents = 0;

  constructor(store: SessionStore, saved: SavedSessions) {
    super();
    this.#store = store;
    this.#saved = saved;
  }

  /** Whether an import has begun and has slices left. */
  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  /** Whether so much is left to import that it has to be done in slices. */
  get hasLongImport(): boolean {
    const { pointer, turnStartedAt } = this.#store.record;
    return !!pointer && !turnStartedAt && this.#saved.end(pointer.ref) - pointer.cursor >= LONG_IMPORT_BYTES;
  }

  /** Returns a pointer which says that we already hold everything that the file has now. */
  pointerAtEnd(ref: string | undefined = this.#store.record.pointer?.ref): Pointer | undefined {
    return ref === undefined ? undefined : { ref, cursor: this.#saved.end(ref), ownTurn: true };
  }

  /** Returns the mark by which a turn that begins now can later be found in the file. */
  nextMark(): Mark {
    const { pointer } = this.#store.record;
    return pointer ? this.#saved.mark(pointer) : (markOfBookmark(this.#store.record) ?? 0);
  }

  /** Imports all that is new, without yielding, and returns whether there was anything. */
  importAll(): boolean {
    const before = this.#importedEvents;
    // An import that is under way knows nothing of what was saved since it began, so a fresh one follows it.
    while (this.#running && this.importSlice());
    while (this.importSlice());
    return this.#importedEvents > before;
  }

  /**
   * Imports for a few milliseconds, and returns whether more is left.
   * With `isOwnCopy` the file is one that we have just made, so no other program can be writing it.
   */
  importSlice(isOwnCopy = false): boolean {
    this.#running ??= this.#slices(isOwnCopy);
    let isDone = true;
    try {
      isDone = this.#running.next().done === true;
    } finally {
      if (isDone) this.#running = undefined;
    }
    return !isDone;
  }

  /** Returns the file's last turns as blocks that are not stored, but only if importing the rest would keep a user waiting. */
  previewTail(): Block[] | undefined {
    const { pointer } = this.#store.record;
    return pointer && this.hasLongImport ? blocksOf(this.#saved.tail(pointer.ref)) : undefined;
  }

  *#slices(isOwnCopy: boolean): Generator<void> {
    const { pointer, cwd } = this.#store.record;
    const end = pointer ? this.#saved.end(pointer.ref) : 0;
    if (!pointer || end === 0 || (end === pointer.cursor && pointer.ownTurn)) return;
    for (const part of this.#saved.read(pointer, isOwnCopy ? undefined : cwd)) {
      if (part) this.#importPart(pointer, part, isOwnCopy);
      yield;
    }
  }

  #importPart(from: Pointer, { events, cursor, held, open, name }: SavedPart, isOwnCopy: boolean): void {
    if (held !== this.isOpenElsewhere) this.emit("changed");
    this.isOpenElsewhere = held;
    if (cursor === from.cursor && events.length === 0) return;
    const ownTurn = isOwnCopy || (from.ownTurn && events.length === 0);
    this.#store.import(events, {
      pointer: { ref: from.ref, cursor, ownTurn, open },
      ...(name !== undefined && !this.#store.record.pendingSync?.name && { name }),
      // Turns that ran elsewhere may have used another provider or thinking level, which only the agent can tell us.
      ...(events.length > 0 && { provider: undefined, thinking: undefined }),
    });
    this.#importedEvents += events.length;
  }
}
