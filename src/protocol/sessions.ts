// Defines sessions as clients see them, and the methods that list, drive and follow them.
import * as z from "zod";
import { Attachment, Block, BlockChange, CheckRun, PromptKind, TurnEnd, Usage } from "./blocks.ts";
import { messageOf } from "./errors.ts";
import { MAX_ATTEMPTS, MAX_PROMPT_CHARACTERS } from "./limits.ts";
import { normalHost } from "./network-hosts.ts";

export const Capability = z.enum(["write", "shell", "network"]);
export type Capability = z.infer<typeof Capability>;

/** A name such as `example.com` or `*.example.com`, or an address, each with an optional port; or a group such as `@npm`. */
export const NetworkHost = z.string().transform((text, context) => {
  try {
    return normalHost(text);
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
});

/** The consent presets, from the strictest to the most permissive. */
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
  /** Whether the agent takes prompts. If it does not, the session is read-only. */
  prompts: z.boolean(),
  /** Whether the user may change a proposed edit before it is written. */
  reviseEdits: z.boolean(),
  /** Whether the agent's commands run in our sandbox under every preset. For an ACP agent, see the session's `sandbox`. */
  sandbox: z.boolean(),
  /** Whether the agent's conversation can be rewound and forked. */
  rewindConversation: z.boolean(),
  /** The conversation keeps the turns that a rewind left, as branches to which it can go back. */
  tree: z.boolean(),
  /** Whether a prompt can join the running turn. */
  steer: z.boolean(),
});
export type AgentCapabilities = z.infer<typeof AgentCapabilities>;

export const Worktree = z.object({
  path: z.string(),
  /** The name that the worktree's branch was created with. */
  branch: z.string(),
  /**
   * The checkout that the worktree was made from. `origin` is the directory it was asked from, and `base` the commit.
   */
  main: z.string(),
  origin: z.string(),
  base: z.string(),
  /** The ref that `base` was named by, or else the branch that the main checkout was on. */
  from: z.string().optional(),
  /** A commit on top of `base`, and on no branch, that holds the uncommitted work which was copied into the worktree. */
  start: z.string().optional(),
  /** It is absent once the set-up has succeeded, or the user has chosen to go on without it. */
  setup: z.enum(["running", "failed"]).optional(),
});
export type Worktree = z.infer<typeof Worktree>;

/** What a new worktree starts from. By default that is `HEAD`, without the checkout's uncommitted work. */
export const WorktreeStart = z.object({
  /** A branch, tag or commit. */
  from: z.string().min(1).optional(),
  /** Copies the checkout's staged, unstaged and untracked work. */
  withChanges: z.boolean().optional(),
});
export type WorktreeStart = z.infer<typeof WorktreeStart>;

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
  /** The first line of the prompt's text. */
  title: z.string(),
  steer: z.boolean(),
  /** A paused prompt runs only once the user sends it, with `queue.send`. */
  paused: z.boolean(),
  /** A client has it open for editing. It then also counts as `paused`. */
  editing: z.boolean(),
  attachments: z.array(Attachment),
});
export type QueueItem = z.infer<typeof QueueItem>;

/** How the changes of a session's agent are known. `reason` says why they are inferred from snapshots. */
export const Recording = z.object({ method: z.enum(["observed", "inferred"]), reason: z.string().optional() });
export type Recording = z.infer<typeof Recording>;

/** What a command has left running. Jobs are numbered from 1, and forgotten when the session is stopped. */
export const Job = z.object({
  id: z.number(),
  /** The first line of the command that started it. */
  command: z.string(),
  /** `stopped` means that the user ended it. */
  status: z.enum(["running", "ended", "stopped"]),
  startedAt: z.number(),
});
export type Job = z.infer<typeof Job>;

/** A TCP port on which one of the session's commands listens. */
export const Port = z.object({
  /** The number that the session's own commands use. */
  port: z.number(),
  /** Where the user reaches it, as `http` though any protocol passes. For a remote session, only `jobs.list` gives it. */
  url: z.string(),
  command: z.string(),
  /** The job that listens. A command that has not ended yet is no job. */
  job: z.number().optional(),
});
export type Port = z.infer<typeof Port>;

/**
 * Whether the commands of an ACP agent run in the sandbox. With `off`, neither the preset nor the config calls for
 * that. With `unavailable` they call for it in vain, and with `partial` something else can pass it; `reason` says why.
 */
export const SandboxState = z.object({
  status: z.enum(["on", "off", "partial", "unavailable"]),
  reason: z.string().optional(),
});
export type SandboxState = z.infer<typeof SandboxState>;

/** How a session stands whose last turn failed or was interrupted, and which nobody has taken over. */
export const Recovery = z.object({
  /**
   * `limited` means that a usage limit ended the turn. A session that is `waiting` goes on by itself at `until`. One that
   * `needs-client` would, but its environment was lost with the last daemon.
   */
  state: z.enum(["failed", "limited", "waiting", "needs-client"]),
  until: z.number().optional(),
  /** How many times in a row the waiting session has met the limit again. */
  tries: z.number().optional(),
  /** The same in a few words, such as `usage limit, resets at 15:40`. */
  summary: z.string(),
});
export type Recovery = z.infer<typeof Recovery>;

/** The session at the other end of a hand-over. `at` is when the work was handed over. */
const Handover = z.object({ id: z.string(), agent: z.string(), at: z.number() });

export const CheckCommand = z
  .string()
  .regex(/\S/, "the check's command is empty")
  .regex(/^[^\0]*$/, "the check's command is not text")
  .max(10_000, "a check's command holds at most 10000 characters");

const ATTEMPTS_RANGE = `must be a whole number from 1 to ${MAX_ATTEMPTS}`;
/** How many turns the agent may use to make the check pass, the first included. */
export const Attempts = z.int(ATTEMPTS_RANGE).min(1, ATTEMPTS_RANGE).max(MAX_ATTEMPTS, ATTEMPTS_RANGE);

/** A session's latest check. */
export const SessionCheck = CheckRun.extend({
  /** The turn after which it ran. */
  turn: z.number(),
  /** How the run ended. It stays true when the result turns `stale`. */
  passed: z.boolean(),
  stale: z.boolean(),
  /** The first few tests and files of the check that the session had changed, in any turn. */
  checkFiles: z.array(z.string()),
  /** All of this in a few words, and the style to show them in. */
  summary: z.string(),
  style: z.enum(["Error", "Warning", "Success", "Note"]),
});
export type SessionCheck = z.infer<typeof SessionCheck>;

export const SessionInfo = z.object({
  id: z.string(),
  agent: z.string(),
  /** The other machine on which the session runs, by its name in the config. Every path is then a path on that machine. */
  host: z.string().optional(),
  /** Why `host` cannot be reached now. The other fields are then the last that it sent. */
  unreachable: z.string().optional(),
  /** The primary root. A session with no project has a folder of its own here. */
  cwd: z.string(),
  roots: z.array(z.object({ path: z.string(), primary: z.boolean(), available: z.boolean() })),
  preset: Preset,
  status: z.enum(["working", "attention", "idle", "interrupted", "stopped"]),
  name: z.string().optional(),
  /** A few words from the first prompt, or the agent's own title. Show `name` in its place if there is one. */
  title: z.string(),
  /** True when the user has archived the session. Lists then show it only while it has a request or is unread. */
  archived: z.boolean().optional(),
  /** Set for a session that no list shows: one that edits a selection, or answers a question on the side. */
  background: z.enum(["edit", "aside"]).optional(),
  /** True while the agent's process is running. */
  live: z.boolean(),
  /** True while some editor shows the session. */
  shown: z.boolean(),
  /** True when a turn ended while no editor showed the session. */
  unread: z.boolean(),
  /** The number of turns in our store. It is 0 for a session on disk that has never been opened. */
  turns: z.number(),
  lastTurn: TurnEnd.optional(),
  recovery: Recovery.optional(),
  /** The session whose work this one took over. */
  handedFrom: Handover.optional(),
  /** The latest session that took over this one's work. */
  handedTo: Handover.optional(),
  turnStartedAt: z.number().optional(),
  /** The kind of the prompt that began the running turn. */
  turnKind: PromptKind.optional(),
  /** Says what keeps the session busy between turns. */
  activity: z.string().optional(),
  /** True when another program has the agent's session file open, so the session can only be followed or forked. */
  heldElsewhere: z.boolean(),
  queue: z.array(QueueItem),
  model: z.string().optional(),
  provider: z.string().optional(),
  autoCompaction: z.boolean().optional(),
  /** The tokens and cost of all the session's turns, including rewound ones. */
  usage: Usage.optional(),
  /** The status texts that the running agent's extensions show. */
  statuses: z.array(z.object({ key: z.string(), text: z.string() })),
  widgets: z.array(z.object({ key: z.string(), lines: z.array(z.string()), below: z.boolean() })),
  /** The background jobs that run, and the last ten that have ended. */
  jobs: z.array(Job),
  ports: z.array(Port),
  thinking: z.string().optional(),
  /** The agent's own current mode, such as `plan`. */
  mode: z.string().optional(),
  /** The mode in which the agent leaves consent to the preset. Its name, such as Codex's `read-only`, would mislead. */
  usualMode: z.string().optional(),
  /** The agent's id for the conversation, when the session has no `file`. */
  conversation: z.string().optional(),
  /** The session began in the agent's own terminal, and its turns arrive when the agent first starts here. */
  unloaded: z.boolean().optional(),
  contextTokens: z.number().optional(),
  contextWindow: z.number().optional(),
  /** Why the agent cannot work right now, with the remedy. */
  problem: z.string().optional(),
  /** The agent's own session file. */
  file: z.string().optional(),
  worktree: Worktree.optional(),
  check: SessionCheck.optional(),
  /** The race of which the session is an entry, and the entry's name in it. */
  race: z.object({ id: z.string(), label: z.string() }).optional(),
  /** How the agent's changes are recorded. It is known once the agent has started. */
  recording: Recording.optional(),
  /** It is known once an ACP agent has started under the session's preset. */
  sandbox: SandboxState.optional(),
  /** The other sessions, not stopped, that changed some of the same files. It is filled in only in lists. */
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
  /** An id that the client chooses. A prompt with an id that the session took lately is ignored, so a retry is safe. */
  id: z.string().min(1).max(64).optional(),
  /** Sends the prompt into a running turn after the current step, instead of after the turn. */
  steer: z.boolean().default(false),
  attachments: z.array(Attachment).max(20).default([]),
  provided: z.array(Provided).default([]),
  /** Only puts the prompt in the queue, where it waits until the user sends it. */
  paused: z.boolean().default(false),
  launch: Launch,
});

/** Names a session, by any unique prefix of its id. */
export const SessionRef = z.object({ session: z.string().min(1) });

/** Has another machine answer the call. `cwd` is then a path there, and starts from its home unless it is absolute. */
export const OnHost = z.object({ host: z.string().min(1).optional() });

export const BlockBatch = z.object({
  session: z.string(),
  seq: z.number(),
  /** True when the changes are the latest blocks afresh, and replace all that the client holds. */
  reset: z.boolean(),
  changes: z.array(BlockChange),
});
export type BlockBatch = z.infer<typeof BlockBatch>;

export const sessionMethods = {
  /** Creates a session. Without `cwd`, it has no project. If `cwd` is in a worktree of ours, it shares that. */
  "sessions.create": {
    params: OnHost.extend({ cwd: z.string().optional(), agent: z.string().default("pi") }),
    result: SessionInfo,
  },
  /** Stops an idle session, and returns an empty one with its agent, roots, worktree and preset. */
  "sessions.replace": { params: SessionRef, result: SessionInfo },
  /** Creates a session in a new git worktree of the repository around `cwd`. */
  "worktree.create": {
    params: WorktreeStart.extend({
      ...OnHost.shape,
      cwd: z.string(),
      agent: z.string().default("pi"),
      /** The name of the new branch, in place of `awb/ID`. */
      branch: z.string().min(1).optional(),
      /**
       * Answers only after the set-up, and leaves no worktree if that fails. With false, it answers as the set-up
       * begins: prompts queue behind it, and a failure becomes a request.
       */
      wait: z.boolean().default(true),
      launch: Launch,
    }),
    result: SessionInfo,
  },
  /** Deletes a session whose set-up failed and which has had no turn, with its worktree and branch. */
  "worktree.discard": { params: SessionRef.extend({ launch: Launch }), result: z.null() },
  /** Lists the sessions of `cwd`, or without it of every directory, newest first. With `archived`, it lists only those. */
  "sessions.list": {
    params: OnHost.extend({ cwd: z.string().optional(), archived: z.boolean().optional(), launch: Launch }),
    result: z.array(SessionInfo),
  },
  /** Starts the agent to ask it for the sessions that began in its own terminal in `cwd`, adds them, and lists that agent's. */
  "sessions.discover": {
    params: OnHost.extend({ cwd: z.string(), agent: z.string(), launch: Launch }),
    result: z.array(SessionInfo),
  },
  /** Has the agent of an `unloaded` session send its turns. It does nothing for any other session. */
  "sessions.load": { params: SessionRef.extend({ launch: Launch }), result: SessionInfo },
  "sessions.get": { params: SessionRef, result: SessionInfo },
  /** Returns a session like `sessions.get`, but also looks among the sessions on disk that were never listed. */
  "sessions.find": { params: SessionRef.extend({ launch: Launch }), result: SessionInfo },
  /** Follows a Claude Code transcript as a read-only session. It answers once the file has been read to its end. */
  "sessions.watch": { params: z.object({ file: z.string().startsWith("/") }), result: SessionInfo },
  /** Starts the agent ahead of a prompt. */
  "sessions.warm": { params: SessionRef.extend({ launch: Launch }), result: z.null() },
  /**
   * Sends a prompt, and answers once it is stored. It is queued while a turn runs. For typed text, see `prompts.send`.
   */
  "sessions.prompt": {
    params: SessionRef.extend({
      ...PromptFields.shape,
      text: PromptText,
      /** For `shell` the text is `!command`, and for `compact` it is `/compact` and any instructions. Each is a turn. */
      kind: PromptKind.default("message"),
      /** The capabilities that need no consent during this turn. */
      allow: z.array(Capability).default([]),
      /** The hosts that sandboxed commands may connect to during this turn, each written as for `grants.add`. */
      allowHosts: z.array(NetworkHost).optional(),
      model: z.string().optional(),
      /** The agent switches to planning before this turn. It then changes nothing until the user approves a plan. */
      plan: z.boolean().optional(),
      /** From this turn on, this command checks every turn of the session. */
      check: CheckCommand.optional(),
      /** While the check fails, its output goes back to the agent, until this many turns are used. */
      attempts: Attempts.optional(),
      name: z.string().optional(),
    }),
    result: SessionInfo,
  },
  /**
   * Aborts the turn, and answers once it has ended. Queued prompts stay in the queue, paused; `unsent` and
   * `attachments` are their texts and images.
   */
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
  /** Returns the whole transcript, with long text included instead of left in blobs. */
  "sessions.blocks": { params: SessionRef, result: z.object({ session: SessionInfo, blocks: z.array(Block) }) },
  /** Returns the latest blocks, or what changed after event `since`, and then sends `blocks.changed` notifications. */
  "sessions.subscribe": { params: SessionRef.extend({ since: z.number().optional() }), result: BlockBatch },
  /** Returns the blocks of turns `first` to `last`, for a subscriber that wants earlier turns. */
  "sessions.page": {
    params: SessionRef.extend({ first: z.int().min(0), last: z.int().min(0) }),
    result: z.array(Block),
  },
  /** While a client shows a session, its turns do not become unread. A session that needs a client takes `launch`. */
  "sessions.show": { params: SessionRef.extend({ shown: z.boolean(), launch: Launch.optional() }), result: z.null() },
  "sessions.unsubscribe": { params: SessionRef, result: z.null() },
  /**
   * Returns what a running tool call has printed, from the character `from` on. Its block holds only the end of that.
   * The text is empty once the call has ended, and for an agent whose blocks hold all that it reports.
   */
  "sessions.output": {
    params: SessionRef.extend({ call: z.string(), from: z.int().min(0).default(0) }),
    result: z.object({ text: z.string() }),
  },
  "blobs.get": { params: z.object({ blob: z.string() }), result: z.object({ text: z.string() }) },
};

export interface SessionNotifications {
  "session.changed": SessionInfo;
  "blocks.changed": BlockBatch;
  /** More of what a worktree's set-up prints. Only the client that asked for the worktree gets it. */
  "worktree.output": { session: string; text: string };
  /** An agent's extension offers this text as the next prompt. */
  "prompt.suggested": { session: string; text: string };
}
