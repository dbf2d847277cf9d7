// Takes an agent's edit through review into an editor's buffer, where it stays unsaved.
import { isUtf8 } from "node:buffer";
import { statSync } from "node:fs";
import type { EditProposal, Verdict } from "../agents/agent.ts";
import { readExisting } from "../changes/files.ts";
import { applyKeepingEncoding, readable } from "../changes/keep-encoding.ts";
import { runs } from "../changes/line-diff.ts";
import { ProposedEdit } from "../changes/proposed-edit.ts";
import { hashOf, keep, load, PLAIN } from "../changes/versions.ts";
import { Conflict } from "../changes/write.ts";
import type { Editor } from "../editor/editor.ts";
import { Refusal } from "../protocol/errors.ts";
import { EditReview, needsOfWriting } from "./edit-review.ts";
import { type GateContext, TURN_OVER } from "./gate-context.ts";
import type { Need } from "./rules.ts";

export const TOUCHES_UNSAVED: Need = {
  reason: "It changes lines that you have not saved. That always asks.",
  changes: true,
  flagged: true,
};
const TYPED_SINCE: Need = {
  reason: "You have typed in the same lines since. Resolve the markers, or reject.",
  changes: true,
  flagged: true,
};
const FOR_MODEL = "The change is in the user's Neovim buffer and not saved, so commands do not see it yet.";

/** Reviews an edit whose `proposal.base` is the buffer's text. `also` lists needs beyond the consent to write. */
export async function editBuffer(
  context: GateContext,
  editor: Editor,
  proposal: EditProposal,
  also: Need[] = [],
): Promise<Verdict> {
  const { session, permissions, tracker } = context;
  const edit = new ProposedEdit(session.record.cwd, proposal);
  if (edit.changesNothing) throw new Refusal(`The buffer of ${edit.name} already has this text.`);
  let needs = permissions.unmet(
    `Edit the buffer of ${edit.path}`,
    [...needsOfWriting(context, edit.path), ...also],
    "writing in its temporary folder",
  );
  const review = new EditReview(context, proposal.call, edit);
  for (;;) {
    // An editor answers too slowly to write as part of the user's answer, so a conflict opens a new request.
    const answered =
      needs.length === 0
        ? { notes: "" }
        : await permissions.ask<{ notes: string } | Verdict>(`Write ${edit.path}`, needs, {
            ...review.open("edit"),
            carryOut(answer, by) {
              const notes = review.takeAnswer(answer, by);
              return answer.allow ? { notes } : review.rejected(notes);
            },
          });
    if (!answered || !("notes" in answered)) return answered ?? TURN_OVER;
    if (!context.isActive()) return TURN_OVER;
    try {
      const change = await editor.change(edit.path, `${edit.base}`, `${edit.result}`);
      recordBufferEdit(context, edit.path, change, review.wasShown);
      tracker.reads.follow(session.id, edit.path, edit.edited && hashOf(edit.edited), hashOf(edit.proposed));
      const [before, after] = [Buffer.from(change.before), Buffer.from(change.after)];
      const merged = !after.equals(edit.result);
      const result = review.written({ before, after, merged }, answered.notes, "In the buffer, unsaved.");
      return { ...result, message: `${result.message}\n\n${FOR_MODEL}` };
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      edit.rebase(error);
      needs = [TYPED_SINCE];
    }
  }
}

/** Whether the edit removes a line of the user's unsaved work: one that is neither on disk nor this session's own. */
export function dropsUnsaved(
  { session, tracker: { log } }: GateContext,
  path: string,
  before: string,
  after: string,
): boolean {
  const lines = (bytes?: Buffer) => (bytes ? readable(bytes).split("\n") : []);
  const removed = (from: string[], to: string[]) => runs(from, to).flatMap((run) => (run.same ? [] : run.removed));
  const own = log
    .ofPath(path)
    .filter((change) => change.unsaved && change.session === session.id)
    .flatMap((change) => removed(lines(load(log.db, change.after)?.bytes), lines(load(log.db, change.before)?.bytes)));
  const elsewhere = new Set(["", ...lines(readExisting(path) ?? undefined), ...own]);
  return removed(before.split("\n"), after.split("\n")).some((line) => !elsewhere.has(line));
}

/** Records a buffer edit as the file would be once saved, so that blame and rewind find the lines after a save. */
export function recordBufferEdit(
  context: Pick<GateContext, "tracker" | "turn">,
  path: string,
  { before, after }: { before: string; after: string },
  reviewed: boolean,
): void {
  const { log } = context.tracker;
  const disk = readExisting(path);
  const mode = disk ? statSync(path).mode : PLAIN;
  const version = (text: string) =>
    keep(log.db, { bytes: disk && isUtf8(disk) ? applyKeepingEncoding(disk, text) : Buffer.from(text), mode });
  log.db.transaction(() => {
    const versions = { before: disk || before ? version(before) : null, after: version(after) };
    log.add({ ...context.turn(), ...versions, path, kind: "agent", unsaved: true, reviewed, at: Date.now() });
  });
}
