// Defines the tools that we give to agents, once for both pi's extension and `awb mcp`.
import * as z from "zod";
import { MAX_COMMENT_CHARACTERS, Side } from "./review.ts";

const Path = z.string().min(1).describe("Absolute, or from the working directory");
const CurrentPath = z.string().min(1).optional().describe("By default, the file that the user is in");
const Line = z.int().min(1);

function tool<Shape extends z.ZodRawShape>(description: string, shape: Shape, changes = false) {
  return { description, input: z.object(shape), changes };
}

export const TOOLS = {
  workspace_state: tool(
    "What the user's Neovim shows: focus, cursor, visible lines, open files, windows, panels, playhead and the last selection.",
    {},
  ),
  nvim_get_context: tool(
    'The file that the user is in, the lines around their cursor, and their selection. Use it when they say "this" or "here".',
    {},
  ),
  nvim_list_open_buffers: tool("The files that are open in Neovim, and which have unsaved changes.", {}),
  nvim_read_buffer: tool("Read an open buffer with numbered lines, unsaved changes included.", {
    path: CurrentPath,
    buffer: z.int().optional().describe("Its number, for one with no file"),
    start_line: Line.optional(),
    end_line: Line.optional(),
  }),
  nvim_get_diagnostics: tool("Errors and warnings from Neovim's language servers and linters.", {
    path: z.string().min(1).optional().describe("By default, the whole project"),
  }),
  nvim_open_buffer: tool("Show a file in Neovim, at a line.", {
    path: Path,
    line: Line.optional(),
    column: Line.optional(),
  }),
  nvim_highlight_range: tool("Show and highlight lines in Neovim, to point at code while you explain it.", {
    path: CurrentPath,
    start_line: Line,
    end_line: Line.optional(),
    label: z.string().max(200).optional().describe("A few words to show beside them"),
  }),
  nvim_clear_highlights: tool("Remove the highlights of nvim_highlight_range.", {}),
  nvim_edit_buffer: tool(
    "Make a small edit in a Neovim buffer, previewed in place. It stays unsaved, so commands do not see it yet.",
    {
      path: CurrentPath,
      edits: z.array(z.object({ oldText: z.string().describe("Must occur exactly once"), newText: z.string() })).min(1),
    },
    true,
  ),
  nvim_save_buffer: tool("Save a buffer, with whatever the user has typed in it.", { path: CurrentPath }, true),
  nvim_close_buffer: tool("Close a buffer. One with unsaved changes is refused.", { path: Path }),
  nvim_get_review_diff: tool(
    "The review that the user has open: its files and comments. With a path, that file's diff.",
    {
      path: z.string().min(1).optional().describe("As the review lists it"),
    },
  ),
  nvim_add_review_annotation: tool("Add a comment on lines of a file in the review.", {
    path: z.string().min(1).describe("As the review lists it"),
    line: Line,
    end_line: Line.optional(),
    side: Side.optional().describe("after by default; before for removed lines"),
    text: z.string().min(1).max(MAX_COMMENT_CHARACTERS),
  }),
  nvim_refresh_review_diff: tool("Bring the review up to date, and list it.", {}),
  nvim_resolve_review_annotation: tool("Mark a review comment as dealt with.", {
    id: z.string(),
    reply: z.string().max(MAX_COMMENT_CHARACTERS).optional().describe("What you did, in a sentence"),
  }),
  blame_line: tool("Which agent's prompt wrote a line of a file. Use it to learn why the code is as it is.", {
    path: Path,
    line: Line,
  }),
  propose_plan: tool(
    "Show the user a plan and wait for their approval. Use it only when you were told to plan first.",
    {
      plan: z.string().min(1).max(200_000).describe("The whole plan, as Markdown"),
    },
  ),
};

/** A call of this tool shows in the history as a plan, and not as a call. */
export const PLAN_TOOL = "propose_plan";
/** The mode in which an agent plans. Every agent has one of this name. */
export const PLAN_MODE = "plan";

export type ToolName = keyof typeof TOOLS;
export type ToolInput<Name extends ToolName> = z.infer<(typeof TOOLS)[Name]["input"]>;

export function isToolName(name: string): name is ToolName {
  return Object.hasOwn(TOOLS, name);
}

export function actionOfOwnTool(name: string): "edit" | "read" | undefined {
  return isToolName(name) ? (TOOLS[name].changes ? "edit" : "read") : undefined;
}

export const TOOL_SERVER_NAME = "agent-workbench";

/** Returns which of our tools an agent means by a name that it has prefixed with the MCP server's, if any. */
export function ownToolOf(prefixed: string): ToolName | undefined {
  const [, name = ""] = /^(?:mcp__)?agent[-_]workbench[_/.]+(\w+)$/.exec(prefixed) ?? [];
  return isToolName(name) ? name : undefined;
}

export interface ToolDescription {
  name: string;
  description: string;
  parameters: object;
}

/** Describes each of our tools for an agent, with its parameters as a JSON Schema. */
export function describeTools(): ToolDescription[] {
  const isNoise = (key: string, value: unknown) =>
    key === "$schema" || Math.abs(Number(value)) === Number.MAX_SAFE_INTEGER;
  return Object.entries(TOOLS).map(([name, { description, input }]) => {
    const schema = JSON.stringify(z.toJSONSchema(input, { io: "input" }), (key, value) =>
      isNoise(key, value) ? undefined : value,
    );
    return { name, description, parameters: JSON.parse(schema) };
  });
}

export const toolMethods = {
  /**
   * Runs one of our tools. The caller's requests and changes are kept in a session named after `client`, for as long
   * as the connection lasts. `id` lets `tools.cancel` name the call.
   */
  "tools.call": {
    params: z.object({
      name: z.string(),
      input: z.unknown(),
      cwd: z.string(),
      client: z.string().max(100),
      id: z.string().optional(),
      bench: z.string().optional(),
    }),
    result: z.object({ text: z.string(), failed: z.boolean() }),
  },
  /** Drops a call that has not begun, or withdraws the request that it waits on. */
  "tools.cancel": { params: z.object({ id: z.string().optional() }), result: z.null() },
};
