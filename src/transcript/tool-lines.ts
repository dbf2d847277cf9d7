// Renders a tool call as a heading, with its input, diff or output below when it is expanded or needs attention.
import { stripVTControlCharacters } from "node:util";
import type { Excerpt, ToolBlock, ToolStatus } from "../protocol/blocks.ts";
import type { Line } from "../protocol/history.ts";
import { counted, describeProgress, STATUS_MARKS, toolVerb } from "../protocol/wording.ts";
import { headline, type Piece, rowsOf, styled } from "./lines.ts";

const INDENT = "    ";
const TITLE_LENGTH = 120;
const SMALL_DIFF_LINES = 16;
const PREVIEW_ROWS = 5;
const MAX_EXPANDED_ROWS = 5000;

const STATUS_STYLES: Record<ToolStatus, string> = {
  running: "Working",
  waiting: "Warning",
  ok: "Success",
  failed: "Error",
  rejected: "Warning",
  cancelled: "Dim",
};

const STATUS_WORDS: Partial<Record<ToolStatus, string>> = {
  waiting: "waiting for you",
  rejected: "rejected",
  cancelled: "cancelled",
};

/** Returns whether a call starts expanded, which only an edit with a small diff does. */
export function opensByDefault({ diff, status }: ToolBlock): boolean {
  if (!diff || diff.patch.blob || (status !== "ok" && status !== "waiting")) return false;
  return patchRows(diff.patch.text).length <= SMALL_DIFF_LINES;
}

/** `subagent` has the calls of the subagent that the call has started, if it has, and their lines. */
export function toolLines(
  tool: ToolBlock,
  fold: string,
  open: boolean,
  whole: (excerpt: Excerpt) => string,
  subagent: { calls: ToolBlock[]; lines: Line[] } = { calls: [], lines: [] },
): Line[] {
  const body = (row: string, style: string) => styled([INDENT, [row, style]], { fold });
  const lines = [heading(tool, fold, open, subagent.calls)];
  if (tool.review) lines.push(...rowsOf(tool.review).map((row) => body(row, "Note")));

  if (!open) {
    const isUnfinished = tool.status === "running" || tool.status === "cancelled";
    const showsPreview = tool.status === "failed" || (isUnfinished && subagent.calls.length === 0);
    const rows = showsPreview ? outputRows(tool.output.text).filter((row) => row.trim()) : [];
    const style = tool.status === "failed" ? "Error" : "Output";
    return [...lines, ...rows.slice(-PREVIEW_ROWS).map((row) => body(headline(row, 300), style))];
  }

  const rest: Line[] = [];
  const add = (rows: string[], style: (row: string) => string) => {
    for (const row of rows.slice(0, MAX_EXPANDED_ROWS)) rest.push(body(row, style(row)));
    const hidden = rows.length - MAX_EXPANDED_ROWS;
    if (hidden > 0) rest.push(body(`… ${counted(hidden, "more line")}; awb show prints them`, "Dim"));
  };
  if (tool.action === "other") add(tool.input.text ? rowsOf(whole(tool.input)) : [], () => "Dim");
  else if (headline(tool.title, TITLE_LENGTH) !== tool.title.trim()) add(rowsOf(tool.title), () => "Code");
  for (const line of subagent.lines) rest.push(line);
  if (tool.diff) add(patchRows(whole(tool.diff.patch)), patchStyle);
  if (!tool.diff || tool.status === "failed") add(outputRows(whole(tool.output)), () => "Output");
  return [...lines, ...rest];
}

function heading(tool: ToolBlock, fold: string, open: boolean, calls: ToolBlock[]): Line {
  const style = STATUS_STYLES[tool.status];
  const pieces: Piece[] = [
    [open ? "▾ " : "▸ ", "Dim"],
    [STATUS_MARKS[tool.status], style],
    " ",
    [tool.subagent && !tool.parent ? `${headline(tool.subagent, 30)} ↳ ` : "", "Note"],
    [headline(toolVerb(tool), TITLE_LENGTH), "Tool"],
    ` ${headline(tool.title, TITLE_LENGTH)}`,
  ];
  if (calls.length > 0) {
    const isWaiting = calls.some(({ status }) => status === "waiting");
    pieces.push("  ", [headline(describeProgress(calls), TITLE_LENGTH), isWaiting ? "Warning" : "Dim"]);
  } else if (tool.diff) {
    pieces.push("  ", [`+${tool.diff.added}`, "Added"], " ", [`-${tool.diff.removed}`, "Removed"]);
  } else if (tool.status === "ok" && tool.output.text.trim()) {
    const lines = tool.output.lines ?? tool.output.text.trimEnd().split("\n").length;
    pieces.push("  ", [counted(lines, "line"), "Dim"]);
  }
  const word = STATUS_WORDS[tool.status];
  if (word) pieces.push("  ", [word, style]);
  return styled(pieces, { fold });
}

function outputRows(output: string): string[] {
  const text = stripVTControlCharacters(output).trimEnd();
  // A progress bar redraws its line after each CR, and only the last drawing is kept.
  return text ? rowsOf(text).map((row) => row.slice(row.lastIndexOf("\r") + 1)) : [];
}

export function patchRows(patch: string): string[] {
  const hunks = patch.slice(Math.max(0, patch.search(/^@@ /m)));
  return rowsOf(hunks.replace(/\n$/, ""));
}

export function patchStyle(row: string): string {
  if (row.startsWith("+")) return "Added";
  if (row.startsWith("-")) return "Removed";
  return row.startsWith("@@") ? "Dim" : "Output";
}
