// Works out what files will hold after the edits that an agent has described, which name only the parts that change.
import { isUtf8 } from "node:buffer";
import type { FileEdit } from "../agents/agent.ts";
import { matchLoosely } from "../platform/loose-match.ts";
import { Refusal } from "../protocol/errors.ts";
import { readExisting } from "./files.ts";
import { applyKeepingEncoding, readable } from "./keep-encoding.ts";

export interface PredictedFile {
  path: string;
  movedFrom?: string;
  deletes?: boolean;
  /** The bytes that the edits apply to, which for a move are those of `movedFrom`. */
  base: Buffer | null;
  /** The whole text afterwards, with LF line ends. */
  after: string;
  /** The agent might write other bytes than `after` stands for, as after a loose match or with other line ends. */
  isLoose?: boolean;
  /** A hunk fits in several places. `after` has it in the first, and the agent may mean another. */
  isAmbiguous?: boolean;
}

export const changedMeanwhile = (name: string): Refusal =>
  new Refusal(`${name} changed after this edit was proposed, so it was not made. Read the file again.`);

/** Returns undefined if some edit cannot be placed at all. The paths must have their links resolved. */
export function predictEdits(edits: FileEdit[]): PredictedFile[] | undefined {
  const files = [...Map.groupBy(edits, ({ path }) => path)].map(([path, ofFile]) => predictFile(path, ofFile));
  return files.length > 0 && files.every((file) => file !== undefined) ? files : undefined;
}

function predictFile(path: string, edits: FileEdit[]): PredictedFile | undefined {
  const { movedFrom, deletes } = edits[0] ?? {};
  const base = readExisting(movedFrom ?? path);
  if (deletes) return { path, deletes, base, after: "" };
  if (base && !isUtf8(base))
    throw new Refusal(`${path} is not UTF-8, and this tool could destroy its other bytes. Change it another way.`);
  const file: PredictedFile = { path, movedFrom, base, after: base ? readable(base) : "" };
  let position = 0;
  for (const { oldText = "", newText, everywhere, isHunk, deletesLineEnd } of edits) {
    const [from = "", to = ""] = [oldText, newText].map((text) => readable(Buffer.from(text)));
    if (isHunk) position = applyHunk(file, from, to, position);
    else if (!from || from === file.after) replaceWhole(file, to, newText);
    else if (!replaceIn(file, deletesLineEnd && !to ? deleted(file, from) : from, to, everywhere)) return undefined;
  }
  // Agents even out line ends that are mixed.
  if (base?.includes("\r\n") && /(^|[^\r])\n/.test(`${base}`)) file.isLoose = true;
  return file;
}

/** `asSent` is the new text with the line ends and the BOM that the agent gave it. */
function replaceWhole(file: PredictedFile, text: string, asSent: string): void {
  file.after = text;
  if (file.base?.length && `${applyKeepingEncoding(file.base, text)}` !== asSent) file.isLoose = true;
}

/** Returns the text to delete. An agent that also takes the line end is right for whole lines, and would join two otherwise. */
function deleted(file: PredictedFile, from: string): string {
  if (from.endsWith("\n") || !file.after.includes(`${from}\n`)) return from;
  file.isLoose = true;
  return `\n${file.after}`.includes(`\n${from}\n`) && file.after.split(from).length === 2 ? `${from}\n` : from;
}

/** Applies a hunk at its first place from `position` on, and returns the position of the hunk's start. */
function applyHunk(file: PredictedFile, from: string, to: string, position: number): number {
  const text = file.after;
  const find = (index: number) => `\n${text}`.indexOf(`\n${from}`, index);
  const start = from ? find(position) : 0;
  if (start < 0) throw changedMeanwhile(file.path);
  if (from && find(start + 1) >= 0) file.isAmbiguous = true;
  file.after = text.slice(0, start) + to + text.slice(start + from.length);
  return start;
}

/** Returns false if the text to replace occurs several times, and the edit does not say that it means them all. */
function replaceIn(file: PredictedFile, from: string, to: string, everywhere: boolean): boolean {
  const parts = file.after.split(from);
  if (parts.length > 2 && !everywhere) return false;
  if (parts.length > 1) {
    file.after = parts.join(to);
    return true;
  }
  const exact = matchLoosely(file.after, from, to);
  if (!exact) throw changedMeanwhile(file.path);
  file.after = file.after.replace(exact.oldText, () => exact.newText);
  file.isLoose = true;
  return true;
}
