// Moves a conversation to any turn of the agent's own record, on this branch or another.

import { driverOf, requireRewinding } from "../agents/drivers.ts";
import { seqOfTurn } from "../changes/session-diff.ts";
import { currentTurn, rootOf } from "../changes/tracker.ts";
import type { Plan } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import type { CheckedParams } from "../protocol/methods.ts";
import type { Session } from "../sessions/session.ts";
import { replaceTurns } from "./conversation.ts";
import { toPlan } from "./plan.ts";
import { planReversal } from "./reversal.ts";
import type { Rewinder } from "./rewinder.ts";
import { announce, brief, unknownEffects } from "./telling.ts";

const OTHER_BRANCH = { reason: "what the turns that return had changed: their files are not brought back" };

export async function goTo(rewinder: Rewinder, session: Session, options: CheckedParams<"tree.go">): Promise<Plan> {
  const { node, files, summarize, apply, launch } = options;
  const { tracker, actions } = rewinder;
  const { ledger } = session;
  const root = await rootOf(session);

  return session.exclusively("moving in the tree", async () => {
    const { agent, pointer } = ledger.record;
    requireRewinding(agent, "branch");
    if (!pointer) throw new Refusal("This session has no turn yet.");
    const marks = ledger.journal.prompts().map(({ mark }) => mark);
    const { kept, events, from, to } = driverOf(agent).saved.route(pointer.ref, node, marks);
    const conversation = {
      removed: marks.length - kept,
      restored: events.filter(({ type }) => type === "turn_started").length,
    };
    if (conversation.removed + conversation.restored === 0)
      throw new Refusal("The conversation is at that turn already.");

    const seq = conversation.removed > 0 ? seqOfTurn(session, kept + 1) : Number.MAX_SAFE_INTEGER;
    const changes = tracker.log.ofTurns(session.id, seq);
    const gaps = [
      ...tracker.log.gapsOfTurns(session.id, seq),
      ...unknownEffects(session, kept + 1),
      ...(conversation.restored > 0 ? [OTHER_BRANCH] : []),
    ];
    const fields = {
      session: session.id,
      title: "Move in the tree",
      applied: apply,
      conversation,
      uncaptured: files ? gaps : [],
    };
    if (!apply) return toPlan(root, planReversal(tracker.log, files ? changes : []), fields);

    session.requireOwnRecord();
    // The agent then makes the move itself.
    const summary =
      summarize && conversation.removed > 0
        ? await session.withAgent(launch, (live) => live.summarizeTo(to))
        : undefined;
    await session.releaseAgent();
    const key = currentTurn(session);
    const shelved = replaceTurns(tracker, session, kept + 1, summary === undefined ? to : undefined);
    const action = actions.push(session.id, { name: "the move in the tree", shelved: { ...shelved, place: from } });
    ledger.import(events);
    if (summary)
      ledger.add({
        type: "notice",
        level: "info",
        text: `With this move, the model was given a summary of what it left: ${summary}`,
      });
    const done = rewinder.write(session, planReversal(tracker.log, files ? changes : []), {
      ...key,
      action,
      kind: "restore",
    });
    brief(
      session,
      "The user left some turns behind. These files keep their changes from them",
      files ? done.conflicts : changes,
    );
    return announce(session, toPlan(root, done, fields), "Moved in the tree");
  });
}
