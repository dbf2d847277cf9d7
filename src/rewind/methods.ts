// Serves rewind, undo and the tree.
import { driverOf, requireRewinding } from "../agents/drivers.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Rewinder } from "./rewinder.ts";
import { goTo } from "./tree.ts";

export function serveRewind(router: Router, sessions: Sessions, rewinder: Rewinder): void {
  router.handle("rewind.to", ({ session: ref, ...options }) => {
    if (!options.files && !options.conversation) throw new Refusal("Rewind the files, the conversation, or both.");
    const session = sessions.open(ref);
    const { agent, capabilities } = session.info();
    if (!options.files) requireRewinding(agent, "rewind");
    return rewinder.rewind(session, {
      ...options,
      conversation: options.conversation && capabilities.rewindConversation,
    });
  });
  router.handle("tree.list", ({ session }) => {
    const { agent, pointer } = sessions.open(session).ledger.record;
    requireRewinding(agent, "branch");
    return pointer ? driverOf(agent).saved.tree(pointer.ref) : [];
  });
  router.handle("tree.go", (options) => goTo(rewinder, sessions.open(options.session), options));
  router.handle("rewind.undo", ({ session, apply }) => rewinder.undo(sessions.open(session), apply));
}
