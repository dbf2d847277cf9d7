// The answers that a request's card offers, and which of them Ctrl Enter gives.
import type { Answer, Reply, Request } from "../../src/protocol/requests.ts";
import type { Preset } from "../../src/protocol/sessions.ts";

export interface Offer {
  label: string;
  answer: Partial<Answer> & Pick<Answer, "allow">;
  /** Ctrl Enter gives this answer. */
  hasKey?: boolean;
}

/** What the user has put into the card so far. */
export interface Written {
  /** The note, or a question's reply. */
  text: string;
  hasLineNotes: boolean;
  hasChanges: boolean;
  replies: Reply[];
  /** The preset under which an approved plan is carried out. */
  preset: Preset;
}

const eitherOr = (yes: string, no: string): Offer[] => [
  { label: yes, answer: { allow: true }, hasKey: true },
  { label: no, answer: { allow: false } },
];

/**
 * A note may well say "no", so with a note the key refuses. With both a note and changes to the proposal the key does
 * nothing, because the user may mean either.
 */
function consentOffers({ kind, offers }: Request, { text, hasLineNotes, hasChanges }: Written): Offer[] {
  const note = text.trim() || undefined;
  const hasNotes = note !== undefined || hasLineNotes;
  const [yes, no] = kind === "edit" ? ["Accept", "Reject"] : ["Allow once", "Deny"];
  const all: Offer[] = [
    { label: yes, answer: { allow: true, note }, hasKey: !hasNotes },
    { label: hasNotes ? `${no} with the note` : no, answer: { allow: false, note }, hasKey: hasNotes && !hasChanges },
  ];
  if (offers?.session)
    all.push({ label: `Allow ${offers.session} for this session`, answer: { allow: true, note, scope: "session" } });
  if (offers?.project)
    all.push({
      label: `Always allow ${offers.project} in this project`,
      answer: { allow: true, note, scope: "project" },
    });
  return all;
}

/** With a note, the key has the agent go on planning, and the user's changes go to the agent along with the note. */
function planOffers({ text, hasLineNotes, hasChanges, preset }: Written): Offer[] {
  const note = text.trim() || undefined;
  const hasNotes = note !== undefined || hasLineNotes;
  const feedback = hasNotes ? " with the note" : hasChanges ? " from my version" : "";
  return [
    { label: "Approve", answer: { allow: true, note, preset }, hasKey: !hasNotes },
    { label: `Keep planning${feedback}`, answer: { allow: false, note }, hasKey: hasNotes },
  ];
}

/** The key does nothing until some question has an answer, because agents seldom mark a question as required. */
function questionsOffers({ replies }: Written): Offer[] {
  const hasKey = replies.some(({ choices, text }) => choices.length > 0 || text?.trim());
  return [
    { label: "Reply", answer: { allow: true, replies }, hasKey },
    { label: "Cancel", answer: { allow: false } },
  ];
}

export function offersFor(request: Request, written: Written): Offer[] {
  const { kind, form, options, questions } = request;
  if (kind === "plan") return planOffers(written);
  if (questions) return questionsOffers(written);
  if (kind === "trust") return eitherOr("Trust them", "Do not trust them");
  if (form === "confirm") return eitherOr("Yes", "No");
  if (kind !== "question") return consentOffers(request, written);
  const replies: Offer[] = options
    ? [...new Set(options)].map((reply) => ({ label: reply, answer: { allow: true, reply } }))
    : [{ label: "Reply", answer: { allow: true, reply: written.text }, hasKey: true }];
  return [...replies, { label: "Cancel", answer: { allow: false } }];
}
