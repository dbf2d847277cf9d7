// Defines the methods for a session's settings, conversation tree and statistics.
import * as z from "zod";
import { Usage } from "./blocks.ts";
import { Plan } from "./changes.ts";
import { Refusal } from "./errors.ts";
import { AgentCapabilities, Launch, OnHost, SessionInfo, SessionRef } from "./sessions.ts";

export const Choices = z.object({
  /** The models that the agent offers. pi's are written as `provider/id`. */
  models: z.array(z.string()),
  thinking: z.array(z.string()),
  modes: z.array(z.string()),
  commands: z.array(z.object({ name: z.string(), description: z.string().optional(), source: z.string() })),
  /** The MCP servers that the agent has reported or used. Skills are among the `commands`, with the source `skill`. */
  mcpServers: z.array(z.object({ name: z.string(), status: z.string().optional(), tools: z.array(z.string()) })),
});
export type Choices = z.infer<typeof Choices>;

/** Returns the one choice that equals `typed`, or else ends in `/typed`, or else contains it. Otherwise it throws. */
export function oneOf(choices: string[], typed: string, noun: string): string {
  const tests = [
    (choice: string) => choice === typed,
    (choice: string) => choice.endsWith(`/${typed}`),
    (choice: string) => choice.includes(typed),
  ];
  const [first, ...more] = tests.map((test) => choices.filter(test)).find(({ length }) => length > 0) ?? [];
  if (first && more.length === 0) return first;
  if (choices.length === 0) throw new Refusal(`This agent has no ${noun} to choose.`);
  const listed = (first ? [first, ...more] : choices).slice(0, 8).join(", ");
  throw new Refusal(
    `${first ? `"${typed}" fits more than one ${noun}` : `There is no ${noun} "${typed}"`}. Try: ${listed}`,
  );
}

export const Settings = z.object({
  /** The model to use. Any part of its `provider/id` that no other model has will do. */
  model: z.string().optional(),
  thinking: z.string().optional(),
  mode: z.string().optional(),
  autoCompaction: z.boolean().optional(),
});
export type Settings = z.infer<typeof Settings>;

/** A turn in the agent's session file, on any branch. Lists of these are in display order. */
export const TreeNode = z.object({
  id: z.string(),
  title: z.string(),
  /** How many branch points lie between the root and this turn. */
  depth: z.number(),
  startsBranch: z.boolean(),
  /** True when the turn is on the current branch, so the model sees it. */
  active: z.boolean(),
});
export type TreeNode = z.infer<typeof TreeNode>;

export const controlMethods = {
  /** Lists the agents that a session can start with. */
  "agents.list": {
    params: OnHost.extend({ launch: Launch }),
    result: z.array(
      z.object({
        name: z.string(),
        missing: z.string().optional(),
        /** True when `sessions.discover` may find sessions of this agent that `sessions.list` lacks. */
        discoverable: z.boolean(),
        capabilities: AgentCapabilities,
      }),
    ),
  },
  /** Lists the agent's models, thinking levels, modes and commands. Like `agent.configure`, it may start the agent. */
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
  /** Returns the tokens and cost of each finished turn. */
  "sessions.usage": { params: SessionRef, result: z.array(Usage.extend({ turn: z.number() })) },
  /** Lists the absolute paths of the files that the session changed. */
  "sessions.files": { params: SessionRef, result: z.array(z.string()) },
  "tree.list": { params: SessionRef, result: z.array(TreeNode) },
  /**
   * Continues the conversation from the end of `node`, or without one from the start. Without `apply`, it only
   * previews. `rewind.undo` takes it back.
   */
  "tree.go": {
    params: SessionRef.extend({
      node: z.string().optional(),
      /** Also takes back the file changes of the turns that leave the conversation. */
      files: z.boolean().default(false),
      /** Gives the model a summary of the turns that leave the conversation. */
      summarize: z.boolean().default(false),
      apply: z.boolean().default(false),
      launch: Launch,
    }),
    result: Plan,
  },
  /** Turns on or off the logging of all traffic between the daemon and agents. Without `enabled`, it toggles. */
  "daemon.debug": {
    params: z.object({ enabled: z.boolean().optional() }),
    result: z.object({ enabled: z.boolean(), file: z.string() }),
  },
};
