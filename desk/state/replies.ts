// Keeps what the user has written for a request, and sends it with the answer.
import { ErrorCode } from "../../src/protocol/errors.ts";
import type { Answer, LineNote, Proposal, Reply as QuestionReply, Request } from "../../src/protocol/requests.ts";
import type { Preset } from "../../src/protocol/sessions.ts";
import { call } from "../daemon/connection.ts";
import { type LineDraft, lineDrafts, locateDraft, rowsOf } from "./line-drafts.ts";
import { Stored } from "./stored.ts";

/** The user's version of a proposed file, and the version of the proposal that it was made from. */
export interface Edited {
  text: string;
  from: string;
}

/** A note on lines, with the quote by which it finds them again after the proposal has changed. */
type QuotedNote = LineNote & Partial<Pick<LineDraft, "quote" | "neighbours">>;

export interface Reply {
  note: string;
  lineNotes: QuotedNote[];
  /** The answer to a question. It is absent until the user types. */
  reply?: string;
  /** The answers to the request's `questions`, in order. They are absent until the user gives one. */
  answers?: (QuestionReply & { question: string })[];
  /** The preset that the user has chosen for carrying out a plan. */
  preset?: Preset;
  /** It is present while the proposal is open in the editor. */
  edited?: Edited;
}

export const replies = new Stored<Reply>("reply", { note: "", lineNotes: [] });

export const replyKey = ({ session, id }: Request): string => `${session} ${id}`;

/** Returns the notes on a proposal's lines, including those that are still being written. */
export function lineNotesOf(key: string): QuotedNote[] {
  return [...replies.get(key).lineNotes, ...lineDrafts.get(key).filter(({ text }) => text.trim())];
}

/** Moves each note to where its lines are in this version of the proposal. */
export function placeNotes(notes: QuotedNote[], texts: Pick<Proposal, "before" | "after">): LineNote[] {
  return notes.map(({ quote, neighbours, ...note }) => {
    const rows = rowsOf(texts[note.side] ?? "");
    const { side, first, last, text } = quote && neighbours ? locateDraft({ ...note, quote, neighbours }, rows) : note;
    return { side, first, last, text };
  });
}

/** Returns one answer for each of the request's `questions`, which is empty until the user gives it. */
export function answersOf({ questions = [] }: Request, { answers }: Reply): NonNullable<Reply["answers"]> {
  return answers ?? questions.map(({ text }) => ({ question: text, choices: [] }));
}

export function updateReply(request: Request, fields: Partial<Reply>): void {
  replies.set({ ...replies.get(replyKey(request)), ...fields }, replyKey(request));
}

export function forgetReply(key: string): void {
  replies.set(replies.initial, key);
  lineDrafts.set([], key);
}

/**
 * Returns what the editor shows. An `unchanged` text follows the proposal. An `outdated` one was made from a proposal
 * that has since been replaced, so accepting it would undo that unseen.
 */
export function versionOf(
  { text, from }: Edited,
  { after }: Proposal,
): { text: string; state: "unchanged" | "changed" | "outdated" } {
  if (text === from || text === after) return { text: after, state: "unchanged" };
  return { text, state: from === after ? "changed" : "outdated" };
}

export async function reviseProposal({ id }: Request, text: string, { basis }: Proposal): Promise<void> {
  await call("requests.revise", { request: id, text, basis });
}

/**
 * Answers with the notes and changes that are stored for `request`. `shown` is the proposal that the user sees. Changes
 * that did not reach the daemon stay stored, so that they are offered back.
 */
export async function answerRequest(
  request: Request,
  answer: Partial<Answer> & Pick<Answer, "allow">,
  shown?: Proposal,
): Promise<void> {
  const key = replyKey(request);
  const { edited } = replies.get(key);
  const { state = "unchanged" } = edited && shown ? versionOf(edited, shown) : {};
  const text = state === "changed" ? edited?.text : undefined;
  const notesOn = (after?: string) =>
    shown ? placeNotes(lineNotesOf(key), { ...shown, after: after ?? shown.after }) : lineNotesOf(key);
  let unsent = state === "outdated" ? edited : undefined;
  if (shown && text !== undefined && (answer.allow || request.kind === "plan")) {
    const params = { request: request.id, lineNotes: notesOn(text), ...answer };
    await reviseProposal(request, text, shown);
    await call("requests.answer", { ...params, text, basis: shown.basis }).catch((error) => {
      // The daemon holds the user's version now, perhaps inside conflict markers, so the editor follows it from here.
      const isKept = error.code !== ErrorCode.disconnected && replies.get(key).edited?.text === text;
      if (isKept) updateReply(request, { edited: { text, from: text } });
      throw error;
    });
  } else {
    // The history keeps the last revision of a rejected edit. A revision that fails must not stop the rejection.
    if (shown && text !== undefined) await reviseProposal(request, text, shown).catch(() => (unsent = edited));
    const params = { request: request.id, lineNotes: notesOn(unsent ? undefined : text), ...answer };
    await call("requests.answer", { ...params, shown: answer.allow ? shown?.after : undefined });
  }
  forgetReply(key);
  if (unsent) updateReply(request, { edited: unsent });
}
