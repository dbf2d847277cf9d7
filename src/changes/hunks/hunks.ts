// Finds the unreviewed hunks in one text of a file, chooses parts of them, and works out the text without those parts.
import { dirname, relative } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import type { Difference } from "../../protocol/files.ts";
import { type Content, PLAIN, type Version } from "../versions.ts";
import {
  commonEnd,
  EXECUTABLE,
  EXISTS,
  type FileLines,
  HAS_BOM,
  OPAQUE,
  putTogether,
  RENAMED,
  UNENDED,
} from "./file-lines.ts";
import type { Line, LineEdit, Slot, Weave } from "./weave.ts";

/** A line or trait inside a hunk. */
export interface Part extends Required<Slot> {
  /** The unreviewed edit that makes the text differ here. A line that came and went again has none. */
  edit?: LineEdit;
  /** The row that stands for the part in a selection. For a removed line, it is the row that took its place. */
  anchor: number;
}

export interface Hunk {
  /** The index of the hunk's first row, or of the row below it if it only removes lines. */
  start: number;
  count: number;
  parts: Part[];
}

/** Rows from `first` to `last`, counted from 0. Without `last`, it means the whole hunk at `first`. */
export interface Rows {
  first: number;
  last?: number;
}

export const isTrait = ({ line }: Part): boolean => line.raw === undefined;
export const editsOf = (parts: Part[]): LineEdit[] => parts.flatMap(({ edit }) => edit ?? []);
export const oldLinesOf = (parts: Part[]): Line[] =>
  parts.flatMap((part) => (part.edit && !part.edit.adds && !isTrait(part) ? part.line : []));

/** Lists the marks that settle these parts as the text has them. A later edit, which the text lacks, stays unreviewed. */
export function marksOf(parts: Part[]): string[] {
  return parts.flatMap(({ line: { edits }, row }) =>
    edits.slice(0, edits.findLastIndex(({ adds }) => adds === row >= 0) + 1).map(({ mark }) => mark),
  );
}

export class FileHunks {
  readonly text: FileLines;
  readonly hunks: Hunk[];
  readonly #traits: Required<Slot>[];
  readonly #slots: Slot[];
  readonly #kept: Set<string>;
  readonly #there = new Set<Line>();
  readonly #rewritten = new Map<Line[], boolean>();
  readonly #back = new Map<Line[], boolean>();

  constructor(weave: Weave, kept: Set<string>, text: FileLines) {
    const { traits, slots } = weave.place(text);
    [this.text, this.#kept, this.#traits, this.#slots] = [text, kept, traits, slots];
    for (const { line, row } of [...traits, ...slots]) if (line?.edits.length && row >= 0) this.#there.add(line);
    this.hunks = this.#withTraits(this.#lineHunks());
  }

  /** Returns the parts in these rows, or all of them. A hunk that only removes lines is reached from above or below. */
  select(rows?: Rows): Part[] {
    if (!rows) return this.hunks.flatMap(({ parts }) => parts);
    const { first, last = first } = rows;
    const touched = this.hunks.filter(({ start, count }) =>
      count > 0 ? start <= last && first < start + count : first <= start && start <= last + 1,
    );
    const rank = ({ start, count }: Hunk) => (count > 0 ? 0 : start > first ? 1 : 2);
    if (rows.last === undefined) return touched.sort((a, b) => rank(a) - rank(b))[0]?.parts ?? [];
    // A selection takes a removal only if it has the row that shows the sign, which is the one above.
    return touched.flatMap(({ start, count, parts }) =>
      parts.filter(({ anchor }) => (count > 0 ? first <= anchor && anchor <= last : Math.max(0, start - 1) >= first)),
    );
  }

  /** Gives each hunk's lines in this text, and in the text with every hunk reverted. They count from 1. */
  ranges(): Difference[] {
    let shift = 0;
    return this.hunks.map(({ start, count, parts }) => {
      const before = { start: start + 1 + shift, count: oldLinesOf(parts).length };
      shift += before.count - count;
      return { before, after: { start: start + 1, count } };
    });
  }

  /** Lists the parts that lie in a range of either of those two texts. */
  between({ before, after }: Difference): Part[] {
    const isIn = ({ start, count }: Difference["after"], line: number) => line >= start && line < start + count;
    return this.ranges().flatMap((range, index) => {
      let oldLine = range.before.start;
      return (this.hunks[index] as Hunk).parts.filter(
        (part) => part.edit && !isTrait(part) && (part.row < 0 ? isIn(before, oldLine++) : isIn(after, part.row + 1)),
      );
    });
  }

  /** Returns the text's lines with `parts` reverted. A number stands for a row that stays. */
  linesWithout(parts: Part[]): (number | Line)[] {
    const reverted = new Set(parts.flatMap(({ line, edit }) => (edit ? line : [])));
    return this.#slots.flatMap<number | Line>(({ line, row }) => {
      if (line && reverted.has(line)) return row < 0 ? line : [];
      return row < 0 ? [] : row;
    });
  }

  /** Returns the file with `parts` reverted. The text must be that of `current`, which is the file on disk. */
  contentWithout(parts: Part[], current: Content, load: (version: Version) => Content): Content {
    const { raws = [] } = this.text;
    const end = commonEnd(raws);
    const lines = this.linesWithout(parts).map((line) => {
      if (typeof line === "number") return raws[line] as string;
      return end && line.adoptsEnd ? (line.raw as string).replace(/\r?\n$/, end) : (line.raw as string);
    });
    const changed = parts.filter((part) => part.edit && isTrait(part));
    const isCreated = changed.some(({ line, row }) => line.text === EXISTS && row >= 0);
    if (isCreated && lines.length === 0) return null;
    // A new file that keeps some of its lines also keeps its mode and its BOM.
    const flipped = isCreated ? [] : changed;
    const returned = flipped.filter(({ row }) => row < 0);
    const traits = this.text.traits
      .filter((trait) => !flipped.some(({ line }) => line.text === trait))
      .concat(returned.map(({ line }) => line.text));
    if (!traits.includes(EXISTS)) return null;

    const opaque = traits.filter((trait) => trait.startsWith(OPAQUE));
    if (opaque.length + Number(lines.length > 0) > 1) throw new Refusal("it has been replaced since");
    const versionOf = (trait?: string) => returned.find(({ line }) => line.text === trait)?.edit?.change.before;
    const [earlierBytes, earlierFile] = [versionOf(opaque[0]), versionOf(EXISTS)];
    const wasOpaque = flipped.some(({ line }) => line.text.startsWith(OPAQUE));
    const replaced = wasOpaque ? editsOf(parts)[0]?.change.before : undefined;
    const { mode } = earlierBytes ?? earlierFile ?? replaced ?? current ?? { mode: PLAIN };
    const bytes = opaque[0] ? (earlierBytes ? load(earlierBytes) : current)?.bytes : undefined;
    const isModeReverted = flipped.some(({ line }) => line.text === EXECUTABLE);
    return {
      bytes: bytes ?? putTogether(lines, traits),
      mode: !isModeReverted ? mode : traits.includes(EXECUTABLE) ? mode | 0o100 : mode & ~0o111,
    };
  }

  /** Returns the edit that makes the text differ at this line from how the user last reviewed it. */
  #unreviewedEdit({ line, row }: Required<Slot>): LineEdit | undefined {
    const edits = line.edits.slice(line.edits.findLastIndex(({ mark }) => this.#kept.has(mark)) + 1);
    const isThere = row >= 0;
    if (edits[0]?.adds !== isThere) return undefined;
    if (!isThere && (edits.at(-1)?.adds || this.#isRewritten(line) || this.#isOfOtherFile(line))) return undefined;
    // A line that a revert brought back is the user's again, unless they have undone the revert in their editor.
    if (!isThere && line.revertedWith && !this.#isAnyBack(line.revertedWith) && !this.#isAnyBack(line.replacedBy))
      return undefined;
    // A line that went and came back, as through a stash, is still the first edit's. One that the user undid is not.
    return edits.findLast((edit, index) => edit.adds === isThere && edits[index - 1]?.adds !== !isThere);
  }

  /**
   * Whether the text again has a line that a revert took out, among `lines` or what replaced them. A revert is recorded
   * turn by turn, so a line's `revertedWith` lacks what a later turn had put in its place.
   */
  #isAnyBack(lines: Line[] | undefined): boolean {
    if (!lines?.length) return false;
    if (!this.#back.has(lines)) {
      this.#back.set(lines, false);
      const isBack = (line: Line) =>
        this.#there.has(line) ? Boolean(line.revertedWith?.includes(line)) : this.#isAnyBack(line.replacedBy);
      this.#back.set(lines, lines.some(isBack));
    }
    return this.#back.get(lines) as boolean;
  }

  /** Whether the user has changed or deleted every line that took this one's place, which makes that place theirs. */
  #isRewritten({ replacedBy }: Line): boolean {
    if (!replacedBy?.length) return false;
    if (!this.#rewritten.has(replacedBy)) {
      // Two lines may have replaced each other in turn, so the answer must exist while it is being worked out.
      this.#rewritten.set(replacedBy, false);
      const isGone = (line: Line) =>
        !this.#there.has(line) && !line.revertedWith && (line.edits.at(-1)?.adds || this.#isRewritten(line));
      this.#rewritten.set(replacedBy, replacedBy.every(isGone));
    }
    return this.#rewritten.get(replacedBy) as boolean;
  }

  /** Whether the user has since deleted the file that lost this line, or made again the one that was deleted. */
  #isOfOtherFile({ edits }: Line): boolean {
    const last = this.#traits.find(({ line }) => line.text === EXISTS)?.line.edits.at(-1);
    const isDeleted = last?.adds === false;
    return this.text.traits.includes(EXISTS) ? isDeleted && edits.at(-1)?.change === last.change : !isDeleted;
  }

  #lineHunks(): Hunk[] {
    const hunks: Hunk[] = [];
    let open: Hunk | undefined;
    let [nextRow, session] = [0, ""];
    for (const { line, row } of this.#slots) {
      const edit = line?.edits.length ? this.#unreviewedEdit({ line, row }) : undefined;
      const isOtherSession = edit && session && edit.change.session !== session && (edit.adds || line?.leads);
      if ((row >= 0 && !edit) || isOtherSession) [open, session] = [undefined, ""];
      if (line && (edit || (row < 0 && line.edits.length > 0))) {
        if (!open) hunks.push({ start: nextRow, count: 0, parts: [] });
        open = hunks.at(-1) as Hunk;
        open.parts.push({ line, row, edit, anchor: nextRow });
        open.count += Number(row >= 0);
        if (edit) session = edit.adds ? edit.change.session : "";
      }
      if (row >= 0) nextRow = row + 1;
    }
    for (const { start, count, parts } of hunks)
      for (const part of parts) part.anchor = Math.min(part.anchor, start + count - 1);
    return hunks.filter(({ parts }) => parts.some(({ edit }) => edit));
  }

  /** Adds the changes that are not of lines. Each goes where it shows: at the top, at the end, or with the whole file. */
  #withTraits(hunks: Hunk[]): Hunk[] {
    const parts = this.#traits.map((slot) => ({ ...slot, edit: this.#unreviewedEdit(slot), anchor: 0 }));
    const changed = parts.filter(({ edit }) => edit);
    const [first, ...rest] = hunks;
    if (changed.length === 0) return hunks;
    if (changed.some(({ line, row }) => line.text.startsWith(OPAQUE) || (line.text === EXISTS && row < 0))) {
      const all = [...parts, ...hunks.flatMap((hunk) => hunk.parts)].map((part) => ({ ...part, anchor: 0 }));
      return [{ start: 0, count: hunks.reduce((sum, { count }) => sum + count, 0), parts: all }];
    }
    const isCreated = changed.some(({ line }) => line.text === EXISTS);
    if (isCreated && first)
      return [
        { ...first, parts: [...parts.map((part) => ({ ...part, anchor: first.start })), ...first.parts] },
        ...rest,
      ];
    const { length } = this.text.rows;
    if (isCreated) return length > 0 ? [] : [{ start: 0, count: 0, parts }];

    const { atTop = [], atEnd = [] } = Object.groupBy(parts, ({ line }) => (line.text === UNENDED ? "atEnd" : "atTop"));
    const last = hunks.at(-1);
    const ending = atEnd.flatMap((part) => (part.edit ? { ...part, anchor: length - 1 } : []));
    if (last && last.start + last.count === length) last.parts.push(...ending);
    else if (ending.length > 0) hunks.push({ start: length, count: 0, parts: ending });
    return atTop.some(({ edit }) => edit) ? [{ start: 0, count: 0, parts: atTop }, ...hunks] : hunks;
  }
}

/** Returns the path that a file had, if `parts` include its rename. */
export function earlierPathOf(parts: Part[]): string | undefined {
  const traits = parts.filter((part) => part.edit && isTrait(part)).map(({ line }) => line.text);
  return traits.includes(EXISTS) ? undefined : traits.find((text) => text.startsWith(RENAMED))?.slice(RENAMED.length);
}

/** Says in words what these parts change that their lines do not show. `path` is their file. */
export function noteOf(parts: Part[], path: string): string | undefined {
  const edited = parts.filter(({ edit }) => edit);
  const rowOf = (trait: string) => edited.find((part) => isTrait(part) && part.line.text.startsWith(trait))?.row;
  const either = (trait: string, added: string, removed: string) => ({ 0: added, [-1]: removed })[rowOf(trait) ?? 1];
  const earlierPath = earlierPathOf(parts);
  const notes = [
    earlierPath && `renamed from ${relative(dirname(path), earlierPath)}`,
    either(OPAQUE, "not text", "not text"),
    either(EXECUTABLE, "made executable", "no longer executable"),
    either(UNENDED, "final newline removed", "final newline added"),
    either(HAS_BOM, "BOM added", "BOM removed"),
    edited.some(({ line }) => line.twin) && "line ends changed",
  ];
  return either(EXISTS, "new file", "deleted") ?? (notes.filter(Boolean).join(", ") || undefined);
}
