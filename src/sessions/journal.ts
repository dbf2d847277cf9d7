// A session's history. Events are numbered, reduced to blocks and stored, and only then published, so nothing that a
// client has shown can be lost with the daemon.
import { log } from "../platform/log.ts";
import type { Block, BlockChange, PromptBlock } from "../protocol/blocks.ts";
import type { LoggedEvent, SessionEvent, TimedEvent } from "../protocol/events.ts";
import type { Database } from "../store/database.ts";
import { StoredTranscript } from "../store/transcripts.ts";
import { reduce, stateBetweenTurns, type TranscriptState } from "../transcript/reducer.ts";
import { shorten } from "./excerpts.ts";

/** Streamed text is gathered for this long, which sets how often editors redraw. */
const GATHER_MS = 40;

export type Rewound = Extract<SessionEvent, { type: "rewound" }>;
export type JournalListener = (changes: BlockChange[]) => void;

/** The part of a journal that only reads, which is what features get. */
export type History = Pick<
  Journal,
  "seq" | "turns" | "blocks" | "prompts" | "promptOf" | "promptAt" | "rewoundSince" | "subscribe"
>;

export class Journal {
  /** Some events could not be stored, and wait in memory for the next commit. */
  hasUnstoredEvents = false;
  readonly #db: Database;
  readonly #stored: StoredTranscript;
  readonly #listeners = new Set<JournalListener>();
  #state: TranscriptState = stateBetweenTurns();
  #seq: number;
  /** The last turn's blocks, which are redrawn too often to be read from the store. */
  #lastTurn = new Map<number, Block>();
  #gathered: TimedEvent[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(db: Database, session: string) {
    this.#db = db;
    this.#stored = new StoredTranscript(db, session);
    this.#seq = this.#stored.lastSeq();
    this.#load();
  }

  /** The sequence number of the last event. */
  get seq(): number {
    return this.#seq;
  }

  /** Whether the journal can be dropped from memory: nobody listens to it, and all that it holds is stored. */
  get isDisposable(): boolean {
    return this.#listeners.size === 0 && this.#gathered.length === 0 && !this.hasUnstoredEvents;
  }

  get turns(): number {
    return this.#state.turn;
  }

  blocks(firstTurn: number, lastTurn: number = this.turns): Block[] {
    const { turn, text } = this.#state;
    const earlier = firstTurn < turn ? this.#stored.blocks(firstTurn, Math.min(lastTurn, turn - 1)) : [];
    if (lastTurn < turn || firstTurn > turn) return earlier;
    return earlier.concat([...this.#lastTurn.values()].map((block) => (block.id === text?.id ? text : block)));
  }

  prompts(firstTurn = 1, lastTurn: number = this.turns): PromptBlock[] {
    return this.#stored.prompts(firstTurn, lastTurn);
  }

  promptOf(turn: number): PromptBlock | undefined {
    return this.prompts(turn, turn)[0];
  }

  /** Returns the prompt of the turn that began with event `seq`, even if that turn has since been rewound. */
  promptAt(seq: number): string {
    const event = this.#stored.event(seq);
    return event?.type === "turn_started" ? event.prompt : "";
  }

  rewoundSince(seq: number): boolean {
    return this.#stored.eventsFrom(seq + 1).some(({ type }) => type === "rewound");
  }

  /** Call this only between turns. `inTransaction` can write other tables along with the change. */
  replaceTurns(event: Rewound, restored: Block[], inTransaction: () => void): void {
    this.commit([]);
    const logged = { ...event, at: Date.now(), seq: this.#seq + 1 };
    const [, changes] = reduce(this.#state, logged);
    this.#db.transaction(() => {
      this.#stored.removeFrom(event.turn, restored[0]?.id);
      this.#stored.write([logged], restored);
      inTransaction();
    });
    this.#seq++;
    this.#load();
    this.#publish(changes.concat(restored.map((block) => ({ op: "put", block }))));
  }

  /** Calls `listener` with each stored change, until the returned function is called. */
  subscribe(listener: JournalListener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Buffers streamed text, which is stored after a short delay or with the next commit. */
  gather(event: Extract<SessionEvent, { type: "text" }>): void {
    const last = this.#gathered.at(-1);
    if (last?.type === "text" && last.kind === event.kind) last.text += event.text;
    else this.#gathered.push({ ...event, at: Date.now() });
    this.#timer ??= setTimeout(() => {
      try {
        this.commit([]);
      } catch (error) {
        log("could not store streamed text", error);
      }
    }, GATHER_MS);
  }

  /** Keeps events that could not be stored, for the next commit that succeeds. */
  keepUnstored(events: TimedEvent[]): void {
    this.#gathered.push(...events);
    this.hasUnstoredEvents = true;
  }

  /** Stores what was gathered, `events`, and what `inTransaction` writes: all of it or, if this throws, none. */
  commit(events: TimedEvent[], inTransaction?: () => void): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    let state = this.#state;
    const logged: LoggedEvent[] = [];
    const changes: BlockChange[] = [];
    const blocks = new Map<number, Block>();

    this.#db.transaction(() => {
      for (const event of this.#gathered.concat(events)) {
        const numbered = { ...shorten(this.#db, event), seq: this.#seq + logged.length + 1 };
        const [next, made] = reduce(state, numbered);
        state = next;
        logged.push(numbered);
        changes.push(...made);
      }
      for (const change of changes) if (change.op === "put") blocks.set(change.block.id, change.block);
      this.#stored.write(worthKeeping(logged), blocks.values());
      inTransaction?.();
    });

    if (state.turn !== this.#state.turn) this.#lastTurn = new Map();
    for (const block of blocks.values()) if (block.turn === state.turn) this.#lastTurn.set(block.id, block);
    this.#state = state;
    this.#seq += logged.length;
    this.#gathered = [];
    this.hasUnstoredEvents = false;
    if (changes.length > 0) this.#publish(changes);
  }

  #load(): void {
    this.#lastTurn = new Map();
    const turn = this.#stored.lastTurn();
    const blocks = this.#stored.blocks(turn, turn);
    for (const block of blocks) this.#lastTurn.set(block.id, block);
    // A step between turns may have been cut short, and must still be there to be ended.
    const tools = blocks.filter((block) => block.kind === "tool").filter(({ status }) => status === "running");
    this.#state = { ...stateBetweenTurns(turn, blocks.at(-1)?.id), tools };

    // Unfinished text is stored as events but not yet as a block, so a turn that was cut short is replayed.
    const [prompt] = blocks;
    if (prompt?.kind !== "prompt" || blocks.some((block) => block.kind === "end")) return;
    this.#state = stateBetweenTurns(turn - 1, prompt.id - 1);
    for (const event of this.#stored.eventsFrom(prompt.seq)) [this.#state] = reduce(this.#state, event);
  }

  #publish(changes: BlockChange[]): void {
    for (const listener of this.#listeners) {
      try {
        listener(changes);
      } catch (error) {
        log("a subscriber failed", error);
      }
    }
  }
}

/** Leaves out the events inside finished, imported turns. Only an unfinished turn is ever replayed, so their blocks are enough. */
function worthKeeping(events: LoggedEvent[]): LoggedEvent[] {
  const isImported = (event: LoggedEvent) => event.type === "turn_started" && event.imported;
  const [first, last] = [events.findIndex(isImported), events.findLastIndex(isImported)];
  return events.filter(({ type }, index) => index < first || index >= last || type === "turn_started");
}
