// Keeps a session up to date while a client looks at it.
import { availableFolders } from "./roots.ts";
import type { Session } from "./session.ts";

/** How often we check whether the agent has gone on in its own terminal, and whether a root has come or gone. */
const FOLLOW_MS = 500;

/** Keeps a session up to date until the returned function is called. */
export function startFollowing(session: Session): () => void {
  let available = availableFolders(session.record).length;
  const following = setInterval(() => {
    const before = available;
    available = availableFolders(session.record).length;
    if (available !== before) session.notifyChanged();
    void session.importEverything();
  }, FOLLOW_MS);
  return () => clearInterval(following);
}

/** Keeps a session up to date and marked as read until the returned function is called. */
export function startShowing(session: Session): () => void {
  const [hide, stopFollowing] = [session.markShown(), startFollowing(session)];
  return () => {
    hide();
    stopFollowing();
  };
}
