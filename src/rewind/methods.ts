// Serves rewind, undo and the tree.
import { driverOf } from "../agents/drivers.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Rewinder } from "./rewinder.ts";
import { goTo } from "./tree.ts";

export function serveRewind(router: Router, sessions: Sessions, rewinder: Rewinder): void {
  router.handle("rewind.to", ({ session, ...options }) => {
    if (!options.files && !options.conversation) throw new Refusal("Rewind the files, the conversation, or both.");
    return rewinder.rewind(sessions.open(session), options);
  });
  router.handle("tree.list", ({ session }) => {
    const { agent, pointer } = sessions.open(session).ledger.record;
    return pointer ? driverOf(agent).saved.tree(pointer.ref) : [];
  });
  router.handle("tree.go", (options) => goTo(rewinder, sessions.open(options.session), options));
  router.handle("rewind.undo", ({ session, apply }) => rewinder.undo(sessions.open(session), apply));
}
