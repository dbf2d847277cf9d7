// Replays a file's unreviewed changes into one list of every line that they added or removed, each in its place among
// the other lines. That list can then be laid over any text of the file, such as a buffer that the user has typed in.
import { type Alignment, alignQuickly, isCloser, unpaired } from "../alignment.ts";
import type { Change } from "../change-log.ts";
import { runs } from "../line-diff.ts";
import type { Content } from "../versions.ts";
import { commonEnd, EXISTS, type FileLines, OPAQUE, RENAMED, takeApart } from "./file-lines.ts";

/** One change's adding or removing of one line. */
export interface LineEdit {
  change: Change;
  adds: boolean;
  /** Names the edit for good, as in `12+3` for the fourth line after change 12. The store lists the kept ones. */
  mark: string;
}

/** A line, or a trait of the file. */
export interface Line {
  text: string;
  /** The line's bytes with its end, as one character each. A trait has none. */
  raw?: string;
  /** Whether the file had the line after the last step that was replayed. */
  present: boolean;
  edits: LineEdit[];
  /** The lines that took this one's place when it was last removed. */
  replacedBy?: Line[];
  /** True when one of `replacedBy` was put right after this line, so that nothing belongs between them. */
  leads?: boolean;
  /** The line that this one replaced, if the two differ only in their bytes, such as in the line end. */
  twin?: Line;
  /** If the user has reverted the line's last edit, these are the lines that the same revert took out. */
  revertedWith?: Line[];
  /** True when the change that removed the line left the file's line ends alone, so it should return with today's. */
  adoptsEnd?: boolean;
}

/** A place in the weave, laid over a text. It has no `line` for a row that no replayed step knew. */
export interface Slot {
  line?: Line;
  /** The index of the row that holds the line, or -1 if the text lacks it. A trait that the file has gets 0. */
  row: number;
}

export interface Placed {
  traits: Required<Slot>[];
  slots: Slot[];
}

/** Whether a line says so little, like `}` or `end`, that it is equal to many others. */
const isTrivial = ({ text }: Line) => text.trim().length <= 4 && (isCloser(text) || !/\w/.test(text));

/** Whether two lines share at least half their text, at their starts and ends. */
function isAlike(a: string, b: string): boolean {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return 2 * (head + tail) >= most;
}

/** Finds, for each of `rows`, the line that has the same text. */
function matchRows(lines: Line[], rows: string[]): (Line | undefined)[] {
  if (lines.length === 0) return rows.map(() => undefined);
  const textOf = (item: Line | string) => (typeof item === "string" ? item : item.text);
  return runs<Line | string>(lines, rows, textOf).flatMap(({ same, removed, added }) =>
    added.map((_, index) => (same ? (removed[index] as Line) : undefined)),
  );
}

/**
 * Finds the lines that `rows` bring back, as after an undo or a stash. A line of the user's that only looks like one of
 * them would be lost in a revert, so they count only if nothing else is new there, or if all of an edit is back.
 */
function returning(lines: Line[], rows: string[], isThere: (line: Line) => boolean): (Line | undefined)[] {
  const found = matchRows(lines, rows);
  const isStillReplaced = (line: Line) => line.replacedBy?.some(isThere);
  if (found.every((line) => line !== undefined) && !(found.every(isTrivial) && found.some(isStillReplaced)))
    return found;
  const matched = new Set(found);
  const edits = Map.groupBy(lines, ({ edits }) => `${edits.at(-1)?.change.id} ${edits.at(-1)?.adds}`).values();
  const back = new Set(
    [...edits].filter((own) => own.every((line) => matched.has(line)) && !own.every(isTrivial)).flat(),
  );
  return found.map((line) => (line && back.has(line) ? line : undefined));
}

/** Orders the rows that the user wrote among lines that are gone. They take the places of those that the user removed. */
function amongAbsent(lines: Line[], first: number, end: number, slots: Slot[]): void {
  const lastVanished = lines.findLast(({ present }) => present);
  let row = first;
  for (const line of lines) {
    if (!lastVanished && line.leads) while (row < end) slots.push({ row: row++ });
    slots.push({ line, row: -1 });
    const upTo = line === lastVanished ? end : Math.min(end, row + Number(line.present));
    while (row < upTo) slots.push({ row: row++ });
  }
  while (row < end) slots.push({ row: row++ });
}

export class Weave {
  /** The changes that have been replayed, in order. */
  readonly replayed: Change[] = [];
  readonly #traits = new Map<string, Line>();
  #lines: Line[] = [];

  /** Every trait and line that some change has touched. */
  get edited(): Line[] {
    return [...this.#traits.values(), ...this.#lines].filter(({ edits }) => edits.length > 0);
  }

  /** Finds the weave's lines in a text. The slots hold every line of the weave and every row of the text, in order. */
  place({ rows, raws, traits }: FileLines): Placed {
    const lines = this.#lines;
    const expected = lines.filter(({ present }) => present);
    const alignment = alignQuickly(
      expected.map(({ text }) => text),
      rows,
    );
    let paired: Set<Line> | undefined;
    const isThere = (line: Line) => {
      paired ??= new Set(expected.filter((_, at) => alignment[at] !== -1));
      return paired.has(line);
    };

    const slots: Slot[] = [];
    let [start, row, seen] = [0, 0, 0];
    function placeBetween(end: number, endRow: number): void {
      const between = lines.slice(start, end);
      let [from, fromRow] = [0, row];
      for (const [offset, line] of returning(endRow > row ? between : [], rows.slice(row, endRow), isThere).entries()) {
        if (!line) continue;
        const at = between.indexOf(line, from);
        amongAbsent(between.slice(from, at), fromRow, row + offset, slots);
        slots.push({ line, row: row + offset });
        [from, fromRow] = [at + 1, row + offset + 1];
      }
      amongAbsent(between.slice(from), fromRow, endRow, slots);
    }
    for (const [index, line] of lines.entries()) {
      const partner = line.present ? (alignment[seen++] as number) : -1;
      if (partner < 0) continue;
      if (index > start || partner > row) placeBetween(index, partner);
      slots.push({ line, row: partner });
      [start, row] = [index + 1, partner + 1];
    }
    placeBetween(lines.length, rows.length);
    if (raws) chooseTwins(slots, raws);

    const has = ({ text }: Line) => traits.includes(text.startsWith(RENAMED) ? EXISTS : text);
    return { traits: [...this.#traits.values()].map((line) => ({ line, row: has(line) ? 0 : -1 })), slots };
  }

  /** Replays an agent's change. For a rename, `before` is what the file held at `renamedFrom`. */
  apply(change: Change, before: Content, after: Content, renamedFrom?: string): void {
    const [old, fresh] = [takeApart(before), takeApart(after)];
    this.#follow(old);
    const touched = { added: [] as Line[], removed: [] as Line[] };
    function edit(line: Line, adds: boolean, name: string | number): Line {
      line.edits.push({ change, adds, mark: `${change.id}${adds ? "+" : "-"}${name}` });
      Object.assign(line, { present: adds, revertedWith: undefined, replacedBy: undefined });
      touched[adds ? "added" : "removed"].push(line);
      return line;
    }

    const nameOf = (trait: string) => trait.split(" ")[0] as string;
    for (const trait of old.traits) if (!fresh.traits.includes(trait)) edit(this.#trait(trait), false, nameOf(trait));
    for (const trait of renamedFrom ? [...fresh.traits, RENAMED + renamedFrom] : fresh.traits)
      if (!old.traits.includes(trait)) edit(this.#trait(trait), true, nameOf(trait));
    this.#applyToLines(old, fresh, edit);
    // Bytes that are not text replace everything that the file held.
    if ([...old.traits, ...fresh.traits].some((trait) => trait.startsWith(OPAQUE)))
      for (const line of touched.removed) line.replacedBy = touched.added;
    this.replayed.push(change);
  }

  /** Replays the user's revert of the edits with these marks, so that its result is never aligned by guessing. */
  revert(change: Change, before: Content, marks: string[]): void {
    this.#follow(takeApart(before));
    const [reverted, takenOut] = [new Set(marks), [] as Line[]];
    for (const line of this.#lines) {
      const edit = line.edits.findLast(({ mark }) => reverted.has(mark));
      if (edit) Object.assign(line, { present: !edit.adds, revertedWith: takenOut });
      if (edit?.adds) takenOut.push(line);
    }
    this.replayed.push(change);
  }

  #trait(text: string): Line {
    if (!this.#traits.has(text)) this.#traits.set(text, { text, present: false, edits: [] });
    return this.#traits.get(text) as Line;
  }

  /** Takes in what others have done to the file since the last step. */
  #follow(file: Required<FileLines>): void {
    this.#lines = this.place(file).slots.flatMap(({ line, row }) => {
      const held = line ?? { text: file.rows[row] as string, present: true, edits: [] };
      held.present = row >= 0;
      held.raw = file.raws[row] ?? held.raw;
      return held.present || held.edits.length > 0 ? held : [];
    });
  }

  #applyToLines(
    old: Required<FileLines>,
    fresh: Required<FileLines>,
    edit: (line: Line, adds: boolean, index: number) => Line,
  ): void {
    const lines = this.#lines;
    const indexOfRow = lines.flatMap(({ present }, index) => (present ? index : []));
    const alignment = alignFinely(old, fresh);
    const end = commonEnd(old.raws);
    const adoptsEnd = end !== undefined && end === commonEnd(fresh.raws);
    const pieces: Line[][] = [];
    let done = 0;
    for (const [start, stop, freshStart, freshStop] of unpaired(alignment, fresh.rows.length)) {
      const [from, to] = [(indexOfRow[start - 1] ?? -1) + 1, indexOfRow[stop] ?? lines.length];
      const between = lines.slice(from, to);
      const removed = between.filter(({ present }) => present);
      const gone = between.filter(({ present }) => !present);
      const matched = matchRows(gone, fresh.rows.slice(freshStart, freshStop));
      const isChance = matched.includes(undefined) && matched.every((line) => !line || isTrivial(line));
      const back = matched.map((line) => (isChance ? undefined : line));
      for (const [offset, line] of removed.entries()) edit(line, false, start + offset).adoptsEnd = adoptsEnd;
      const added = back.map((known, offset) => {
        const [text, raw] = [fresh.rows[freshStart + offset] as string, fresh.raws[freshStart + offset]];
        return edit(
          known && known.raw === raw ? known : { text, raw, present: true, edits: [] },
          true,
          freshStart + offset,
        );
      });
      noteReplacement(removed, added);
      pieces.push(lines.slice(done, from), interleave(between, new Set(removed), added));
      done = to;
    }
    this.#lines = [...pieces, lines.slice(done)].flat();
  }
}

/** Pairs the lines that a change left byte for byte. Besides those of the same blocks, it pairs all that any diff would. */
function alignFinely(old: Required<FileLines>, fresh: Required<FileLines>): Alignment {
  const alignment = alignQuickly(old.rows, fresh.rows);
  for (const [start, end, freshStart, freshEnd] of unpaired(alignment, fresh.rows.length)) {
    let [row, partner] = [start, freshStart];
    for (const { same, removed, added } of runs(old.rows.slice(start, end), fresh.rows.slice(freshStart, freshEnd))) {
      if (same) for (const offset of removed.keys()) alignment[row + offset] = partner + offset;
      [row, partner] = [row + removed.length, partner + added.length];
    }
  }
  return alignment.map((partner, row) => (old.raws[row] === fresh.raws[partner] ? partner : -1));
}

/** Records what replaced each removed line: its one counterpart if all have one, and otherwise all the added lines. */
function noteReplacement(removed: Line[], added: Line[]): void {
  const isLineByLine =
    removed.length === added.length && removed.every(({ text }, index) => isAlike(text, added[index]?.text ?? ""));
  for (const [index, line] of removed.entries()) {
    const counterpart = added[index];
    if (counterpart?.text === line.text && counterpart.raw !== line.raw) counterpart.twin = line;
    if (added.length > 0) line.replacedBy = isLineByLine ? [counterpart as Line] : added;
  }
}

/** Puts each added line right after one of the removed ones, so that any part of a hunk can be reverted in order. */
function interleave(between: Line[], removed: Set<Line>, added: Line[]): Line[] {
  const known = new Set(between);
  const result: Line[] = [];
  let next = 0;
  const isNew = () => next < added.length && !known.has(added[next] as Line);
  for (const line of between) {
    // A line that has come back stays where it was, and the new lines above it go first.
    if (line.present) {
      while (isNew()) result.push(added[next++] as Line);
      next++;
    }
    result.push(line);
    if (removed.has(line)) line.leads = isNew();
    if (removed.has(line) && isNew()) result.push(added[next++] as Line);
  }
  return result.concat(added.slice(next));
}

/** Rows are matched by their text, so this decides by the bytes between two lines that have the same text. */
function chooseTwins(slots: Slot[], raws: string[]): void {
  for (const [index, slot] of slots.entries()) {
    const above = slots[index - 1];
    if (!slot.line?.twin || above?.line !== slot.line.twin || slot.row < 0 === above.row < 0) continue;
    const [holder, other] = slot.row < 0 ? [above, slot] : [slot, above];
    if (raws[holder.row] === other.line?.raw) [other.row, holder.row] = [holder.row, -1];
  }
}
