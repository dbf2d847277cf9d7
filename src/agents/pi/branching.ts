// Moves a saved pi session to an earlier or later point. pi goes on from a file's last entry, so one more entry does it.
import { randomBytes } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, truncateSync } from "node:fs";
import { readAt } from "../../platform/disk.ts";
import type { Mark } from "../../protocol/blocks.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Place } from "../agent.ts";
import { headerGrowth } from "./relocate.ts";
import { startsTurn } from "./saved-events.ts";
import { activeBranch, type Entry, entriesOf, isLineBoundary, readFromLineBefore } from "./session-file.ts";
import { markOfContent } from "./version-1.ts";

/** The entry that records a move. pi keeps custom entries out of the model's context. */
const MOVE = { type: "custom", customType: "agent-workbench-rewind" };
const MAX_MOVE_BYTES = 512;

export function placeBefore(file: string, mark: Mark | undefined): Place | undefined {
  if (!existsSync(file)) return undefined;
  const bytes = readFileSync(file);
  const entriesFrom = (start: number) => [...entriesOf(bytes, start)].map(([entry]) => entry);
  const offset = typeof mark === "number" ? mark && mark + headerGrowth(file) : undefined;
  if (offset !== undefined && isLineBoundary(bytes, offset)) {
    const prompt = activeBranch(entriesFrom(offset), offset > 0).find(startsTurn);
    return prompt && { after: prompt.parentId ?? null };
  }
  const isByContent = String(mark).startsWith("content:");
  const fits = (entry: Entry | undefined) => entry && (isByContent ? markOfContent(entry) : entry.id) === mark;
  const [prompt, twin] = mark === undefined ? [] : entriesFrom(0).filter(fits);
  if (!prompt || (twin && isByContent))
    throw new Refusal(`That turn cannot be found in ${file}. Its files can still be rewound by themselves.`);
  return { after: prompt.parentId ?? null };
}

export function moveTo(file: string, { after }: Place): Place | undefined {
  if (!existsSync(file)) return undefined;
  const lastIn = (some: Buffer) => [...entriesOf(some)].findLast(([entry]) => entry && entry.type !== "session")?.[0];
  const { bytes } = readFromLineBefore(file, Number.POSITIVE_INFINITY);
  // The whole file is read only when its last line is damaged.
  const last = lastIn(bytes) ?? lastIn(readFileSync(file));
  const entry = {
    ...MOVE,
    id: randomBytes(4).toString("hex"),
    parentId: after,
    timestamp: new Date().toISOString(),
  };
  appendFileSync(file, `${isLineBoundary(bytes, bytes.length) ? "" : "\n"}${JSON.stringify(entry)}\n`, { flush: true });
  return { after: last?.id ?? null };
}

export function undoMove(file: string, end: number): void {
  const added = existsSync(file) ? readAt(file, end, MAX_MOVE_BYTES).toString().trim() : "";
  const start = JSON.stringify(MOVE).slice(0, -1);
  // Only our own entry is removed. Anything else after `end` was written by a pi, and stays.
  if (added && !added.includes("\n") && (added.startsWith(start) || start.startsWith(added))) truncateSync(file, end);
}
