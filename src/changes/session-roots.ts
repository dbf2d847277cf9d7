// Finds the turn that a session's changes are attributed to, and the folders in which they are recorded.
import { isInside } from "../platform/paths.ts";
import { availableFolders } from "../sessions/roots.ts";
import type { Session } from "../sessions/session.ts";
import type { TurnKey } from "./change-log.ts";
import { projectRoot } from "./snapshots/project.ts";

export function currentTurn(session: Session): TurnKey {
  const { history } = session;
  return { session: session.id, turn: history.turns, seq: history.promptOf(history.turns)?.seq ?? 0 };
}

/**
 * Returns the folder that a session's paths are relative to. It is fixed at first use, in case a repository appears.
 */
export async function rootOf(session: Session): Promise<string> {
  const { cwd, rootless } = session.record;
  const root = session.record.root ?? (rootless ? cwd : await projectRoot(cwd));
  if (!session.record.root) session.setRoots({ root });
  return root;
}

/** Lists the folders in which changes are recorded. None is inside another, which would record its changes twice. */
export async function recordedFolders(session: Session): Promise<string[]> {
  const folders = [...new Set([await rootOf(session), ...availableFolders(session.record).slice(1)])];
  return folders.filter((folder) => !folders.some((other) => other !== folder && isInside(other, folder)));
}
