// Defines how the habits of one ACP agent are described. Every check for a particular vendor lives in `adapters/`.
import type * as acp from "@agentclientprotocol/sdk";
import type { AcpEntry } from "../../platform/config.ts";
import type { Failure, Todo } from "../../protocol/blocks.ts";
import type { FileEdit } from "../agent.ts";

export type Fields = Record<string, unknown>;

/** All that an agent has said about one tool call so far. Later fields have replaced earlier ones. */
export interface RawCall {
  id: string;
  /** The tool's name if the agent gave one, and otherwise the call's first title. */
  name: string;
  title: string;
  kind?: acp.ToolKind;
  input: Fields;
  output: Fields;
  meta: Fields;
  paths: string[];
  texts: string[];
  diffs: acp.Diff[];
  /** The first text that came with the call, before any output replaced it. */
  firstText?: string;
}

/** What an adapter makes of a call. A field that it leaves out is read as the protocol describes it. */
export interface CallFacts {
  /** The files that the call names, for an agent whose locations and path arguments are not all paths. */
  paths?: string[];
  name?: string;
  mcp?: { server: string; tool: string };
  command?: string;
  /** The folder in which the command runs, perhaps relative. With null it is the session's, whatever the arguments say. */
  cwd?: string | null;
  /** The command shows that it will not pass through a stand-in, so it cannot be sandboxed. */
  isUnwrapped?: boolean;
  /** The call ends as soon as its command has been started. */
  runsInBackground?: boolean;
  /** The agent's own arguments ask to run the command outside any sandbox. */
  unsandboxed?: boolean;
  /** The arguments to show, for an agent that does not send them as `rawInput`. */
  input?: unknown;
  edits?: FileEdit[];
  /** The call asks for approval of a plan. This returns the plan's text, if the call holds it. */
  plan?(): string | undefined;
  todos?: Todo[];
  output?: string;
  exitCode?: number;
  doubts?: string[];
}

/** Something that an agent has told us outside the protocol. */
export type Signal =
  /** Whether the agent is working. It is how we learn that a turn which it began by itself is over. */
  | { type: "busy"; isBusy: boolean }
  | { type: "mode"; mode: string }
  | { type: "warning"; text: string }
  /** The account has reached a usage limit that resets then, or with no time it is within its limits again. */
  | { type: "limit"; resetsAt?: number }
  | { type: "printed"; call: string; text: string }
  | { type: "inventory"; servers: { name: string; status?: string; tools?: string[] }[]; skills?: string[] };

/** Where one process of an agent gets its stand-in shell. */
export interface ShellPlace {
  /** The folder for the stand-ins. */
  folder: string;
  cwd: string;
  /** The agent's environment, without what `ShellSetup` adds. */
  env: Record<string, string>;
}

export interface ShellSetup {
  /** The variables to add to the agent's environment. */
  env?: Record<string, string>;
  /** The settings to add to those in `sessionMeta`. */
  settings?: Fields;
  /** The agent's own files that its commands need to read. */
  resources?: string[];
}

/** A command of the model's, as it reaches a stand-in. */
export interface ShellCommand {
  /** The command as the model wrote it. */
  command: string;
  /** The program and arguments that run it. `sandboxedWords` take their place in the sandbox. */
  words: string[];
  sandboxedWords?: string[];
  /** The words start the agent's own sandbox, which then runs inside ours. */
  isNested?: boolean;
  /** The agent's own files that this command needs, besides those of `ShellSetup`. */
  resources?: string[];
}

/** How an agent is made to run each command through a stand-in for its shell. */
export interface ShellHook {
  /** Writes the stand-ins. It throws a `Refusal` with the reason if the agent cannot be made to use any here. */
  install(place: ShellPlace): ShellSetup;
  /** Reads what a stand-in was started with. Returns undefined for a program that is not one of the model's commands. */
  read(words: string[], place: ShellPlace): ShellCommand | undefined;
  /** What the model has to know about this agent's own way of running commands, while they are sandboxed. */
  advice?: string;
  /** Returns what keeps the running agent from using the stand-ins, if anything is known to. */
  obstacle?(place: ShellPlace, pid: number | undefined): string | undefined;
}

export interface Adapter {
  /** How the agent is started, unless the user's config says otherwise. */
  entry: AcpEntry;
  /** Returns the variables to add to the agent's environment. */
  env?(env: Record<string, string>): Record<string, string>;
  /** Without this, the agent's commands cannot be sandboxed. */
  shell?: ShellHook;
  /** Returns the `_meta` with which a session is opened. An `ephemeral` one need not be saved. */
  sessionMeta?(shell: ShellSetup, ephemeral: boolean): Fields;
  /** Deletes a saved conversation once the agent has exited. Without this, the agent is asked to, if it offers that. */
  deleteSaved?(
    conversation: string,
    agent: { program: string; cwd: string; env: Record<string, string> },
  ): Promise<void>;
  /** Returns the method with which to sign in without the user, if the environment allows that. */
  authMethod?(env: Record<string, string>): string | undefined;
  /** Our own code inside the agent makes it ask. Until that has sent an `inventory` signal, the agent gets no prompt. */
  needsPlugin?: boolean;
  /** The agent is expected to advertise steering. This holds until it has started for the first time. */
  steers?: boolean;
  /** After a refusal the agent calls the model again, so the user's note can be steered in and nothing has to be cancelled. */
  goesOnAfterRefusal?: boolean;
  /** A request for permission can arrive before the call's arguments, which come when it is reported as in progress. */
  asksBeforeArguments?: boolean;
  /** The agent reports a command as completed whatever its exit code. */
  hidesExitCodes?: boolean;
  /** The agent keeps a command such as a server running after the prompt that started it has been answered. */
  keepsCommandsRunning?: boolean;
  /** The agent may ask twice about one command, so a second request that says the same needs no answer from the user. */
  asksTwice?: boolean;
  /** When an edit replaces text with nothing, the agent also removes the line end that follows it. */
  deletesLineEnd?: boolean;
  /** The agent asks for approval of its plans itself. Any other is told to use our tool for that. */
  asksAboutPlans?: boolean;
  /** The agent can resume a conversation in another folder than it began in, and then works in that folder. */
  resumesElsewhere?: boolean;
  /** Returns the `_meta` that makes `session/fork` stop after a message. Without this, only the end can be forked. */
  forkMeta?(message: string): Fields;
  /** The names of arguments that are known to change nothing about what a command, read or edit does. */
  harmlessArguments?: string[];
  /** `servers` are the names of the MCP servers that the agent has reported. */
  readCall?(call: RawCall, servers: string[]): CallFacts;
  /** Whether this request is only the first of two for one call, and the second is the one to judge. */
  isPreliminary?(call: acp.ToolCallUpdate, kind: acp.ToolKind | undefined): boolean;
  /** The agent cannot be asked for the sessions that began in its own terminal. */
  listsNoSessions?: boolean;
  readUpdate?(update: acp.SessionUpdate): Signal | undefined;
  readNotification?(method: string, params: Fields): Signal | undefined;
  /** Returns the kind of failure that the `data` of an error stands for. */
  readError?(data: Fields): Failure["failure"] | undefined;
}

/** Returns the value at a path of keys in something that an agent sent, or undefined if any part is missing. */
export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => Object(inner)[key], value);
}

export function textAt(value: unknown, ...keys: string[]): string | undefined {
  const found = at(value, ...keys);
  return typeof found === "string" ? found : undefined;
}

export function listAt(value: unknown, ...keys: string[]): unknown[] {
  const found = at(value, ...keys);
  return Array.isArray(found) ? found : [];
}

/** Claude and Codex both take the message to fork at in this extension of JetBrains'. */
export function forkAtMessage(messageId: string): Fields {
  return { jetbrains: { air: { fork: { version: 1, messageId } } } };
}
