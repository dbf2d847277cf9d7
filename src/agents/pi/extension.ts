// Runs inside pi. Holds every tool call until the daemon allows it, and hands edits to the daemon to write.
import { constants, existsSync } from "node:fs";
import { access, readFile } from "node:fs/promises";
import {
  createEditToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import type { Briefing, Verdict } from "../agent.ts";
import { registerSandboxedBash } from "./extension-bash.ts";
import { expand, pass, resourcesOf, savedOutputs } from "./extension-channel.ts";
import { GATE_COMMAND } from "./gate-channel.ts";

const READING_TOOLS = ["read", "ls", "grep", "find"];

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

/** When a file is not there, pi reads one whose name is spelt as macOS would. */
function spellingsOf(path: string): string[] {
  const curled = (name: string) => name.replaceAll("'", "\u2019");
  const decomposed = path.normalize("NFD");
  const others = [path.replaceAll(/ (AM|PM)\./gi, "\u202F$1."), decomposed, curled(path), curled(decomposed)];
  return existsSync(path) ? [path] : [...others.filter(existsSync), path];
}

export default function gate(pi: ExtensionAPI): void {
  /** What the user said when allowing a call, to go with its result. */
  const remarks = new Map<string, string>();

  pi.registerCommand(GATE_COMMAND, {
    description: "Marks that Agent Workbench reviews tool calls",
    async handler(target, ctx) {
      if (target) await ctx.navigateTree(target, { summarize: true });
    },
  });

  // Not while loading: pi refuses to start when two extensions then claim one tool.
  pi.on("session_start", (_, ctx) => {
    const active = pi.getActiveTools();
    registerReviewedTools(pi, ctx.cwd);
    registerSandboxedBash(pi, ctx.cwd, remarks);
    pi.setActiveTools(active);
  });

  pi.on("before_agent_start", async ({ systemPromptOptions }, ctx) => {
    const { news: content, standing } = await pass<Verdict & Briefing>(ctx, { ask: "briefing" });
    if (standing) systemPromptOptions.sections.project_roots = standing;
    return content ? { message: { customType: "agent-workbench", content, display: false } } : undefined;
  });

  // The model would go on in one conversation while the history showed another.
  function staying(_: unknown, ctx: ExtensionContext) {
    ctx.ui.notify("An extension tried to switch sessions, which was refused. Use /new, /resume or /fork.", "warning");
    return { cancel: true };
  }
  pi.on("session_before_switch", staying);
  pi.on("session_before_fork", staying);

  // pi looks at its steering queue right after this.
  pi.on("turn_end", async ({ toolResults }, ctx) => {
    if (toolResults.length > 0) await pass(ctx, { ask: "steering" }).catch(() => {});
  });

  pi.on("tool_call", async ({ toolCallId: call, toolName: name, input }, ctx) => {
    const ownPath = pi.getCommands().find((command) => command.name === GATE_COMMAND)?.sourceInfo.path;
    const source = pi.getAllTools().find((tool) => tool.name === name)?.sourceInfo;
    // Our own tools ask as they execute.
    if (ownPath && source?.path === ownPath) return;
    const isOwn = source?.source === "builtin" && READING_TOOLS.includes(name);
    const paths = isOwn ? spellingsOf(expand(ctx.cwd, String(("path" in input && input.path) || "."))) : undefined;
    const { message } = await pass(ctx, { ask: "permit", call, name, input, isOwn, paths, resources: resourcesOf(pi) });
    if (message) remarks.set(call, message);
  });

  pi.on("tool_result", ({ toolCallId, toolName, content, details, structuredContent }) => {
    const output = toolName === "bash" && (details as { fullOutputPath?: string } | undefined)?.fullOutputPath;
    if (output) savedOutputs.push(output);
    const text = remarks.get(toolCallId);
    remarks.delete(toolCallId);
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });
}
