// Shows a plan, and asks before it is carried out.
import type { Plan } from "../protocol/changes.ts";
import { type JsonOption, printResult } from "./output.ts";

export function printPlan(options: JsonOption, plan: Plan, heading: string): void {
  const prompt = plan.applied && plan.prompt ? ["", "Its prompt was:", plan.prompt] : [];
  printResult(options, plan, [`${plan.title}: ${heading}`, ...plan.summary, ...prompt].join("\n"));
}

export async function confirmed(message: string): Promise<boolean> {
  const { confirm } = await import("@clack/prompts");
  return (await confirm({ message, initialValue: false })) === true;
}
