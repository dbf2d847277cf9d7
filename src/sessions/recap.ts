// Writes a conversation out as text, within a budget, for a model that has not had it.
import type { Block } from "../protocol/blocks.ts";
import { blocksToMarkdown } from "../transcript/markdown-export.ts";
import type { History } from "./journal.ts";

const MAX_RECAP_CHARACTERS = 200_000;
const EMPTY = { text: "" };

/** Yields the blocks up to the end of `lastTurn`, the latest first. A turn is read only when it is reached. */
function* latestFirst(history: History, lastTurn: number = history.turns): Generator<Block> {
  for (let turn = lastTurn; turn >= 1; turn--) yield* history.blocks(turn, turn).toReversed();
}

/** Yields the blocks of sessions that followed one another, the latest first. */
export function* latestFirstOfAll(sessions: { history: History }[]): Generator<Block> {
  for (const { history } of sessions.toReversed()) yield* latestFirst(history);
}

/**
 * Returns the conversation in an `<earlier_turns>` element of at most `budget` characters, or undefined if it is empty.
 * `blocks` come the latest first. Only the steps in the latest half of the budget keep their output, so that one long
 * log does not push out what was said.
 */
export function earlierTurns(blocks: Iterable<Block>, budget: number): string | undefined {
  const parts: string[] = [];
  let [size, isShortened] = [0, false];
  for (const block of blocks) {
    if (block.kind === "thinking" || block.kind === "notice") continue;
    const isBare: boolean = block.kind === "tool" && size > budget / 2;
    const part = blocksToMarkdown([
      isBare ? ({ ...block, input: EMPTY, output: EMPTY, diff: undefined } as Block) : block,
    ]);
    isShortened ||= isBare;
    if (!part) continue;
    parts.push(`${part}\n\n`);
    size += part.length + 2;
    if (size > budget) break;
  }
  if (size === 0) return undefined;
  const remarks = [
    size > budget ? "(The beginning is left out.)\n" : "",
    isShortened ? "(The output of older steps is left out.)\n" : "",
  ];
  const text = parts.reverse().join("").slice(-budget).toWellFormed().trimEnd();
  return `<earlier_turns>\n${remarks.join("")}${text}\n</earlier_turns>`;
}

/** Returns the words that give a model the turns which it has lost, up to `lastTurn`. */
export function recapOf(history: History, lastTurn: number): string | undefined {
  const turns = earlierTurns(latestFirst(history, lastTurn), MAX_RECAP_CHARACTERS);
  return (
    turns &&
    `You are taking over a conversation with the user. This is its record, which asks nothing of you:\n${turns}`
  );
}
