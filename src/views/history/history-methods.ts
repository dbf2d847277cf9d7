// Serves the methods with which an editor opens a session's history, folds it and reads one of its steps.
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

  /** Runs `work`, which needs the real turns, once the import has replaced any preview. */
  function withLoadedView<T>(session: string, peer: Peer, work: (view: HistoryView) => T): T | Promise<T> {
    viewOf(session, peer);
    return sessions.find(session).afterImport(() => {
      const view = viewOf(session, peer);
      view.endPreview();
      return work(view);
    });
  }

  router.handle("history.open", ({ session: ref, showThinking, width }, peer) => {
    // An older view is dropped first, so that it is not sent the turns that are imported below.
    peer.drop(keyOf(ref));
    const session = sessions.find(ref);
    const tail = session.previewTail();
    if (!tail) session.importNow();
    const view = new HistoryView(session, peer, {
      showThinking,
      showSteps: false,
      width,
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

  router.handle("history.resize", ({ session, width }, peer) => {
    viewOf(session, peer).resize(width);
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

  router.handle("history.foldAll", async ({ session, open }, peer) => {
    await withLoadedView(session, peer, (view) => view.foldAll(open));
    return null;
  });

  router.handle("history.expand", ({ session, what }, peer) =>
    withLoadedView(session, peer, (view) => view.toggle(what === "thinking" ? "showThinking" : "showSteps")),
  );
  router.handle("history.output", ({ session, fold }) => outputOf(db, sessions.find(session), fold));
  router.handle("history.locations", ({ session, fold }) => locationsOf(db, sessions.find(session), fold));

  router.handle("history.reveal", async ({ session, turn }, peer) => {
    await withLoadedView(session, peer, (view) => view.reveal(turn));
    return null;
  });

  router.handle("history.earlier", async ({ session, all }, peer) => {
    await withLoadedView(session, peer, (view) => view.loadEarlier(all));
    return null;
  });
}
