// Sessions as clients see them, and the methods that list, drive and follow them.
import * as z from "zod";
import { Attachment, Block, BlockChange, PromptKind, TurnEnd, Usage } from "./blocks.ts";
import { MAX_PROMPT_CHARACTERS } from "./limits.ts";

export const Capability = z.enum(["write", "shell", "network"]);
export type Capability = z.infer<typeof Capability>;

/** From the strictest on. */
export const Preset = z.enum(["read-only", "ask", "accept-edits", "auto"]);
export type Preset = z.infer<typeof Preset>;

/**
 * How the calling client wants agents started. A client sends it once, in `hello`, and may then leave it out of every call.
 * It is held in memory only, because it carries secrets.
 */
export const Launch = z.object({
  env: z.record(z.string(), z.string()),
  pi: z.object({ command: z.string().min(1).optional(), args: z.array(z.string()).optional() }).optional(),
});
export type Launch = z.infer<typeof Launch>;

export const AgentCapabilities = z.object({
  /** Otherwise the session is read-only. */
  prompts: z.boolean(),
  /** The user may change a proposed edit before it lands. */
  reviseEdits: z.boolean(),
  /** Its commands run in our sandbox. */
  sandbox: z.boolean(),
  /** Its conversation can be rewound, branched and forked. */
  rewindConversation: z.boolean(),
  /** A prompt can join the running turn. */
  steer: z.boolean(),
});
export type AgentCapabilities = z.infer<typeof AgentCapabilities>;

export const Worktree = z.object({
  path: z.string(),
  /** As it was first named. */
  branch: z.string(),
  /** The checkout that it was made from, the directory in it that was asked from, and the commit. */
  main: z.string(),
  origin: z.string(),
  base: z.string(),
});
export type Worktree = z.infer<typeof Worktree>;

/** The text of a mention that only the client can give, such as `quickfix`. */
export const Provided = z.object({ name: z.string(), text: z.string(), language: z.string().optional() });
export type Provided = z.infer<typeof Provided>;

/** A prompt that goes back to the user. Its `kind` says what it is, whatever its text looks like. */
export const Unsent = z.object({
  kind: PromptKind,
  text: z.string(),
  /** The text to put into an empty prompt box. `prompts.send` reads it as the same kind again. */
  typed: z.string(),
  attachments: z.array(Attachment),
});
export type Unsent = z.infer<typeof Unsent>;

export const QueueItem = z.object({
  id: z.string(),
  kind: PromptKind,
  /** The first line of its text. */
  title: z.string(),
  steer: z.boolean(),
  /** It runs only once the user sends it, with `queue.send`. */
  paused: z.boolean(),
  attachments: z.array(Attachment),
});
export type QueueItem = z.infer<typeof QueueItem>;

/** How the changes of a session's agent are known. `reason` says why they are inferred from snapshots. */
export const Recording = z.object({ method: z.enum(["observed", "inferred"]), reason: z.string().optional() });
export type Recording = z.infer<typeof Recording>;

export const SessionInfo = z.object({
  id: z.string(),
  agent: z.string(),
  /** The primary root; with no project, a folder of the session's own. */
  cwd: z.string(),
  roots: z.array(z.object({ path: z.string(), primary: z.boolean(), available: z.boolean() })),
  preset: Preset,
  status: z.enum(["working", "attention", "idle", "interrupted", "stopped"]),
  name: z.string().optional(),
  /** The first line of the first prompt. */
  title: z.string(),
  /** Whether its agent's process runs. */
  live: z.boolean(),
  /** Some editor shows it. */
  shown: z.boolean(),
  /** A turn ended while no editor showed the session. */
  unread: z.boolean(),
  /** Turns in our store: 0 for a session on disk until it is first opened. */
  turns: z.number(),
  lastTurn: TurnEnd.optional(),
  turnStartedAt: z.number().optional(),
  /** Of the running turn. */
  turnKind: PromptKind.optional(),
  /** What keeps it busy between turns. */
  activity: z.string().optional(),
  /** Another program has its record open, so it can only be followed or forked. */
  heldElsewhere: z.boolean(),
  queue: z.array(QueueItem),
  model: z.string().optional(),
  provider: z.string().optional(),
  autoCompaction: z.boolean().optional(),
  /** Of all its turns, rewound ones too. */
  usage: Usage.optional(),
  /** What the running agent's extensions show. */
  statuses: z.array(z.object({ key: z.string(), text: z.string() })),
  widgets: z.array(z.object({ key: z.string(), lines: z.array(z.string()), below: z.boolean() })),
  thinking: z.string().optional(),
  /** The agent's own, such as `plan`. */
  mode: z.string().optional(),
  /** The agent's id for the conversation, where it has no `file`. */
  conversation: z.string().optional(),
  contextTokens: z.number().optional(),
  contextWindow: z.number().optional(),
  /** Why the agent cannot work right now, with the remedy. */
  problem: z.string().optional(),
  /** The agent's own session file. */
  file: z.string().optional(),
  worktree: Worktree.optional(),
  /** Known once its agent has started. */
  recording: Recording.optional(),
  /** In a list: the other sessions, not stopped, that changed some of the same files. */
  overlaps: z.array(z.string()).optional(),
  capabilities: AgentCapabilities,
  createdAt: z.number(),
  updatedAt: z.number(),
});
export type SessionInfo = z.infer<typeof SessionInfo>;

export const PromptText = z
  .string()
  .regex(/\S/, "the prompt is empty")
  .max(MAX_PROMPT_CHARACTERS, `a prompt holds at most ${MAX_PROMPT_CHARACTERS} characters`);

/** What goes with a prompt's text, in every method that takes one. */
export const PromptFields = z.object({
  /** The client chooses it. A prompt whose id the session has taken lately is not taken again, so a retry is safe. */
  id: z.string().min(1).max(64).optional(),
  /** During a turn, it reaches the model after the current step instead of after the turn. */
  steer: z.boolean().default(false),
  attachments: z.array(Attachment).max(20).default([]),
  provided: z.array(Provided).default([]),
  /** It only goes into the queue, to wait there until the user sends it. */
  paused: z.boolean().default(false),
  launch: Launch,
});

/** Any unique prefix of a session's id. */
export const SessionRef = z.object({ session: z.string().min(1) });

const BlockBatch = z.object({
  session: z.string(),
  seq: z.number(),
  /** The changes are a fresh tail, which replaces what the client holds. */
  reset: z.boolean(),
  changes: z.array(BlockChange),
});
export type BlockBatch = z.infer<typeof BlockBatch>;

export const sessionMethods = {
  /** Without `cwd`, a session that has no project. */
  "sessions.create": {
    params: z.object({ cwd: z.string().optional(), agent: z.string().default("pi") }),
    result: SessionInfo,
  },
  /** A session in a new git worktree of the repository around `cwd`. */
  "worktree.create": {
    params: z.object({ cwd: z.string(), agent: z.string().default("pi"), launch: Launch }),
    result: SessionInfo,
  },
  /** Newest first; without `cwd`, of every directory. */
  "sessions.list": { params: z.object({ cwd: z.string().optional(), launch: Launch }), result: z.array(SessionInfo) },
  "sessions.get": { params: SessionRef, result: SessionInfo },
  /** As `sessions.get`, but also among sessions on disk that were never listed. */
  "sessions.find": { params: SessionRef.extend({ launch: Launch }), result: SessionInfo },
  /** Follows a Claude Code transcript as a read-only session. Answers once caught up. */
  "sessions.watch": { params: z.object({ file: z.string().startsWith("/") }), result: SessionInfo },
  /** Starts the agent ahead of a prompt. */
  "sessions.warm": { params: SessionRef.extend({ launch: Launch }), result: z.null() },
  /** Answers once the prompt is stored. It waits in the queue while a turn runs. For text that a user typed, see `prompts.send`. */
  "sessions.prompt": {
    params: SessionRef.extend({
      ...PromptFields.shape,
      text: PromptText,
      /** For `shell` the text is `!command`, and for `compact` it is `/compact` and any instructions. Each is a turn. */
      kind: PromptKind.default("message"),
      /** Needs no consent during this turn. */
      allow: z.array(Capability).default([]),
      model: z.string().optional(),
      name: z.string().optional(),
    }),
    result: SessionInfo,
  },
  /** Answers once the turn has ended. What was queued stays in the queue, paused; `unsent` and `attachments` are its texts and images. */
  "sessions.abort": {
    params: SessionRef,
    result: z.object({
      session: SessionInfo,
      unsent: z.array(z.string()),
      attachments: z.array(Attachment),
    }),
  },
  "sessions.stop": { params: SessionRef, result: SessionInfo },
  "sessions.turns": { params: SessionRef, result: z.array(z.object({ turn: z.number(), title: z.string() })) },
  /** The whole transcript, with nothing left in blobs. */
  "sessions.blocks": { params: SessionRef, result: z.object({ session: SessionInfo, blocks: z.array(Block) }) },
  /** The tail, or what changed after event `since`; then `blocks.changed` notifications. */
  "sessions.subscribe": { params: SessionRef.extend({ since: z.number().optional() }), result: BlockBatch },
  /** Earlier turns, to go with a subscription. */
  "sessions.page": {
    params: SessionRef.extend({ first: z.int().min(0), last: z.int().min(0) }),
    result: z.array(Block),
  },
  /** While a client shows a session, its turns do not become unread. */
  "sessions.show": { params: SessionRef.extend({ shown: z.boolean() }), result: z.null() },
  "sessions.unsubscribe": { params: SessionRef, result: z.null() },
  "blobs.get": { params: z.object({ blob: z.string() }), result: z.object({ text: z.string() }) },
};

export interface SessionNotifications {
  "session.changed": SessionInfo;
  "blocks.changed": BlockBatch;
  /** An agent's extension offers this text as the next prompt. */
  "prompt.suggested": { session: string; text: string };
}
