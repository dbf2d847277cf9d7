// The turn that a session's changes count towards, and the folders in which they are recorded.
import { isInside } from "../platform/paths.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import type { TurnKey } from "./change-log.ts";
import { projectRoot } from "./snapshots/project.ts";

export function currentTurn(session: Session): TurnKey {
  const { history } = session;
  return { session: session.id, turn: history.turns, seq: history.promptOf(history.turns)?.seq ?? 0 };
}

/** The root is fixed at first use, so that a session's paths keep their meaning when a repository comes or goes. */
export async function rootOf(session: Session): Promise<string> {
  const { cwd, rootless } = session.record;
  const root = session.record.root ?? (rootless ? cwd : await projectRoot(cwd));
  if (!session.record.root) session.setRoots({ root });
  return root;
}

/** None of them is inside another, where its changes would be recorded twice. */
export async function recordedFolders(session: Session): Promise<string[]> {
  const folders = [...new Set([await rootOf(session), ...availableFolders(session.record).slice(1)])];
  return folders.filter((folder) => !folders.some((other) => other !== folder && isInside(other, folder)));
}
