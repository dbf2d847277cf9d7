// What the daemon needs of an agent, and what it offers one. Vendor types stop behind this file.
import type { Mark, ToolAction } from "../protocol/blocks.ts";
import type { Choices, Settings, TreeNode } from "../protocol/controls.ts";
import { Refusal } from "../protocol/errors.ts";
import type { SessionEvent, TimedEvent } from "../protocol/events.ts";
import type { Request } from "../protocol/requests.ts";
import type { AgentCapabilities, Launch } from "../protocol/sessions.ts";
import type { AgentProcess, ProcessOptions } from "./process.ts";

/** Of a call, in the history. */
export const MAX_TITLE_CHARACTERS = 100_000;

/** How the result of a rejected call begins, by which it is known again in the agent's own record. */
export const rejected = (subject: string): string => `The user rejected ${subject}. Nothing was changed.`;
export const isRejection = (result: string): boolean => /^The user rejected .*\. Nothing was changed\./s.test(result);

export interface AgentDriver {
  readonly capabilities: AgentCapabilities;
  /** Why it takes no prompts. */
  readonly refusal?: string;
  start(options: StartOptions, host: AgentHost): Agent;
  readonly saved: SavedSessions;
}

export interface StartOptions {
  cwd: string;
  launch: Launch;
  /** The agent's own name for the conversation to take up. */
  ref?: string;
  model?: string;
  name?: string;
  /** What the session had last, where the agent has not kept it. */
  previous: Pick<AgentState, "provider" | "model" | "thinking" | "mode">;
}

/** One process of an agent, serving one session. */
export interface Agent {
  /** Rejects with the cause and the remedy when it cannot take prompts. */
  readonly ready: Promise<void>;
  /** Rejects when the prompt fails. Otherwise the turn goes on until the agent emits `turn_ended`. */
  prompt(message: Message): Promise<void>;
  /** These two are turns as well. The command is the user's own, and its output goes to the model with the next prompt. */
  shell(command: string): Promise<void>;
  compact(instructions: string): Promise<void>;
  choices(): Promise<Choices>;
  /** `model` is one of the choices. */
  configure(settings: Settings & { name?: string }): Promise<void>;
  /** Goes to `place`, taking along a summary of the turns that it leaves. Resolves with the summary. */
  summarizeTo(place: Place): Promise<string>;
  abort(): Promise<void>;
  /** Resolves when the process is gone, whatever state it was in. */
  close(): Promise<void>;
}

export interface Message {
  text: string;
  /** As base64. */
  images: { mimeType: string; data: string }[];
}

/** What an agent's extensions put on the screen. With no text or lines, it is taken away. */
export type Display =
  | { kind: "status"; key: string; text?: string }
  | { kind: "widget"; key: string; lines?: string[]; below: boolean }
  | { kind: "prompt"; text: string };

export interface AgentState {
  ref?: string;
  /** In place of `ref`, where the agent's record is closed to us. */
  conversation?: string;
  mode?: string;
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
  /** The process ended without being closed. */
  died(cause: string): void;
  briefing(): Briefing;
  /** Asked between the steps of a turn: what the user has said meanwhile. */
  steering(): Message | undefined;
  display(display: Display): void;
}

/** What the model has to be told along with a prompt. */
export interface Briefing {
  /** Given until a prompt that carries it has been answered. */
  news?: string;
  /** Holds for every turn, until it changes. */
  standing?: string;
}

/** No fault of the agent's. */
export class StoppedWhileStarting extends Refusal {
  constructor() {
    super("The agent was stopped while it started.");
  }
}

/** Everything for which an agent has to wait. A question may take as long as a person does. */
export interface Gate {
  /** Starts the agent's process, in such a way that its changes to files can be told. */
  launch(words: [string, ...string[]], options: ProcessOptions): Promise<AgentProcess>;
  /** For a call that the agent carries out itself. */
  permit(call: ToolCall): Promise<Verdict>;
  /** For an agent that may act without asking: resolves once what it does in this turn can be told. */
  prepareRecording(): Promise<void>;
  /** Such an agent has announced a call that may write. */
  announced(call: ToolCall): void;
  /** The MCP server that offers our tools to this session. */
  toolServer(): { command: string; args: string[]; env: Record<string, string> };
  /** For an edit that the daemon writes. */
  edit(proposal: EditProposal): Promise<Verdict>;
  /** Runs one of our own tools. Its output is the verdict's message. */
  tool(call: OwnToolCall): Promise<Verdict>;
  /** The file's text in an editor where it has unsaved changes. */
  unsaved(path: string): Promise<string | undefined>;
  /** Resolves with the reply, or nothing when declined. */
  question(question: Question, signal?: AbortSignal): Promise<string | undefined>;
  /** Whether the agent may load these files of the project. Nothing when the user did not answer. */
  trust(resources: string[], signal: AbortSignal): Promise<boolean | undefined>;
}

export interface ToolCall {
  call: string;
  name: string;
  action: ToolAction;
  title: string;
  input: string;
  /** For a read or search: the absolute path, then any others that the agent may take it for. */
  paths?: string[];
  /** Files and folders of the agent's own, which it may read anywhere. */
  resources?: string[];
  /** For a command that the agent will run behind the verdict's `wrapper`. */
  wishes?: CommandWishes;
  /** `title` is a shell command that the agent runs as it stands, with no sandbox. */
  isPlainCommand?: boolean;
  /** For an edit that the agent writes itself. */
  edits?: FileEdit[];
}

/** `oldText` is the whole file or a part of it. Without it, `newText` is the whole. */
export interface FileEdit {
  path: string;
  oldText?: string;
  newText: string;
  everywhere: boolean;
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
export interface CommandWishes {
  network: boolean;
  writable: string[];
  unsandboxed: boolean;
}

export interface EditProposal {
  call: string;
  path: string;
  /** The whole file as the agent wants it. */
  text: string;
  /** The bytes that `text` was derived from. Absent when the agent wrote it from nothing. */
  base?: Buffer;
  /** `base` is an editor's unsaved text. */
  unsaved?: boolean;
}

export type Question = Pick<Request, "title" | "detail" | "form" | "options">;

export interface Verdict {
  allowed: boolean;
  /** For the model. */
  message: string;
  /** The model is not to be called again in this turn. */
  endsTurn?: boolean;
  /** What landed. */
  patch?: string;
  /** For a command: the words to put ahead of the shell. They start its sandbox, if it `isSandboxed`. */
  wrapper?: string[];
  isSandboxed?: boolean;
  /** For a read: the text to give in place of the file's. */
  unsaved?: string;
}

/** How much of the agent's own record of a conversation our store holds. */
export interface Pointer {
  ref: string;
  cursor: number;
  /** The turn that is open at the cursor ran here, so whatever follows of it is known already. */
  ownTurn?: boolean;
  /** A prompt of ours that may stand past the cursor. */
  inFlight?: string;
  /** Another program's turn is open at the cursor. */
  open?: boolean;
}

/** Conversations that the agent keeps by itself, also when it is run without us. */
export interface SavedSessions {
  /** Without `cwd`, of every directory. */
  list(cwd: string | undefined, launch: Launch): SavedSession[];
  /** The cursor at the end of the record; 0 when there is none. */
  end(ref: string): number;
  /** The mark of a turn that begins at the cursor. */
  mark(pointer: Pointer): Mark;
  /**
   * What follows the cursor, in parts that can each be stored by itself. It yields nothing where it only pauses.
   * With `cwd`, looks for another program that has it open.
   */
  read(pointer: Pointer, cwd?: string): Iterable<SavedPart | undefined>;
  /** The last few turns, at a cost that does not grow with the record. The first may lack its beginning. */
  tail(ref: string): TimedEvent[];
  tree(ref: string): TreeNode[];
  /** The way to the end of `node`, or to the start, for a history whose turns have these marks. */
  route(ref: string, node: string | undefined, marks: (Mark | undefined)[]): Route;
  /** Where the record stood before a turn; nothing when the turn never reached it. */
  placeBefore(ref: string, mark: Mark | undefined): Place | undefined;
  /** Makes the conversation go on from `place`, losing nothing, and returns where it stood. No agent may have it open. */
  moveTo(ref: string, place: Place): Place | undefined;
  /** Takes back a `moveTo`, whole or cut short, that was made when the record ended at `end`. */
  undoMove(ref: string, end: number): void;
  /** Makes the conversation go on in another directory. No agent may have it open. */
  relocate(ref: string, cwd: string): void;
  /** A copy of it that goes on in `cwd`; nothing when it was never saved. */
  fork(ref: string, id: string, cwd: string): string | undefined;
}

export interface SavedPart {
  events: TimedEvent[];
  cursor: number;
  name?: string;
  /** Another program has the record open. An unfinished turn then stays `open`. */
  held: boolean;
  open: boolean;
}

export interface Route {
  /** How many turns stay, and what follows them. */
  kept: number;
  events: TimedEvent[];
  from: Place;
  to: Place;
}

/** A point in an agent's own record. */
export interface Place {
  after: string | null;
}

export interface SavedSession {
  ref: string;
  end: number;
  updatedAt: number;
  /** Reads the record. Gives nothing when it holds no conversation. */
  describe(): { id: string; cwd: string; firstPrompt: string; name?: string; createdAt: number } | undefined;
}
