// Defines blocks, which are the stored, displayable form of a conversation.
import * as z from "zod";

/** Text that may be long. With `blob`, `text` is only the end of it, and `lines` counts the lines of the whole. */
export const Excerpt = z.object({ text: z.string(), blob: z.string().optional(), lines: z.number().optional() });
export type Excerpt = z.infer<typeof Excerpt>;

export const FileDiff = z.object({ patch: Excerpt, added: z.number(), removed: z.number() });
export type FileDiff = z.infer<typeof FileDiff>;

export const Usage = z.object({
  input: z.number(),
  output: z.number(),
  cacheRead: z.number(),
  cacheWrite: z.number(),
  cost: z.number(),
});
export type Usage = z.infer<typeof Usage>;

export const ToolAction = z.enum(["read", "search", "edit", "execute", "other"]);
export type ToolAction = z.infer<typeof ToolAction>;

export const ToolStatus = z.enum(["running", "waiting", "ok", "failed", "rejected", "cancelled"]);
export type ToolStatus = z.infer<typeof ToolStatus>;

export const Outcome = z.enum(["completed", "rejected", "aborted", "failed", "interrupted"]);
export type Outcome = z.infer<typeof Outcome>;

/** Why a turn failed or was interrupted, for a program to act on. The turn's `cause` says the same in words. */
const FailureKind = z.enum([
  "agent-start",
  "agent-error",
  "agent-exited",
  "agent-unresponsive",
  "model",
  "sign-in",
  "usage-limit",
  "storage",
  "session-stopped",
  "daemon-stopped",
  "daemon-crashed",
]);

/**
 * How a turn ended. `failure` is absent if an earlier release stored the turn, or if its imported file does not say.
 */
export const TurnEnd = z.object({
  outcome: Outcome,
  cause: z.string().optional(),
  failure: FailureKind.optional(),
  /** When the usage limit that ended the turn resets, if the agent has said. */
  resetsAt: z.number().optional(),
});
export type TurnEnd = z.infer<typeof TurnEnd>;
export type Failure = Required<Pick<TurnEnd, "cause" | "failure">>;

export const NoticeLevel = z.enum(["info", "warning", "error"]);

export const ChangedFile = z.object({
  path: z.string(),
  oldPath: z.string().optional(),
  status: z.enum(["added", "modified", "deleted", "renamed"]),
  added: z.number(),
  removed: z.number(),
  bytes: z.number(),
  binary: z.boolean(),
  /** True when the file is so large that its diff is shown only on request. */
  large: z.boolean(),
  link: z.boolean(),
  /** The change of file mode, if any, such as `100644 to 100755`. */
  mode: z.string().optional(),
  /** The change in a few words, such as `+6 -3` or `binary, 4.0 MB`. */
  size: z.string(),
  /** True when the user or another session's command may have made the change. */
  uncertain: z.boolean(),
  /** The row stands for this many ignored files. `path` is then their folder, or a pattern such as `*.o`. */
  summarised: z.number().optional(),
});
export type ChangedFile = z.infer<typeof ChangedFile>;

/** A summary of what a turn had done to files when it ended. */
export const Receipt = z.object({
  files: z.number(),
  added: z.number(),
  removed: z.number(),
  deleted: z.number(),
  uncaptured: z.number(),
  /** The first few changed files, with deletions first. */
  listed: z.array(ChangedFile),
  /** Descriptions of the first few changes that could not be captured. */
  gaps: z.array(z.string()).optional(),
  /** The first few changed files that are tests or belong to the check. Only a session with a check has this. */
  checkFiles: z.array(z.string()).optional(),
});
export type Receipt = z.infer<typeof Receipt>;

/** An id or offset by which a turn is found again in the agent's session file. */
export const Mark = z.union([z.string(), z.number()]);
export type Mark = z.infer<typeof Mark>;

/** An image that `attachments.add` has stored. */
export const Attachment = z.object({ blob: z.string(), mimeType: z.string(), label: z.string() });
export type Attachment = z.infer<typeof Attachment>;

/** What a prompt is: words for the model, a `!command` for the shell, or a `/compact`. It never changes with the prompt's text. */
export const PromptKind = z.enum(["message", "shell", "compact"]);
export type PromptKind = z.infer<typeof PromptKind>;

const placed = {
  /** The block's number. Blocks count from 1 within a session, in display order. */
  id: z.number(),
  /** The block's turn, counted from 1. Notices before the first prompt are in turn 0. */
  turn: z.number(),
  /** The sequence number of the event that last changed this block. */
  seq: z.number(),
  at: z.number(),
};

export const PromptBlock = z.object({
  ...placed,
  kind: z.literal("prompt"),
  text: z.string(),
  /**
   * The prompt's kind. It is absent for a message, and for a prompt that was imported or stored by an earlier release.
   */
  promptKind: PromptKind.optional(),
  /** True when the prompt was sent with `/plan`. */
  plan: z.boolean().optional(),
  mark: Mark.optional(),
  /** True when the turn ran outside the workbench, so its changes to files are not known. */
  imported: z.boolean().optional(),
  /** Labels for the mentions and images that were sent with the prompt. */
  attached: z.array(z.string()).optional(),
  images: z.array(Attachment).optional(),
});
export type PromptBlock = z.infer<typeof PromptBlock>;

/** A prompt that joined a running turn. */
export const SteerBlock = PromptBlock.omit({ promptKind: true, mark: true, imported: true }).extend({
  kind: z.literal("steer"),
});
export type SteerBlock = z.infer<typeof SteerBlock>;

export const TextBlock = z.object({
  ...placed,
  kind: z.enum(["answer", "thinking"]),
  text: z.string(),
  done: z.boolean(),
});
export type TextBlock = z.infer<typeof TextBlock>;

export const ToolBlock = z.object({
  ...placed,
  kind: z.literal("tool"),
  call: z.string(),
  name: z.string(),
  action: ToolAction,
  /** What the call acts on, such as a path, a command or a pattern. */
  title: z.string(),
  /** The call's arguments, as JSON. */
  input: Excerpt,
  status: ToolStatus,
  output: Excerpt,
  diff: FileDiff.optional(),
  /** The text of the file that `diff` applies to, when our own record of changes lacks it. */
  original: Excerpt.optional(),
  /** The name of the subagent that made the call, if one did. */
  subagent: z.string().optional(),
  /** The `call` that started that subagent. Front ends show this call nested under it. */
  parent: z.string().optional(),
  /** What the user said or did when answering this call's request. */
  review: z.string().optional(),
});
export type ToolBlock = z.infer<typeof ToolBlock>;

/** A plan that the agent has proposed, as Markdown. After a review, `text` is the user's version. */
export const PlanBlock = z.object({
  ...placed,
  kind: z.literal("plan"),
  text: z.string(),
  status: z.enum(["waiting", "approved", "rejected", "cancelled"]),
  /** What the user said or did when answering. */
  review: z.string().optional(),
});
export type PlanBlock = z.infer<typeof PlanBlock>;

export const Todo = z.object({ text: z.string(), status: z.enum(["pending", "in_progress", "completed"]) });
export type Todo = z.infer<typeof Todo>;

/** The agent's to-do list. A turn has at most one, which changes in place. */
export const TodosBlock = z.object({ ...placed, kind: z.literal("todos"), items: z.array(Todo) });
export type TodosBlock = z.infer<typeof TodosBlock>;

export const NoticeBlock = z.object({ ...placed, kind: z.literal("notice"), level: NoticeLevel, text: z.string() });
export type NoticeBlock = z.infer<typeof NoticeBlock>;

export const EndBlock = z.object({
  ...placed,
  kind: z.literal("end"),
  ...TurnEnd.shape,
  durationMs: z.number(),
  receipt: Receipt.optional(),
  usage: Usage,
});
export type EndBlock = z.infer<typeof EndBlock>;

/** One run of a session's check. */
export const CheckRun = z.object({
  run: z.string(),
  command: z.string(),
  /** `interrupted` means that the daemon or the agent ended meanwhile, and `error` that the command could not be run. */
  status: z.enum(["running", "passed", "failed", "timed-out", "aborted", "interrupted", "error"]),
  exitCode: z.number().optional(),
  /** Why the check did not pass, such as `exit code 1`. */
  cause: z.string().optional(),
  durationMs: z.number().optional(),
  /** The run follows turn number `attempt` of the `attempts` that the agent has for one prompt. */
  attempt: z.number().optional(),
  attempts: z.number().optional(),
  /** True when files have changed since the check began, so the result may no longer hold. */
  stale: z.boolean().optional(),
  /** The first few files that changed while the check ran, other than ignored ones. None of this counts as the agent's. */
  changedMeanwhile: z.array(z.string()).optional(),
});
export type CheckRun = z.infer<typeof CheckRun>;

/** A check that ran after its turn had ended. It may change again during a later turn, when it becomes stale. */
export const CheckBlock = CheckRun.extend({ ...placed, kind: z.literal("check"), output: Excerpt });
export type CheckBlock = z.infer<typeof CheckBlock>;

export const Block = z.discriminatedUnion("kind", [
  PromptBlock,
  SteerBlock,
  TextBlock,
  ToolBlock,
  PlanBlock,
  TodosBlock,
  NoticeBlock,
  EndBlock,
  CheckBlock,
]);
export type Block = z.infer<typeof Block>;

export const BlockChange = z.discriminatedUnion("op", [
  z.object({ op: z.literal("put"), block: Block }),
  /** Removes every block from this turn on. */
  z.object({ op: z.literal("cut"), turn: z.number() }),
  z.object({ op: z.literal("append"), id: z.number(), turn: z.number(), text: z.string() }),
]);
export type BlockChange = z.infer<typeof BlockChange>;
