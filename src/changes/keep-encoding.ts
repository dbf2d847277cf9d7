// Agents and people edit text, but files hold bytes. This carries a change of the text over to the bytes,
// and leaves the BOM, the line ends and whatever is not UTF-8 as they were.
import { isUtf8 } from "node:buffer";
import { Refusal } from "../protocol/errors.ts";
import { linesOf, runs } from "./line-diff.ts";

const BOM = Buffer.from("\uFEFF");
const REPLACEMENT = "\uFFFD";
const FOREIGN_BYTES_AT_RISK =
  "The file is not UTF-8, and this change could destroy some of its characters. Change less at once, or use a command.";

/** Matches a well-formed UTF-8 sequence, in a string that has one character for each byte. */
const SEQUENCE =
  "[^\\x80-\\xff]|[\\xc2-\\xdf][\\x80-\\xbf]|(?:\\xe0[\\xa0-\\xbf]|\\xed[\\x80-\\x9f]|[\\xe1-\\xec\\xee\\xef][\\x80-\\xbf])[\\x80-\\xbf]" +
  "|(?:\\xf0[\\x90-\\xbf]|[\\xf1-\\xf3][\\x80-\\xbf]|\\xf4[\\x80-\\x8f])[\\x80-\\xbf]{2}";
const SEQUENCE_OR_FOREIGN_RUN = new RegExp(`${SEQUENCE}|(?:(?!${SEQUENCE}).)+`, "gs");

interface Row {
  /** The line's bytes as one character each, without the line end. */
  raw: string;
  text: string;
  end: string;
}

/** Decodes a file as people read it, with LF line ends and no BOM. */
export function readable(bytes: Buffer): string {
  return new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
}

/**
 * Returns `original`, changed just enough to read as `text`. It throws if that could destroy bytes that are not UTF-8.
 */
export function applyKeepingEncoding(original: Buffer, text: string): Buffer {
  const hasBom = original.subarray(0, BOM.length).equals(BOM);
  const before = rowsOf(original.subarray(hasBom ? BOM.length : 0));
  const after = rowsOf(Buffer.from(hasBom ? text.replace(/^\uFEFF/, "") : text));

  let output = "";
  let end = before.find((row) => row.end)?.end ?? "\n";
  for (const { removed, added, same } of runs(before, after, ({ text }) => text)) {
    if (added.length === 0 && isAmbiguous(before, removed)) throw new Refusal(FOREIGN_BYTES_AT_RISK);
    const raws = same || isUtf8(toBytes(joined(removed, "raw"))) ? undefined : keepForeignBytes(removed, added);
    for (const [index, row] of added.entries()) {
      const counterpart = removed[index];
      end = counterpart?.end || end;
      const raw = same ? counterpart?.raw : (raws?.[index] ?? row.raw);
      output += raw + (row.end === "\n" ? end : row.end);
    }
  }

  const bytes = Buffer.concat([hasBom ? BOM : Buffer.alloc(0), toBytes(output)]);
  if (!isUtf8(original) && replacementsIn(bytes) > replacementsIn(original)) throw new Refusal(FOREIGN_BYTES_AT_RISK);
  return bytes;
}

/** Whether deleting other rows near `removed` would read the same, but leave other bytes. */
function isAmbiguous(rows: Row[], removed: Row[]): boolean {
  const { length } = removed;
  const first = rows.indexOf(removed[0] as Row);
  return [1, -1].some((step) => {
    for (let at = step > 0 ? first : first - 1; rows[at] && rows[at]?.text === rows[at + length]?.text; at += step) {
      if (rows[at]?.raw !== rows[at + length]?.raw) return true;
    }
    return false;
  });
}

function rowsOf(bytes: Buffer): Row[] {
  return linesOf(bytes).map((line) => {
    const end = line.endsWith("\r\n") ? "\r\n" : line.endsWith("\n") ? "\n" : "";
    const raw = line.slice(0, line.length - end.length);
    return { raw, end, text: decode(raw) };
  });
}

/**
 * Returns the bytes of the `added` rows. Bytes that are not UTF-8 read as U+FFFD, and are restored wherever that
 * stayed.
 */
function keepForeignBytes(removed: Row[], added: Row[]): string[] {
  const units = (rows: Row[], pattern: RegExp, field: "raw" | "text") => joined(rows, field).match(pattern) ?? [];
  const before = units(removed, SEQUENCE_OR_FOREIGN_RUN, "raw").map((raw) => ({ raw, text: decode(raw) }));
  const after = units(added, /\uFFFD+|./gsu, "text").map((text) => ({
    raw: Buffer.from(text).toString("latin1"),
    text,
  }));
  const kept = runs(before, after, ({ text }) => text).flatMap((hunk) => (hunk.same ? hunk.removed : hunk.added));
  return kept
    .map(({ raw }) => raw)
    .join("")
    .split("\n");
}

function joined(rows: Row[], field: "raw" | "text"): string {
  return rows.map((row) => row[field]).join("\n");
}

function toBytes(raw: string): Buffer {
  return Buffer.from(raw, "latin1");
}

function decode(raw: string): string {
  return /[\x80-\xff]/.test(raw) ? toBytes(raw).toString() : raw;
}

function replacementsIn(bytes: Buffer): number {
  return bytes.toString("latin1").split(Buffer.from(REPLACEMENT).toString("latin1")).length;
}
