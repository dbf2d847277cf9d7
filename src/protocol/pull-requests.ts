// Defines the methods that turn a session's work into a pull request, and bring back what others have said about it.
import * as z from "zod";
import { Launch, SessionRef } from "./sessions.ts";

export const PullRequestPlan = z.object({
  session: z.string(),
  /** The top folder of the checkout. */
  root: z.string(),
  /** The other machine on which `root` is. */
  host: z.string().optional(),
  remote: z.string(),
  branch: z.string(),
  /** The branch that the pull request asks to be merged into. */
  base: z.string(),
  /** The branch's open pull request, if it has one. New work is then only pushed to it. */
  url: z.string().optional(),
  /** The uncommitted files that get a commit of their own, with the title as its message. */
  files: z.array(z.string()),
  /** Identifies the work, so that what is pushed is what the user saw. */
  stamp: z.string(),
  /** The whole plan in words, as lines to show to the user. */
  summary: z.array(z.string()),
});
export type PullRequestPlan = z.infer<typeof PullRequestPlan>;

const Target = SessionRef.extend({ base: z.string().min(1).optional(), launch: Launch });

export const pullRequestMethods = {
  /** Says what `pr.open` would commit and push. It changes nothing. */
  "pr.plan": { params: Target, result: PullRequestPlan },
  /** Has the agent write a title and a body, outside the conversation. For an open pull request, they are a commit's. */
  "pr.draft": { params: Target, result: z.object({ title: z.string(), body: z.string() }) },
  /** Commits, pushes, and opens a pull request unless one is open. With a `stamp`, it refuses work that has changed since. */
  "pr.open": {
    params: Target.extend({
      title: z.string().trim().min(1, "the title is empty").max(256, "a title holds at most 256 characters"),
      body: z.string().max(65_536, "a body holds at most 65536 characters").default(""),
      draft: z.boolean().default(false),
      stamp: z.string().optional(),
    }),
    result: z.object({
      session: z.string(),
      url: z.string(),
      branch: z.string(),
      base: z.string(),
      created: z.boolean(),
    }),
  },
  /** Words the failed checks and the open comments of the branch's pull request as a prompt. Nothing is sent. */
  "pr.feedback": {
    params: SessionRef.extend({ launch: Launch }),
    result: z.object({ url: z.string(), summary: z.string(), prompt: z.string().optional() }),
  },
};

/** Splits a message into its first line and the rest. */
export function titleAndBody(message: string): { title: string; body: string } {
  const [title = "", ...rest] = message.trim().split(/\r?\n/);
  return { title: title.trim(), body: rest.join("\n").trim() };
}
