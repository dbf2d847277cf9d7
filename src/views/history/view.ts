// One editor's view of a session's history. It keeps a copy of the lines in that editor's buffer, and sends only what changes.

import { isDeepStrictEqual } from "node:util";
import type { Block, BlockChange, Excerpt } from "../../protocol/blocks.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Line, Splice } from "../../protocol/history.ts";
import type { Peer, Subscription } from "../../protocol/methods.ts";
import { counted } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import { startShowing } from "../../sessions/showing.ts";
import { headline, styled } from "../../transcript/lines.ts";
import { type RenderedTurn, renderTurn, turnOfFold } from "../../transcript/turn-lines.ts";

const FIRST_PAGE_TURNS = 30;
const PAGE_TURNS = 100;
/** This many of the last turns start open when a view loads. Earlier ones start collapsed. */
const OPEN_TURNS = 5;
const RETRY_MS = 1000;
const EARLIER = "earlier";

export interface ViewOptions {
  showThinking: boolean;
  showSteps: boolean;
  width?: number;
  whole(excerpt: Excerpt): string;
}

export class HistoryView implements Subscription {
  readonly #session: Session;
  readonly #markClosed: () => void;
  readonly #peer: Peer;
  readonly #options: ViewOptions;
  #stopShowing: (() => void) | undefined;
  readonly #unsubscribe: () => void;
  readonly #turns = new Map<number, RenderedTurn>();
  /** The turns that have to be rendered again before the editor is up to date. */
  readonly #dirty = new Set<number>();
  /** The folds that the user has opened or closed. */
  readonly #chosenFolds = new Map<string, boolean>();
  /** Whether each fold was open when it was last rendered. */
  readonly #shownFolds = new Map<string, boolean>();
  /** The turns in which everything is open, unless the user has closed it since. */
  readonly #expandedTurns = new Set<number>();
  #first = 0;
  #last = 0;
  #firstOpen = 0;
  #lineCount = 0;
  #shown = false;
  /** A rewind has removed turns, so all lines have to be loaded again. */
  #wasRewound = false;
  #isPreview = false;

  constructor(session: Session, peer: Peer, options: ViewOptions) {
    this.#session = session;
    this.#peer = peer;
    this.#options = options;
    this.#unsubscribe = session.history.subscribe((changes) => this.#apply(changes));
    this.#markClosed = session.markOpen();
    this.show(true);
  }

  /** Starts afresh from the last turns, and returns all lines. */
  load(): Line[] {
    this.#last = this.#session.history.turns;
    this.#first = pageStart(this.#last + 1 - FIRST_PAGE_TURNS);
    this.#firstOpen = this.#last + 1 - OPEN_TURNS;
    if (this.#wasRewound) this.#forgetFolds();
    this.#wasRewound = false;
    this.#turns.clear();
    this.#dirty.clear();
    const lines = [...this.#header(), ...this.#renderRange(this.#first, this.#last)];
    this.#lineCount = lines.length;
    return lines;
  }

  /** Is called in place of `load` during an import. Returns lines for the last of `blocks`, which the import's end replaces. */
  preview(blocks: Block[]): Line[] {
    const turns = [...Map.groupBy(blocks, (block) => block.turn)].slice(-OPEN_TURNS);
    const lines = turns.flatMap(([turn, own], index) => {
      const folding = {
        collapsed: false,
        stepsFolded: index < turns.length - 1,
        isOpen: (_: string, open: boolean) => open,
      };
      // The turns' numbers are not known yet, so their lines get no folds.
      return renderTurn(turn, own, { ...this.#options, ...folding }).lines.map((line) => ({
        ...line,
        fold: undefined,
      }));
    });
    [this.#isPreview, this.#lineCount] = [true, lines.length + 1];
    setImmediate(() => this.#awaitImport());
    return [styled([["Reading earlier turns…", "Dim"]]), ...lines];
  }

  #awaitImport(hasFailed = false): void {
    const fail = (error: unknown) => {
      if (!this.#isPreview) return;
      const line = styled([[headline(messageOf(error), 500), "Error"]]);
      if (!hasFailed) this.#send([{ at: this.#lineCount, remove: 0, lines: [line] }]);
      setTimeout(() => this.#awaitImport(true), RETRY_MS);
    };
    this.#session.importSessionFile().then(() => this.endPreview(), fail);
  }

  endPreview(): void {
    if (!this.#isPreview) return;
    this.#isPreview = false;
    const [count, lines] = [this.#lineCount, this.load()];
    const earlier = Math.max(0, lines.length - count + 1);
    // The earlier lines go in by a splice of their own, so that the editor's cursor stays on its text.
    const splices = [
      { at: 1, remove: count - 1, lines: lines.slice(earlier) },
      { at: 0, remove: 1, lines: lines.slice(0, earlier) },
    ];
    const emptied = [{ at: 0, remove: count, lines, all: true }];
    this.#peer.notify("history.changed", { session: this.#session.id, splices: lines.length > 0 ? splices : emptied });
  }

  show(shown: boolean): void {
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.#stopShowing?.();
    this.#stopShowing = shown ? startShowing(this.#session) : undefined;
    this.drained();
  }

  /** Redraws only the turns whose lines can differ at the new width. */
  resize(width: number | undefined): void {
    const before = this.#options.width;
    if (width === before) return;
    this.#options.width = width;
    const narrower = Math.min(width ?? Infinity, before ?? Infinity);
    for (const [turn, { lines, summaryWidth }] of this.#turns) {
      const mayHaveTable = lines.some(
        ({ text, source, fold }) => source !== undefined || (!fold && text.includes("|")),
      );
      if (mayHaveTable || summaryWidth > narrower) this.#dirty.add(turn);
    }
    this.drained();
  }

  fold(fold: string, open: boolean = !this.#shownFolds.get(fold)): void {
    if (fold === EARLIER) {
      if (open) this.loadEarlier(false);
      return;
    }
    if (!this.#shownFolds.has(fold)) return;
    this.#chosenFolds.set(fold, open);
    this.#dirty.add(turnOfFold(fold));
    this.drained();
  }

  foldAll(open: boolean): void {
    this.#forgetFolds();
    for (const turn of this.#turns.keys()) {
      this.#chosenFolds.set(`${turn}:turn`, open);
      if (open) this.#expandedTurns.add(turn);
      this.#dirty.add(turn);
    }
    this.drained();
  }

  #forgetFolds(): void {
    this.#chosenFolds.clear();
    this.#expandedTurns.clear();
  }

  toggle(option: "showThinking" | "showSteps"): boolean {
    this.#options[option] = !this.#options[option];
    this.#expandedTurns.clear();
    for (const fold of this.#chosenFolds.keys()) if (!fold.endsWith(":turn")) this.#chosenFolds.delete(fold);
    for (const turn of this.#turns.keys()) if (this.#shownFolds.get(`${turn}:turn`)) this.#dirty.add(turn);
    this.drained();
    return this.#options[option];
  }

  /** Loads a turn if need be, and opens it and its steps. */
  reveal(turn: number): void {
    this.#loadFrom(turn);
    this.fold(`${turn}:turn`, true);
    this.fold(`${turn}:steps`, true);
  }

  loadEarlier(all: boolean): void {
    this.#loadFrom(all ? 0 : this.#first - PAGE_TURNS);
  }

  #loadFrom(turn: number): void {
    const [remove, before] = [this.#header().length, this.#first];
    if (pageStart(turn) >= before || this.#wasRewound) return;
    this.#first = pageStart(turn);
    this.#send([{ at: 0, remove, lines: [...this.#header(), ...this.#renderRange(this.#first, before - 1)] }]);
  }

  /** Sends the editor what it lacks, unless the view is hidden or the connection is congested. */
  drained(): void {
    if (this.#dirty.size === 0 || !this.#shown || this.#peer.congested) return;
    const { turns } = this.#session.history;
    if (this.#wasRewound || turns - this.#last > FIRST_PAGE_TURNS) {
      const splice = { at: 0, remove: this.#lineCount, lines: this.load(), all: true };
      this.#peer.notify("history.changed", { session: this.#session.id, splices: [splice] });
      return;
    }
    // The steps of the last turn fold away when another begins.
    if (turns > this.#last) this.#dirty.add(this.#last);
    this.#last = turns;
    const splices: Splice[] = [];
    let at = this.#header().length;
    for (let turn = this.#first; turn <= this.#last; turn++) {
      if (this.#dirty.has(turn)) splices.push(...this.#redraw(turn, at));
      at += this.#turns.get(turn)?.lines.length ?? 0;
    }
    this.#dirty.clear();
    this.#send(splices);
  }

  close(): void {
    this.#unsubscribe();
    this.#isPreview = false;
    this.#markClosed();
    this.show(false);
  }

  #apply(changes: BlockChange[]): void {
    if (this.#isPreview) {
      if (!this.#session.isImporting) this.endPreview();
      return;
    }
    const [change] = changes;
    const current = this.#turns.get(this.#last);
    const upToDate = this.#dirty.size === 0 && this.#shown && !this.#peer.congested;
    if (upToDate && changes.length === 1 && change?.op === "append") {
      // Collapsed text has no stream, and nothing of it shows.
      if (!current?.stream) return;
      const { drop, lines } = current.stream.append(change.text);
      if (drop === 0 && lines.length === 0) return;
      current.lines.length -= drop;
      for (const line of lines) current.lines.push(line);
      this.#send([{ at: this.#lineCount - drop, remove: drop, lines }]);
      return;
    }
    for (const each of changes) this.#dirty.add(each.op === "put" ? each.block.turn : each.turn);
    const step = changes.length === 1 && change?.op === "put" && this.#shown ? change.block : undefined;
    if (step?.kind === "tool" && step.action === "search" && step.status === "ok") {
      this.#peer.notify("history.searched", {
        session: this.#session.id,
        fold: `${step.turn}:${step.id}`,
        tool: step.name,
      });
    }
    this.#wasRewound ||= changes.some(({ op }) => op === "cut");
    this.drained();
  }

  /** Renders a turn again, and returns the splice for the lines that differ. `at` is the row at which the turn starts. */
  #redraw(turn: number, at: number): Splice[] {
    const before = this.#turns.get(turn)?.lines ?? [];
    const after = this.#renderRange(turn, turn);

    const shortest = Math.min(before.length, after.length);
    let start = 0;
    let end = 0;
    while (start < shortest && isDeepStrictEqual(before[start], after[start])) start++;
    while (end < shortest - start && isDeepStrictEqual(before.at(-1 - end), after.at(-1 - end))) end++;
    const splice = {
      at: at + start,
      remove: before.length - start - end,
      lines: after.slice(start, after.length - end),
    };
    return splice.remove > 0 || splice.lines.length > 0 ? [splice] : [];
  }

  #renderRange(first: number, last: number): Line[] {
    const byTurn = Map.groupBy(this.#session.history.blocks(first, last), (block) => block.turn);
    return [...byTurn].flatMap(([turn, blocks]) => {
      const rendered = renderTurn(turn, blocks, {
        ...this.#options,
        collapsed: turn < this.#firstOpen,
        stepsFolded: turn < this.#last,
        isOpen: (fold, byDefault) => {
          const open = this.#chosenFolds.get(fold) ?? (this.#expandedTurns.has(turn) || byDefault);
          this.#shownFolds.set(fold, open);
          return open;
        },
      });
      this.#turns.set(turn, rendered);
      return rendered.lines;
    });
  }

  #header(): Line[] {
    if (this.#first === 0) return [];
    return [styled([[`▸ ${counted(this.#first - 1, "earlier turn")}`, "Dim"]], { fold: EARLIER })];
  }

  #send(splices: Splice[]): void {
    if (splices.length === 0) return;
    for (const { remove, lines } of splices) this.#lineCount += lines.length - remove;
    this.#peer.notify("history.changed", { session: this.#session.id, splices });
  }
}

/** Returns the turn from which to load so that `turn` is included. Turn 0 holds only notices, so it comes with turn 1. */
function pageStart(turn: number): number {
  return turn <= 1 ? 0 : turn;
}
