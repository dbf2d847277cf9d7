// Has the user review a plan: comment on its lines or edit it, and then approve it or have the agent go on planning.
import { rejected, type Verdict } from "../agents/agent.ts";
import { ProposedText } from "../changes/proposed-text.ts";
import type { Answer } from "../protocol/requests.ts";
import { planHeading } from "../protocol/wording.ts";
import { headline } from "../transcript/lines.ts";
import { notesOf } from "./feedback.ts";
import { type GateContext, ONLY_READS, TURN_OVER } from "./gate-context.ts";

export async function reviewPlan(context: GateContext, text: string): Promise<Verdict> {
  const { session, permissions, tracker } = context;
  if (!context.isActive()) return TURN_OVER;
  if (session.record.background === "aside") return ONLY_READS;
  const plan = new ProposedText("plan.md", text);
  // The history shows each revision, so the user's changes outlive a request that is closed unanswered.
  const show = (status: "waiting" | "approved" | "rejected", review?: string) =>
    session.showPlan({ text: plan.text, status, review });

  function decide({ allow, preset }: Answer, notes: string, client: string): Verdict {
    const carriedOut = allow && preset && `Carried out under the preset ${preset}.`;
    const review = [plan.isRevised && "Changed in review.", carriedOut, notes].filter(Boolean).join("\n");
    show(allow ? "approved" : "rejected", review || undefined);
    const said = [
      plan.isRevised && `The user changed the plan. It now reads:\n\n${plan.text}`,
      notes && `Their notes:\n${notes}`,
    ];
    const feedback = said.filter(Boolean).join("\n\n");
    if (allow && preset) {
      session.setPreset(preset);
      permissions.log({ subject: `Preset: ${preset}`, outcome: "changed", client });
    }
    if (allow) return { allowed: true, message: feedback };
    // With no feedback, the model could only guess at another plan.
    if (!feedback) queueMicrotask(() => void session.abort("rejected"));
    const message = `${rejected("the plan")} Go on planning, and propose it again.\n\n${feedback}`;
    return { allowed: false, message, endsTurn: !feedback };
  }

  context.turn();
  show("waiting");
  tracker.waitsForUser(session);
  const title = `Plan: ${headline(planHeading(text), 80)}`;
  const verdict = await permissions.ask(title, [], {
    request: { session: session.id, kind: "plan", title, detail: text },
    proposal: {
      view: (by) => plan.view(by),
      revise(revised, basis, by) {
        plan.revise(revised, basis, by);
        show("waiting");
      },
    },
    carryOut(answer, by) {
      if (answer.text !== undefined) plan.revise(answer.text, answer.basis, by);
      return decide(answer, notesOf(answer, plan.view(by)), by.name);
    },
  });
  return verdict ?? TURN_OVER;
}
