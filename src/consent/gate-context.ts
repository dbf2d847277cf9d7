// Defines the context that every decision of one session's gate needs. `gate.ts` builds it.
import { mkdirSync } from "node:fs";
import type { Verdict } from "../agents/agent.ts";
import type { TurnKey } from "../changes/change-log.ts";
import type { Tracker } from "../changes/tracker.ts";
import type { Editors } from "../editor/editors.ts";
import { tempDir } from "../platform/paths.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { CallUpdate, Session } from "../sessions/session.ts";
import { rejection } from "./feedback.ts";
import type { SessionNetwork } from "./network/session-network.ts";
import type { NewSettings } from "./new-settings.ts";
import { PathPolicy } from "./path-policy.ts";
import type { Permissions } from "./permissions.ts";

export const TURN_OVER: Verdict = {
  allowed: false,
  message: "The turn ended before the user answered. Nothing was changed.",
};

export interface GateContext {
  session: Session;
  permissions: Permissions;
  tracker: Tracker;
  editors: Editors;
  newSettings: NewSettings;
  /** Returns the session's private network, which starts nothing until it is joined. */
  network(): SessionNetwork;
  /** Whether the agent may still act. */
  isActive(): boolean;
  /** Returns the turn in which a call is shown, and to which its changes are attributed. */
  turn(): TurnKey;
}

/** Changes how a call shows in the history. */
export function updateCall({ session, turn }: GateContext, call: string, fields: CallUpdate): void {
  // A guest's turn begins only once there is something to show.
  turn();
  session.updateCall(call, fields);
}

export const ONLY_READS: Verdict = { allowed: false, message: "Refused, because this task may only read the project." };

export function reject(context: GateContext, call: string, subject: string, notes: string, problem?: string): Verdict {
  updateCall(context, call, { status: "rejected", review: notes || undefined });
  // A rejection with no note ends the turn, because the model could only guess at what to try next.
  if (!notes) queueMicrotask(() => void context.session.abort("rejected"));
  return { allowed: false, message: rejection(subject, notes, problem), endsTurn: !notes };
}

export function pathPolicyOf({ session }: GateContext, resources: string[] = []): PathPolicy {
  const temp = tempDir(session.id);
  mkdirSync(temp, { recursive: true });
  return new PathPolicy({ roots: availableFolders(session.record), temp, resources, env: session.env });
}
