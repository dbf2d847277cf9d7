// Runs inside pi. Holds every tool call until the daemon allows it, and hands edits to the daemon to write.
import { constants } from "node:fs";
import { access, readFile } from "node:fs/promises";
import {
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
    pi.setActiveTools(active);
  });

  pi.on("tool_call", async ({ toolCallId: call, toolName: name, input }, ctx) => {
    const ownPath = pi.getCommands().find((command) => command.name === GATE_COMMAND)?.sourceInfo.path;
    const asksWhenWriting = pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.path === ownPath);
    if (asksWhenWriting) return;
    const { message } = await pass(ctx, { ask: "permit", call, name, input });
    if (message) remarks.set(call, message);
  });

  pi.on("tool_result", ({ toolCallId, content, structuredContent }) => {
    const text = remarks.get(toolCallId);
    remarks.delete(toolCallId);
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });
}
