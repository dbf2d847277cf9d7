// Renders a timeline step, as a row of the list and in full.
import { stripVTControlCharacters } from "node:util";
import type { ToolBlock } from "../../protocol/blocks.ts";
import type { Line } from "../../protocol/history.ts";
import type { StepKind } from "../../protocol/timeline.ts";
import { counted } from "../../protocol/wording.ts";
import { BLANK, headline, rowsOf, styled } from "../../transcript/lines.ts";
import type { Step } from "./timeline.ts";

const MAX_ROWS = 2000;
const ICONS: Record<StepKind, [string, string]> = {
  terminal: ["$", "String"],
  file: ["≡", "Path"],
  info: ["◆", "Keyword"],
};

export function stepRow({ kind, name, title, status, subagent }: Step): Line {
  const isPending = status === "running" || status === "waiting" || status === "cancelled";
  const tint = isPending ? "Dim" : status === "ok" ? undefined : "Error";
  const [icon, accent] = ICONS[kind];
  const label = kind === "terminal" ? "" : ` ${headline(name, 40)}`;
  return styled([subagent ? "↳ " : "", [`${icon}${label}`, tint ?? accent], [` ${title}`, tint ?? ""]]);
}

function section(heading: string, text: string, style: string): Line[] {
  const rows = rowsOf(stripVTControlCharacters(text).trimEnd());
  const more = rows.length > MAX_ROWS ? [styled([[`… ${counted(rows.length - MAX_ROWS, "more line")}`, "Dim"]])] : [];
  return [
    BLANK,
    styled([[heading, "Heading"]]),
    ...rows.slice(0, MAX_ROWS).map((row) => styled([[row, style]])),
    ...more,
  ];
}

export function infoLines(step: number, { name, status, input, output, subagent }: ToolBlock): Line[] {
  const isRunning = status === "running" || status === "waiting";
  const state: [string, string] = isRunning
    ? ["in flight", "Working"]
    : [status, status === "ok" ? "Success" : "Error"];
  return [
    styled([
      [headline(name, 100), "Tool"],
      "  ",
      state,
      [`  step ${step}${subagent ? `, by ${headline(subagent, 60)}` : ""}`, "Dim"],
    ]),
    ...section("Parameters", input.text, ""),
    ...(isRunning && !output.text
      ? []
      : section(status === "failed" ? "Error" : "Result", output.text, status === "failed" ? "Error" : "")),
  ];
}
