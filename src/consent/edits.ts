// Takes an edit from the agent's proposal to the disk, for agents whose edits the daemon writes.
import { isUtf8 } from "node:buffer";
import type { EditProposal, Verdict } from "../agents/agent.ts";
import { readExisting } from "../changes/files.ts";
import { applyKeepingEncoding, readable } from "../changes/keep-encoding.ts";
import { mergeTexts } from "../changes/merge.ts";
import { ProposedEdit } from "../changes/proposed-edit.ts";
import { hashOf } from "../changes/versions.ts";
import { writeEdit } from "../changes/write.ts";
import { tryStat } from "../platform/disk.ts";
import { Refusal } from "../protocol/errors.ts";
import { editBuffer, TOUCHES_UNSAVED } from "./buffer-edits.ts";
import { EditReview, needsOfWriting } from "./edit-review.ts";
import { type GateContext, pathPolicyOf, TURN_OVER } from "./gate-context.ts";

const BESIDE_UNSAVED =
  "On disk the file has your change alone. The user has unsaved changes to it in Neovim: yours is merged into them, or on a conflict the user is asked.";

/** Resolves once the edit is written or rejected. Throws a `Refusal`, which the model is shown, if it cannot be proposed. */
export async function reviewEdit(context: GateContext, given: EditProposal): Promise<Verdict> {
  const { session, permissions, tracker, editors } = context;
  await tracker.settled(session);
  const { path } = pathPolicyOf(context).locate(given.path);
  // Another session may have changed the file too lately for the record to have it, and that must stop a blind write.
  if (!given.base && !tracker.reads.hasRead(session.id, path) && tryStat(path)) await tracker.flushAll();
  const unsaved = await editors.unsaved(session, path);
  if (!context.isActive()) return TURN_OVER;
  const needs = needsOfWriting(context, path);

  // The agent may have worked from an editor's unsaved text. The user's unsaved lines must not reach the disk with its edit.
  const inBuffer = unsaved?.text === undefined ? undefined : Buffer.from(unsaved.text);
  const hasReadBuffer = !given.base && inBuffer && tracker.reads.hasSeen(session.id, path, inBuffer);
  const unsavedBase = given.unsaved ? given.base : hasReadBuffer ? inBuffer : undefined;
  const proposal = unsavedBase ? withoutUnsaved({ ...given, path }, `${unsavedBase}`) : { ...given, path };
  if (!proposal) {
    if (!unsaved) throw new Refusal(`The user's unsaved changes to ${path} are gone. Read it again.`);
    return editBuffer(context, unsaved.editor, { ...given, path, base: unsavedBase }, [TOUCHES_UNSAVED]);
  }

  const edit = new ProposedEdit(session.record.cwd, proposal);
  if (edit.path !== path) throw new Refusal(`${path} leads elsewhere. Name the file itself.`);
  if (edit.changesNothing) {
    throw new Refusal(`${edit.name} already has this text. Its line ends, BOM and final newline are always kept.`);
  }
  if (edit.base && !edit.edited) tracker.reads.requireFresh(session.id, edit.path, edit.name, edit.base);
  const review = new EditReview(context, given.call, edit);

  function write(notes: string): Verdict {
    const result = writeEdit(tracker, context.turn(), edit, review.wasShown);
    // The agent now knows its own text. It must read the file before it may write over what the user or a merge added.
    const [from, to] = unsavedBase ? [unsavedBase, Buffer.from(given.text)] : [edit.edited, edit.proposed];
    tracker.reads.follow(session.id, path, from && hashOf(from), hashOf(to));
    const verdict = review.written(result, notes);
    return unsaved ? { ...verdict, message: `${verdict.message}\n\n${BESIDE_UNSAVED}` } : verdict;
  }

  const subject = `Write ${path}`;
  const unmet = permissions.unmet(subject, needs, "writing in its temporary folder");
  if (unmet.length === 0) return write("");
  const verdict = await permissions.ask(subject, unmet, {
    ...review.open(),
    // The write is part of the answer. If it throws, the user is told why and the request stays pending.
    carryOut(answer, by) {
      const notes = review.takeAnswer(answer, by);
      if (!answer.allow) return review.rejected(notes);
      try {
        return write(notes);
      } catch (error) {
        throw review.writeFailed(error);
      }
    },
  });
  return verdict ?? TURN_OVER;
}

/** Turns an edit of the unsaved text `seen` into an edit of the file. Returns nothing if the two changes cannot be told apart. */
function withoutUnsaved({ call, path, text }: EditProposal, seen: string): EditProposal | undefined {
  const base = readExisting(path);
  if (!base) return undefined;
  const alone = mergeTexts(seen, readable(base), text);
  if (!alone.clean || mergeTexts(readable(base), seen, alone.text).text !== text) return undefined;
  return { call, path, base, text: isUtf8(base) ? `${applyKeepingEncoding(base, alone.text)}` : alone.text };
}
