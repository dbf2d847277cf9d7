// Asking about a proposed edit, and telling what became of it, wherever it is to land.
import type { Verdict } from "../agents/agent.ts";
import type { ProposedEdit } from "../changes/proposed-edit.ts";
import { Conflict, type Landed } from "../changes/write.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { Peer } from "../protocol/methods.ts";
import { fileDiff } from "../transcript/patch.ts";
import { landing, notesOf } from "./feedback.ts";
import { type GateContext, pathPolicyOf, reject, TURN_OVER, updateCall } from "./gate-context.ts";
import { needOfPlace } from "./path-policy.ts";
import { type Need, needOf } from "./rules.ts";

const RESOLVE_CONFLICT = "Conflict with the file as it is now: resolve the markers, or reject.";

export function needsOfWriting(context: GateContext, path: string): Need[] {
  const place = pathPolicyOf(context).locate(path);
  const special = context.permissions.judging(`Write ${place.path}`, () => needOfPlace(place, true));
  return place.area === "temp" ? [] : [special ?? needOf("write", "")];
}

export function landed(
  context: GateContext,
  call: string,
  edit: ProposedEdit,
  result: Landed,
  notes: string,
  remark?: string,
): Verdict {
  const patch = edit.patch(result.before, result.after);
  const remarks = [
    remark,
    edit.revised && "Changed in review.",
    result.merged && "Merged with a change made meanwhile.",
    notes,
  ];
  updateCall(context, call, {
    status: "ok",
    diff: fileDiff(patch),
    review: remarks.filter(Boolean).join("\n") || undefined,
  });
  return { allowed: true, message: landing(edit, result, notes), patch };
}

/** A throw of `accept` leaves the request pending. */
export async function askAbout(
  context: GateContext,
  call: string,
  edit: ProposedEdit,
  needs: Need[],
  accept: (notes: string) => Verdict,
  buffer?: "edit",
): Promise<Verdict> {
  const { session, permissions, tracker } = context;
  // The history shows each revision, so one outlives a request that is closed unanswered.
  const showProposal = () => updateCall(context, call, { status: "waiting", diff: fileDiff(edit.patch()) });
  function revise(text: string, basis: number, by: Peer): void {
    edit.revise(text, basis, by);
    showProposal();
  }
  showProposal();
  tracker.waitsForUser(session);

  let problem: string | undefined;
  const title = `${edit.base ? "Edit" : "Create"} ${edit.name}${buffer ? " in its buffer" : ""}`;
  const verdict = await permissions.ask(`Write ${edit.path}`, needs, {
    request: { session: session.id, kind: "edit", title, detail: "", path: edit.path, buffer },
    proposal: { view: (by) => edit.view(by), revise },
    carryOut(answer, by) {
      if (answer.text !== undefined) revise(answer.text, answer.basis, by);
      const notes = notesOf(answer, answer.lineNotes.length > 0 ? edit.view(by) : undefined);
      if (!answer.allow) return reject(context, call, `the edit of ${edit.name}`, notes, problem);
      if (edit.unresolved) throw new Refusal(RESOLVE_CONFLICT);
      try {
        return accept(notes);
      } catch (error) {
        problem = messageOf(error);
        if (!(error instanceof Conflict)) throw error;
        edit.rebase(error);
        showProposal();
        throw new Refusal(RESOLVE_CONFLICT);
      }
    },
  });
  return verdict ?? TURN_OVER;
}
