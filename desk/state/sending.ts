// Sends a draft to the daemon, which decides what it means. A prompt runs once, even if the connection drops meanwhile.

import type { CommandName } from "../../src/protocol/commands.ts";
import { ErrorCode, type Refusal } from "../../src/protocol/errors.ts";
import type { Result } from "../../src/protocol/methods.ts";
import { call, disconnected, useConnection } from "../daemon/connection.ts";
import { isUnreachable, onHostUp } from "../daemon/hosts.ts";
import { drafts, type Sending, updateDraft, without } from "./drafts.ts";

/** Takes what has been dealt with out of the draft. Whatever the user has typed or attached since then stays. */
function removeFromDraft(session: string, done: Pick<Sending, "text" | "attachments">): void {
  const { text, attachments } = drafts.get(session);
  updateDraft(session, {
    text: text.startsWith(done.text) ? text.slice(done.text.length) : text,
    attachments: without(attachments, done.attachments),
    warning: undefined,
  });
}

/** The latest attempt to send each session's prompt. */
const attempts = new Map<string, Promise<unknown>>();

/** Resolves with nothing if the connection drops or the host is down. The draft then keeps `sending`, for the next connection. */
async function deliver(session: string, sending: Sending): Promise<Result<"prompts.send"> | undefined> {
  const attempt = call("prompts.send", { session, ...sending }).catch((error: Refusal) => {
    if (error.code === ErrorCode.disconnected || isUnreachable(error)) return undefined;
    updateDraft(session, { sending: undefined });
    throw error;
  });
  attempts.set(session, attempt);
  const result = await attempt;
  // Another window of this browser may have sent it too, and had its reply first.
  if (!result || drafts.get(session).sending?.id !== sending.id) return result;
  const { text, attachments } = sending;
  updateDraft(session, { sending: undefined });
  if (result.outcome === "warning") updateDraft(session, { warning: { text, message: result.warning } });
  if (result.outcome === "sent")
    removeFromDraft(session, { text, attachments: result.kind === "message" ? attachments : [] });
  return result;
}

/** The text stays in the draft until the daemon has stored the prompt, or until `carryOut` has done the command. */
export async function sendDraft(
  session: string,
  steer: boolean,
  carryOut: (name: CommandName, argument: string) => unknown,
): Promise<void> {
  if (!useConnection.getState().epoch) throw disconnected();
  const { text, attachments, warning, sending: unanswered } = drafts.get(session);
  const id = crypto.randomUUID();
  const sending = unanswered ?? { id, text, attachments, steer, force: warning?.text === text };
  updateDraft(session, { sending });
  const result = await deliver(session, sending);
  if (result?.outcome !== "command") return;
  await carryOut(result.name, result.argument);
  removeFromDraft(session, { text: sending.text, attachments: [] });
}

/** A text that turns out to be a command stays in the draft, since by now it could take the user by surprise. */
function sendAgain(): void {
  for (const session of drafts.ids()) {
    const { sending } = drafts.get(session);
    if (sending) void deliver(session, sending);
  }
}

useConnection.subscribe(({ epoch }, before) => epoch && epoch !== before.epoch && sendAgain());
onHostUp(sendAgain);

/** Leaves the prompt that waits for a host unsent. Its text goes back into the draft if the user has taken it out. */
export async function stopSending(session: string): Promise<void> {
  // The daemon holds an attempt for a few seconds, in which it may still get through.
  await attempts.get(session)?.catch(() => {});
  const { text, sending } = drafts.get(session);
  if (!sending) return;
  const kept = text.includes(sending.text) ? text : `${sending.text}\n\n${text}`.trimEnd();
  updateDraft(session, { text: kept, sending: undefined });
}
