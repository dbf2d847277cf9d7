// Serves the methods by which editors report their state, reply to calls and ask for merges.
import type { Tracker } from "../changes/tracker.ts";
import type { Router } from "../protocol/methods.ts";
import type { Requests } from "../sessions/requests.ts";
import type { Editors } from "./editors.ts";
import { Merges } from "./merges.ts";

export function serveEditors(router: Router, editors: Editors, requests: Requests, tracker: Tracker): void {
  const merges = new Merges(editors, requests);

  router.handle("editor.report", ({ state }, peer) => {
    editors.report(peer, state);
    return null;
  });
  router.handle("editor.reply", ({ call, result, error }, peer) => {
    editors.ofPeer(peer).replied(call, result, error);
    return null;
  });
  router.handle("editor.merge", ({ path, session }, peer) =>
    merges.merge(editors.ofPeer(peer), path, session).then(() => null),
  );
  router.handle("editor.touched", ({ path, wrote, modifiedAt }) => {
    tracker.editorTouched(path, wrote, modifiedAt);
    return null;
  });
}
