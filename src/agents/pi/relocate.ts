// Gives a saved pi session another directory, which pi takes from the file's first line.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readAt, writeWhole } from "../../platform/disk.ts";
import { Refusal } from "../../protocol/errors.ts";
import { entriesOf } from "./session-file.ts";

const MAX_HEADER_BYTES = 16_384;

function headerOf(bytes: Buffer): { fields: Record<string, unknown>; length: number } | undefined {
  const [[entry, length] = []] = entriesOf(bytes);
  if (entry?.type !== "session" || !length) return undefined;
  return { fields: JSON.parse(new TextDecoder().decode(bytes.subarray(0, length))), length };
}

function rewritten(file: string, change: (fields: Record<string, unknown>, length: number) => object): Buffer {
  const bytes = readFileSync(file);
  const header = headerOf(bytes);
  if (!header) throw new Refusal(`${file} does not begin as a pi session does.`);
  return Buffer.concat([
    Buffer.from(`${JSON.stringify(change(header.fields, header.length))}\n`),
    bytes.subarray(header.length),
  ]);
}

export function relocate(file: string, cwd: string): void {
  if (!existsSync(file)) return;
  const bytes = rewritten(file, (fields, length) => ({ awbHeaderBytes: length, ...fields, cwd }));
  writeWhole(file, bytes, true);
}

/** Returns how many bytes relocation has added to the file's first line. Marks are offsets that leave these out. */
export function headerGrowth(file: string): number {
  if (!existsSync(file)) return 0;
  const header = headerOf(readAt(file, 0, MAX_HEADER_BYTES));
  const original = header?.fields.awbHeaderBytes;
  return header && typeof original === "number" ? header.length - original : 0;
}

export function fork(file: string, id: string, cwd: string): string | undefined {
  if (!existsSync(file)) return undefined;
  const timestamp = new Date().toISOString();
  const copy = join(dirname(file), `${timestamp.replaceAll(/[:.]/g, "-")}_${id}.jsonl`);
  const header = (fields: object) => ({
    ...fields,
    id,
    cwd,
    timestamp,
    parentSession: file,
    awbHeaderBytes: undefined,
  });
  writeFileSync(copy, rewritten(file, header), { flag: "wx", mode: 0o600 });
  return copy;
}
