// Words what the model is told about the user's answer.
import { rejected } from "../agents/agent.ts";
import type { ProposedEdit } from "../changes/proposed-edit.ts";
import type { WriteResult } from "../changes/write.ts";
import type { Answer, Proposal } from "../protocol/requests.ts";

const MAX_QUOTED_LINES = 10;
const MAX_PATCH_CHARACTERS = 20_000;

/** Formats the user's notes, each with the lines that it is about. The result is empty if there are none. */
export function notesOf({ note, lineNotes }: Answer, proposal?: Proposal): string {
  const onLines = lineNotes.map(({ side, first, last, text }) => {
    const lines = (proposal?.[side] ?? "").split("\n").slice(first - 1, Math.min(last, first - 1 + MAX_QUOTED_LINES));
    const place = first === last ? `Line ${first}` : `Lines ${first}-${last}`;
    const heading = `${place} of the ${side === "before" ? "original" : "proposal"}: ${text}`;
    return [heading, ...lines.map((line) => `> ${line}`)].join("\n");
  });
  return [note?.trim(), ...onLines].filter(Boolean).join("\n");
}

export function rejection(subject: string, notes: string, problem?: string): string {
  return paragraphs(rejected(subject), problem, notes && `Their notes:\n${notes}`);
}

export function describeWritten(edit: ProposedEdit, { merged, after }: WriteResult, notes: string): string {
  const reasons = [
    edit.revised && "the user changed your proposal before accepting it",
    merged && "the file had changed meanwhile, and both changes were merged",
  ].filter(Boolean);
  const difference = reasons.length > 0 ? edit.patch(edit.proposed, after) : "";
  const shown = difference.length > MAX_PATCH_CHARACTERS ? "Too long to show: read the file again." : difference;
  return paragraphs(
    `${edit.base ? "Edited" : "Created"} ${edit.name}.`,
    difference &&
      `It differs from what you proposed: ${reasons.join("; ")}. From your version to the file now:\n${shown}`,
    notes && `The user's notes:\n${notes}`,
  );
}

function paragraphs(...texts: (string | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
