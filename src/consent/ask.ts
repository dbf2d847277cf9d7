// Asks the user about a call that the agent carries out itself.
import type { Verdict } from "../agents/agent.ts";
import type { Request } from "../protocol/requests.ts";
import { notesOf } from "./feedback.ts";
import { type GateContext, reject, TURN_OVER, updateCall } from "./gate-context.ts";
import type { Need } from "./rules.ts";

export const ALLOWED: Verdict = { allowed: true, message: "" };

type Shown = Pick<Request, "kind" | "title" | "detail" | "path" | "warning" | "sandbox" | "input" | "cwd">;

export function allowedWith(context: GateContext, call: string, notes: string): Verdict {
  updateCall(context, call, { status: "running", review: notes || undefined });
  return { allowed: true, message: notes && `The user allowed this, with a note:\n${notes}` };
}

export async function ask(
  context: GateContext,
  call: string,
  subject: string,
  needs: Need[],
  shown: Shown,
): Promise<Verdict> {
  if (needs.length === 0) return ALLOWED;
  const { session, permissions, tracker } = context;
  updateCall(context, call, { status: "waiting" });
  tracker.waitsForUser(session);
  const verdict = await permissions.ask(subject, needs, {
    request: { session: session.id, ...shown },
    carryOut(answer) {
      const notes = notesOf(answer);
      if (answer.allow) return allowedWith(context, call, notes);
      return reject(context, call, shown.kind === "command" ? "this command" : "this call", notes);
    },
  });
  return verdict ?? TURN_OVER;
}
