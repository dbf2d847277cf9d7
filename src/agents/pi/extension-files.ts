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
import { messageOf } from "../../protocol/errors.ts";
import type { Verdict } from "../agent.ts";
import { askDaemon, expand } from "./extension-channel.ts";

function toolResultOf(verdict: Verdict | undefined) {
  const patch = verdict?.patch ?? "";
  return { content: [{ type: "text" as const, text: verdict?.message ?? "" }], details: { diff: patch, patch } };
}

/**
 * Refuses an inexact edit, because pi's loose matching also rewrites quotes, dashes and spaces elsewhere in the line.
 */
function requireExactMatches(text: string, edits: { oldText: string }[]): void {
  const withLineFeeds = (any: string) => any.replaceAll(/\r\n?/g, "\n");
  const whole = withLineFeeds(text);
  const inexact = edits.findIndex(({ oldText }) => !whole.includes(withLineFeeds(oldText)));
  if (inexact < 0) return;
  throw new Error(
    `edits[${inexact}].oldText differs from the file in quotes, dashes or spaces. Read the file and copy it exactly.`,
  );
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
        const operations = {
          access: async (file: string) => (unsaved === undefined ? access(file, constants.R_OK) : undefined),
          async readFile(file: string) {
            if (unsaved === undefined) base = await readFile(file);
            return base;
          },
          async writeFile(file: string, proposed: string) {
            requireExactMatches(String(base), input.edits);
            [path, text] = [file, proposed];
          },
        };
        await createEditToolDefinition(cwd, { operations }).execute(call, input, signal, onUpdate, ctx);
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
