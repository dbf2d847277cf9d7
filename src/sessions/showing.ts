import { availableFolders } from "./roots.ts";
import type { Session } from "./session.ts";

/** How often we look whether the agent has gone on in its own terminal, and whether a root has come or gone. */
const FOLLOW_MS = 500;

/** Keeps a session up to date, until the returned function is called. */
export function startFollowing(session: Session): () => void {
  let available = availableFolders(session.ledger.record).length;
  const following = setInterval(() => {
    const before = available;
    available = availableFolders(session.ledger.record).length;
    if (available !== before) session.announce();
    void session.caughtUp();
  }, FOLLOW_MS);
  return () => clearInterval(following);
}

/** The same, and it counts as read meanwhile. */
export function startShowing(session: Session): () => void {
  session.viewers++;
  const stopFollowing = startFollowing(session);
  if (session.ledger.record.unread) session.ledger.update({ unread: false });
  return () => {
    session.viewers--;
    stopFollowing();
  };
}
