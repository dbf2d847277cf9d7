// Handles pi's first file format, whose entries have no ids and whose edits have no unified patch.
import { hash, randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { writeWhole } from "../../platform/disk.ts";
import type { Entry } from "./session-file.ts";
import { entriesOf } from "./session-file.ts";

/** Returns a mark that finds a prompt with no id again, even after the file has been upgraded and has ids. */
export function markOfContent({ timestamp, message }: Entry): string {
  return `content:${hash("sha1", JSON.stringify([timestamp, message?.content]))}`;
}

/**
 * Gives each entry of a version 1 pi session file an id and a parent, as pi does when it opens one.
 * A damaged line stays as it is, and so does a file of a later version.
 */
export function upgrade(file: string): void {
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  const fieldsOf = (line: Buffer) => JSON.parse(new TextDecoder().decode(line));
  const [[header, headerEnd] = []] = entriesOf(bytes);
  if (header?.type !== "session" || fieldsOf(bytes.subarray(0, headerEnd)).version > 1) return;
  const ids: (string | null)[] = [];
  const lines: Buffer[] = [];
  let start = 0;
  for (const [entry, end] of entriesOf(bytes)) {
    const line = bytes.subarray(start, end);
    start = end;
    if (!entry) {
      lines.push(line);
      continue;
    }
    const { firstKeptEntryIndex, ...fields } = fieldsOf(line);
    const id = entry.type === "session" ? null : randomBytes(6).toString("hex");
    const added = id
      ? { id, parentId: ids.at(-1) ?? null, firstKeptEntryId: ids[firstKeptEntryIndex] ?? undefined }
      : { version: 2 };
    ids.push(id);
    lines.push(Buffer.from(`${JSON.stringify({ ...fields, ...added })}\n`));
  }
  writeWhole(file, Buffer.concat([...lines, bytes.subarray(start)]), true);
}

/** Turns the diff that pi shows, whose rows have a sign and a line number and whose gaps are dots, into a unified patch. */
export function patchOfNumberedDiff(name: string, diff: string): string | undefined {
  let growth = 0;
  const hunks = diff.split(/^ +\.\.\.$/m).flatMap((part) => {
    const rows = [...part.matchAll(/^([-+ ]) *(\d+)(?: (.*))?$/gm)];
    const [, firstSign, firstNumber] = rows[0] ?? [];
    if (!firstNumber) return [];
    const [before = 0, after = 0] = ["+", "-"].map((absent) => rows.filter(([, sign]) => sign !== absent).length);
    // An added row has its number in the new file, and every other row has its number in the old one.
    const oldStart = Number(firstNumber) - (firstSign === "+" ? growth : 0);
    const heading = `@@ -${oldStart},${before} +${oldStart + growth},${after} @@\n`;
    growth += after - before;
    return heading + rows.map(([, sign, , text = ""]) => `${sign}${text}\n`).join("");
  });
  return hunks.length > 0 ? `--- ${name}\n+++ ${name}\n${hunks.join("")}` : undefined;
}
