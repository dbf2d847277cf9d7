// Goes on with a turn that did not complete.
import { randomBytes } from "node:crypto";
import type { Block } from "../../protocol/blocks.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { isBusy } from "../../protocol/wording.ts";
import type { Database } from "../../store/database.ts";
import type { Prompt } from "../record.ts";
import type { Session } from "../session.ts";

/** The prompt of a turn that goes on with the one before it. */
export const GO_ON = "Continue where you left off.";

/** Throws unless the session's last turn is over and did not complete. */
export function requireUnfinishedTurn(session: Session): void {
  const { status, lastTurn } = session.info();
  if (isBusy({ status })) throw new Refusal("This session is working. There is nothing to retry.");
  if (!lastTurn) throw new Refusal("This session has had no turn. There is nothing to retry.");
  if (lastTurn.outcome === "completed" || lastTurn.outcome === "rejected")
    throw new Refusal("The last turn did not fail. There is nothing to retry.");
}

/** Starts a turn that goes on with the last one, and that may do what that one was allowed. */
export function retry(db: Database, session: Session, launch: Launch): void {
  requireUnfinishedTurn(session);
  const { history, record } = session;
  const sent = { allow: [], labels: [], ...record.lastPrompt };
  const content = contentAfter(db, history.blocks(history.turns), sent);
  session.prompt({ ...sent, ...content, id: randomBytes(4).toString("hex"), steer: false }, launch);
}

/**
 * A prompt that led to nothing is sent again, and so is a command. Otherwise the model is asked to go on. It is given
 * the request as well, because an agent may drop a turn that failed.
 */
function contentAfter(
  db: Database,
  turn: Block[],
  { context, labels }: Pick<Prompt, "context" | "labels">,
): Pick<Prompt, "kind" | "text" | "attachments" | "context" | "labels"> {
  const prompt = turn.find((block) => block.kind === "prompt");
  const { text = GO_ON, promptKind: kind = "message", images: attachments = [] } = prompt ?? {};
  const steps = turn.filter((block) => block.kind !== "prompt" && block.kind !== "notice" && block.kind !== "end");
  const wasSent = prompt && !prompt.imported;
  if ((wasSent && steps.length === 0) || kind !== "message" || text === GO_ON)
    return { kind, text, attachments, context, labels };
  const said = [text, ...steps.flatMap((block) => (block.kind === "steer" ? block.text : []))].join("\n\n");
  const note = [
    "\n\n<unfinished_turn>",
    "Your last turn was cut short. A step that was under way may or may not have taken effect, so check before you repeat it.",
    `That turn's request was:\n\n${said}${context ? db.blob(context) : ""}`,
    "</unfinished_turn>",
  ];
  return { kind, text: GO_ON, attachments, context: db.putBlob(Buffer.from(note.join("\n"))), labels: [] };
}
