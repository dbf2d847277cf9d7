// Defines what the daemon needs of an agent, and what it offers one. No vendor's types get past these interfaces.

import type { Failure, Mark, ToolAction } from "../protocol/blocks.ts";
import type { Choices, Settings, TreeNode } from "../protocol/controls.ts";
import { Refusal } from "../protocol/errors.ts";
import type { SessionEvent, TimedEvent } from "../protocol/events.ts";
import type { QuestionField, Reply, Request } from "../protocol/requests.ts";
import type { AgentCapabilities, Launch, SandboxState } from "../protocol/sessions.ts";
import type { Limits } from "../sandbox/hints.ts";
import type { AgentProcess, LaunchOptions } from "./process.ts";

/** The history cuts a tool call's title off at this length. */
export const MAX_TITLE_CHARACTERS = 100_000;

/** Returns the start of a rejected call's result. `isRejection` recognises it later in the agent's session file. */
export const rejected = (subject: string): string => `The user rejected ${subject}. Nothing was changed.`;
export const isRejection = (result: string): boolean => /^The user rejected .*\. Nothing was changed\./s.test(result);

export interface AgentDriver {
  readonly capabilities: AgentCapabilities;
  /** The message with which prompts are refused, for an agent that takes none. */
  readonly refusal?: string;
  start(options: StartOptions, host: AgentHost): Agent;
  readonly saved: SavedSessions;
}

export interface StartOptions {
  cwd: string;
  launch: Launch;
  /** The agent's own reference to the conversation that it should resume: a session file or an id. */
  ref?: string;
  /** Without `ref`, the point of another conversation from which a copy is to go on. */
  bookmark?: Bookmark;
  /** The history lacks the conversation's turns, so the agent is to hand them to `imported`. */
  unloaded?: boolean;
  /** What the conversation has cost so far, for an agent that reports only the running total. */
  totalCost?: number;
  /** The conversation will never be resumed, so the agent need not save it. */
  ephemeral?: boolean;
  model?: string;
  name?: string;
  /** The settings that the session last had. They are restored in case the agent has not kept them. */
  previous: Pick<AgentState, "provider" | "model" | "thinking" | "mode">;
}

/** A point in a conversation that the agent keeps to itself: after the message with this id, or else at the end. */
export interface Bookmark {
  conversation: string;
  after?: string;
  totalCost?: number;
}

/** A conversation that an agent lists as its own. */
export interface ListedConversation {
  conversation: string;
  title?: string;
  updatedAt?: number;
}

/** A failure whose kind the agent has told us. Its message names the remedy. */
export class AgentFailure extends Refusal {
  readonly failure: Failure["failure"];
  /** When a usage limit resets, if the agent has said. */
  readonly resetsAt: number | undefined;

  constructor(failure: Failure["failure"], message: string, resetsAt?: number) {
    super(message);
    this.failure = failure;
    this.resetsAt = resetsAt;
  }
}

/** One running process of an agent, which serves one session. */
export interface Agent {
  /** Resolves when the agent can take prompts. If it cannot start, this rejects with the cause and the remedy. */
  readonly ready: Promise<void>;
  /** Rejects when the prompt fails. Otherwise the turn goes on until the agent emits `turn_ended`. */
  prompt(message: Message): Promise<void>;
  /** Runs the user's own `!command` as a turn. Its output goes to the model with the next prompt. */
  shell(command: string): Promise<void>;
  compact(instructions: string): Promise<void>;
  choices(): Promise<Choices>;
  /** Changes the given settings. `model` must be one of the models that `choices()` lists. */
  configure(settings: Settings & { name?: string }): Promise<void>;
  /**
   * Moves the conversation to `place`, giving the model a summary of the turns it leaves. Resolves with the summary.
   */
  summarizeTo(place: Place): Promise<string>;
  /** Returns all that a running call has printed. An agent whose events carry all of it leaves this out. */
  outputOf?(call: string): string | undefined;
  /** Lists the agent's conversations in its folder. An agent whose files we read ourselves leaves this out. */
  listConversations?(): Promise<ListedConversation[]>;
  /** Ends planning, once the user has approved a plan that was proposed through our own tool. */
  leavePlanMode?(): Promise<void>;
  /** Tells an agent whose sandbox depends on the session's preset that the preset has changed. It never rejects. */
  presetChanged?(): Promise<void>;
  abort(): Promise<void>;
  /** Resolves when the process is gone, whatever state it was in. */
  close(): Promise<void>;
}

export interface Message {
  text: string;
  /** Each image's `data` is base64. */
  images: { mimeType: string; data: string }[];
}

/** Something that an agent or its extension puts on the screen. A status or widget with no text or lines is removed. */
export type Display =
  | { kind: "status"; key: string; text?: string }
  | { kind: "widget"; key: string; lines?: string[]; below: boolean }
  | { kind: "prompt"; text: string };

export interface AgentState {
  ref?: string;
  /** The agent's id for the conversation. It is reported instead of `ref` when we cannot read the agent's files. */
  conversation?: string;
  /** Where `conversation` stands between two turns. The agent reports it as undefined while it has no such point. */
  bookmark?: Bookmark;
  totalCost?: number;
  /** The model has lost the earlier turns, and has to be given them with the next prompt. */
  needsRecap?: boolean;
  /** What the agent has said that it can do, which overrides its driver's assumptions. */
  advertised?: Partial<AgentCapabilities>;
  /** The agent's own title for the conversation. */
  title?: string;
  mode?: string;
  sandbox?: SandboxState;
  contextTokens?: number;
  name?: string;
  model?: string;
  provider?: string;
  thinking?: string;
  autoCompaction?: boolean;
  contextWindow?: number;
}

export interface AgentHost extends Gate {
  emit(event: SessionEvent): void;
  report(state: AgentState): void;
  /** Reports that the agent's process ended although nobody closed it. */
  died(cause: string): void;
  /** Stores the turns of an `unloaded` conversation. */
  imported(events: TimedEvent[]): void;
  /**
   * Begins a turn for work that the agent has started by itself, once the session is free. Resolves with false if
   * another turn has begun meanwhile, to which that work then belongs.
   */
  beginTurn(prompt: string): Promise<boolean>;
  briefing(): Briefing;
  /** Returns a message that the user has sent into the running turn, if any. The agent calls it between steps. */
  steering(): Message | undefined;
  display(display: Display): void;
}

/** What the model has to be told along with a prompt. */
export interface Briefing {
  /** One-off information, which is repeated until a prompt that carries it has been answered. */
  news?: string;
  /** Instructions that hold for every turn, until they change. */
  standing?: string;
}

/** Thrown when a session is stopped during its agent's start. It does not count as a failure of the agent. */
export class StoppedWhileStarting extends Refusal {
  constructor() {
    super("The agent was stopped while it started.");
  }
}

/** The operations that an agent must go through the daemon for. Any that asks the user may take as long as they do. */
export interface Gate {
  /** Starts the agent's process in such a way that its changes to files are recorded. */
  launch(words: [string, ...string[]], options: LaunchOptions): Promise<AgentProcess>;
  /** Decides whether the agent may carry out a call itself, asking the user if necessary. */
  permit(call: ToolCall): Promise<Verdict>;
  /** Whether the preset or the config calls for a sandbox around the commands of an agent other than pi. */
  confinesCommands(): boolean;
  /** Resolves with the sandbox that needs no consent, for a command that the agent runs without asking. */
  confineUnasked(call: ToolCall): Promise<Verdict>;
  /** Returns the session's temporary folder. */
  tempFolder(): string;
  /**
   * Resolves once this turn's changes will be recorded. An agent that may act without asking calls it before each
   * prompt.
   */
  prepareRecording(): Promise<void>;
  /** Reports a call that may write to files, and for which the agent has not asked permission. */
  announced(call: ToolCall): void;
  /** Returns the command line of the MCP server that offers our tools to this session. */
  toolServer(): { command: string; args: string[]; env: Record<string, string> };
  /** Proposes an edit, which the daemon writes if it is allowed. */
  edit(proposal: EditProposal): Promise<Verdict>;
  /** Runs one of our own tools. Its output is the verdict's message. */
  tool(call: OwnToolCall): Promise<Verdict>;
  /** Resolves with the file's text in an editor, if the file has unsaved changes there. */
  unsaved(path: string): Promise<string | undefined>;
  /** Returns what the model has not been told yet about connections that were refused. It may be empty. */
  networkNews(): string;
  /** Asks the user a question. Resolves with the reply, or undefined if they declined. */
  question(question: Question, signal?: AbortSignal): Promise<string | undefined>;
  /** Asks several questions at once. Resolves with a reply to each, or undefined if the user declined. */
  questions(title: string, fields: QuestionField[], signal?: AbortSignal): Promise<Reply[] | undefined>;
  /** Has the user review a plan. The verdict's message is empty if they approved it as it is, and said nothing. */
  plan(text: string): Promise<Verdict>;
  /** Resolves with whether the agent may load these files of the project, or undefined if the user did not answer. */
  trust(resources: string[], signal: AbortSignal): Promise<boolean | undefined>;
}

export interface ToolCall {
  call: string;
  name: string;
  action: ToolAction;
  title: string;
  input: string;
  /** The absolute paths that the call touches, including other spellings that the agent may fall back on. */
  paths?: string[];
  /** The agent's own files and folders, which it may read even though they are outside the project. */
  resources?: string[];
  /** What a command asks for beyond the usual sandbox. It is set only if the agent will use the verdict's `wrapper`. */
  sandboxRequest?: SandboxRequest;
  /** Without `sandboxRequest`, why the command cannot be sandboxed. */
  whyUnconfined?: string;
  /** The command starts the agent's own sandbox, which has to work inside ours. */
  isNested?: boolean;
  /** The environment in which a command runs, if that has more than the session's. */
  env?: Record<string, string>;
  /** True when `title` is a shell command that an ACP agent runs as it stands. */
  isPlainCommand?: boolean;
  /** The folder in which a command runs, if the agent names one. */
  cwd?: string;
  /** Says in whole sentences what we do not understand about the call. Any entry makes it ask, whatever is granted. */
  doubts?: string[];
  /** The changes that the call will make, when the agent writes the files itself. */
  edits?: FileEdit[];
}

/**
 * An edit that an agent writes itself. `oldText` is all or part of the file; without it, `newText` is the whole file.
 */
export interface FileEdit {
  path: string;
  oldText?: string;
  newText: string;
  everywhere: boolean;
  /** `oldText` is a hunk of a patch: whole lines, which lie after those of the file's previous edit. */
  isHunk?: boolean;
  /** If `newText` is empty, the agent means the line end after `oldText` to go as well. */
  deletesLineEnd?: boolean;
  deletes?: boolean;
  /** The file is moved to `path` from here. */
  movedFrom?: string;
}

export interface OwnToolCall {
  call: string;
  name: string;
  input: unknown;
  /** Present when the call is not yet in the history, because most calls of a guest only look and leave no trace. */
  unannounced?: {
    /** Begins the call's turn. The gate calls it once the call has something to show, perhaps more than once. */
    announce(): void;
    signal: AbortSignal;
  };
}

/** What a command asks for beyond the usual sandbox. */
export interface SandboxRequest {
  network: boolean;
  writable: string[];
  /** Names of credentials, such as `ssh`, or of variables that hold one. */
  credentials?: string[];
  unsandboxed: boolean;
}

export interface EditProposal {
  call: string;
  path: string;
  /** The whole file as the agent wants it. */
  text: string;
  /** The bytes that `text` was derived from. It is absent when the agent wrote the file from scratch. */
  base?: Buffer;
  /** True when `base` is an editor's unsaved text and not the file on disk. */
  unsaved?: boolean;
}

export type Question = Pick<Request, "title" | "detail" | "form" | "options">;

export interface Verdict {
  allowed: boolean;
  /** The text to give to the model. */
  message: string;
  /** True when the model must not be called again in this turn. */
  endsTurn?: boolean;
  /** The daemon has carried the call out in the agent's place, so the agent must not. `allowed` is then false. */
  isDone?: boolean;
  /** The diff of what an edit actually wrote. */
  patch?: string;
  /** The arguments to put before the shell when running a command. If there are `limits`, they start its sandbox. */
  wrapper?: string[];
  /** What the command's sandbox withholds. `hintFor` takes it, to explain a failure. */
  limits?: Limits;
  /** An editor's unsaved text, which a read should return instead of the file's. */
  unsaved?: string;
}

/** Says how much of an agent's session file our store already holds. */
export interface Pointer {
  ref: string;
  cursor: number;
  /** True when the turn that is open at the cursor ran in this daemon, so the rest of it is already stored. */
  ownTurn?: boolean;
  /** A prompt that we sent, which may appear after the cursor and must not be imported a second time. */
  inFlight?: string;
  /** True when a turn that another program is running is unfinished at the cursor. */
  open?: boolean;
}

/** Reads and changes the conversations that an agent saves by itself, including those that it had without us. */
export interface SavedSessions {
  /** Lists the saved sessions that may belong to `cwd`, or without it those of every directory. */
  list(cwd: string | undefined, launch: Launch): SavedSession[];
  /** Returns the cursor at the end of the session file, or 0 if there is no such file. */
  end(ref: string): number;
  /** Returns the mark by which a turn that begins at the cursor can be found again. */
  mark(pointer: Pointer): Mark;
  /**
   * Reads what follows the cursor, in parts that can be stored one by one. It yields undefined to let other work run.
   * With `cwd`, it also checks whether another program has the session open.
   */
  read(pointer: Pointer, cwd?: string): Iterable<SavedPart | undefined>;
  /** Reads the last few turns, at a cost that does not grow with the file. The first may lack its beginning. */
  tail(ref: string): TimedEvent[];
  tree(ref: string): TreeNode[];
  /** Plans a move to the end of `node`, or without one to the start, for a history whose turns have these marks. */
  route(ref: string, node: string | undefined, marks: (Mark | undefined)[]): Route;
  /** Returns the point just before a turn, or undefined if the turn never reached the session file. */
  placeBefore(ref: string, mark: Mark | undefined): Place | undefined;
  /** Brings a session file of an old format to one in which it can be moved. No agent may have it open. */
  upgrade?(ref: string): void;
  /** Makes the conversation go on from `place`, losing nothing, and returns where it was. No agent may have it open. */
  moveTo(ref: string, place: Place): Place | undefined;
  /** Takes back a complete or interrupted `moveTo` that was made when the session file ended at `end`. */
  undoMove(ref: string, end: number): void;
  /** Makes the conversation go on in another directory. No agent may have it open. */
  relocate(ref: string, cwd: string): void;
  /**
   * Copies the conversation so that it goes on in `cwd`. Returns the copy's `ref`, or undefined if it was never saved.
   */
  fork(ref: string, id: string, cwd: string): string | undefined;
}

export interface SavedPart {
  events: TimedEvent[];
  cursor: number;
  name?: string;
  /** True when another program has the session open. An unfinished turn then stays `open`. */
  held: boolean;
  open: boolean;
}

export interface Route {
  /** How many of the history's turns stay. `events` holds the turns that follow them. */
  kept: number;
  events: TimedEvent[];
  from: Place;
  to: Place;
}

/** A point in an agent's session file: just after the entry with this id, or with null the very start. */
export interface Place {
  after: string | null;
  /** For an agent that has no session file of ours to move, the state from which its next process goes on. */
  resume?: Pick<AgentState, "conversation" | "bookmark" | "totalCost" | "needsRecap">;
}

export interface SavedSession {
  ref: string;
  end: number;
  updatedAt: number;
  /** Reads the session's details from its file. Returns undefined if the file holds no conversation. */
  describe(): { id: string; cwd: string; firstPrompt: string; name?: string; createdAt: number } | undefined;
}
