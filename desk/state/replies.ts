// What the user has written for a request and not yet sent.
import type { LineNote, Proposal, Request } from "../../src/protocol/requests.ts";
import { lineDrafts } from "./line-drafts.ts";
import { Stored } from "./stored.ts";

/** No proposal has it, so the daemon refuses the text and says why. */
const OUTDATED_BASIS = -1;

export interface Reply {
  note: string;
  lineNotes: LineNote[];
  /** The user's version of the file, and the proposal that it was made from. */
  edited?: { text: string; from: string };
}

export const replies = new Stored<Reply>("reply", { note: "", lineNotes: [] });

export const keyOf = ({ session, id }: Request): string => `${session} ${id}`;

/** Returns the notes on a proposal's lines, including those that are still being written. */
export function lineNotesOf(key: string): LineNote[] {
  const unfinished = lineDrafts.get(key).filter(({ text }) => text.trim());
  return [
    ...replies.get(key).lineNotes,
    ...unfinished.map(({ side, first, last, text }) => ({ side, first, last, text })),
  ];
}

export function amend(request: Request, fields: Partial<Reply>): void {
  replies.set({ ...replies.get(keyOf(request)), ...fields }, keyOf(request));
}

/** A basis is good for one connection only, so it is taken afresh. */
export function textOf(
  { text, from }: NonNullable<Reply["edited"]>,
  { after, basis }: Proposal,
): { text: string; basis: number } {
  return { text, basis: from === after ? basis : OUTDATED_BASIS };
}
