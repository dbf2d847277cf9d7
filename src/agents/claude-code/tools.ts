// Turns Claude Code's tool calls and their results into our events.

import * as z from "zod";
import { nameIn } from "../../platform/paths.ts";
import type { ToolAction } from "../../protocol/blocks.ts";
import type { SessionEvent } from "../../protocol/events.ts";
import { actionOfOwnTool, ownToolOf } from "../../protocol/tools.ts";
import { fileDiff, unifiedDiff } from "../../transcript/patch.ts";
import { MAX_TITLE_CHARACTERS } from "../agent.ts";

export type ToolStarted = Extract<SessionEvent, { type: "tool_started" }>;

const ACTIONS = new Map<string, ToolAction>([
  ["Read", "read"],
  ["Grep", "search"],
  ["Glob", "search"],
  ["Edit", "edit"],
  ["MultiEdit", "edit"],
  ["Write", "edit"],
  ["NotebookEdit", "edit"],
  ["Bash", "execute"],
]);
const SUBJECTS = ["command", "file_path", "notebook_path", "pattern", "description", "url", "query", "path"];

const Hunk = z.object({
  oldStart: z.number(),
  oldLines: z.number(),
  newStart: z.number(),
  newLines: z.number(),
  lines: z.array(z.string()),
});

const Result = z
  .object({
    file: z.object({ content: z.string() }),
    filePath: z.string(),
    originalFile: z.string().nullable(),
    structuredPatch: z.array(Hunk),
    content: z.unknown(),
    oldString: z.string(),
    newString: z.string(),
    replaceAll: z.boolean(),
  })
  .partial()
  .catch({});
type Result = z.infer<typeof Result>;

function shortened(path: string, cwd: string | undefined): string {
  return cwd && path.startsWith("/") ? nameIn(cwd, path) : path;
}

export function toolStarted(call: string, written: string, args: unknown, cwd?: string): ToolStarted {
  const name = ownToolOf(written) ?? written;
  const action = ACTIONS.get(name) ?? actionOfOwnTool(name) ?? "other";
  const fields: Record<string, unknown> = Object(args);
  const subject = SUBJECTS.find((key) => typeof fields[key] === "string");
  const words = subject ? String(fields[subject]).slice(0, MAX_TITLE_CHARACTERS) : "";
  const title = subject?.endsWith("path") ? shortened(words, cwd) : words;
  return { type: "tool_started", call, name, action, title, input: { text: JSON.stringify(args ?? {}, null, 2) } };
}

function patchOf(result: Result, cwd: string | undefined): string | undefined {
  const { filePath, originalFile, structuredPatch = [], content, oldString, newString = "", replaceAll } = result;
  if (!filePath) return undefined;
  const name = shortened(filePath, cwd);
  // Claude Code's own patch has spaces in place of tabs, so with tabs, or with no patch, we make our own.
  if (structuredPatch.length === 0 || originalFile?.includes("\t") || `${content}${newString}`.includes("\t")) {
    const edited = oldString
      ? originalFile?.[replaceAll ? "replaceAll" : "replace"](oldString, () => newString)
      : content;
    if (typeof edited === "string") return unifiedDiff(name, originalFile ?? null, edited);
  }
  const hunks = structuredPatch.map(
    ({ oldStart, oldLines, newStart, newLines, lines }) =>
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@\n${lines.join("\n")}\n`,
  );
  return hunks.length > 0 ? `--- ${name}\n+++ ${name}\n${hunks.join("")}` : undefined;
}

/** Builds the event for a call's result. `text` is the output as the model received it. */
export function toolEnded(call: string, text: string, failed: boolean, details: unknown, cwd?: string): SessionEvent {
  if (failed) {
    const status = text.startsWith("The user doesn't want to proceed") ? "rejected" : "failed";
    return { type: "tool_ended", call, status, output: { text } };
  }
  const result = Result.parse(details ?? {});
  const patch = patchOf(result, cwd);
  return {
    type: "tool_ended",
    call,
    status: "ok",
    output: { text: result.file?.content ?? text },
    diff: patch ? fileDiff(patch) : undefined,
    original: patch && typeof result.originalFile === "string" ? { text: result.originalFile } : undefined,
  };
}

/** A subagent's results have no details, so its edit gets a diff of just the text that its arguments name. */
export function withDiffOfArguments({ action, title, input }: ToolStarted, ended: SessionEvent): SessionEvent {
  if (action !== "edit" || ended.type !== "tool_ended" || ended.status !== "ok" || ended.diff) return ended;
  const { old_string: from, new_string: to, content } = Object(JSON.parse(input.text));
  if (typeof content === "string") return { ...ended, diff: fileDiff(unifiedDiff(title, null, content)) };
  const isReplacement = typeof from === "string" && typeof to === "string";
  return isReplacement ? { ...ended, diff: fileDiff(unifiedDiff(title, `${from}\n`, `${to}\n`)) } : ended;
}
