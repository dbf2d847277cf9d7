// Takes an agent's edit through review to the disk.
import { isUtf8 } from "node:buffer";
import type { EditProposal, Verdict } from "../agents/agent.ts";
import { readExisting } from "../changes/files.ts";
import { graft, readable } from "../changes/keep-encoding.ts";
import { mergeTexts } from "../changes/merge.ts";
import { ProposedEdit } from "../changes/proposed-edit.ts";
import { hashOf } from "../changes/versions.ts";
import { writeEdit } from "../changes/write.ts";
import { Refusal } from "../protocol/errors.ts";
import { editBuffer, TOUCHES_UNSAVED } from "./buffer-edits.ts";
import { type GateContext, pathPolicyOf, TURN_OVER } from "./gate-context.ts";
import { askAbout, landed, needsOfWriting } from "./proposals.ts";

const BESIDE_UNSAVED =
  "On disk the file has your change alone. The user has unsaved changes to it in Neovim: yours is merged into them, or on a conflict the user is asked.";

export async function reviewEdit(context: GateContext, given: EditProposal): Promise<Verdict> {
  const { session, permissions, tracker, editors } = context;
  await tracker.settled(session);
  const { path } = pathPolicyOf(context).locate(given.path);
  const unsaved = await editors.unsaved(session, path);
  if (!session.active) return TURN_OVER;
  const needs = needsOfWriting(context, path);

  const held = unsaved?.text === undefined ? undefined : Buffer.from(unsaved.text);
  const hasReadHeld = !given.base && held && tracker.reads.hasSeen(session.id, path, held);
  const seen = given.unsaved ? given.base : hasReadHeld ? held : undefined;
  const proposal = seen ? withoutUnsaved({ ...given, path }, `${seen}`) : { ...given, path };
  if (!proposal) {
    if (!unsaved) throw new Refusal(`The user's unsaved changes to ${path} are gone. Read it again.`);
    return editBuffer(context, unsaved.editor, { ...given, path, base: seen }, [TOUCHES_UNSAVED]);
  }

  const edit = new ProposedEdit(session.ledger.record.cwd, proposal);
  if (edit.path !== path) throw new Refusal(`${path} leads elsewhere. Name the file itself.`);
  if (edit.changesNothing) {
    throw new Refusal(`${edit.name} already has this text. Its line ends, BOM and final newline are always kept.`);
  }
  if (edit.base && !edit.edited) tracker.reads.requireFresh(session.id, edit.path, edit.name, edit.base);

  function land(notes: string): Verdict {
    const written = writeEdit(tracker, context.turn(), edit);
    // What the user or a merge added is not the agent's to write over until it has read it.
    const [from, to] = seen ? [seen, Buffer.from(given.text)] : [edit.edited, edit.proposed];
    tracker.reads.follow(session.id, path, from && hashOf(from), hashOf(to));
    const verdict = landed(context, given.call, edit, written, notes);
    return unsaved ? { ...verdict, message: `${verdict.message}\n\n${BESIDE_UNSAVED}` } : verdict;
  }
  const unmet = permissions.unmet(`Write ${path}`, needs, "writing in its temporary folder");
  return unmet.length === 0 ? land("") : askAbout(context, given.call, edit, unmet, land);
}

/** An edit of the unsaved text `seen` as an edit of the file. Nothing when the two changes cannot be told apart. */
function withoutUnsaved({ call, path, text }: EditProposal, seen: string): EditProposal | undefined {
  const base = readExisting(path);
  if (!base) return undefined;
  const alone = mergeTexts(seen, readable(base), text);
  if (!alone.clean || mergeTexts(readable(base), seen, alone.text).text !== text) return undefined;
  return { call, path, base, text: isUtf8(base) ? `${graft(base, alone.text)}` : alone.text };
}
