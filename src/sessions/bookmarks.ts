// Goes back in a conversation that the agent keeps to itself. Nothing of the agent's is changed: its next process
// either forks the conversation at a bookmark, or starts a new one that is given a recap of the kept turns.
import type { Bookmark, Place } from "../agents/agent.ts";
import type { Block, Mark } from "../protocol/blocks.ts";
import { blocksToMarkdown } from "../transcript/markdown-export.ts";
import type { SessionRecord } from "./record.ts";

const MAX_RECAP_CHARACTERS = 200_000;

type Resume = NonNullable<Place["resume"]>;

/** Returns the mark to store with a turn that begins now, if the agent can later fork at this point. */
export function markOfBookmark({ bookmark }: SessionRecord): Mark | undefined {
  return bookmark?.after ? JSON.stringify(bookmark) : undefined;
}

/** Returns the state from which the agent goes on as it was before a turn that has this mark. */
export function resumeBefore(turn: number, mark: Mark | undefined): Resume {
  const bookmark: Bookmark | undefined = typeof mark === "string" ? JSON.parse(mark) : undefined;
  return { bookmark, needsRecap: !bookmark && turn > 1 };
}

/** Returns all four fields, so that those which are absent also replace the record's. */
export function resumeOf({ conversation, bookmark, totalCost, needsRecap }: Resume): Resume {
  return { conversation, bookmark, totalCost, needsRecap };
}

/** Returns the state from which a fork of the session goes on. */
export function resumeOfFork({ conversation, bookmark, totalCost, needsRecap }: SessionRecord): Resume {
  return { bookmark: bookmark ?? (conversation ? { conversation, totalCost } : undefined), needsRecap };
}

/** Returns the words that give a model the turns which it has lost. Of a long history, only the end fits. */
export function recapOf(blocks: Block[]): string | undefined {
  const whole = blocksToMarkdown(blocks.filter(({ kind }) => kind !== "thinking" && kind !== "notice"));
  const cut = whole.length > MAX_RECAP_CHARACTERS ? "Its beginning is left out. " : "";
  const lead = `You are taking over a conversation with the user. ${cut}This is its record, which asks nothing of you:`;
  return whole ? `${lead}\n<earlier_turns>\n${whole.slice(-MAX_RECAP_CHARACTERS)}\n</earlier_turns>` : undefined;
}
