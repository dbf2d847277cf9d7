// What is stored of a session, apart from its transcript.
import type { Pointer } from "../agents/agent.ts";
import type { TimedEvent } from "../protocol/events.ts";
import type { CheckedParams } from "../protocol/methods.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import type { Database } from "../store/database.ts";
import { headline } from "../transcript/lines.ts";
import { addUsage, NO_USAGE } from "../transcript/reducer.ts";
import type { Presence } from "./info.ts";

export interface Prompt extends Omit<CheckedParams<"sessions.prompt">, "session" | "launch" | "name" | "provided"> {
  id: string;
  /** A blob with the text of its mentions, and a label for each. */
  context?: string;
  labels: string[];
}

export interface SessionRecord
  extends Omit<SessionInfo, keyof Presence | "roots" | "status" | "overlaps" | "queue" | "file"> {
  stopped: boolean;
  /** Its agent may have left processes behind. */
  spawned: boolean;
  queue: Prompt[];
  secondary?: string[];
  /** `cwd` is no root, but a folder of its own. */
  rootless?: boolean;
  pointer?: Pointer;
  /** The tree in which its changes are tracked: `cwd`, or the repository around it. */
  root?: string;
  /** Why its agent is no longer run under an observer. */
  obstruction?: string;
  /** What the agent is told with the next prompt. */
  briefing?: string[];
  /** What the agent's own record lacks until the agent next starts: the name, or the model and thinking level. */
  untold?: { name?: boolean; choices?: boolean };
}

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

export function titleOf(prompt: string): string {
  return headline(prompt, 100);
}

/** The record once `event` has happened. */
export function recordAfter(record: SessionRecord, event: TimedEvent): SessionRecord {
  const { at } = event;
  switch (event.type) {
    case "turn_started": {
      const title = record.title || titleOf(event.prompt);
      return { ...record, title, turns: record.turns + 1, turnStartedAt: at, updatedAt: at, stopped: false };
    }
    case "message_ended": {
      const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = event.usage ?? {};
      const contextTokens = input + output + cacheRead + cacheWrite || record.contextTokens;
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
        lastTurn: { outcome: event.outcome, cause: event.cause },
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
