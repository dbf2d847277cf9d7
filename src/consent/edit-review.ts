// Shows the user one proposed edit and interprets their answer. `edits.ts` and `buffer-edits.ts` do the writing.
import type { Verdict } from "../agents/agent.ts";
import type { ProposedEdit } from "../changes/proposed-edit.ts";
import { Conflict, type WriteResult } from "../changes/write.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { Peer } from "../protocol/methods.ts";
import type { Answer } from "../protocol/requests.ts";
import { PLAN_MODE } from "../protocol/tools.ts";
import type { Ask } from "../sessions/requests.ts";
import { fileDiff } from "../transcript/patch.ts";
import { describeWritten, notesOf } from "./feedback.ts";
import { type GateContext, pathPolicyOf, reject, updateCall } from "./gate-context.ts";
import { needOfPlace } from "./path-policy.ts";
import { type Need, needOf } from "./rules.ts";

const RESOLVE_CONFLICT = "Conflict with the file as it is now: resolve the markers, or reject.";

/** Returns the consent that a write to `path` needs. The session's temporary folder needs none. */
export function needsOfWriting(context: GateContext, path: string): Need[] {
  const place = pathPolicyOf(context).locate(path);
  if (context.session.record.mode === PLAN_MODE && place.area === "project")
    throw new Refusal("Refused, because the user wants a plan first. Change nothing until they have approved one.");
  const special = context.permissions.logRefusals(`Write ${place.path}`, () => needOfPlace(place, true));
  return place.area === "temp" ? [] : [special ?? needOf("write", "")];
}

export class EditReview {
  /** Whether the user has been asked about the edit. One that is written without asking stays unreviewed. */
  wasShown = false;
  readonly #context: GateContext;
  readonly #call: string;
  readonly #edit: ProposedEdit;
  /** Why the last accepted version could not be written. The model is told of it if the user then rejects. */
  #problem: string | undefined;

  constructor(context: GateContext, call: string, edit: ProposedEdit) {
    this.#context = context;
    this.#call = call;
    this.#edit = edit;
  }

  /** Shows the proposal in the history as waiting, and returns the request that asks about it. */
  open(buffer?: "edit"): Pick<Ask<Verdict>, "request" | "proposal"> {
    const [{ session, tracker }, edit] = [this.#context, this.#edit];
    this.wasShown = true;
    this.#showProposal();
    tracker.waitsForUser(session);
    const title = `${edit.base ? "Edit" : "Create"} ${edit.name}${buffer ? " in its buffer" : ""}`;
    return {
      request: { session: session.id, kind: "edit", title, detail: "", path: edit.path, buffer },
      proposal: { view: (by) => edit.view(by), revise: (text, basis, by) => this.#revise(text, basis, by) },
    };
  }

  /** Takes the answer's changes into the proposal, and returns its notes. Throws if it accepts conflict markers. */
  takeAnswer(answer: Answer, by: Peer): string {
    if (answer.text !== undefined) this.#revise(answer.text, answer.basis, by);
    const notes = notesOf(answer, answer.lineNotes.length > 0 ? this.#edit.view(by) : undefined);
    if (answer.allow && this.#edit.unresolved) throw new Refusal(RESOLVE_CONFLICT);
    return notes;
  }

  rejected(notes: string): Verdict {
    const verdict = reject(this.#context, this.#call, `the edit of ${this.#edit.name}`, notes, this.#problem);
    const review = ["Changed in review, and then rejected. The diff keeps your version.", notes].join("\n").trim();
    if (this.#edit.revised) updateCall(this.#context, this.#call, { review });
    return verdict;
  }

  /** Returns the error to show when an accepted edit could not be written. A conflict becomes markers in the proposal. */
  writeFailed(error: unknown): unknown {
    this.#problem = messageOf(error);
    if (!(error instanceof Conflict)) return error;
    this.#edit.rebase(error);
    this.#showProposal();
    return new Refusal(RESOLVE_CONFLICT);
  }

  /** Shows in the history what was written, and returns what the model is told of it. */
  written(result: WriteResult, notes: string, remark?: string): Verdict {
    const patch = this.#edit.patch(result.before, result.after);
    const remarks = [
      remark,
      this.#edit.revised && "Changed in review.",
      result.merged && "Merged with a change made meanwhile.",
      notes,
    ];
    const review = remarks.filter(Boolean).join("\n") || undefined;
    updateCall(this.#context, this.#call, { status: "ok", diff: fileDiff(patch), review });
    return { allowed: true, message: describeWritten(this.#edit, result, notes), patch };
  }

  #revise(text: string, basis: number, by: Peer): void {
    this.#edit.revise(text, basis, by);
    this.#showProposal();
  }

  /** The history shows each revision, so the user's changes outlive a request that is closed unanswered. */
  #showProposal(): void {
    updateCall(this.#context, this.#call, { status: "waiting", diff: fileDiff(this.#edit.patch()) });
  }
}
