// Words the request for a commit message, and the parts of it that a pull request's draft shares.
import { fenced } from "../../protocol/wording.ts";
import type { Repository } from "../review/repository.ts";

const MAX_DIFF_CHARACTERS = 60_000;
const RECENT_SUBJECTS = 20;

/** Quotes a patch for a model. Of a long one, it gives the start and the names of the other files. */
export function quotedDiff(patch: Buffer): string {
  const diff = `${patch}`.replaceAll(/^GIT binary patch\n(?:(?!diff --git ).*\n)*/gm, "(binary)\n");
  const start = fenced(diff.slice(0, MAX_DIFF_CHARACTERS).toWellFormed(), "diff");
  const rest = [...diff.slice(MAX_DIFF_CHARACTERS).matchAll(/^diff --git .*/gm)].slice(0, 200).join("\n");
  return diff.length > MAX_DIFF_CHARACTERS ? `${start}\n\nThe diff is cut short here.\n${rest}` : start;
}

export async function commitPrompt(repository: Repository, patch: Buffer): Promise<string> {
  const recent = (await repository.find("HEAD")) ? await repository.recentCommits(RECENT_SUBJECTS) : [];
  return [
    "Write a git commit message for the diff below: a short subject, and a body only if the reason needs one.",
    "Answer with the message alone, with no quotes or code fence. Use no tools.",
    recent.length > 0 &&
      `Match the style of the repository's recent subjects:\n${fenced(recent.map(({ subject }) => subject).join("\n"))}`,
    quotedDiff(patch),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Takes a draft out of the code fence that a model may put around it, though it was asked not to. */
export function withoutFence(answer: string): string {
  return answer.replace(/^```\w*\n(.*)\n```$/s, "$1").trim();
}
