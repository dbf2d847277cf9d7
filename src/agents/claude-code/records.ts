// Reads the whole records of a file that another program is appending to.

import { hash } from "node:crypto";
import { readAt } from "../../platform/disk.ts";

const LINE_FEED = 0x0a;
const FIRST_READ_BYTES = 16 * 1024;
const USUAL_READ_BYTES = 2 ** 19;
const FINGERPRINT_BYTES = 256;
const MAX_RECORD_BYTES = 64 * 2 ** 20;

/** One line of the file and the offset after it. `value` is absent if the line is damaged or too long. */
export interface Line {
  value?: Record<string, unknown>;
  end: number;
}

/** Hashes the first bytes of the file and those just before `offset`, to detect that it has been rewritten. */
export function fingerprintOf(file: string, offset: number): string {
  const length = Math.min(offset, FINGERPRINT_BYTES);
  return hash("sha1", Buffer.concat([readAt(file, 0, length), readAt(file, offset - length, length)]));
}

function parse(text: string): Line["value"] {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** Reads the lines from `offset` on. A last line that is still incomplete is left for a later read. */
export function* linesFrom(file: string, offset: number): Generator<Line, undefined> {
  let [position, length, isTooLong] = [offset, FIRST_READ_BYTES, false];
  for (;;) {
    const bytes = readAt(file, position, length);
    let start = 0;
    for (let end = bytes.indexOf(LINE_FEED); end >= 0; end = bytes.indexOf(LINE_FEED, start)) {
      const text = isTooLong ? "?" : bytes.toString("utf8", start, end).trim();
      const value = text ? parse(text) : {};
      // After a crash, the next record follows the torn one on the same line.
      const rescued = value ? undefined : parse(text.slice(text.lastIndexOf('{"parentUuid"')));
      if (rescued) yield { end: position + start };
      [start, isTooLong] = [end + 1, false];
      yield { value: value ?? rescued, end: position + start };
    }
    if (bytes.length < length) {
      const value = isTooLong ? undefined : parse(bytes.toString("utf8", start).trim());
      if (value) yield { value, end: position + bytes.length };
      return undefined;
    }
    if (start === 0 && length >= MAX_RECORD_BYTES) [start, isTooLong] = [length, true];
    position += start;
    length = start === 0 ? length * 4 : Math.min(length * 4, USUAL_READ_BYTES);
  }
}
