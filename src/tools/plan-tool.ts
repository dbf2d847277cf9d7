// The tool through which an agent that has no plan approval of its own proposes a plan.
import { reviewPlan } from "../consent/plans.ts";
import { type Handlers, Outcome } from "./call.ts";

export const planTool: Handlers<"propose_plan"> = {
  async propose_plan({ plan }, { context }) {
    const verdict = await reviewPlan(context, plan);
    if (!verdict.allowed) return new Outcome(verdict);
    await context.session.leavePlanMode();
    return `The user approved the plan. Carry it out now.\n\n${verdict.message}`.trim();
  },
};
