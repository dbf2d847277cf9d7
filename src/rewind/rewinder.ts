// Rewind, undo and revert. Each is planned from the files as they are at that moment, and can itself be undone.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { TurnKey } from "../changes/change-log.ts";
import { seqOfTurn } from "../changes/session-diff.ts";
import { currentTurn, rootOf, type Tracker } from "../changes/tracker.ts";
import type { Plan } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Session } from "../sessions/session.ts";
import { Actions } from "./actions.ts";
import { placeBefore, replaceTurns } from "./conversation.ts";
import { toPlan } from "./plan.ts";
import { carryOut, type FilePlan, planReversal, type Writer } from "./reversal.ts";
import { announce, brief, stillUnsaved, unknownEffects } from "./telling.ts";

export interface RewindOptions {
  turn: number;
  files: boolean;
  conversation: boolean;
  apply: boolean;
}

export class Rewinder {
  readonly actions: Actions;
  readonly tracker: Tracker;

  constructor(tracker: Tracker) {
    this.tracker = tracker;
    this.actions = new Actions(tracker.log.db);
  }

  async rewind(session: Session, { turn, files, conversation, apply }: RewindOptions): Promise<Plan> {
    const { log } = this.tracker;
    const root = await rootOf(session);
    return session.whileIdle(apply && conversation, () => {
      const { journal } = session.ledger;
      const { agent, capabilities } = session.info();
      const seq = seqOfTurn(session, turn);
      const changes = log.ofTurns(session.id, seq);
      const place = conversation ? placeBefore(session, turn) : undefined;
      const planned = planReversal(log, files ? changes : []);
      const fields = {
        session: session.id,
        title: `Rewind to before turn ${turn}${capabilities.rewindConversation ? "" : ` (files only: ${agent} keeps its conversation)`}`,
        applied: apply,
        uncaptured: files
          ? [...log.gapsOfTurns(session.id, seq), ...stillUnsaved(root, planned), ...unknownEffects(session, turn)]
          : [],
        conversation: conversation ? { removed: journal.turns - turn + 1, restored: 0 } : undefined,
        prompt: journal.promptOf(turn)?.text,
      };
      if (!apply || (!conversation && planned.writes.length === 0)) return toPlan(root, planned, fields);

      const name = `the rewind to before turn ${turn}`;
      const action = this.actions.push(session.id, { name });
      const key = currentTurn(session);
      if (conversation) this.actions.amend(action, { name, shelved: replaceTurns(this.tracker, session, turn, place) });
      const done = this.write(session, planned, { ...key, action, kind: "restore" });
      const plan = toPlan(root, done, fields);

      const remaining = files ? done.conflicts : changes;
      if (conversation)
        brief(session, "The user rewound some later turns. These files keep their changes from them", remaining);
      else brief(session, `The user took back your changes since turn ${turn} in these files`, done.writes);
      return announce(session, plan, `Rewound to before turn ${turn}`);
    });
  }

  async undo(session: Session, apply: boolean): Promise<Plan> {
    const { log } = this.tracker;
    const root = await rootOf(session);
    return session.whileIdle(apply && Boolean(this.actions.last(session.id)?.shelved), () => {
      const last = this.actions.last(session.id);
      if (!last) throw new Refusal("This session has no rewind to undo.");
      const { shelved, merged } = last;
      const { worktree } = session.ledger.record;
      if (merged && !existsSync(worktree?.path ?? "")) {
        throw new Refusal("The merge cannot be undone: its worktree is gone, so the main checkout has the only copy.");
      }
      const removed = shelved ? Math.max(0, session.ledger.journal.turns - shelved.turn + 1) : 0;
      const conversation = shelved && { removed, restored: shelved.count };
      const fields = { session: session.id, title: `Undo ${last.name}`, applied: apply, conversation };
      const planned = planReversal(log, log.ofAction(last.id));
      if (!apply) return toPlan(root, planned, fields);

      const action = this.actions.push(session.id, { name: fields.title });
      this.actions.retire(action);
      const done = this.write(session, planned, { ...currentTurn(session), action, kind: "restore" });
      const left = done.conflicts.map(({ path }) => path);
      log.reinstate(last.id, left);
      const stillMerged =
        merged &&
        Object.fromEntries(Object.entries(merged).filter(([name]) => left.includes(join(worktree?.main ?? "", name))));
      // With a conflict it stays on the stack, so that the copy of that file is still within reach.
      if (left.length > 0) this.actions.amend(last.id, { name: last.name, merged: stillMerged });
      else this.actions.retire(last.id);

      if (shelved) {
        const displaced = replaceTurns(this.tracker, session, shelved.turn, shelved.place, shelved.blocks);
        if (removed > 0)
          this.actions.push(session.id, { name: "the undo that set newer turns aside", shelved: displaced });
      }
      if (!merged) brief(session, "The user undid taking changes back, so these files have them again", done.writes);
      return announce(session, toPlan(root, done, fields), `Undid ${last.name}`);
    });
  }

  /** All or nothing. With `partly`, the plan is for one hunk, which belongs to that turn. */
  async revert(session: Session, name: string, plan: () => FilePlan, partly?: TurnKey): Promise<Plan> {
    const root = await rootOf(session);
    const planned = plan();
    function requireWhole({ conflicts: [conflict] }: FilePlan): void {
      if (conflict) throw new Refusal(`Cannot revert ${name}: ${conflict.reason}. Nothing was changed.`);
    }
    requireWhole(planned);
    const action = this.actions.push(session.id, { name: `the revert of ${name}` });
    const done = this.write(session, planned, {
      ...(partly ?? currentTurn(session)),
      action,
      kind: partly ? "revert" : "restore",
    });
    if (done.writes.length === 0) {
      this.actions.retire(action);
      requireWhole(done);
    }
    brief(session, `The user reverted ${partly ? "part of " : ""}your changes to these files`, done.writes);
    const result = toPlan(root, done, { session: session.id, title: `Revert ${name}`, applied: true });
    return announce(session, result, `Reverted ${name}`);
  }

  write(session: Session, plan: FilePlan, author: Omit<Writer, "keptFolders">): FilePlan {
    const { cwd, root = cwd, worktree, secondary = [] } = session.ledger.record;
    return carryOut(this.tracker, plan, {
      ...author,
      keptFolders: [root, cwd, ...secondary, ...(worktree ? [worktree.main, worktree.origin] : [])],
    });
  }
}
