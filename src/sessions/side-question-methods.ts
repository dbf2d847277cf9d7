// Serves side questions. Each is answered in a background session that is given the conversation as text, so the
// session's own agent is never disturbed and its saved conversation never changes.
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Database } from "../store/database.ts";
import { MarkdownStream } from "../transcript/markdown.ts";
import { askAside } from "./aside.ts";
import { earlierTurns, latestFirstOfAll } from "./recap.ts";
import { predecessorsOf } from "./recovery/handoff.ts";
import type { Session } from "./session.ts";
import type { Sessions } from "./sessions.ts";

const MAX_CONVERSATION_CHARACTERS = 100_000;
const INSTRUCTIONS =
  "The user has a side question about a conversation with a coding agent. Answer it briefly. You may read the project, but you cannot change anything, and you must not go on with the conversation's task.";

export function serveSideQuestions(router: Router, sessions: Sessions, db: Database): void {
  const keyOf = ({ id }: Session) => `side-question:${id}`;

  function contextOf(session: Session, question: string): string {
    const blocks = latestFirstOfAll([...predecessorsOf(sessions, session), session]);
    const parts = [
      earlierTurns(blocks, MAX_CONVERSATION_CHARACTERS) ?? "The conversation has not begun.",
      session.record.turnStartedAt !== undefined && "Its last turn is still running.",
      `The question:\n${question}`,
    ];
    return `\n\n${parts.filter(Boolean).join("\n\n")}`;
  }

  router.handle("sessions.ask", async ({ session: ref, question, width, launch }, peer) => {
    const session = sessions.find(ref);
    const cancelling = new AbortController();
    peer.hold(keyOf(session), { close: () => cancelling.abort(new Refusal("The question was cancelled.")) });
    await session.importEverything();
    await session.load(launch);
    cancelling.signal.throwIfAborted();
    const context = db.putBlob(Buffer.from(contextOf(session, question)));
    const answer = await askAside(sessions, session, INSTRUCTIONS, { launch, context, signal: cancelling.signal });
    const lines = width ? new MarkdownStream(width).append(`${answer}\n`).lines : undefined;
    return { session: session.id, answer, lines };
  });

  router.handle("sessions.cancelAsk", ({ session }, peer) => {
    peer.drop(keyOf(sessions.find(session)));
    return null;
  });
}
