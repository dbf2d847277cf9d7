// Reads a Claude Code transcript and those of its subagents, a batch at a time and in time order.

import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { namesIn } from "../../platform/disk.ts";
import type { TimedEvent } from "../../protocol/events.ts";
import { Conversation, type ConversationState, isOfOtherSession, timeOf } from "./conversation.ts";
import { fingerprintOf, linesFrom } from "./records.ts";

/** A batch is kept small enough that reading it does not hold up other sessions. */
const BATCH_BYTES = 2 ** 22;
const BATCH_EVENTS = 1000;
const HEAD_LINES = 200;

export interface Progress extends ConversationState {
  offset: number;
  seal?: string;
  /** How far each subagent's file has been read, by file name. */
  subagents: Record<string, number>;
  /** Where a half-written last line was seen, the file's size then, and whether the history has a notice about it. */
  torn?: { offset: number; size: number; told: boolean };
}

/** Text with no reason for stopping counts as the end of its turn once nothing has followed it for this long. */
const QUIET_MS = 60_000;

export interface Batch {
  events: TimedEvent[];
  /** The ids of the records in this batch. */
  ids: string[];
  progress: Progress;
  isLast: boolean;
}

export const START: Progress = { offset: 0, subagents: {}, pending: {} };

/** Returns a transcript's first record id and working directory, or undefined if the file is not a transcript. */
export function headOf(file: string): { first?: string; cwd?: string } | undefined {
  const rows = linesFrom(file, 0).take(HEAD_LINES);
  let [isTranscript, isEmpty] = [false, true];
  for (const { value } of rows) {
    const { uuid, sessionId, cwd, type } = value ?? {};
    if (typeof uuid === "string" && type) return { first: uuid, cwd: typeof cwd === "string" ? cwd : undefined };
    [isTranscript, isEmpty] = [isTranscript || sessionId !== undefined, false];
  }
  return isTranscript || isEmpty ? {} : undefined;
}

/** Checks that the file still holds the part that has been read. */
export function isUnchangedSoFar(file: string, { offset, seal }: Progress): boolean {
  return offset === 0 || (statSync(file).size >= offset && fingerprintOf(file, offset) === seal);
}

/** Finds where the already seen records end in a rewritten file. Returns undefined if it holds another conversation. */
export function knownEnd(file: string, seen: Set<string>): number | undefined {
  let [offset, isKnown] = [0, true];
  for (const { value, end } of linesFrom(file, 0)) {
    if (typeof value?.uuid !== "string") continue;
    if (isOfOtherSession(value, seen)) return undefined;
    isKnown &&= seen.has(value.uuid);
    if (isKnown) offset = end;
  }
  return offset;
}

function labelOf(file: string): string {
  try {
    const { description, agentType } = JSON.parse(readFileSync(file.replace(/\.jsonl$/, ".meta.json"), "utf8"));
    return String(description || agentType || "subagent");
  } catch {
    return "subagent";
  }
}

function subagentFiles(file: string): string[] {
  const folder = join(file.replace(/\.jsonl$/, ""), "subagents");
  return namesIn(folder)
    .filter((name) => /^agent-.*\.jsonl$/.test(name))
    .map((name) => join(folder, name));
}

/** Reads the next batch, skipping ids in `seen` and adding new ones to it. Returns undefined if nothing is new. */
export function readBatch(file: string, before: Progress, seen: Set<string>): Batch | undefined {
  const { size, mtimeMs } = statSync(file);
  const grown = subagentFiles(file).flatMap((path) => {
    const [offset = 0, end] = [before.subagents[basename(path)], statSync(path).size];
    return end === offset ? [] : { path, label: labelOf(path), offset: end < offset ? 0 : offset };
  });
  const isStillTorn = before.torn?.offset === before.offset && before.torn.size === size;
  const isQuiet = Date.now() - mtimeMs > QUIET_MS;
  const isEndDue = before.mayBeAnswered && isQuiet;
  if (!isEndDue && grown.length === 0 && (size === before.offset || (isStillTorn && before.torn?.told)))
    return undefined;

  const progress = structuredClone(before);
  const conversation = new Conversation(progress, seen);
  let sources = [{ path: file, label: undefined, offset: before.offset }, ...grown].map((source) => {
    const lines = linesFrom(source.path, source.offset);
    return { ...source, lines, next: lines.next().value };
  });
  const isSubagentsOwn = basename(file).startsWith("agent-");
  let read = 0;
  while (read < BATCH_BYTES && conversation.events.length < BATCH_EVENTS) {
    sources = sources.filter(({ next }) => next);
    const source = sources.reduce(
      (a, b) => (a === b || timeOf(a?.next?.value) <= timeOf(b.next?.value) ? a : b),
      sources[0],
    );
    if (!source?.next) break;
    const { value, end } = source.next;
    conversation.take(value, source.label ?? (value?.isSidechain && !isSubagentsOwn ? "subagent" : undefined));
    read += end - source.offset;
    [source.offset, source.next] = [end, source.lines.next().value];
    if (source.label) progress.subagents[basename(source.path)] = end;
    else progress.offset = end;
  }

  const isLast = sources.every(({ next }) => !next);
  if (isLast) conversation.endAnsweredTurn(isQuiet);
  if (isLast && progress.offset < size) {
    // A line that is being written will be complete in a moment, so the gap is reported only if it lasts.
    const told = isStillTorn || before.offset === 0 || Date.now() - mtimeMs > 1000;
    const wasTold = before.torn?.told && before.torn.offset === progress.offset;
    if (told && !wasTold) conversation.gap("the last line is half-written, and is read when it is whole");
    progress.torn = { offset: progress.offset, size, told: told || wasTold === true };
  }
  progress.seal = fingerprintOf(file, progress.offset);
  return { events: conversation.events, ids: conversation.newIds, progress, isLast };
}
