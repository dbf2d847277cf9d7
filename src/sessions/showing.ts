import type { Session } from "./session.ts";

/** How often we look whether the agent has gone on in its own terminal. */
const FOLLOW_MS = 1000;

/** Marks a session as read and keeps it up to date, until the returned function is called. */
export function startShowing(session: Session): () => void {
  session.viewers++;
  const following = setInterval(() => session.catchUp(), FOLLOW_MS);
  if (session.ledger.record.unread) session.ledger.update({ unread: false });
  return () => {
    session.viewers--;
    clearInterval(following);
  };
}
