// Takes an agent's edit through review to the disk.
import type { EditProposal, Verdict } from "../agents/agent.ts";
import { ProposedEdit } from "../changes/proposed-edit.ts";
import { currentTurn } from "../changes/tracker.ts";
import { hashOf } from "../changes/versions.ts";
import { Conflict, writeEdit } from "../changes/write.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { Peer } from "../protocol/methods.ts";
import { fileDiff } from "../transcript/patch.ts";
import { landing, notesOf } from "./feedback.ts";
import { type Post, reject, TURN_OVER, territoryOf, updateCall } from "./post.ts";
import { type Need, needOf } from "./rules.ts";
import { needOfPlace } from "./territory.ts";

const RESOLVE_CONFLICT = "Conflict with the file on disk: resolve the markers, or reject.";

export async function reviewEdit(post: Post, proposal: EditProposal): Promise<Verdict> {
  const { session, clerk, tracker } = post;
  await tracker.settled(session);
  if (!session.active) return TURN_OVER;
  const place = territoryOf(post).locate(proposal.path);
  const subject = `Write ${place.path}`;
  const special = clerk.judging(subject, () => needOfPlace(place, true));

  const edit = new ProposedEdit(session.ledger.record.cwd, { ...proposal, path: place.path });
  if (edit.path !== place.path) throw new Refusal(`${place.path} leads elsewhere. Name the file itself.`);
  if (edit.changesNothing) {
    throw new Refusal(`${edit.name} already has this text. Its line ends, BOM and final newline are always kept.`);
  }
  if (edit.base && !edit.edited) tracker.reads.requireFresh(session.id, edit.path, edit.name, edit.base);
  const needs = place.area === "temp" ? [] : [special ?? needOf("write", "")];
  const unmet = clerk.unmet(subject, needs, "writing in its temporary folder");
  return unmet.length === 0 ? land(post, proposal.call, edit, "") : askAbout(post, proposal.call, edit, unmet);
}

function land(post: Post, call: string, edit: ProposedEdit, notes: string): Verdict {
  const { session, tracker } = post;
  const landed = writeEdit(tracker, currentTurn(session), edit);
  // What the user or a merge added is not the agent's to write over until it has read it.
  tracker.reads.follow(session.id, edit.path, edit.edited && hashOf(edit.edited), hashOf(edit.proposed));
  const patch = edit.patch(landed.before, landed.after);
  const remarks = [edit.revised && "Changed in review.", landed.merged && "Merged with a change on disk.", notes];
  updateCall(post, call, {
    status: "ok",
    diff: fileDiff(patch),
    review: remarks.filter(Boolean).join("\n") || undefined,
  });
  return { allowed: true, message: landing(edit, landed, notes), patch };
}

async function askAbout(post: Post, call: string, edit: ProposedEdit, needs: Need[]): Promise<Verdict> {
  const { session, clerk, tracker } = post;
  // The history shows each revision, so one outlives a request that is closed unanswered.
  const showProposal = () => updateCall(post, call, { status: "waiting", diff: fileDiff(edit.patch()) });
  function revise(text: string, basis: number, by: Peer): void {
    edit.revise(text, basis, by);
    showProposal();
  }
  showProposal();
  tracker.waitsForUser(session);

  let problem: string | undefined;
  const title = `${edit.base ? "Edit" : "Create"} ${edit.name}`;
  const verdict = await clerk.ask(`Write ${edit.path}`, needs, {
    request: { session: session.id, kind: "edit", title, detail: "", path: edit.path },
    proposal: { view: (by) => edit.view(by), revise },
    carryOut(answer, by) {
      if (answer.text !== undefined) revise(answer.text, answer.basis, by);
      const notes = notesOf(answer, answer.lineNotes.length > 0 ? edit.view(by) : undefined);
      if (!answer.allow) return reject(post, call, `the edit of ${edit.name}`, notes, problem);
      if (edit.unresolved) throw new Refusal(RESOLVE_CONFLICT);
      try {
        return land(post, call, edit, notes);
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
