// Goes back in a conversation that the agent keeps to itself. Nothing of the agent's is changed: its next process
// either forks the conversation at a bookmark, or starts a new one that is given a recap of the kept turns.
import type { Bookmark, Place } from "../agents/agent.ts";
import type { Mark } from "../protocol/blocks.ts";
import type { SessionRecord } from "./record.ts";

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
