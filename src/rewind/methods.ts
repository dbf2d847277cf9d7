// Serves rewind and undo.
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Rewinder } from "./rewinder.ts";

export function serveRewind(router: Router, sessions: Sessions, rewinder: Rewinder): void {
  router.handle("rewind.to", ({ session, ...options }) => {
    if (!options.files && !options.conversation) throw new Refusal("Rewind the files, the conversation, or both.");
    return rewinder.rewind(sessions.open(session), options);
  });
  router.handle("rewind.undo", ({ session, apply }) => rewinder.undo(sessions.open(session), apply));
}
