// Setting a session up and finding one's way: models, its tree, its figures, and the overview.
import * as z from "zod";
import { Usage } from "./blocks.ts";
import { Plan } from "./changes.ts";
import { Launch, SessionInfo, SessionRef } from "./sessions.ts";

export const Choices = z.object({
  /** Each as `provider/id`. */
  models: z.array(z.string()),
  thinking: z.array(z.string()),
  commands: z.array(z.object({ name: z.string(), description: z.string().optional(), source: z.string() })),
});
export type Choices = z.infer<typeof Choices>;

export const Settings = z.object({
  /** Any part of a model's `provider/id` that only it has. */
  model: z.string().optional(),
  thinking: z.string().optional(),
  autoCompaction: z.boolean().optional(),
});
export type Settings = z.infer<typeof Settings>;

/** A turn in the agent's own record, on any branch. The list is in display order. */
export const TreeNode = z.object({
  id: z.string(),
  title: z.string(),
  /** How many branchings lie above it. */
  depth: z.number(),
  startsBranch: z.boolean(),
  /** The model remembers it. */
  active: z.boolean(),
});
export type TreeNode = z.infer<typeof TreeNode>;

export const GROUPS = ["Needs you", "Working", "Unread", "Read", "On disk"] as const;

export const OverviewRow = SessionInfo.extend({
  group: z.enum(GROUPS),
  step: z.string().optional(),
  changedFiles: z.number(),
});
export type OverviewRow = z.infer<typeof OverviewRow>;

export const controlMethods = {
  /** These two start the agent when needed. */
  "agent.choices": { params: SessionRef.extend({ launch: Launch }), result: Choices },
  "agent.configure": { params: SessionRef.extend({ ...Settings.shape, launch: Launch }), result: SessionInfo },
  "sessions.rename": { params: SessionRef.extend({ name: z.string().trim().min(1).max(200) }), result: SessionInfo },
  "sessions.stats": {
    params: SessionRef,
    result: z.object({
      session: SessionInfo,
      prompts: z.number(),
      answers: z.number(),
      tools: z.number(),
      usage: Usage,
    }),
  },
  /** Absolute paths. */
  "sessions.files": { params: SessionRef, result: z.array(z.string()) },
  /** Of all directories, in the order of the groups. With `launch`, sessions on disk are looked for first. */
  "sessions.overview": {
    params: z.object({ filter: z.string().default(""), limit: z.int().min(1).default(200), launch: Launch.optional() }),
    result: z.array(OverviewRow),
  },
  "tree.list": { params: SessionRef, result: z.array(TreeNode) },
  /** Goes on from the end of `node`, or without one from the start. Without `apply`, only previews. `rewind.undo` takes it back. */
  "tree.go": {
    params: SessionRef.extend({
      node: z.string().optional(),
      /** Also takes back what the turns that are left changed. */
      files: z.boolean().default(false),
      /** The model is given a summary of those turns. */
      summarize: z.boolean().default(false),
      apply: z.boolean().default(false),
      launch: Launch,
    }),
    result: Plan,
  },
  /** Logs all that passes between the daemon and agents. Without `enabled`, toggles. */
  "daemon.debug": {
    params: z.object({ enabled: z.boolean().optional() }),
    result: z.object({ enabled: z.boolean(), file: z.string() }),
  },
};
