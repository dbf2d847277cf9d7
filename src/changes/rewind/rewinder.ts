// Carries out rewind, undo and revert. Each is planned from the files as they are now, and can itself be undone.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { isInside, nameIn } from "../../platform/paths.ts";
import type { Progress } from "../../platform/slices.ts";
import type { PromptBlock } from "../../protocol/blocks.ts";
import type { Plan } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import { counted } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import { toUnsent } from "../../sessions/typed-text.ts";
import type { Change, TurnKey } from "../change-log.ts";
import { spellingsOf } from "../files.ts";
import { seqOfTurn } from "../session-diff.ts";
import { currentTurn, rootOf } from "../session-roots.ts";
import type { Tracker } from "../tracker.ts";
import { type Action, Actions, type Shelved } from "./actions.ts";
import { placeBefore, replaceTurns } from "./conversation.ts";
import { describeMove, reversalOf } from "./head-moves.ts";
import { announce, stillUnsaved, tellModelAboutFiles, unknownEffects } from "./notices.ts";
import { toPlan } from "./plan.ts";
import { type Conflict, type FilePlan, planReversal, type ReversalOptions } from "./reversal.ts";
import { Transactions } from "./transactions.ts";

/** Without `apply`, the work is only previewed. */
export interface RunOptions {
  apply: boolean;
  progress?: Progress;
}

export interface RewindOptions extends RunOptions {
  turn: number;
  files: boolean;
  conversation: boolean;
}

export class Rewinder {
  readonly actions: Actions;
  readonly tracker: Tracker;
  readonly transactions: Transactions;

  constructor(tracker: Tracker) {
    this.tracker = tracker;
    this.actions = new Actions(tracker.log.db);
    this.transactions = new Transactions(tracker, this.actions);
  }

  /** Plans to take back the session's changes from the prompt `seq` on, with what its background jobs wrote so far. */
  async planSince(
    session: Session,
    seq: number,
    options: ReversalOptions,
    choose = (all: Change[]) => all,
  ): Promise<FilePlan> {
    await this.tracker.catchUp(session);
    const root = await rootOf(session);
    const gaps = this.tracker.log.gapsSince(session.id, seq).map((gap) => ({ ...gap, path: join(root, gap.path) }));
    const changes = choose(await this.tracker.log.toTakeBack(session.id, seq));
    return planReversal(this.tracker.log, changes, {
      ...options,
      root,
      gaps: options.evenUncertain ? undefined : gaps,
    });
  }

  async rewind(session: Session, { turn, files, conversation, apply, progress }: RewindOptions): Promise<Plan> {
    const { log } = this.tracker;
    const root = await rootOf(session);
    if (apply && conversation) session.requireNoOtherWriter();
    return session.betweenTurns(apply && "rewinding", async () => {
      const { history } = session;
      const { agent, capabilities } = session.info();
      const seq = seqOfTurn(session, turn);
      // The agent is ended first, because it may still add to its session file as it exits.
      if (apply && conversation) await session.prepareToMove();
      const place = conversation ? placeBefore(session, turn) : undefined;
      const plan = files ? await this.planSince(session, seq, { progress }) : { writes: [], conflicts: [] };
      const fields = {
        session: session.id,
        title: `Rewind to before turn ${turn}${capabilities.rewindConversation ? "" : ` (files only: ${agent} keeps its conversation)`}`,
        applied: apply,
        uncaptured: files
          ? [...log.gapsOfTurns(session.id, seq), ...stillUnsaved(root, plan), ...unknownEffects(session, turn)]
          : [],
        conversation: conversation
          ? { removed: history.turns - turn + 1, restored: 0, afresh: place?.resume?.needsRecap || undefined }
          : undefined,
        ...returnedPrompt(history.promptOf(turn)),
      };
      if (!apply || (!conversation && plan.writes.length === 0)) return toPlan(root, plan, fields);

      const standing = files ? undefined : await log.ofTurns(session.id, seq);
      const done = await this.transactions.run(session, {
        name: `the rewind to before turn ${turn}`,
        plan,
        author: { ...currentTurn(session), kind: "restore" },
        movesConversation: conversation,
        progress,
        finish: conversation
          ? (_, commit) => replaceTurns(this.tracker, session, { turn, place }, (shelved) => commit({ shelved }))
          : undefined,
      });
      if (conversation)
        tellModelAboutFiles(
          session,
          "The user rewound some later turns. These files keep their changes from them",
          standing ?? done.conflicts,
        );
      else
        tellModelAboutFiles(session, `The user took back your changes since turn ${turn} in these files`, done.writes);
      return announce(session, await toPlan(root, done, fields), `Rewound to before turn ${turn}`);
    });
  }

  async undo(session: Session, { apply, progress }: RunOptions): Promise<Plan> {
    const { log } = this.tracker;
    const root = await rootOf(session);
    if (apply && this.actions.last(session.id)?.shelved) session.requireNoOtherWriter();
    return session.betweenTurns(apply && "undoing", async () => {
      const last = this.actions.last(session.id);
      if (!last) throw new Refusal("This session has no rewind to undo.");
      const { shelved, merged, update } = last;
      const { worktree } = session.record;
      if (merged && !existsSync(worktree?.path ?? "")) {
        if (update) throw new Refusal("The update cannot be undone, because its worktree is gone.");
        throw new Refusal("The merge cannot be undone: its worktree is gone, so the main checkout has the only copy.");
      }
      const removed = shelved ? Math.max(0, session.history.turns - shelved.turn + 1) : 0;
      const conversation = shelved && { removed, restored: shelved.count };
      const fields = { session: session.id, title: `Undo ${last.name}`, applied: apply, conversation };
      await this.tracker.catchUp(session);
      const plan = await planReversal(log, await log.ofAction(last.id), { progress });
      const moves = await reversalOf(last.moves ?? [], last.name);
      const notes = moves.slice(-1).map(describeMove);
      if (!apply) return toPlan(root, plan, fields, { notes });

      if (shelved) await session.releaseAgent();
      const done = await this.transactions.run(session, {
        name: `the undoing of ${last.name}`,
        plan,
        author: { ...currentTurn(session), kind: "restore" },
        movesConversation: Boolean(shelved),
        moves,
        undoes: last.id,
        progress,
        finish: ({ conflicts }, commit) => {
          const settle = (displaced?: Shelved) => {
            this.actions.retire(commit());
            this.recordUndo(last, conflicts, (update ? worktree?.path : worktree?.main) ?? "");
            if (removed > 0)
              this.actions.push(session.id, { name: "the undo that set newer turns aside", shelved: displaced });
          };
          if (!shelved) return log.db.transaction(settle);
          const { turn, place, blocks: restored } = shelved;
          return replaceTurns(this.tracker, session, { turn, place, restored }, settle);
        },
      });
      if (update) tellModelAboutFiles(session, "The user undid the update from the main checkout", done.writes);
      else if (!merged)
        tellModelAboutFiles(session, "The user undid taking changes back, so these files have them again", done.writes);
      return announce(session, await toPlan(root, done, fields, { notes }), `Undid ${last.name}`);
    });
  }

  /** Takes an action off its stack once its files are back. `root` is the checkout that it wrote to, if it is a merge. */
  recordUndo(
    { id, name, merged, update, fromHost }: Action & { id: number },
    conflicts: Conflict[],
    root: string,
  ): void {
    const left = conflicts.map(({ path }) => path);
    const isLeft = ([file]: [string, unknown]) => left.includes(join(root, file));
    const stillMerged = merged && Object.fromEntries(Object.entries(merged).filter(isLeft));
    // After a conflict the action stays on the stack, so that the copy of that file is still within reach.
    if (left.length > 0) this.actions.commit(id, { name, merged: stillMerged, update, fromHost });
    else this.actions.retire(id);
  }

  /** Takes back all that the session changed in these files and folders. With a conflict in any, it changes none. */
  async revertPaths(session: Session, given: string[], { apply, progress }: RunOptions): Promise<Plan> {
    const root = await rootOf(session);
    let paths: string[] = [];
    function choose(all: Change[]): Change[] {
      paths = given.map(spellingsOf).map((spellings) => {
        const changed = spellings.find((path) => all.some((change) => isInside(path, change.path)));
        if (changed) return changed;
        const name = nameIn(root, spellings.at(-1) as string) || ".";
        throw new Refusal(`This session has no change to ${name} that could be reverted.`);
      });
      return withRenames(all, (file) => paths.some((path) => isInside(path, file)));
    }
    const plan = await this.planSince(session, 0, { evenUncertain: true, progress }, choose);
    const name = paths.length === 1 ? nameIn(root, paths[0] as string) || "." : counted(paths.length, "path");
    if (apply && plan.conflicts.length === 0) return this.revert(session, name, plan, { progress });
    const writes = plan.conflicts.length > 0 ? [] : plan.writes;
    return toPlan(root, { ...plan, writes }, { session: session.id, title: `Revert ${name}`, applied: false });
  }

  /** Applies a revert's plan completely or not at all. With `partOf`, the plan is for one hunk of that turn. */
  async revert(
    session: Session,
    name: string,
    plan: FilePlan,
    { partOf, progress }: { partOf?: TurnKey; progress?: Progress } = {},
  ): Promise<Plan> {
    const root = await rootOf(session);
    const [conflict] = plan.conflicts;
    if (conflict) throw new Refusal(`Cannot revert ${name}: ${conflict.reason}. Nothing was changed.`);
    const done = await this.transactions.run(session, {
      name: `the revert of ${name}`,
      plan,
      author: { ...(partOf ?? currentTurn(session)), kind: partOf ? "revert" : "restore" },
      needsEveryFile: true,
      progress,
    });
    tellModelAboutFiles(
      session,
      `The user reverted ${partOf ? "part of " : ""}your changes to these files`,
      done.writes,
    );
    const result = await toPlan(root, done, { session: session.id, title: `Revert ${name}`, applied: true });
    return announce(session, result, `Reverted ${name}`);
  }
}

/** Selects the changes of the chosen files, and of every name that those files have had or were given. */
function withRenames(changes: Change[], isChosen: (path: string) => boolean): Change[] {
  const paths = new Set(changes.map(({ path }) => path).filter(isChosen));
  const renames = changes.filter(({ origin }) => origin !== undefined);
  for (let known = 0; known < paths.size; ) {
    known = paths.size;
    for (const { path, origin = path } of renames)
      if (paths.has(path) || paths.has(origin)) paths.add(path).add(origin);
  }
  return changes.filter(({ path }) => paths.has(path));
}

function returnedPrompt(block: PromptBlock | undefined): Pick<Plan, "prompt" | "unsent"> {
  if (!block) return {};
  const { promptKind: kind = "message", text, images: attachments = [], plan } = block;
  return { prompt: text, unsent: toUnsent({ kind, text, attachments, plan }) };
}
