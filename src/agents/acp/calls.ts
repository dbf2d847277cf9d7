// Turns ACP's tool calls, which arrive a few fields at a time, into our calls and events.

import { isAbsolute, resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import { nameIn } from "../../platform/paths.ts";
import type { ToolAction } from "../../protocol/blocks.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import { MAX_OUTPUT_CHARACTERS } from "../../protocol/limits.ts";
import { actionOfOwnTool, isToolName, ownToolOf, PLAN_TOOL, TOOL_SERVER_NAME } from "../../protocol/tools.ts";
import { fileDiff, unifiedDiff } from "../../transcript/patch.ts";
import { MAX_TITLE_CHARACTERS, type ToolCall } from "../agent.ts";
import { type Adapter, type CallFacts, type RawCall, textAt } from "./adapter.ts";

const ACTIONS: Partial<Record<acp.ToolKind, ToolAction>> = {
  read: "read",
  search: "search",
  edit: "edit",
  delete: "edit",
  move: "edit",
  execute: "execute",
};
const PATH_ARGUMENTS = ["path", "file_path", "filePath", "filepath"];
const READ_ARGUMENTS = [...PATH_ARGUMENTS, "offset", "limit", "pattern"];
/** The arguments whose effect the gate takes into account. Any other makes the call ask. */
const UNDERSTOOD: Partial<Record<ToolAction, string[]>> = {
  execute: ["command", "description", "timeout", "cwd", "workdir"],
  edit: [
    ...PATH_ARGUMENTS,
    "content",
    "old_string",
    "new_string",
    "replace_all",
    "oldString",
    "newString",
    "replaceAll",
  ],
  read: READ_ARGUMENTS,
  search: READ_ARGUMENTS,
};
/** Only this much of the end of a running call's output goes into each event, since every event is stored. */
const LIVE_CHARACTERS = 4000;

export interface CallContext {
  adapter: Adapter;
  cwd: string;
  /** The names of the MCP servers that the agent has reported. */
  servers(): string[];
  /** The subagent that makes the call: the call that started it, its name, and its folder if it has its own. */
  subagent?: { call: string; title: string; cwd?: string };
}

export class AcpCall {
  readonly id: string;
  /** True once the agent has asked permission for this call. */
  hasAsked = false;
  /** The call as it was when the user or a rule allowed it, so that a second request for the same need not ask. */
  allowedAs: string | undefined;
  /** The daemon has carried the call out, so the agent's report that it was refused is not shown. */
  isDone = false;
  /** All that the call has printed, for an agent that streams it apart from the call's content. */
  printed = "";
  readonly #context: CallContext;
  readonly #raw: RawCall;
  readonly #started = Promise.withResolvers<void>();
  #status: acp.ToolCallStatus = "pending";
  #shown = { start: "", output: "" };

  constructor(id: string, context: CallContext) {
    this.id = id;
    this.#context = context;
    this.#raw = { id, name: "", title: "", input: {}, output: {}, meta: {}, paths: [], texts: [], diffs: [] };
  }

  get hasEnded(): boolean {
    return this.#status === "completed" || this.#status === "failed";
  }

  get isRunning(): boolean {
    return this.#status === "in_progress";
  }

  get hasSucceeded(): boolean {
    return this.#status === "completed" && !this.facts.exitCode;
  }

  get output(): string {
    // Before a call runs, its text describes it, and is not yet output.
    const texts = this.#status === "pending" ? [] : this.#raw.texts.map(unfenced);
    return this.printed || this.facts.output || texts.join("\n");
  }

  get isOfSubagent(): boolean {
    return this.#context.subagent !== undefined;
  }

  /** The name of the subagent that makes the call, if one does. */
  get subagentName(): string | undefined {
    return this.#context.subagent?.title;
  }

  get kind(): acp.ToolKind | undefined {
    return this.#raw.kind;
  }

  /** Resolves once the agent has reported the call as more than pending. */
  get started(): Promise<void> {
    return this.#started.promise;
  }

  get facts(): CallFacts {
    return this.#context.adapter.readCall?.(this.#raw, this.#context.servers()) ?? {};
  }

  /** The name of the tool of ours that is called, if one is. Our tools ask for consent themselves. */
  get ownTool(): string | undefined {
    const { mcp } = this.facts;
    if (mcp) return mcp.server.replace("_", "-") === TOOL_SERVER_NAME && isToolName(mcp.tool) ? mcp.tool : undefined;
    // A command's title is the model's own text, which must not pass for the name of a tool.
    return ACTIONS[this.#raw.kind ?? "other"] ? undefined : ownToolOf(this.#raw.name);
  }

  get mayWrite(): boolean {
    return !this.ownTool && !["read", "search", "think", "fetch", "switch_mode"].includes(this.#raw.kind ?? "");
  }

  merge({ name, title, kind, status, content, locations, rawInput, rawOutput, _meta }: acp.ToolCallUpdate): void {
    const raw = this.#raw;
    raw.name ||= name ?? title ?? "";
    raw.title = title ?? raw.title;
    // A request about a part of a call, such as its folder, may come with the call's id and the kind `other`.
    raw.kind = kind === "other" ? (raw.kind ?? kind) : (kind ?? raw.kind);
    // A request may repeat only some of the arguments, so none that was sent is ever dropped.
    raw.input = { ...raw.input, ...(typeof rawInput === "string" ? { input: rawInput } : Object(rawInput)) };
    raw.meta = { ...raw.meta, ..._meta };
    if (rawOutput && typeof rawOutput === "object") raw.output = Object(rawOutput);
    if (locations?.length) raw.paths = locations.map(({ path }) => resolve(this.#context.cwd, path));
    if (content) raw.texts = content.flatMap((part) => textAt(part, "content", "text") ?? []);
    if (status === "pending") raw.firstText ??= raw.texts[0];
    const diffs = content?.filter((part) => part.type === "diff") ?? [];
    if (diffs.length > 0) raw.diffs = diffs.map((diff) => ({ ...diff, path: resolve(this.#context.cwd, diff.path) }));
    this.#status = status ?? this.#status;
    if (this.#status !== "pending") this.#started.resolve();
  }

  print(text: string): void {
    if (this.printed.length < MAX_OUTPUT_CHARACTERS) this.printed += text;
    else if (!this.printed.endsWith("…\n")) this.printed += "\n[The rest of this output is not kept] …\n";
  }

  describe(): ToolCall {
    const [raw, facts, own] = [this.#raw, this.facts, this.ownTool];
    const {
      cwd: sessionCwd,
      subagent,
      adapter: { deletesLineEnd },
    } = this.#context;
    const isTool = facts.mcp !== undefined || facts.plan !== undefined;
    const action = (own && actionOfOwnTool(own)) || (!isTool && ACTIONS[raw.kind ?? "other"]) || "other";
    const command = action === "execute" ? (facts.command ?? textAt(raw.input, "command")) : undefined;
    const named = PATH_ARGUMENTS.flatMap((key) => textAt(raw.input, key) ?? []).map((path) =>
      resolve(sessionCwd, path),
    );
    const paths = [...new Set(facts.paths ?? [...raw.paths, ...named])];
    const everywhere = raw.input.replace_all === true || raw.input.replaceAll === true;
    const edits =
      facts.edits ??
      raw.diffs.map(({ path, oldText, newText }) => ({
        path,
        oldText: oldText ?? undefined,
        newText,
        everywhere,
        deletesLineEnd,
      }));
    const folder = facts.cwd === undefined ? (textAt(raw.input, "workdir") ?? textAt(raw.input, "cwd")) : facts.cwd;

    const name = own ?? this.#nameOf(facts);
    const files = action === "edit" && edits.length > 0 ? edits.map(({ path }) => path) : paths.slice(0, 1);
    const listed =
      own || action === "read" || action === "edit" ? [...new Set(files)].map((file) => this.#short(file)) : [];
    const plainTitle = isTool || own || raw.title === name ? "" : raw.title;
    return {
      call: this.id,
      name: name ?? "tool",
      action,
      title: command ?? (listed.join(", ") || textAt(raw.input, "url") || plainTitle),
      input: JSON.stringify(facts.input ?? raw.input, null, 2),
      paths,
      isPlainCommand: command !== undefined,
      cwd: action === "execute" ? resolve(subagent?.cwd ?? sessionCwd, folder ?? ".") : undefined,
      doubts: [...(facts.doubts ?? []), ...this.#doubtsAbout(action, name, command, paths)],
      edits: edits.map((edit) => ({ ...edit, path: resolve(sessionCwd, edit.path) })),
    };
  }

  /** Returns the events for what has changed in the call since this method last ran. */
  events(): SessionEvent[] {
    const { call, name, action, title, input } = this.describe();
    const { exitCode, todos } = this.facts;
    if (todos) return this.#status === "completed" ? [{ type: "todos", items: todos }] : [];
    const { output } = this;
    const [was, now] = [this.#shown, { start: `${name}${action}${title}${input}`, output }];
    this.#shown = now;
    const events: SessionEvent[] = [];
    // Input for a running command comes as a further request of the same call, and must not replace the command.
    if (now.start !== was.start && !(this.allowedAs && action === "execute")) {
      const { call: parent, title: subagent } = this.#context.subagent ?? {};
      const short = title.slice(0, MAX_TITLE_CHARACTERS);
      events.push({ type: "tool_started", call, name, action, title: short, input: { text: input }, parent, subagent });
    }
    if (this.hasEnded) {
      const isOk = this.hasSucceeded;
      const patches = this.#raw.diffs.map(({ path, oldText, newText }) =>
        unifiedDiff(this.#short(path), oldText ?? null, newText),
      );
      // If the call asked for permission, the gate has already shown a diff of the whole file.
      const diff = isOk && !this.hasAsked && patches.length > 0 ? fileDiff(patches.join("")) : undefined;
      const text = this.isDone
        ? ""
        : exitCode
          ? `${output.trimEnd()}\n\nCommand exited with code ${exitCode}`.trimStart()
          : output;
      events.push({ type: "tool_ended", call, status: isOk ? "ok" : "failed", output: { text }, diff });
    } else if (now.output !== was.output) {
      events.push({
        type: "tool_updated",
        call,
        output: { text: this.printed ? output.slice(-LIVE_CHARACTERS) : output },
      });
    }
    return events;
  }

  /** An MCP tool has the same name whichever agent calls it, so a grant for it holds for them all. */
  #nameOf({ name = this.#raw.name, mcp, plan }: CallFacts): string | undefined {
    if (plan) return PLAN_TOOL;
    if (mcp) return `mcp__${mcp.server}__${mcp.tool}`;
    const { kind = "other" } = this.#raw;
    return /^[\w.-]+$/.test(name) && !isToolName(name) ? name : kind === "other" ? undefined : kind;
  }

  #doubtsAbout(action: ToolAction, name: string | undefined, command: string | undefined, paths: string[]): string[] {
    const understood = UNDERSTOOD[action]?.concat(this.#context.adapter.harmlessArguments ?? []);
    const unknown = Object.keys(this.#raw.input).filter((key) => understood?.includes(key) === false);
    return [
      name === undefined && "The agent does not say which tool this is.",
      action === "execute" && command === undefined && "The agent does not say which command this is.",
      (action === "read" || action === "search") && paths.length === 0 && "The agent does not say what it reads.",
      unknown.length > 0 && `It has arguments that we do not understand: ${unknown.join(", ")}.`,
    ].filter((doubt) => doubt !== false);
  }

  #short(path: string): string {
    return isAbsolute(path) ? nameIn(this.#context.cwd, path) || "." : path;
  }
}

/** Removes the Markdown code fence in which some agents wrap a tool's output. */
function unfenced(text: string): string {
  return /^(`{3,})\w*\n(.*)\n\1$/s.exec(text)?.[2] ?? text;
}
