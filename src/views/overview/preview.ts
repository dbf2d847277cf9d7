// Makes the overview's preview of a session: its pending request, or else the end of its last turn.
import type { Block } from "../../protocol/blocks.ts";
import type { Line } from "../../protocol/history.ts";
import type { Peer } from "../../protocol/methods.ts";
import type { Preview } from "../../protocol/overview.ts";
import type { Request } from "../../protocol/requests.ts";
import type { Preset, SessionInfo } from "../../protocol/sessions.ts";
import { counted, failureOf, receiptPhrases, STATUS_MARKS, toolVerb } from "../../protocol/wording.ts";
import { digestOf, type Requests } from "../../sessions/requests.ts";
import type { Session } from "../../sessions/session.ts";
import { BLANK, headline, type Piece, rowsOf, styled } from "../../transcript/lines.ts";
import { renderMarkdown } from "../../transcript/markdown.ts";
import { patchRows, patchStyle } from "../../transcript/tool-lines.ts";

/** A longer request is cut, and can then be approved only where it is shown whole. */
const MAX_REQUEST_LINES = 300;
const MAX_ANSWER_CHARACTERS = 6000;
const MAX_RUNNING_LINES = 12;

function paragraph(text: string | false | undefined, style = ""): Line[] {
  return text ? rowsOf(text.replace(/\n$/, "")).map((row) => styled([[row, style]])) : [];
}

function phrases(all: [text: string, style: string][]): Line[] {
  const pieces = all.flatMap((phrase, index): Piece[] => (index > 0 ? [[" · ", "Dim"], phrase] : [phrase]));
  return pieces.length > 0 ? [styled(pieces)] : [];
}

function questionLines({ title, questions, options = [] }: Request): Line[] {
  if (!questions) return options.flatMap((option) => paragraph(`- ${option}`));
  return questions.flatMap(({ text, options: offered }) => [
    ...paragraph(text !== title && text, "Bold"),
    ...offered.flatMap(({ label, description }) => paragraph(`- ${label}${description ? `: ${description}` : ""}`)),
  ]);
}

function previewOfRequest(
  request: Request,
  { preset: current }: SessionInfo,
  requests: Requests,
  peer: Peer,
): Omit<Preview, "session"> {
  const { id, kind, title, detail, destination, batch, cwd, input, reasons = [], form, questions } = request;
  const proposal = kind === "edit" || kind === "plan" ? requests.proposal(id).view(peer) : undefined;
  const preset: Preset | undefined = kind !== "plan" ? undefined : current === "read-only" ? "ask" : current;
  const heading = destination
    ? `Let this command connect to ${destination}?`
    : kind === "command"
      ? "Run this command?"
      : title;
  // A plan is not drawn as Markdown, which would conceal a part of what is approved.
  const body =
    kind === "edit" && proposal
      ? patchRows(proposal.patch).map((row) => styled([[row, patchStyle(row)]]))
      : paragraph(proposal?.after ?? (questions ? "" : detail), kind === "command" || kind === "host" ? "Code" : "");
  const lines = [
    ...paragraph(heading + (batch ? ` · ${batch.index} of ${batch.total}` : ""), "Bold"),
    ...paragraph(request.problem, "Error"),
    ...paragraph(request.warning, "Warning"),
    ...paragraph(cwd && `In the folder ${cwd}`, "Warning"),
    ...paragraph(preset && `It will be carried out under the preset ${preset}.`, "Note"),
    ...paragraph(request.lastWords && `Agent: ${headline(request.lastWords, 300)}`, "Dim"),
    ...body,
    ...questionLines(request),
    ...paragraph(input && input !== detail && `All that the agent sent: ${input}`),
    ...paragraph(reasons.join("\n"), "Note"),
    ...paragraph(request.sandbox, "Dim"),
  ];
  const hidden = lines.length - MAX_REQUEST_LINES;
  if (hidden > 0) {
    const cut = paragraph(`… ${counted(hidden, "more line")}. Open the request to read and approve it.`, "Warning");
    return { request, lines: [...lines.slice(0, MAX_REQUEST_LINES), ...cut] };
  }
  const needsReply = kind === "question" && (form !== "confirm" || questions !== undefined);
  // An edit of a buffer is judged against that buffer, and one with a problem has to be changed first.
  const isYesOrNo = !needsReply && !request.buffer && !request.problem;
  return { request, lines, approval: isYesOrNo ? { digest: proposal && digestOf(proposal), preset } : undefined };
}

/** Returns the latest steps and words of a running turn, at a cost that does not grow with the turn. */
function runningLines(blocks: Block[]): Line[] {
  const lines = blocks.slice(-MAX_RUNNING_LINES).flatMap((block) => {
    if (block.kind === "answer") return paragraph(block.text.slice(-1000).trim());
    if (block.kind !== "tool") return [];
    return [styled([[`${STATUS_MARKS[block.status]} ${toolVerb(block)} `, "Tool"], headline(block.title, 120)])];
  });
  return lines.slice(-MAX_RUNNING_LINES);
}

function lastAnswerOf(blocks: Block[]): string | undefined {
  const answer = blocks.findLast((block) => block.kind === "answer" && block.text.trim());
  if (answer?.kind !== "answer") return undefined;
  const text = answer.text.trim();
  if (text.length <= MAX_ANSWER_CHARACTERS) return text;
  return `${text.slice(0, MAX_ANSWER_CHARACTERS).toWellFormed()}\n\n… Open the session to read the rest.`;
}

/** Returns the blocks of the last turn. A long session on disk is not imported for that. */
function lastTurnOf(session: Session): Block[] {
  const tail = session.previewTail();
  if (tail) return tail.filter(({ turn }) => turn === tail.at(-1)?.turn);
  // An import also looks through all processes for another writer, which is too slow for each move in a list.
  const { pointer } = session.record;
  if (!pointer || session.driver.saved.end(pointer.ref) !== pointer.cursor) session.importNow();
  return session.history.blocks(session.history.turns);
}

export function previewOf(
  session: Session,
  requests: Requests,
  peer: Peer,
  { width, markdown }: { width?: number; markdown: boolean },
): Preview {
  const [request] = requests.list(session.id);
  if (request) return { session: session.id, ...previewOfRequest(request, session.info(), requests, peer) };
  const blocks = lastTurnOf(session);
  const info = session.info();
  const prompt = blocks.find((block) => block.kind === "prompt");
  const head = [
    ...paragraph(prompt && `❯ ${headline(prompt.text, 200)}`, "Dim"),
    ...paragraph(failureOf(info), "Error"),
    ...phrases(receiptPhrases(blocks)),
  ];
  const answer = info.turnStartedAt === undefined ? lastAnswerOf(blocks) : undefined;
  if (answer && markdown) return { session: session.id, lines: head, answer };
  const body = answer ? renderMarkdown(answer, width) : runningLines(blocks);
  const lines = [...head, ...(head.length > 0 && body.length > 0 ? [BLANK] : []), ...body];
  const none = info.unloaded ? "Open the session to load its turns." : "This session has no turn yet.";
  return { session: session.id, lines: lines.length > 0 ? lines : paragraph(none, "Dim") };
}
