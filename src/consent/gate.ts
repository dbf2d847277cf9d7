// Decides what an agent may do at once, and turns the rest into requests.
import type { EditProposal, Gate, Question, ToolCall, Verdict } from "../agents/agent.ts";
import { ProposedEdit } from "../changes/proposed-edit.ts";
import { currentTurn, type Tracker } from "../changes/tracker.ts";
import { hashOf } from "../changes/versions.ts";
import { Conflict, writeEdit } from "../changes/write.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import type { SessionEvent } from "../protocol/events.ts";
import type { Peer } from "../protocol/methods.ts";
import type { Answer } from "../protocol/requests.ts";
import type { Requests } from "../sessions/requests.ts";
import type { Session } from "../sessions/session.ts";
import { headline } from "../transcript/lines.ts";
import { fileDiff } from "../transcript/patch.ts";
import { landing, notesOf, rejection } from "./feedback.ts";

const ALLOWED: Verdict = { allowed: true, message: "" };
const TURN_OVER: Verdict = { allowed: false, message: "The turn ended before the user answered. Nothing was changed." };
const RESOLVE_CONFLICT = "Conflict with the file on disk: resolve the markers, or reject.";

type ToolUpdate = Omit<Extract<SessionEvent, { type: "tool_updated" }>, "type" | "call">;

export interface GateContext {
  requests: Requests;
  tracker: Tracker;
}

export function createGate(session: Session, { requests, tracker }: GateContext): Gate {
  const update = (call: string, fields: ToolUpdate) => session.ledger.add({ type: "tool_updated", call, ...fields });
  const isGranted = (grant: string) => session.allowsThisTurn(grant) || session.ledger.record.grants.includes(grant);

  function remember(grant: string | undefined, { scope }: Answer): void {
    if (grant && scope === "session") session.ledger.update({ grants: [...session.ledger.record.grants, grant] });
  }

  function reject(call: string, subject: string, notes: string, problem?: string): Verdict {
    update(call, { status: "rejected", review: notes || undefined });
    // With no note, the model could only guess at another try.
    if (!notes) queueMicrotask(() => void session.abort("rejected"));
    return { allowed: false, message: rejection(subject, notes, problem), endsTurn: !notes };
  }

  async function permit(call: ToolCall): Promise<Verdict> {
    await tracker.settled(session);
    if (!session.active) return TURN_OVER;
    if (call.path) tracker.reads.read(session.id, call.path);
    if (call.action === "read" || call.action === "search") return ALLOWED;
    const verdict = await consent(call);
    // Only now, so that what the user edited while deciding is not taken for the call's work.
    if (verdict.allowed) await tracker.callStarts(session, call.call);
    return verdict.allowed && !session.active ? TURN_OVER : verdict;
  }

  async function consent({ call, name, action, title, input }: ToolCall): Promise<Verdict> {
    const isCommand = action === "execute";
    const grant = isCommand ? "shell" : `tool:${name}`;
    if (isGranted(grant)) return ALLOWED;

    update(call, { status: "waiting" });
    tracker.waitsForUser(session);
    const subject = isCommand
      ? { kind: "command" as const, title: `Run ${headline(title, 80)}`, detail: title }
      : { kind: "tool" as const, title: `Use the tool ${name}`, detail: input };
    const verdict = await requests.ask({
      request: { session: session.id, grant, ...subject },
      carryOut(answer) {
        const notes = notesOf(answer);
        if (!answer.allow) return reject(call, isCommand ? "this command" : "this call", notes);
        remember(grant, answer);
        update(call, { status: "running", review: notes || undefined });
        return { allowed: true, message: notes && `The user allowed this, with a note:\n${notes}` };
      },
    });
    return verdict ?? TURN_OVER;
  }

  function land(call: string, edit: ProposedEdit, notes: string): Verdict {
    const landed = writeEdit(tracker, currentTurn(session), edit);
    // What the user or a merge added is not the agent's to write over until it has read it.
    tracker.reads.follow(session.id, edit.path, edit.edited && hashOf(edit.edited), hashOf(edit.proposed));
    const patch = edit.patch(landed.before, landed.after);
    const remarks = [edit.revised && "Changed in review.", landed.merged && "Merged with a change on disk.", notes];
    update(call, { status: "ok", diff: fileDiff(patch), review: remarks.filter(Boolean).join("\n") || undefined });
    return { allowed: true, message: landing(edit, landed, notes), patch };
  }

  async function reviewEdit(proposal: EditProposal): Promise<Verdict> {
    await tracker.settled(session);
    if (!session.active) return TURN_OVER;
    const { call } = proposal;
    const edit = new ProposedEdit(session.ledger.record.cwd, proposal);
    if (edit.changesNothing) {
      throw new Refusal(`${edit.name} already has this text. Its line ends, BOM and final newline are always kept.`);
    }
    if (edit.base && !edit.edited) tracker.reads.requireFresh(session.id, edit.path, edit.name, edit.base);
    const grant = edit.outsideProject ? undefined : "write";
    if (grant && isGranted(grant)) return land(call, edit, "");

    // The history shows each revision, so one outlives a request that is closed unanswered.
    const showProposal = () => update(call, { status: "waiting", diff: fileDiff(edit.patch()) });
    function revise(text: string, basis: number, by: Peer): void {
      edit.revise(text, basis, by);
      showProposal();
    }
    showProposal();
    tracker.waitsForUser(session);

    let problem: string | undefined;
    const verdict = await requests.ask({
      request: {
        session: session.id,
        kind: "edit",
        title: `${edit.base ? "Edit" : "Create"} ${edit.name}`,
        detail: "",
        path: edit.path,
        grant,
        warning: edit.outsideProject ? "This file is outside the project." : undefined,
      },
      proposal: { view: (by) => edit.view(by), revise },
      carryOut(answer, by) {
        if (answer.text !== undefined) revise(answer.text, answer.basis, by);
        const notes = notesOf(answer, answer.lineNotes.length > 0 ? edit.view(by) : undefined);
        if (!answer.allow) return reject(call, `the edit of ${edit.name}`, notes, problem);
        if (edit.unresolved) throw new Refusal(RESOLVE_CONFLICT);
        try {
          const landed = land(call, edit, notes);
          remember(grant, answer);
          return landed;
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

  function question(asked: Question, signal?: AbortSignal): Promise<string | undefined> {
    return requests.ask({
      request: { session: session.id, kind: "question", ...asked },
      signal,
      carryOut({ allow, reply = "" }) {
        if (allow && asked.options && !asked.options.includes(reply)) {
          throw new Refusal(`The reply must be one of: ${asked.options.join(", ")}.`);
        }
        return allow ? reply : undefined;
      },
    });
  }

  return { permit, edit: reviewEdit, question };
}
