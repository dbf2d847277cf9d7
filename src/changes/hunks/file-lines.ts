// Takes a version of a file apart into lines and traits, which can each be kept or reverted, and puts one together.
import { isUtf8 } from "node:buffer";
import { linesOf } from "../line-diff.ts";
import { type Content, hashOf, isText, kindOf, LINK, PLAIN } from "../versions.ts";

/** The traits of a file are whatever can change about it besides its lines. */
export const EXISTS = "exists";
export const EXECUTABLE = "executable";
export const HAS_BOM = "BOM";
export const UNENDED = "unended";
/** This starts the trait that stands for all the bytes of a binary file or a link. */
export const OPAQUE = "bytes ";
/** This starts the trait that holds a renamed file's earlier path. */
export const RENAMED = "renamed from ";

/** The UTF-8 byte order mark, with one character for each byte. */
const BOM = "\xef\xbb\xbf";

export interface FileLines {
  /** The lines as an editor shows them, with no line ends. */
  rows: string[];
  /** The same lines with one character for each byte, and each with an end. A buffer's text has none. */
  raws?: string[];
  traits: string[];
}

/** Decodes a line as Neovim does by default, which is as Latin-1 if it is not UTF-8. */
function rowOf(raw: string): string {
  const bare = raw.slice(0, raw.endsWith("\r\n") ? -2 : -1);
  const bytes = /[\x80-\xff]/.test(bare) && Buffer.from(bare, "latin1");
  return bytes && isUtf8(bytes) ? bytes.toString() : bare;
}

function traitsOf(content: Content): string[] {
  if (!content) return [];
  const kind = kindOf(content.mode);
  const traits = kind === PLAIN || kind === LINK ? [EXISTS] : [EXISTS, EXECUTABLE];
  if (!isText(content)) return [...traits, `${OPAQUE}${kind === LINK} ${hashOf(content.bytes)}`];
  const { bytes } = content;
  const hasBom = bytes.toString("latin1", 0, BOM.length) === BOM;
  const isUnended = bytes.length > (hasBom ? BOM.length : 0) && bytes.at(-1) !== 0x0a;
  return [...traits, ...(hasBom ? [HAS_BOM] : []), ...(isUnended ? [UNENDED] : [])];
}

export function takeApart(content: Content): Required<FileLines> {
  const traits = traitsOf(content);
  const raws = isText(content) ? linesOf(content?.bytes.subarray(traits.includes(HAS_BOM) ? BOM.length : 0)) : [];
  // The last line is given an end, so that it stays the same line when another is added below it.
  if (traits.includes(UNENDED))
    raws[raws.length - 1] += raws.at(-1)?.endsWith("\r") || raws.at(-2)?.endsWith("\r\n") ? "\r\n" : "\n";
  return { rows: raws.map(rowOf), raws, traits };
}

/** Returns a buffer's lines, with the traits of its file. A buffer that has text stands for a file even before a save. */
export function ofBuffer(lines: string[], file: Content): FileLines {
  const isEmpty = lines.length === 1 && lines[0] === "" && !/^\r?\n$/.test(`${file?.bytes.subarray(0, 3)}`);
  // Neovim shows the carriage returns of a file whose line ends are mixed.
  const rows = isEmpty ? [] : lines.map((line) => (line.endsWith("\r") ? line.slice(0, -1) : line));
  if (!isText(file)) return { rows: [], traits: traitsOf(file) };
  return { rows, traits: file || isEmpty ? traitsOf(file) : [EXISTS] };
}

/** Returns the line end that all the lines have, if they agree. */
export function commonEnd(raws: string[]): string | undefined {
  const ends = new Set(raws.map((raw) => (raw.endsWith("\r\n") ? "\r\n" : "\n")));
  return ends.size === 1 ? [...ends][0] : undefined;
}

export function putTogether(raws: string[], traits: string[]): Buffer {
  const text = (traits.includes(HAS_BOM) ? BOM : "") + raws.join("");
  // An empty last line exists only through its end.
  const isUnended = traits.includes(UNENDED) && rowOf(raws.at(-1) ?? "\n") !== "";
  return Buffer.from(isUnended ? text.slice(0, text.endsWith("\r\n") ? -2 : -1) : text, "latin1");
}
