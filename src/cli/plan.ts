// Shows a plan, and asks before it is carried out.
import type { Plan } from "../protocol/changes.ts";
import { Exit, hasTerminal, type JsonOption, printResult, remark, sanitize, shortId } from "./output.ts";

export function printPlan(options: JsonOption, plan: Plan, heading: string): void {
  const prompt = plan.applied && plan.prompt ? ["", "Its prompt was:", plan.prompt] : [];
  printResult(options, plan, [`${plan.title}: ${heading}`, ...plan.summary, ...prompt].join("\n"));
}

/** Says how to get past the conflicts of a merge or update. */
export function remarkOnConflicts({ session, conflicts, remedy }: Plan): void {
  const update = `awb update ${shortId(session)}`;
  if (remedy === "update") remark(`awb: run \`${update}\` to get the conflicts into the worktree, then merge again.`);
  else if (remedy) remark(`awb: resolve them in the worktree, or have the agent do it: \`${update} --resolve\`.`);
  else if (conflicts.length > 0) remark("awb: see to those files, then try again.");
}

/** Shows a preview and asks. Resolves with the exit code, unless the user agrees. */
export async function exitUnlessAgreed(options: JsonOption, preview: Plan): Promise<number | undefined> {
  printPlan(options, preview, "a preview");
  if (hasTerminal() && !options.json) return (await confirmed("Go ahead?")) ? undefined : Exit.failed;
  remark("awb: nothing was changed. Add --yes to go ahead.");
  return Exit.usage;
}

export async function confirmed(message: string): Promise<boolean> {
  const { confirm } = await import("@clack/prompts");
  return (await confirm({ message: sanitize(message), initialValue: false })) === true;
}
