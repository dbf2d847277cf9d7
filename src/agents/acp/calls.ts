// Turns ACP's tool calls, which arrive a few fields at a time, into our calls and events.

import { isAbsolute, resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import { nameIn } from "../../platform/paths.ts";
import type { ToolAction } from "../../protocol/blocks.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import { actionOfOwnTool, ownToolOf } from "../../protocol/tools.ts";
import { fileDiff, unifiedDiff } from "../../transcript/patch.ts";
import { MAX_TITLE_CHARACTERS, type ToolCall } from "../agent.ts";

const ACTIONS: Partial<Record<acp.ToolKind, ToolAction>> = {
  read: "read",
  search: "search",
  edit: "edit",
  delete: "edit",
  move: "edit",
  execute: "execute",
};

export class AcpCall {
  readonly id: string;
  /** True once the agent has asked permission for this call. */
  hasAsked = false;
  readonly #cwd: string;
  #known: Partial<acp.ToolCallUpdate> = {};
  #name: string | undefined;
  #diffs: acp.Diff[] = [];
  #shown = { start: "", output: "" };

  constructor(id: string, cwd: string) {
    this.id = id;
    this.#cwd = cwd;
  }

  get hasEnded(): boolean {
    return this.#known.status === "completed" || this.#known.status === "failed";
  }

  /** Whether the call is of one of our own tools, which ask for consent themselves. */
  get isOwn(): boolean {
    return actionOfOwnTool(this.#name ?? "") !== undefined;
  }

  get mayWrite(): boolean {
    return !this.isOwn && !["read", "search", "think", "fetch", "switch_mode"].includes(this.#known.kind ?? "");
  }

  merge(update: acp.ToolCallUpdate): void {
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    // When opencode asks about a folder, it reuses the id of the call but not its kind, so the known kind is kept.
    const kind = update.kind === "other" ? (this.#known.kind ?? "other") : (update.kind ?? this.#known.kind);
    this.#known = { ...this.#known, ...Object.fromEntries(given), kind };
    const name = update.name ?? update.title ?? "tool";
    this.#name ??= ownToolOf(name) ?? (/^[\w.-]+$/.test(name) ? name : (kind ?? "tool"));
    const diffs = update.content?.filter((part) => part.type === "diff") ?? [];
    if (diffs.length > 0) this.#diffs = diffs;
  }

  describe(): ToolCall {
    const { kind, title, rawInput, locations } = this.#known;
    const name = this.#name ?? "tool";
    const { command, replace_all: everywhere, path } = Object(rawInput) as Record<string, unknown>;
    const action = actionOfOwnTool(name) ?? ACTIONS[kind ?? "other"] ?? "other";
    const paths = (locations ?? []).map((location) => resolve(this.#cwd, location.path));
    const file = this.isOwn ? path : action === "read" || action === "edit" ? paths[0] : undefined;
    const isCommand = action === "execute" && typeof command === "string";
    const subject = isCommand ? command : typeof file === "string" ? this.#short(file) : title;
    return {
      call: this.id,
      name,
      action,
      title: !subject || subject === name || ownToolOf(subject) ? "" : subject,
      input: JSON.stringify(rawInput ?? {}, null, 2),
      paths,
      isPlainCommand: isCommand,
      edits: this.#diffs.map(({ path: edited, oldText, newText }) => ({
        path: resolve(this.#cwd, edited),
        oldText: oldText ?? undefined,
        newText,
        everywhere: everywhere === true,
      })),
    };
  }

  /** Returns the events for what has changed in the call since this method last ran. */
  events(): SessionEvent[] {
    const { call, name, action, title, input } = this.describe();
    const { content, status } = this.#known;
    const texts = (content ?? []).flatMap((part) =>
      part.type === "content" && part.content.type === "text" ? unfenced(part.content.text) : [],
    );
    const [was, now] = [this.#shown, { start: `${action}${title}${input}`, output: texts.join("\n") }];
    this.#shown = now;
    const events: SessionEvent[] = [];
    if (now.start !== was.start) {
      const short = title.slice(0, MAX_TITLE_CHARACTERS);
      events.push({ type: "tool_started", call, name, action, title: short, input: { text: input } });
    }
    const output = { text: now.output };
    if (this.hasEnded) {
      const isOk = status === "completed";
      const patches = this.#diffs.map(({ path, oldText, newText }) =>
        unifiedDiff(this.#short(path), oldText ?? null, newText),
      );
      // If the call asked for permission, the gate has already shown a diff of the whole file.
      const diff = isOk && !this.hasAsked && patches.length > 0 ? fileDiff(patches.join("")) : undefined;
      events.push({ type: "tool_ended", call, status: isOk ? "ok" : "failed", output, diff });
    } else if (now.output !== was.output) {
      events.push({ type: "tool_updated", call, output });
    }
    return events;
  }

  #short(path: string): string {
    return isAbsolute(path) ? nameIn(this.#cwd, path) || "." : path;
  }
}

/** Removes the Markdown code fence in which some agents wrap a tool's output. */
function unfenced(text: string): string {
  return /^(`{3,})\w*\n(.*)\n\1$/s.exec(text)?.[2] ?? text;
}
