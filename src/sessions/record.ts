// A session's record: everything that is stored of the session apart from its history.
import type { AgentState, Pointer } from "../agents/agent.ts";
import type { TurnEnd } from "../protocol/blocks.ts";
import type { TimedEvent } from "../protocol/events.ts";
import type { CheckedParams } from "../protocol/methods.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import type { Database } from "../store/database.ts";
import { addUsage, NO_USAGE } from "../transcript/reducer.ts";
import { titleAfter } from "../transcript/titles.ts";

export interface Prompt
  extends Omit<CheckedParams<"sessions.prompt">, "session" | "launch" | "name" | "provided" | "paused"> {
  id: string;
  /** A paused prompt stays in the queue until the user sends it. */
  paused?: boolean;
  /** The id of a blob that holds the text of the prompt's mentions. */
  context?: string;
  /** Which of its `attempts` the prompt is, if it is not the first. */
  attempt?: number;
  /** A label for each mention, which the history shows. */
  labels: string[];
}

/** The fields of a record that clients get as they are. Any other field is private to the daemon. */
export const PUBLIC_FIELDS = [
  "id",
  "agent",
  "cwd",
  "preset",
  "name",
  "title",
  "archived",
  "background",
  "unread",
  "turns",
  "lastTurn",
  "turnStartedAt",
  "turnKind",
  "model",
  "provider",
  "autoCompaction",
  "usage",
  "thinking",
  "mode",
  "conversation",
  "unloaded",
  "contextTokens",
  "contextWindow",
  "worktree",
  "recording",
  "sandbox",
  "createdAt",
  "updatedAt",
] as const;

export interface SessionRecord
  extends Pick<SessionInfo, (typeof PUBLIC_FIELDS)[number]>,
    Pick<AgentState, "bookmark" | "totalCost" | "needsRecap" | "advertised"> {
  stopped: boolean;
  /** Every conversation that the agent has had in this session. The agent still lists those that a rewind left behind. */
  pastConversations?: string[];
  /** True when an agent was started, and some of its processes may still be running. */
  spawned: boolean;
  queue: Prompt[];
  /** The ids of the latest prompts that the session took, by which one that is sent twice is recognised. */
  takenIds?: string[];
  /** The roots other than `cwd`. */
  secondary?: string[];
  /** True when the session has no project, and `cwd` is a scratch folder of its own. */
  rootless?: boolean;
  pointer?: Pointer;
  /** The tree in which changes are recorded: `cwd`, or the repository around it. */
  root?: string;
  /** Why the agent is no longer run under an observer. */
  observerObstacle?: string;
  /** What went with the last turn's prompt, which a retry sends again. `model` and `plan` stay only until they have been applied. */
  lastPrompt?: Omit<Prompt, "id" | "text" | "kind" | "attachments" | "steer" | "paused">;
  /** The sessions whose work this one took over, the earliest first. Any of them may have been deleted since. */
  predecessors?: string[];
  /** What the model is to be told with the next prompt. */
  briefing?: string[];
  /** What we know and the agent's session file lacks until the agent next starts: the name, or the model and thinking level. */
  pendingSync?: { name?: boolean; choices?: boolean };
}

/** Where a session works. The pointer belongs here because the agent's session file names the working directory. */
export type Roots = Partial<Pick<SessionRecord, "cwd" | "secondary" | "root" | "rootless" | "pointer" | "worktree">>;

export function newRecord(fields: Pick<SessionRecord, "id" | "agent" | "cwd"> & Partial<SessionRecord>): SessionRecord {
  const now = Date.now();
  const blank = {
    title: "",
    turns: 0,
    unread: false,
    stopped: false,
    spawned: false,
    queue: [],
    preset: "ask" as const,
  };
  return { ...blank, createdAt: now, updatedAt: now, ...fields };
}

/** Returns only the fields that say how a turn ended. */
export function turnEndOf({ outcome, cause, failure, resetsAt }: TurnEnd): TurnEnd {
  return { outcome, cause, failure, resetsAt };
}

/** Returns the record as it is once `event` has happened. */
export function recordAfter(record: SessionRecord, event: TimedEvent): SessionRecord {
  const { at } = event;
  switch (event.type) {
    case "turn_started": {
      const title = titleAfter(record.title, event.prompt);
      return {
        ...record,
        title,
        archived: event.imported ? record.archived : undefined,
        turns: record.turns + 1,
        turnStartedAt: at,
        updatedAt: at,
        stopped: false,
        lastPrompt: undefined,
      };
    }
    case "message_ended": {
      const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = event.usage ?? {};
      const contextTokens =
        input + cacheRead + cacheWrite > 0 ? input + output + cacheRead + cacheWrite : record.contextTokens;
      return {
        ...record,
        contextTokens,
        usage: addUsage(record.usage ?? NO_USAGE, event.usage ?? NO_USAGE),
        model: event.model ?? record.model,
      };
    }
    case "turn_ended":
      return {
        ...record,
        turnStartedAt: undefined,
        lastTurn: turnEndOf(event),
        updatedAt: at,
      };
    default:
      return record;
  }
}

export function saveRecord(db: Database, record: SessionRecord): void {
  const { id, cwd, updatedAt } = record;
  db.run("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?)", id, cwd, updatedAt, JSON.stringify(record));
}

export function loadRecords(db: Database): SessionRecord[] {
  return db.documents("SELECT record AS json FROM sessions");
}
