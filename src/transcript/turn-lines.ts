// A turn as lines: one row when collapsed; else question, steps and answer, with the steps folded once it is old.
import { LRUCache } from "lru-cache";
import type {
  Block,
  EndBlock,
  Excerpt,
  NoticeBlock,
  PromptBlock,
  SteerBlock,
  TextBlock,
  ToolBlock,
} from "../protocol/blocks.ts";
import { USER_CALL } from "../protocol/events.ts";
import type { Line } from "../protocol/history.ts";
import { counted, describeEnd, describeFile, formatDuration, receiptPhrases } from "../protocol/wording.ts";
import { BLANK, headline, type Piece, rowsOf, styled } from "./lines.ts";
import { MarkdownStream, PlainStream, renderMarkdown, type TextStream } from "./markdown.ts";
import { opensByDefault, toolLines } from "./tool-lines.ts";

export interface TurnOptions {
  /** Defaults, which the user's own folding overrides. */
  collapsed: boolean;
  stepsFolded: boolean;
  showThinking: boolean;
  showSteps: boolean;
  isOpen(fold: string, byDefault: boolean): boolean;
  whole(excerpt: Excerpt): string;
}

export interface RenderedTurn {
  lines: Line[];
  /** Continues the unfinished text that the lines end with. */
  stream?: TextStream;
}

const MAX_OPEN_RECEIPT_FILES = 8;
const ALWAYS_SHOWN: Block["kind"][] = ["prompt", "steer", "notice"];
const NOTICE_STYLES = { info: "Dim", warning: "Warning", error: "Error" } as const;

const renderedAnswers = new LRUCache<string, Line[]>({
  maxSize: 1_000_000,
  sizeCalculation: (_, text) => text.length + 1,
  memoMethod: (text) => renderMarkdown(text),
});

/** The turn that a fold belongs to. */
export function turnOfFold(fold: string): number {
  return Number.parseInt(fold, 10);
}

export function renderTurn(turn: number, blocks: Block[], options: TurnOptions): RenderedTurn {
  const fold = `${turn}:turn`;
  const prompt = blocks.find((block) => block.kind === "prompt");
  if (prompt && !options.isOpen(fold, !options.collapsed)) {
    const title = headline(prompt.text, 60);
    return { lines: [styled([["▸ ", "Dim"], [`${turn} `, "Dim"], title, ...troubles(blocks)], { fold })] };
  }

  const sections: Line[][] = [];
  let afterStep = false;
  let stream: TextStream | undefined;

  // The closing answer and all that follows it always show.
  const lastStep = blocks.findLastIndex(isStep);
  const steps = blocks.slice(prompt ? 1 : 0, lastStep + 1);
  const hasStepsLine = options.stepsFolded && steps.some((block) => block.kind === "tool" && !isUsers(block));
  const stepsOpen = !hasStepsLine || options.isOpen(`${turn}:steps`, options.showSteps);

  for (const [index, block] of blocks.entries()) {
    if (hasStepsLine && block === steps[0]) {
      sections.push([BLANK, stepsLine(`${turn}:steps`, stepsOpen, steps)]);
      afterStep = true;
    }
    if (!stepsOpen && index <= lastStep && !ALWAYS_SHOWN.includes(block.kind)) continue;
    const rendered = renderBlock(block, blocks, options);
    if (rendered.lines.length === 0 && !rendered.stream) continue;
    if (!(afterStep && isStep(block))) sections.push([BLANK]);
    sections.push(rendered.lines);
    stream = rendered.stream;
    afterStep = isStep(block);
  }
  return { lines: sections.flat(), stream };
}

/** A `!command` is run for its output. */
function isUsers({ call, output }: ToolBlock): boolean {
  return call === USER_CALL && !output.blob;
}

function isStep(block: Block): boolean {
  return block.kind === "tool" || block.kind === "thinking";
}

function renderBlock(block: Block, blocks: Block[], options: TurnOptions): RenderedTurn {
  const fold = `${block.turn}:${block.id}`;
  switch (block.kind) {
    case "prompt":
      return { lines: promptLines(block, "❯ ", `${block.turn}:turn`) };
    case "steer":
      return { lines: promptLines(block, "↳ ", `${block.turn}:turn`) };
    case "answer":
      if (block.done) return { lines: block.text.trim() ? renderedAnswers.memo(block.text) : [] };
      return streamed([], new MarkdownStream(), block.text);
    case "thinking":
      return thinkingLines(block, fold, options.isOpen(fold, options.showThinking));
    case "tool":
      return {
        lines: toolLines(
          block,
          fold,
          options.isOpen(fold, options.showSteps || isUsers(block) || opensByDefault(block)),
          options.whole,
        ),
      };
    case "notice":
      return { lines: noticeLines(block) };
    case "end":
      return { lines: endLines(block, blocks, fold, options) };
  }
}

function streamed(heading: Line[], stream: TextStream, text: string): RenderedTurn {
  return { lines: heading.concat(stream.append(text).lines), stream };
}

function promptLines({ text, attached = [], at }: PromptBlock | SteerBlock, mark: string, fold: string): Line[] {
  const rows = rowsOf(text.trimEnd()).map((row, index) => ({
    ...styled([[index === 0 ? mark : "  ", "PromptMark"], row], { fill: "Prompt", fold }),
    ...(index === 0 && { at }),
  }));
  return [
    ...rows,
    ...attached.map((label) => styled([[`  + ${headline(label, 200)}`, "Dim"]], { fill: "Prompt", fold })),
  ];
}

function thinkingLines({ text, done }: TextBlock, fold: string, open: boolean): RenderedTurn {
  if (!open) {
    const gist = done ? `thought: ${headline(text, 60)}` : "thinking…";
    return {
      lines: [
        styled(
          [
            ["▸ ", "Dim"],
            [gist, "Thinking"],
          ],
          { fold },
        ),
      ],
    };
  }
  const heading = styled(
    [
      ["▾ ", "Dim"],
      [done ? "thought" : "thinking…", "Thinking"],
    ],
    { fold },
  );
  const stream = new PlainStream((row) => styled(["    ", [row, "Thinking"]], { fold }));
  return done ? { lines: streamed([heading], stream, text.trimEnd()).lines } : streamed([heading], stream, text);
}

function noticeLines({ level, text }: NoticeBlock): Line[] {
  return rowsOf(text.trimEnd()).map((row, index) =>
    styled([[`${index === 0 ? "!" : " "} ${row}`, NOTICE_STYLES[level]]]),
  );
}

function endLines(end: EndBlock, blocks: Block[], fold: string, options: TurnOptions): Line[] {
  const words = describeEnd(end);
  const alarm = end.outcome === "failed" || end.outcome === "interrupted" ? "Error" : "Warning";
  const rows = rowsOf(`── ${words ?? `done in ${formatDuration(end.durationMs)}`}`);
  const { listed = [], files = 0, gaps = [] } = end.receipt ?? {};
  const open = files + gaps.length > 0 && options.isOpen(fold, !options.stepsFolded && files <= MAX_OPEN_RECEIPT_FILES);
  const lines = rows.map((row, index) =>
    styled([[row, words ? alarm : "Dim"], ...(index === rows.length - 1 ? receiptPieces(blocks, " · ") : [])], {
      fold,
    }),
  );
  if (!open) return lines;
  const more = files > listed.length ? [`and ${files - listed.length} more`] : [];
  const names = [...listed.map(describeFile), ...more, ...gaps.map((gap) => `not captured: ${gap}`)].map((row) =>
    row.replaceAll(/[\r\n]/g, " "),
  );
  return [
    ...lines,
    ...names.map((row) => styled([[`   ${row}`, row.startsWith("deleted") ? "Removed" : "Dim"]], { fold })),
  ];
}

function stepsLine(fold: string, open: boolean, steps: Block[]): Line {
  const tools = steps.filter((block) => block.kind === "tool");
  const tally = (action: ToolBlock["action"], noun: string) => {
    const count = tools.filter((tool) => tool.action === action).length;
    return count > 0 ? [counted(count, noun)] : [];
  };
  const summary = [
    ...tally("read", "read"),
    ...tally("search", "lookup"),
    ...tally("edit", "edit"),
    ...tally("execute", "command"),
    ...tally("other", "tool call"),
  ];
  return styled([[`${open ? "▾" : "▸"} ${summary.join(", ")}`, "Dim"], ...troubles(steps)], { fold });
}

function receiptPieces(blocks: Block[], lead: string): Piece[] {
  return receiptPhrases(blocks).flatMap((phrase, index): Piece[] => [[index === 0 ? lead : ", ", "Dim"], phrase]);
}

/** What folding `blocks` must not hide. */
function troubles(blocks: Block[]): Piece[] {
  const pieces = receiptPieces(blocks, "  ");
  const outcome = blocks.find((block) => block.kind === "end")?.outcome;
  if (outcome === "failed" || outcome === "interrupted") pieces.push("  ", [`turn ${outcome}`, "Error"]);
  if (outcome === "aborted") pieces.push("  ", ["aborted", "Warning"]);
  return pieces;
}
