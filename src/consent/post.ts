// What the parts of one session's gate share.
import { mkdirSync } from "node:fs";
import type { Verdict } from "../agents/agent.ts";
import type { TurnKey } from "../changes/change-log.ts";
import { currentTurn } from "../changes/session-roots.ts";
import type { Tracker } from "../changes/tracker.ts";
import type { Editors } from "../editor/editors.ts";
import { tempDir } from "../platform/paths.ts";
import type { SessionEvent } from "../protocol/events.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import { Clerk, type Records } from "./clerk.ts";
import { rejection } from "./feedback.ts";
import { Territory } from "./territory.ts";

export const TURN_OVER: Verdict = {
  allowed: false,
  message: "The turn ended before the user answered. Nothing was changed.",
};

export interface Post {
  session: Session;
  clerk: Clerk;
  tracker: Tracker;
  editors: Editors;
  /** Whether the agent may still act. */
  isActive(): boolean;
  /** The turn that a call shows in, and that its changes count towards. */
  turn(): TurnKey;
}

export function createPost(session: Session, records: Records, tracker: Tracker, editors: Editors): Post {
  const clerk = new Clerk(session, records);
  return { session, clerk, tracker, editors, isActive: () => session.active, turn: () => currentTurn(session) };
}

type ToolUpdate = Omit<Extract<SessionEvent, { type: "tool_updated" }>, "type" | "call">;

export function updateCall({ session, turn }: Post, call: string, fields: ToolUpdate): void {
  // A guest's turn begins only once there is something to show.
  turn();
  session.ledger.add({ type: "tool_updated", call, ...fields });
}

export function reject(post: Post, call: string, subject: string, notes: string, problem?: string): Verdict {
  updateCall(post, call, { status: "rejected", review: notes || undefined });
  // With no note, the model could only guess at another try.
  if (!notes) queueMicrotask(() => void post.session.abort("rejected"));
  return { allowed: false, message: rejection(subject, notes, problem), endsTurn: !notes };
}

export function territoryOf({ session }: Post, resources: string[] = []): Territory {
  const temp = tempDir(session.id);
  mkdirSync(temp, { recursive: true });
  return new Territory({ roots: availableFolders(session.ledger.record), temp, resources, env: session.env });
}
