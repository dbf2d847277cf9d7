// Serves history views.
import { Refusal } from "../../protocol/errors.ts";
import type { Peer, Router } from "../../protocol/methods.ts";
import { wholeText } from "../../sessions/excerpts.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Database } from "../../store/database.ts";
import { locationsOf, outputOf } from "./steps.ts";
import { HistoryView } from "./view.ts";

export function serveHistory(
  router: Router,
  sessions: Sessions,
  db: Database,
  onShown: (peer: Peer, session: string) => void,
): void {
  const keyOf = (session: string) => `history:${sessions.find(session).id}`;

  function viewOf(session: string, peer: Peer): HistoryView {
    const view = peer.held(keyOf(session));
    if (view instanceof HistoryView) return view;
    throw new Refusal("This connection has no history open for that session. Call history.open first.");
  }

  /** For what needs the real turns, and cannot wait for a preview to end. */
  function loadedViewOf(session: string, peer: Peer): HistoryView {
    const view = viewOf(session, peer);
    sessions.open(session);
    view.endPreview();
    return view;
  }

  router.handle("history.open", ({ session: ref, showThinking }, peer) => {
    // First, so that an older view is not sent what catching up imports.
    peer.drop(keyOf(ref));
    const session = sessions.find(ref);
    const tail = session.previewTail();
    if (!tail) session.importNow();
    const view = new HistoryView(session, peer, {
      showThinking,
      showSteps: false,
      whole: (excerpt) => wholeText(db, excerpt),
    });
    peer.hold(keyOf(ref), view);
    onShown(peer, session.id);
    return { session: session.info(), lines: tail ? view.preview(tail) : view.load() };
  });

  router.handle("history.close", ({ session }, peer) => {
    peer.drop(keyOf(session));
    return null;
  });

  router.handle("history.show", ({ session, shown }, peer) => {
    viewOf(session, peer).show(shown);
    if (shown) onShown(peer, sessions.find(session).id);
    return null;
  });

  router.handle("history.fold", ({ session, fold, open }, peer) => {
    viewOf(session, peer).fold(fold, open);
    return null;
  });

  router.handle("history.expand", ({ session, what }, peer) =>
    loadedViewOf(session, peer).toggle(what === "thinking" ? "showThinking" : "showSteps"),
  );
  router.handle("history.output", ({ session, fold }) => outputOf(db, sessions.find(session), fold));
  router.handle("history.locations", ({ session, fold }) => locationsOf(db, sessions.find(session), fold));

  router.handle("history.reveal", ({ session, turn }, peer) => {
    loadedViewOf(session, peer).reveal(turn);
    return null;
  });

  router.handle("history.earlier", ({ session, all }, peer) => {
    loadedViewOf(session, peer).loadEarlier(all);
    return null;
  });
}
