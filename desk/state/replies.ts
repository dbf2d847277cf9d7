// Keeps what the user has written for a request, and sends it with the answer.
import { ErrorCode } from "../../src/protocol/errors.ts";
import type { Answer, LineNote, Proposal, Request } from "../../src/protocol/requests.ts";
import { call } from "../daemon/connection.ts";
import { lineDrafts } from "./line-drafts.ts";
import { Stored } from "./stored.ts";

/** The user's version of a proposed file, and the version of the proposal that it was made from. */
export interface Edited {
  text: string;
  from: string;
}

export interface Reply {
  note: string;
  lineNotes: LineNote[];
  /** The answer to a question. It is absent until the user types. */
  reply?: string;
  /** It is present while the proposal is open in the editor. */
  edited?: Edited;
}

export const replies = new Stored<Reply>("reply", { note: "", lineNotes: [] });

export const replyKey = ({ session, id }: Request): string => `${session} ${id}`;

/** Returns the notes on a proposal's lines, including those that are still being written. */
export function lineNotesOf(key: string): LineNote[] {
  const unfinished = lineDrafts.get(key).filter(({ text }) => text.trim());
  return [
    ...replies.get(key).lineNotes,
    ...unfinished.map(({ side, first, last, text }) => ({ side, first, last, text })),
  ];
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

/** Answers with the notes and changes that are stored for `request`. `shown` is the proposal that the user sees. */
export async function answerRequest(
  request: Request,
  answer: Partial<Answer> & Pick<Answer, "allow">,
  shown?: Proposal,
): Promise<void> {
  const key = replyKey(request);
  const { edited } = replies.get(key);
  const params = { request: request.id, lineNotes: lineNotesOf(key), ...answer };
  if (answer.allow && shown && edited && versionOf(edited, shown).state === "changed") {
    const { text } = edited;
    await reviseProposal(request, text, shown);
    await call("requests.answer", { ...params, text, basis: shown.basis }).catch((error) => {
      // The daemon holds the user's version now, perhaps inside conflict markers, so the editor follows it from here.
      const isKept = error.code !== ErrorCode.disconnected && replies.get(key).edited?.text === text;
      if (isKept) updateReply(request, { edited: { text, from: text } });
      throw error;
    });
  } else {
    await call("requests.answer", { ...params, shown: answer.allow ? shown?.after : undefined });
  }
  forgetReply(key);
}
