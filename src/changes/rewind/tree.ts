// Moves a conversation to any turn in the agent's session file, on this branch or another.

import { requireRewinding } from "../../agents/drivers.ts";
import type { Progress } from "../../platform/slices.ts";
import type { Plan } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { CheckedParams } from "../../protocol/methods.ts";
import type { Session } from "../../sessions/session.ts";
import { seqOfTurn } from "../session-diff.ts";
import { currentTurn, rootOf } from "../session-roots.ts";
import { replaceTurns } from "./conversation.ts";
import { announce, tellModelAboutFiles, unknownEffects } from "./notices.ts";
import { toPlan } from "./plan.ts";
import type { Rewinder } from "./rewinder.ts";

const OTHER_BRANCH = { reason: "what the turns that return had changed: their files are not brought back" };

export async function goTo(
  rewinder: Rewinder,
  session: Session,
  options: CheckedParams<"tree.go">,
  progress: Progress,
): Promise<Plan> {
  const { node, files, summarize, apply, launch } = options;
  const { tracker } = rewinder;
  const { saved } = session.driver;
  const root = await rootOf(session);

  return session.exclusively("moving in the tree", async () => {
    const { agent, pointer } = session.record;
    requireRewinding(agent, "branch");
    if (!pointer) throw new Refusal("This session has no turn yet.");
    const marks = session.history.prompts().map(({ mark }) => mark);
    const { kept, events, from, to } = saved.route(pointer.ref, node, marks);
    const conversation = {
      removed: marks.length - kept,
      restored: events.filter(({ type }) => type === "turn_started").length,
    };
    if (conversation.removed + conversation.restored === 0)
      throw new Refusal("The conversation is at that turn already.");

    const seq = conversation.removed > 0 ? seqOfTurn(session, kept + 1) : Number.MAX_SAFE_INTEGER;
    const planFiles = async () =>
      files ? rewinder.planSince(session, seq, { progress }) : { writes: [], conflicts: [] };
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
    if (!apply) return toPlan(root, await planFiles(), fields);

    session.requireNoOtherWriter();
    // When a summary is wanted, the agent makes the move itself.
    const summary =
      summarize && conversation.removed > 0
        ? await session.withAgent(launch, (live) => live.summarizeTo(to))
        : undefined;
    await session.releaseAgent();
    const standing = files ? undefined : await tracker.log.ofTurns(session.id, seq);
    const replacement = { turn: kept + 1, place: summary === undefined ? to : undefined };
    const done = await rewinder.transactions
      .run(session, {
        name: "the move in the tree",
        plan: await planFiles(),
        author: { ...currentTurn(session), kind: "restore" },
        movesConversation: true,
        progress,
        finish: (_, commit) =>
          replaceTurns(tracker, session, replacement, (shelved) => commit({ shelved: { ...shelved, place: from } })),
      })
      .catch((error) => {
        if (summary !== undefined) saved.moveTo(pointer.ref, from);
        throw error;
      });
    session.importTurns(events);
    if (summary) session.addNotice("info", `With this move, the model was given a summary of what it left: ${summary}`);
    tellModelAboutFiles(
      session,
      "The user left some turns behind. These files keep their changes from them",
      standing ?? done.conflicts,
    );
    return announce(session, await toPlan(root, done, fields), "Moved in the tree");
  });
}
