// Runs inside pi. Holds every tool call until the daemon allows it, and hands edits to the daemon to write.
import { constants } from "node:fs";
import { access, readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { resolve } from "node:path";
import {
  createBashToolDefinition,
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import type { Verdict } from "../agent.ts";
import { GATE_COMMAND, GATE_TITLE, type GateQuestion } from "./gate-channel.ts";

/** Throws unless allowed, which is how pi blocks a call and tells the model why. */
async function pass(ctx: ExtensionContext, question: GateQuestion): Promise<Verdict> {
  const reply = await ctx.ui.input(GATE_TITLE, JSON.stringify(question), { signal: ctx.signal });
  if (reply === undefined) throw new Error("The turn was aborted while this call waited for the user.");
  const verdict: Verdict = JSON.parse(reply);
  if (verdict.endsTurn) ctx.abort();
  if (!verdict.allowed) throw new Error(verdict.message);
  return verdict;
}

function landed(verdict: Verdict | undefined) {
  const patch = verdict?.patch ?? "";
  return { content: [{ type: "text" as const, text: verdict?.message ?? "" }], details: { diff: patch, patch } };
}

/** Where pi has to match loosely, it also flattens the quotes, dashes and spaces in the rest of those lines. */
function requireExactMatches(text: string, edits: { oldText: string }[]): void {
  const withLineFeeds = (any: string) => any.replaceAll(/\r\n?/g, "\n");
  const whole = withLineFeeds(text);
  const inexact = edits.findIndex(({ oldText }) => !whole.includes(withLineFeeds(oldText)));
  if (inexact < 0) return;
  throw new Error(
    `edits[${inexact}].oldText differs from the file in quotes, dashes or spaces. Read the file and copy it exactly.`,
  );
}

function registerReviewedTools(pi: ExtensionAPI, cwd: string): void {
  // Sequential, or a test in the same message would run before the edit is accepted.
  pi.registerTool({
    ...createEditToolDefinition(cwd),
    executionMode: "sequential",
    async execute(call, input, signal, onUpdate, ctx) {
      let base: Buffer | undefined;
      let verdict: Verdict | undefined;
      const operations = {
        access: (path: string) => access(path, constants.R_OK),
        async readFile(path: string) {
          base = await readFile(path);
          return base;
        },
        async writeFile(path: string, text: string) {
          requireExactMatches(String(base), input.edits);
          verdict = await pass(ctx, { ask: "edit", call, path, text, base64: base?.toString("base64") });
        },
      };
      await createEditToolDefinition(cwd, { operations }).execute(call, input, signal, onUpdate, ctx);
      return landed(verdict);
    },
  });

  pi.registerTool({
    ...createWriteToolDefinition(cwd),
    executionMode: "sequential",
    async execute(call, input, signal, onUpdate, ctx) {
      let verdict: Verdict | undefined;
      const operations = {
        // Folders too are made only once the edit is accepted.
        async mkdir() {},
        async writeFile(path: string, text: string) {
          verdict = await pass(ctx, { ask: "edit", call, path, text });
        },
      };
      await createWriteToolDefinition(cwd, { operations }).execute(call, input, signal, onUpdate, ctx);
      return { content: landed(verdict).content, details: undefined };
    },
  });
}

/** As pi reads a path in a tool's arguments or its settings. */
function expand(cwd: string, path: string): string {
  return resolve(cwd, path.replace(/^@/, "").replace(/^~(?=\/|$)/, homedir));
}

/** One command at a time, so that what changed while it ran is its own doing. Another extension's `bash` is left be. */
function registerSequentialBash(pi: ExtensionAPI, cwd: string): void {
  if (pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo.source !== "builtin") return;
  const { shellPath, shellCommandPrefix: commandPrefix } = pi.getSettings();
  const options = { commandPrefix, shellPath: shellPath?.startsWith("~") ? expand(cwd, shellPath) : shellPath };
  pi.registerTool({ ...createBashToolDefinition(cwd, options), executionMode: "sequential" });
}

export default function gate(pi: ExtensionAPI): void {
  /** What the user said when allowing a call, to go with its result. */
  const remarks = new Map<string, string>();

  pi.registerCommand(GATE_COMMAND, {
    description: "Marks that Agent Workbench reviews tool calls",
    async handler() {},
  });

  // Not while loading: pi refuses to start when two extensions then claim one tool.
  pi.on("session_start", (_, ctx) => {
    const active = pi.getActiveTools();
    registerReviewedTools(pi, ctx.cwd);
    registerSequentialBash(pi, ctx.cwd);
    pi.setActiveTools(active);
  });

  pi.on("before_agent_start", async (_, ctx) => {
    const { message: content } = await pass(ctx, { ask: "briefing" });
    return content ? { message: { customType: "agent-workbench", content, display: false } } : undefined;
  });

  pi.on("tool_call", async ({ toolCallId: call, toolName: name, input }, ctx) => {
    const ownPath = pi.getCommands().find((command) => command.name === GATE_COMMAND)?.sourceInfo.path;
    const asksWhenWriting = pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.path === ownPath);
    if (asksWhenWriting && name !== "bash") return;
    const path = name === "read" && "path" in input ? expand(ctx.cwd, String(input.path)) : undefined;
    const { message } = await pass(ctx, { ask: "permit", call, name, input, path });
    if (message) remarks.set(call, message);
  });

  pi.on("tool_result", ({ toolCallId, content, structuredContent }) => {
    const text = remarks.get(toolCallId);
    remarks.delete(toolCallId);
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });
}
