// Runs inside pi. Holds every tool call until the daemon allows it, and hands edits to the daemon to write.
import { existsSync } from "node:fs";
import { flushCompileCache } from "node:module";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { ToolDescription } from "../../protocol/tools.ts";
import type { Briefing, Verdict } from "../agent.ts";
import { registerSandboxedBash, runUserCommandsUnobserved } from "./extension-bash.ts";
import { askDaemon, exactPath, expand, resourcesOf, savedOutputs } from "./extension-channel.ts";
import { readUnsaved, registerReviewedTools } from "./extension-files.ts";
import { GATE_COMMAND } from "./gate-channel.ts";

const READING_TOOLS = ["read", "ls", "grep", "find"];

/** Our tools' descriptions. The build fills them in, so that pi need not load zod. */
declare const OWN_TOOLS: ToolDescription[];

function registerOwnTools(pi: ExtensionAPI): void {
  for (const tool of OWN_TOOLS) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      executionMode: "sequential",
      async execute(call, input, _signal, _onUpdate, ctx) {
        const { message: text, patch } = await askDaemon(ctx, { ask: "tool", call, name: tool.name, input });
        return { content: [{ type: "text", text }], details: { patch } };
      },
    });
  }
}

/** Lists the paths that pi may read for `path`. If it is missing, pi tries the ways that macOS spells names. */
function spellingsOf(path: string): string[] {
  const curled = (name: string) => name.replaceAll("'", "\u2019");
  const decomposed = path.normalize("NFD");
  const others = [path.replaceAll(/ (AM|PM)\./gi, "\u202F$1."), decomposed, curled(path), curled(decomposed)];
  return existsSync(path) ? [path] : [...others.filter(existsSync), path];
}

export default function gate(pi: ExtensionAPI): void {
  /** The notes that the user gave when allowing calls, by call id. Each is added to its call's result. */
  const remarks = new Map<string, string>();
  /** The unsaved text that a read should return instead of the file's, by call id. */
  const unsavedTexts = new Map<string, string>();

  pi.registerCommand(GATE_COMMAND, {
    description: "Marks that Agent Workbench reviews tool calls",
    async handler(target, ctx) {
      if (target) await ctx.navigateTree(target, { summarize: true });
    },
  });

  // Tools are registered only now, because pi refuses to start if two extensions claim one tool while loading.
  pi.on("session_start", (_, ctx) => {
    const active = pi.getActiveTools();
    registerReviewedTools(pi, ctx.cwd);
    registerSandboxedBash(pi, ctx.cwd, remarks);
    runUserCommandsUnobserved(pi, ctx.cwd);
    pi.setActiveTools(active);
    registerOwnTools(pi);
  });

  pi.on("before_agent_start", async ({ systemPromptOptions }, ctx) => {
    const { news: content, standing } = await askDaemon<Verdict & Briefing>(ctx, {
      ask: "briefing",
      tools: pi.getAllTools().map(({ name }) => name),
    });
    if (standing) systemPromptOptions.sections.project_roots = standing;
    return content ? { message: { customType: "agent-workbench", content, display: false } } : undefined;
  });

  // Node would save its compile cache only when this pi exits, and until then every other pi would start slowly.
  pi.on("agent_end", () => flushCompileCache());

  // Switching sessions is refused, or the model would go on in one conversation while the history showed another.
  function refuseSwitch(_: unknown, ctx: ExtensionContext) {
    ctx.ui.notify("An extension tried to switch sessions, which was refused. Use /new, /resume or /fork.", "warning");
    return { cancel: true };
  }
  pi.on("session_before_switch", refuseSwitch);
  pi.on("session_before_fork", refuseSwitch);

  // pi checks its steering queue right after `turn_end`, so this is the last moment to hand it a queued message.
  pi.on("turn_end", async ({ toolResults }, ctx) => {
    if (toolResults.length > 0) await askDaemon(ctx, { ask: "steering" }).catch(() => {});
  });

  pi.on("tool_call", async ({ toolCallId: call, toolName: name, input }, ctx) => {
    const ownPath = pi.getCommands().find((command) => command.name === GATE_COMMAND)?.sourceInfo.path;
    const source = pi.getAllTools().find((tool) => tool.name === name)?.sourceInfo;
    // Our own tools ask for consent themselves, when they execute.
    const isOurs = ownPath !== undefined && source?.path === ownPath;
    const isOwn = source?.source === "builtin" && READING_TOOLS.includes(name);
    const takesPath = isOwn || (isOurs && (name === "edit" || name === "write"));
    if (takesPath && "path" in input && typeof input.path === "string") input.path = exactPath(ctx.cwd, input.path);
    // A script reaches files and the network only through tools, and each of those calls comes through here by itself.
    if (isOurs || (name === "codemode" && source?.source === "builtin")) return;
    const paths = isOwn ? spellingsOf(expand(ctx.cwd, String(("path" in input && input.path) || "."))) : undefined;
    const { message, unsaved } = await askDaemon(ctx, {
      ask: "permit",
      call,
      name,
      input,
      isOwn,
      paths,
      resources: resourcesOf(pi),
    });
    if (message) remarks.set(call, message);
    if (unsaved !== undefined) unsavedTexts.set(call, unsaved);
  });

  pi.on("tool_result", async (event, ctx) => {
    const { toolCallId, toolName, details } = event;
    const output = toolName === "bash" && (details as { fullOutputPath?: string } | undefined)?.fullOutputPath;
    if (output) savedOutputs.push(output);
    const [text, unsaved] = [remarks.get(toolCallId), unsavedTexts.get(toolCallId)];
    remarks.delete(toolCallId);
    unsavedTexts.delete(toolCallId);
    const { content, structuredContent, isError } =
      unsaved === undefined ? event : await readUnsaved(event, unsaved, ctx);
    return text ? { content: [...content, { type: "text", text }], structuredContent, isError } : undefined;
  });
}
