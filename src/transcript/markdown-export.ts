// Writes a whole transcript as one Markdown document.

import { stripVTControlCharacters } from "node:util";
import type { Block, ToolBlock } from "../protocol/blocks.ts";
import { describeEnd, fenced, receiptPhrases, stepOfCheck, toolVerb } from "../protocol/wording.ts";
import { headline } from "./lines.ts";

export function blocksToMarkdown(blocks: Block[]): string {
  return [...Map.groupBy(blocks, ({ turn }) => turn).values()]
    .flatMap((turn) => turn.flatMap((block) => paragraphs(block, turn)))
    .join("\n\n");
}

function paragraphs(block: Block, turn: Block[]): string[] {
  switch (block.kind) {
    case "prompt":
      return [`## Turn ${block.turn}`, quoted(block.text), ...attachedIn(block)];
    case "steer":
      return [quoted(block.text), ...attachedIn(block)];
    case "answer":
      return [block.text.trimEnd()];
    case "thinking":
      return [`<details><summary>Thinking</summary>\n\n${block.text.trimEnd()}\n\n</details>`];
    case "tool":
      return toolParagraphs(block);
    case "plan":
      return [`**Plan** (${block.status})`, block.text.trimEnd(), ...(block.review ? [quoted(block.review)] : [])];
    case "todos":
      return [block.items.map(({ text, status }) => `- [${status === "completed" ? "x" : " "}] ${text}`).join("\n")];
    case "notice":
      return [quoted(`**${block.level}:** ${block.text}`)];
    case "check":
      return toolParagraphs(stepOfCheck(block));
    case "end": {
      const words = describeEnd(block);
      const receipt = receiptPhrases(turn);
      return [
        words ? `**${words}**` : "",
        receipt.length > 0 ? `*${receipt.map(([text]) => text).join(", ")}*` : "",
      ].filter(Boolean);
    }
  }
}

function attachedIn({ attached }: { attached?: string[] }): string[] {
  return attached ? [`*With ${attached.join("; ")}*`] : [];
}

function toolParagraphs(tool: ToolBlock): string[] {
  const isCommand = tool.action === "execute";
  return [
    `${tool.subagent ? `${headline(tool.subagent, 60)} ↳ ` : ""}**${toolVerb(tool)}** ${isCommand ? "" : `${headline(tool.title, 500)} `}(${tool.status})`,
    isCommand ? codeBlock("sh", tool.title) : "",
    tool.action === "other" ? codeBlock("json", tool.input.text) : "",
    tool.review ? quoted(tool.review) : "",
    codeBlock("diff", tool.diff?.patch.text ?? ""),
    codeBlock("", stripVTControlCharacters(tool.output.text)),
  ].filter(Boolean);
}

function quoted(text: string): string {
  return `> ${text.trimEnd().replaceAll("\n", "\n> ")}`;
}

function codeBlock(language: string, text: string): string {
  return text.trim() && fenced(text.replace(/\n$/, ""), language);
}
