// Implements the tools that look at the editor and point at things in it.
import { existsSync } from "node:fs";
import { rowsOf } from "../changes/line-diff.ts";
import { WorkspaceState } from "../protocol/editor.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Call, Handlers } from "./call.ts";

const CONTEXT_LINES = 15;
const MAX_READ_LINES = 2000;
const MAX_DIAGNOSTICS = 300;

async function liveState({ editor }: Call): Promise<WorkspaceState> {
  return WorkspaceState.parse(await editor.call("state", {}));
}

async function currentOf(call: Call): Promise<NonNullable<WorkspaceState["current"]>> {
  const { current } = await liveState(call);
  if (!current) throw new Refusal("No file is open in Neovim.");
  return current;
}

/** Resolves the path that the agent named, or without one returns the file that the user is in. */
export async function pathOf(call: Call, written: string | undefined): Promise<string> {
  const path = written ? call.locate(written) : (await currentOf(call)).path;
  if (!path) throw new Refusal("The user's buffer has no file. Name a file, or ask them to give it a name.");
  return path;
}

function selectionOf({ selection }: WorkspaceState, call: Call): object | null {
  return !selection || call.mayRead(selection.path)
    ? selection
    : { ...selection, text: undefined, withheld: "outside the project; nvim_read_buffer can ask for it" };
}

function numbered(rows: string[], first: number, last: number): string {
  return rows
    .slice(first - 1, last)
    .map((row, index) => `${first + index}\t${row}`)
    .join("\n");
}

async function showable(call: Call, written: string | undefined): Promise<string> {
  const { editor } = call;
  const path = await pathOf(call, written);
  await call.permitReading(path);
  if (!existsSync(path) && !editor.fileAt(path)) throw new Refusal(`There is no file ${path}.`);
  return path;
}

export const viewTools: Handlers<
  | "workspace_state"
  | "nvim_get_context"
  | "nvim_list_open_buffers"
  | "nvim_read_buffer"
  | "nvim_get_diagnostics"
  | "nvim_open_buffer"
  | "nvim_highlight_range"
  | "nvim_clear_highlights"
> = {
  async workspace_state(_, call) {
    const { state, isStale, reportedAt } = call.editor;
    return { stale: isStale, ageMs: Date.now() - reportedAt, ...state, selection: selectionOf(state, call) };
  },

  async nvim_get_context(_, call) {
    const state = await liveState(call);
    const { current, cwd, focus } = state;
    if (!current) return { cwd, focus, current: null, selection: selectionOf(state, call) };
    await call.permitReading(current.path);
    const { text = "", modified } = (await call.editor.call("read", { buffer: current.buffer })) ?? {};
    const around = numbered(rowsOf(text), Math.max(1, current.line - CONTEXT_LINES), current.line + CONTEXT_LINES);
    const summary = { cwd, focus, current: { ...current, modified }, selection: selectionOf(state, call) };
    return `${JSON.stringify(summary, null, 1)}\nAround the cursor:\n${around}`;
  },

  nvim_list_open_buffers: async (_, call) => (await liveState(call)).files,

  async nvim_read_buffer({ path: written, buffer, start_line: first = 1, end_line: end }, call) {
    const { editor, context } = call;
    const target = written ? { path: call.locate(written) } : { buffer: buffer ?? (await currentOf(call)).buffer };
    const held = await editor.call("read", target);
    if (!held)
      throw new Refusal(
        `${written ?? `Buffer ${buffer}`} is not open in Neovim. Read the file, or open it with nvim_open_buffer.`,
      );
    await call.permitReading(held.path);
    const rows = rowsOf(held.text);
    if (first > rows.length) throw new Refusal(`The buffer has only ${rows.length} lines.`);
    const last = Math.min(Math.max(first, end ?? rows.length), rows.length, first + MAX_READ_LINES - 1);
    if (held.path && held.modified) context.tracker.reads.read(context.session.id, held.path, held.text);
    const name = held.path ? call.nameOf(held.path) : `Buffer ${held.buffer}`;
    return `${name}, lines ${first}-${last} of ${rows.length}${held.modified ? ", with unsaved changes" : ""}\n${numbered(rows, first, last)}`;
  },

  async nvim_get_diagnostics({ path: written }, call) {
    const all = await call.editor.call("diagnostics", {});
    const only = written && call.locate(written);
    if (only) await call.permitReading(only);
    const paths = new Set(
      only ? [only] : [...new Set(all.map(({ path }) => path))].filter((path) => call.mayRead(path)),
    );
    const rows = all
      .filter(({ path }) => paths.has(path))
      .map(
        ({ path, line, column, severity, message, source }) =>
          `${call.nameOf(path)}:${line}:${column}: ${severity}: ${message}${source ? ` (${source})` : ""}`,
      );
    const more = rows.length > MAX_DIAGNOSTICS ? [`and ${rows.length - MAX_DIAGNOSTICS} more`] : [];
    return (
      [...rows.slice(0, MAX_DIAGNOSTICS), ...more].join("\n") ||
      "No diagnostics. Only files that are open may have been checked."
    );
  },

  async nvim_open_buffer({ path: written, line, column }, call) {
    const path = await showable(call, written);
    const lines = await call.editor.call("open", { path, line, column });
    return `Opened ${call.nameOf(path)}${line ? ` at line ${Math.min(line, lines)}` : ""}.`;
  },

  async nvim_highlight_range({ path: written, start_line: start, end_line: end = start, label }, call) {
    const path = await showable(call, written);
    const [first, last] = [Math.min(start, end), Math.max(start, end)];
    await call.editor.call("highlight", { path, first, last, label });
    return `Highlighted ${call.nameOf(path)}:${first}-${last}.`;
  },

  async nvim_clear_highlights(_, { editor }) {
    await editor.call("clear", {});
    return "Cleared the highlights.";
  },
};
