// Serves blame, and announces changed files.
import type { Router } from "../protocol/methods.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { authorOf } from "./blame.ts";
import type { Tracker } from "./tracker.ts";

export function serveChanges(router: Router, sessions: Sessions, tracker: Tracker): void {
  router.handle("blame.line", ({ path, line, text }) => {
    const change = authorOf(tracker.log, path, line, text);
    if (!change) return null;
    const { session, turn, seq, at, uncertain = false } = change;
    const { journal } = sessions.find(session).ledger;
    return {
      session,
      turn,
      at,
      uncertain,
      prompt: journal.promptAt(seq),
      rewound: journal.promptOf(turn)?.seq !== seq,
    };
  });

  tracker.on("changed", (changed) => router.broadcast("files.changed", changed));
}
