// Describes hunks for clients and for the model: who wrote them, which words they change, and what they say.
import { diffWordsWithSpace } from "diff";
import { orNothing } from "../../platform/disk.ts";
import type { BufferHunk, UnreviewedHunk } from "../../protocol/hunks.ts";
import { counted, fenced } from "../../protocol/wording.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { headline } from "../../transcript/lines.ts";
import { OPAQUE } from "./file-lines.ts";
import { editsOf, type Hunk, isTrait, noteOf, oldLinesOf, type Part } from "./hunks.ts";

const PREVIEW_CHARACTERS = 100;
const MAX_QUOTED_LINES = 40;
const MAX_QUOTED_CHARACTERS = 4000;
/** A hunk with more text or more changed words than this is shown with no words marked. */
const MAX_WORD_DIFF_CHARACTERS = 4000;
const MAX_CHANGED_WORDS = 60;

const newLinesOf = (parts: Part[]) => parts.filter((part) => part.edit?.adds && !isTrait(part));

export function titleOf(sessions: Sessions, id: string): string {
  const record = orNothing(() => sessions.find(id).record);
  return record?.name || record?.title || id.slice(0, 8);
}

/** Returns what lists and buffers both show of a hunk. The titles are left for `withTitles`, as they can change. */
export function factsOf({ start, count, parts }: Hunk, path: string) {
  const changes = editsOf(parts).map(({ change }) => change);
  const authors = [...Map.groupBy(changes, ({ session }) => session)].map(([session, own]) => ({
    session,
    title: "",
    turn: own.reduce((latest, { turn }) => Math.max(latest, turn), 0),
  }));
  const uncertain = changes.some((change) => change.uncertain);
  return { line: start + 1, added: count, authors, uncertain, note: noteOf(parts, path) };
}

export function withTitles<T extends Pick<BufferHunk, "authors">>(sessions: Sessions, hunk: T): T {
  return { ...hunk, authors: hunk.authors.map((author) => ({ ...author, title: titleOf(sessions, author.session) })) };
}

export function toListed(hunk: Hunk, path: string): UnreviewedHunk {
  const old = oldLinesOf(hunk.parts);
  const lines = [...newLinesOf(hunk.parts).map(({ line }) => line), ...old];
  const preview = headline(lines.find(({ text }) => text.trim())?.text.trim() ?? "", PREVIEW_CHARACTERS);
  const binary = hunk.parts.some((part) => part.edit && isTrait(part) && part.line.text.startsWith(OPAQUE));
  return { path, ...factsOf(hunk, path), removed: old.length, binary, preview };
}

export function toBufferHunk(hunk: Hunk, path: string): BufferHunk {
  const old = oldLinesOf(hunk.parts).map(({ text }) => text);
  const fresh = newLinesOf(hunk.parts).map(({ line }) => line.text);
  return { ...factsOf(hunk, path), old, ...changedWords(old, fresh) };
}

function changedWords(old: string[], fresh: string[]): Pick<BufferHunk, "oldWords" | "words"> {
  const [before, after] = [old.join("\n"), fresh.join("\n")];
  const isComparable = before && after && before.length + after.length <= MAX_WORD_DIFF_CHARACTERS;
  const pieces = (isComparable && diffWordsWithSpace(before, after, { maxEditLength: MAX_CHANGED_WORDS })) || [];
  function spansOn(side: "added" | "removed"): BufferHunk["words"] {
    const lines: BufferHunk["words"] = [[]];
    let column = 0;
    for (const piece of pieces.filter((each) => each[side] || !(each.added || each.removed))) {
      for (const [index, text] of piece.value.split("\n").entries()) {
        if (index > 0) column = lines.push([]) && 0;
        const end = column + Buffer.byteLength(text);
        if (piece[side] && text) lines.at(-1)?.push([column, end]);
        column = end;
      }
    }
    return pieces.length > 0 ? lines : [];
  }
  return { oldWords: spansOn("removed"), words: spansOn("added") };
}

/** Names the place of some parts and quotes them as a diff, for the model. */
export function quoteOf(path: string, parts: Part[]): string {
  const shown = parts.filter((part) => part.edit && !isTrait(part));
  const [first = 0, last = 0] = [shown[0], shown.at(-1)].map((part) => Math.max(0, part?.anchor ?? 0) + 1);
  const note = noteOf(parts, path);
  const place = `${path}${shown.length > 0 ? `:${first}${last > first ? `-${last}` : ""}` : ""}${note ? ` (${note})` : ""}`;
  // Each run of neighbouring lines shows its old text first, as in any diff.
  const runs: Part[][] = [];
  for (const [index, part] of shown.entries()) {
    if (index === 0 || part.anchor > (shown[index - 1] as Part).anchor + 1) runs.push([]);
    runs.at(-1)?.push(part);
  }
  const rows = runs.flatMap((run, index) => [
    ...(index > 0 ? ["@@"] : []),
    ...oldLinesOf(run).map(({ text }) => `-${text}`),
    ...newLinesOf(run).map(({ line }) => `+${line.text}`),
  ]);
  const more = rows.length > MAX_QUOTED_LINES ? `\nand ${counted(rows.length - MAX_QUOTED_LINES, "more line")}` : "";
  const diff = rows.slice(0, MAX_QUOTED_LINES).join("\n").slice(0, MAX_QUOTED_CHARACTERS);
  return rows.length > 0 ? `${place}\n${fenced(diff, "diff")}${more}` : place;
}
