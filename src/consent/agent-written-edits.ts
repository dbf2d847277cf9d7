// Reviews the edits of an agent that writes files itself. If the result has to differ from what that agent would write,
// as when the user changes the proposal, the daemon writes the files in its place and tells the model so.
import type { ToolCall, Verdict } from "../agents/agent.ts";
import { readExisting, sameBytes } from "../changes/files.ts";
import { applyKeepingEncoding, readable } from "../changes/keep-encoding.ts";
import { changedMeanwhile, type PredictedFile, predictEdits } from "../changes/predicted-edits.ts";
import { ProposedEdit } from "../changes/proposed-edit.ts";
import { writeEdit } from "../changes/write.ts";
import { tryStat } from "../platform/disk.ts";
import { nameIn } from "../platform/paths.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import { fileDiff, unifiedDiff } from "../transcript/patch.ts";
import { ALLOWED, allowedWith, ask } from "./ask.ts";
import { EditReview, needsOfWriting } from "./edit-review.ts";
import { notesOf } from "./feedback.ts";
import { type GateContext, pathPolicyOf, reject, TURN_OVER, updateCall } from "./gate-context.ts";
import { type Need, needOf, needsOfDoubts } from "./rules.ts";

const WRITTEN_HERE =
  "The workbench has written the edit below itself, which is the only reason why your call was declined. Do not repeat it, and read a file again before you next edit it.";

function stampOf(path: string): string {
  const stat = tryStat(path);
  return stat?.isFile() ? `${stat.ino} ${stat.size} ${stat.ctimeMs}` : "";
}

export async function permitEdits(context: GateContext, call: ToolCall): Promise<Verdict> {
  const { session, tracker } = context;
  const locate = (path: string) => pathPolicyOf(context).locate(path).path;
  const edits = (call.edits ?? []).map((edit) => ({
    ...edit,
    path: locate(edit.path),
    movedFrom: edit.movedFrom && locate(edit.movedFrom),
  }));
  const edited = edits.flatMap(({ path, movedFrom }) => (movedFrom ? [path, movedFrom] : path));
  const paths = [...new Set([...edited, ...(call.paths ?? []).map(locate)])];
  const needs = paths.flatMap((path) => needsOfWriting(context, path));
  const stamps = paths.map(stampOf);
  const files = paths.every((path) => edited.includes(path)) ? predictEdits(edits) : undefined;

  const isPlain = files?.every(({ deletes, movedFrom, isAmbiguous }) => !deletes && !movedFrom && !isAmbiguous);
  const review = isPlain ? reviewChangeable : reviewFixed;
  const verdict = await (files ? review(context, call, files) : askWithoutDiff(context, call, paths, needs));
  if (!verdict.allowed) return verdict;

  context.newSettings.approve(session, paths);
  await tracker.callStarts(session, call.call, { files: paths });
  // A file that changed at the last moment is refused, since the agent may write a version it prepared earlier over it.
  const outdated = paths.find((path, index) => stampOf(path) !== stamps[index]);
  if (outdated) {
    await tracker.callEnded(session, call.call, "unrun");
    throw changedMeanwhile(outdated);
  }
  return verdict;
}

function askWithoutDiff(context: GateContext, call: ToolCall, paths: string[], needs: Need[]): Promise<Verdict> {
  const title = `Change ${paths.join(", ") || "files"} with ${call.name}`;
  const unknown = paths.length > 0 ? [] : [needOf(`tool:${call.name}`, "It does not say which files.")];
  const all = [...needs, ...unknown, ...needsOfDoubts(call.doubts)];
  const unmet = context.permissions.unmet(title, all, "writing in its temporary folder");
  const warning = "The agent gave no diff that fits the files.";
  return ask(context, call.call, title, unmet, { kind: "tool", title, detail: call.input, warning });
}

function unmetFor(context: GateContext, { doubts }: ToolCall, { path, movedFrom }: PredictedFile): Need[] {
  const needs = [path, ...(movedFrom ? [movedFrom] : [])].flatMap((each) => needsOfWriting(context, each));
  const all = [...needs, ...needsOfDoubts(doubts)];
  return context.permissions.unmet(`Write ${path}`, all, "writing in its temporary folder");
}

/** Returns what a request says about the whole call: its other files, and arguments that we do not understand. */
function aboutCall({ session }: GateContext, call: ToolCall, files: PredictedFile[], more?: string) {
  const names = files.map(({ path }) => nameIn(session.record.cwd, path)).join(", ");
  const together = files.length > 1 && `One patch changes ${names}. If you reject one file, the agent writes none.`;
  return {
    warning: [more, together].filter(Boolean).join("\n") || undefined,
    input: call.doubts?.length ? call.input : undefined,
  };
}

/** Reviews edits that the daemon could write as well as the agent, so the user may change them. */
async function reviewChangeable(context: GateContext, call: ToolCall, files: PredictedFile[]): Promise<Verdict> {
  const { session, permissions, tracker } = context;
  const entries = files.map((file) => {
    const { path, base, after } = file;
    const text = base?.length ? `${applyKeepingEncoding(base, after)}` : after;
    const edit = new ProposedEdit(session.record.cwd, { call: call.call, path, text, base: base ?? undefined });
    return { file, edit, review: new EditReview(context, call.call, edit), notes: "", written: ALLOWED };
  });
  type Entry = (typeof entries)[number];
  const isWritten = ({ written }: Entry) => written !== ALLOWED;
  const write = (entry: Entry) => {
    entry.written = entry.review.written(
      writeEdit(tracker, context.turn(), entry.edit, entry.review.wasShown),
      entry.notes,
    );
  };
  const differsFromAgent = ({ file, edit }: Entry) =>
    file.isLoose || edit.revised || !sameBytes(readExisting(file.path), file.base);

  let refusal: Verdict | undefined;
  const accepted: Entry[] = [];
  for (const entry of entries) {
    const unmet = unmetFor(context, call, entry.file);
    const opened = unmet.length > 0 && entry.review.open();
    const verdict = !opened
      ? ALLOWED
      : await permissions.ask(`Write ${entry.file.path}`, unmet, {
          ...opened,
          request: { ...opened.request, ...aboutCall(context, call, files) },
          // The user's version is written as part of the answer, so that a failure leaves the request pending.
          carryOut(answer, by) {
            entry.notes = entry.review.takeAnswer(answer, by);
            if (!answer.allow) return entry.review.rejected(entry.notes);
            try {
              if (differsFromAgent(entry)) write(entry);
              return ALLOWED;
            } catch (error) {
              throw entry.review.writeFailed(error);
            }
          },
        });
    if (verdict !== ALLOWED) {
      refusal = verdict ?? TURN_OVER;
      break;
    }
    accepted.push(entry);
  }

  if (!entries.some(isWritten) && (refusal || !entries.some(({ file }) => file.isLoose))) {
    updateCall(context, call.call, { diff: fileDiff(entries.map(({ edit }) => edit.patch()).join("")) });
    const shown = refusal ? [] : entries.filter(({ review }) => review.wasShown);
    tracker.callIsAccepted(
      session,
      call.call,
      shown.map(({ file }) => file.path),
    );
    const notes = entries.map((entry) => entry.notes).filter(Boolean);
    return refusal ?? allowedWith(context, call.call, notes.join("\n"));
  }
  for (const entry of refusal ? [] : accepted.filter((each) => !isWritten(each))) {
    try {
      write(entry);
    } catch (error) {
      entry.written = { allowed: false, message: `${entry.edit.name} was not written: ${messageOf(error)}` };
    }
  }
  const results = entries.filter(isWritten).map(({ written }) => written);
  updateCall(context, call.call, { diff: fileDiff(results.map(({ patch = "" }) => patch).join("")) });
  const rest = refusal && `The other files of your patch were not written. ${refusal.message}`;
  const message = [WRITTEN_HERE, ...results.map((result) => result.message), rest].filter(Boolean).join("\n\n");
  return { allowed: false, isDone: true, message, endsTurn: refusal?.endsTurn };
}

/** Reviews edits that only the agent can carry out, so the user can accept or reject them but not change them. */
async function reviewFixed(context: GateContext, call: ToolCall, files: PredictedFile[]): Promise<Verdict> {
  const { session, permissions, tracker } = context;
  const shown = files.map((file) => describeFixed(session.record.cwd, file));
  updateCall(context, call.call, { diff: fileDiff(shown.map(({ proposal }) => proposal.patch).join("")) });
  const [messages, accepted] = [[] as string[], [] as string[]];
  for (const { file, title, doubt, proposal } of shown) {
    const unmet = unmetFor(context, call, file);
    if (unmet.length === 0) continue;
    function revise(text: string): void {
      if (text === proposal.after) return;
      throw new Refusal("Only the agent can apply this patch, so it cannot be changed. Reject it with a note instead.");
    }
    updateCall(context, call.call, { status: "waiting" });
    tracker.waitsForUser(session);
    const request = { kind: "edit" as const, title, detail: "", path: file.path, fixed: true };
    const verdict = await permissions.ask(`Write ${file.path}`, unmet, {
      request: { session: session.id, ...request, ...aboutCall(context, call, files, doubt) },
      proposal: { view: () => proposal, revise },
      carryOut(answer) {
        const notes = notesOf(answer, proposal);
        if (!answer.allow) return reject(context, call.call, `this change: ${title}`, notes);
        revise(answer.text ?? proposal.after);
        return allowedWith(context, call.call, notes);
      },
    });
    if (!verdict?.allowed) return verdict ?? TURN_OVER;
    messages.push(verdict.message);
    accepted.push(file.path, ...(file.movedFrom ? [file.movedFrom] : []));
  }
  tracker.callIsAccepted(session, call.call, accepted);
  return { allowed: true, message: messages.filter(Boolean).join("\n") };
}

function describeFixed(cwd: string, file: PredictedFile) {
  const { path, movedFrom, deletes, base, after, isAmbiguous } = file;
  const [name, before] = [nameIn(cwd, path), base && readable(base)];
  const verb = deletes ? "Delete" : movedFrom ? `Move ${nameIn(cwd, movedFrom)} to` : base ? "Edit" : "Create";
  const doubts = [
    isAmbiguous &&
      "The changed lines occur more than once, and the agent does not say which it means. The first are shown.",
    movedFrom && tryStat(path) && `${name} exists already, and will be replaced.`,
  ];
  return {
    file,
    title: `${verb} ${name}`,
    doubt: doubts.filter(Boolean).join("\n"),
    proposal: { before, after, patch: unifiedDiff(name, before, after), basis: 0 },
  };
}
