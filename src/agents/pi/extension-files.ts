// Runs inside pi, and replaces its file tools so that the daemon does the writing and unsaved text is respected.
import { constants } from "node:fs";
import { access, readFile } from "node:fs/promises";
import {
  createEditToolDefinition,
  createReadToolDefinition,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
  type ReadToolInput,
  type ToolResultEvent,
} from "@earendil-works/pi-coding-agent";
import { matchLoosely } from "../../platform/loose-match.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Verdict } from "../agent.ts";
import { askDaemon, expand } from "./extension-channel.ts";

type Edit = { oldText: string; newText: string };

function toolResultOf(verdict: Verdict | undefined) {
  const patch = verdict?.patch ?? "";
  return { content: [{ type: "text" as const, text: verdict?.message ?? "" }], details: { diff: patch, patch } };
}

/**
 * Returns the edits with each `oldText` exactly as the file has it. pi would match loosely by itself, but then also
 * rewrites the quotes, dashes and spaces in the rest of the line.
 */
function exactEdits(text: string, edits: Edit[]): Edit[] {
  const withLineFeeds = (any: string) => any.replaceAll(/\r\n?/g, "\n");
  const whole = withLineFeeds(text);
  return edits.map((edit, index) => {
    const [oldText, newText] = [withLineFeeds(edit.oldText), withLineFeeds(edit.newText)];
    const exact = whole.includes(oldText) ? edit : matchLoosely(whole, oldText, newText);
    if (exact) return exact;
    throw new Error(`edits[${index}].oldText is not in the file. Read the file and copy the text exactly.`);
  });
}

export function registerReviewedTools(pi: ExtensionAPI, cwd: string): void {
  // Edits are sequential, or a test in the same message would run before the edit is accepted.
  pi.registerTool({
    ...createEditToolDefinition(cwd),
    executionMode: "sequential",
    async execute(call, input, signal, onUpdate, ctx) {
      async function proposeFrom(
        unsaved?: string,
      ): Promise<{ path: string; text: string; base64: string; unsaved: boolean }> {
        let [base, path, text] = [Buffer.from(unsaved ?? ""), "", ""];
        const edits = [...input.edits];
        const operations = {
          access: async (file: string) => (unsaved === undefined ? access(file, constants.R_OK) : undefined),
          async readFile(file: string) {
            if (unsaved === undefined) base = await readFile(file);
            // pi has taken this array already, and applies it only after this read.
            edits.splice(0, edits.length, ...exactEdits(String(base), input.edits));
            return base;
          },
          async writeFile(file: string, proposed: string) {
            [path, text] = [file, proposed];
          },
        };
        await createEditToolDefinition(cwd, { operations }).execute(call, { ...input, edits }, signal, onUpdate, ctx);
        return { path, text, base64: base.toString("base64"), unsaved: unsaved !== undefined };
      }
      // The model may have read the buffer or the file, so the edit is tried on unsaved text first and then on disk.
      const { unsaved } = await askDaemon(ctx, { ask: "unsaved", path: expand(cwd, input.path) });
      const proposal = await proposeFrom(unsaved).catch((error) =>
        unsaved === undefined ? Promise.reject(error) : proposeFrom().catch(() => Promise.reject(error)),
      );
      return toolResultOf(await askDaemon(ctx, { ask: "edit", call, ...proposal }));
    },
  });

  pi.registerTool({
    ...createWriteToolDefinition(cwd),
    executionMode: "sequential",
    async execute(call, input, signal, onUpdate, ctx) {
      let verdict: Verdict | undefined;
      const operations = {
        // No folder is made here. The daemon makes it once the edit is accepted.
        async mkdir() {},
        async writeFile(path: string, text: string) {
          verdict = await askDaemon(ctx, { ask: "edit", call, path, text });
        },
      };
      await createWriteToolDefinition(cwd, { operations }).execute(call, input, signal, onUpdate, ctx);
      return { content: toolResultOf(verdict).content, details: undefined };
    },
  });
}

/** Returns what pi's own `read` would have given, had the file held `text`. */
export async function readUnsaved({ toolCallId, input }: ToolResultEvent, text: string, ctx: ExtensionContext) {
  const operations = { async access() {}, readFile: async () => Buffer.from(text) };
  const tool = createReadToolDefinition(ctx.cwd, { operations });
  try {
    return {
      ...(await tool.execute(toolCallId, input as ReadToolInput, ctx.signal, undefined, ctx as never)),
      isError: false,
    };
  } catch (error) {
    return {
      content: [{ type: "text" as const, text: messageOf(error) }],
      structuredContent: undefined,
      isError: true,
    };
  }
}
