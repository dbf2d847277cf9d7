// Defines events, which say what happened in a session in terms common to all agents. They are stored permanently.
import * as z from "zod";
import {
  Attachment,
  CheckBlock,
  CheckRun,
  Excerpt,
  FileDiff,
  Mark,
  NoticeLevel,
  PlanBlock,
  PromptKind,
  Receipt,
  Todo,
  ToolAction,
  ToolStatus,
  TurnEnd,
  Usage,
} from "./blocks.ts";

/** The `call` of a command that the user ran through the agent. */
export const USER_CALL = "user";

const attachments = { attached: z.array(z.string()).optional(), images: z.array(Attachment).optional() };

export const SessionEvent = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("turn_started"),
    prompt: z.string(),
    promptKind: PromptKind.optional(),
    plan: z.boolean().optional(),
    mark: Mark.optional(),
    imported: z.boolean().optional(),
    ...attachments,
  }),
  z.object({ type: z.literal("steered"), text: z.string(), ...attachments }),
  z.object({ type: z.literal("text"), kind: z.enum(["answer", "thinking"]), text: z.string() }),
  z.object({ type: z.literal("message_ended"), usage: Usage.optional(), model: z.string().optional() }),
  /** Starts a tool call. It is sent again for the same call if the arguments arrive later than the name. */
  z.object({
    type: z.literal("tool_started"),
    call: z.string(),
    name: z.string(),
    action: ToolAction,
    title: z.string(),
    input: Excerpt,
    subagent: z.string().optional(),
    parent: z.string().optional(),
  }),
  z.object({
    type: z.literal("tool_updated"),
    call: z.string(),
    status: ToolStatus.optional(),
    output: Excerpt.optional(),
    diff: FileDiff.optional(),
    review: z.string().optional(),
  }),
  z.object({
    type: z.literal("tool_ended"),
    call: z.string(),
    status: ToolStatus,
    output: Excerpt,
    diff: FileDiff.optional(),
    original: Excerpt.optional(),
  }),
  /** Adds a plan, or changes the one that is still waiting. */
  PlanBlock.pick({ text: true, status: true, review: true }).extend({ type: z.literal("plan") }),
  z.object({ type: z.literal("todos"), items: z.array(Todo) }),
  z.object({ type: z.literal("notice"), level: NoticeLevel, text: z.string() }),
  z.object({
    type: z.literal("turn_ended"),
    ...TurnEnd.shape,
    receipt: Receipt.optional(),
  }),
  /** Adds a check to the last turn, or replaces the one at `place`. */
  CheckRun.extend({
    type: z.literal("check"),
    output: Excerpt,
    place: CheckBlock.pick({ id: true, turn: true, at: true }).optional(),
  }),
  /** The turns from `turn` on leave the conversation. The blocks in the blob `restored` take their place. */
  z.object({ type: z.literal("rewound"), turn: z.number(), restored: z.string().optional() }),
]);
export type SessionEvent = z.infer<typeof SessionEvent>;

export type TimedEvent = SessionEvent & { at: number };
export type LoggedEvent = TimedEvent & { seq: number };
