// Renders a turn as lines. A collapsed turn is one summary row. An open one shows its prompt, steps and answer, and
// its steps fold into a summary row once another turn has begun.
import stringWidth from "fast-string-width";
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
import {
  callsUnder,
  counted,
  describeEnd,
  describeFile,
  formatDuration,
  receiptPhrases,
  stepOfCheck,
} from "../protocol/wording.ts";
import { BLANK, headline, type Piece, rowsOf, styled } from "./lines.ts";
import { MarkdownStream, PlainStream, renderMarkdown, type TextStream } from "./markdown.ts";
import { planLines, todoLines } from "./plan-lines.ts";
import { opensByDefault, toolLines } from "./tool-lines.ts";

export interface TurnOptions {
  /** These four say how the folds start. `isOpen` has the last word, because the user may have opened or closed one. */
  collapsed: boolean;
  stepsFolded: boolean;
  showThinking: boolean;
  showSteps: boolean;
  /** The width in cells that tables and summary rows are made to fit. */
  width?: number;
  isOpen(fold: string, byDefault: boolean): boolean;
  /** Returns the full text of an input, output or patch of which the block holds only a part. */
  whole(excerpt: Excerpt): string;
}

interface Rendered {
  lines: Line[];
  /** Continues the unfinished text that the lines end with. */
  stream?: TextStream;
  summaryWidth?: number;
}

export interface RenderedTurn extends Rendered {
  /** The width at which all its summary rows fit on one line each. They look the same at any greater width. */
  summaryWidth: number;
}

/** The calls of each subagent in a turn, by the call that started it. */
type NestedCalls = Map<string | undefined, ToolBlock[]>;

/** Words that stay together on one line, with their style. */
type Phrase = [text: string, style: string];

const MAX_OPEN_RECEIPT_FILES = 8;
const MAX_TITLE_LENGTH = 60;
const MIN_TITLE_LENGTH = 24;
const ALWAYS_SHOWN: Block["kind"][] = ["prompt", "steer", "plan", "notice"];
const NESTING = "    ";
const NOTICE_STYLES = { info: "Dim", warning: "Warning", error: "Error" } as const;

const renderedAnswers = new LRUCache<string, Line[], { text: string; width?: number }>({
  maxSize: 1_000_000,
  sizeCalculation: (_, key) => key.length,
  memoMethod: (_key, _stale, { context }) => renderMarkdown(context.text, context.width),
});

function answerLines(text: string, width: number | undefined): Line[] {
  if (!text.trim()) return [];
  // Only a table depends on the width.
  return renderedAnswers.memo(`${text.includes("|") ? width : ""}:${text}`, { context: { text, width } });
}

/** Returns the number of the turn that a fold belongs to. A fold's id starts with that number. */
export function turnOfFold(fold: string): number {
  return Number.parseInt(fold, 10);
}

export function renderTurn(turn: number, blocks: Block[], options: TurnOptions): RenderedTurn {
  const fold = `${turn}:turn`;
  const prompt = blocks.find((block) => block.kind === "prompt");
  if (prompt && !options.isOpen(fold, !options.collapsed)) return collapsedTurn(prompt, blocks, fold, options.width);

  const sections: Line[][] = [];
  let afterStep = false;
  let summaryWidth = 0;
  let stream: TextStream | undefined;

  const nestedCalls = callsByParent(blocks);
  const isNested = (block: Block) => block.kind === "tool" && nestedCalls.has(block.parent);

  // Only the blocks up to the last step can fold, so the closing answer always shows, even if a subagent outlasts it.
  const lastStep = blocks.findLastIndex((block) => isStep(block) && !isNested(block));
  const steps = blocks.filter((block, index) => block !== prompt && (index <= lastStep || isNested(block)));
  const hasStepsLine = options.stepsFolded && steps.some((block) => block.kind === "tool" && !isUserCommand(block));
  const stepsOpen = !hasStepsLine || options.isOpen(`${turn}:steps`, options.showSteps);

  for (const [index, block] of blocks.entries()) {
    if (hasStepsLine && block === steps[0]) {
      const summary = stepsSummary(`${turn}:steps`, stepsOpen, steps, options.width);
      sections.push([BLANK, ...summary.lines]);
      summaryWidth = Math.max(summaryWidth, summary.summaryWidth);
      afterStep = true;
    }
    if (isNested(block)) continue;
    if (!stepsOpen && index <= lastStep && !ALWAYS_SHOWN.includes(block.kind)) continue;
    const rendered = renderBlock(block, blocks, nestedCalls, options);
    if (rendered.lines.length === 0 && !rendered.stream) continue;
    if (!(afterStep && isStep(block))) sections.push([BLANK]);
    sections.push(rendered.lines);
    stream = rendered.stream;
    summaryWidth = Math.max(summaryWidth, rendered.summaryWidth ?? 0);
    afterStep = isStep(block);
  }
  return { lines: sections.flat(), stream, summaryWidth };
}

/** The title gives way to what the turn did, so that both fit on one line where they can. */
function collapsedTurn(prompt: PromptBlock, blocks: Block[], fold: string, width: number | undefined): RenderedTurn {
  const phrases = outcomePhrases(blocks);
  const withTitle = (length: number) =>
    summaryRow([[`▸ ${prompt.turn} `, "Dim"], headline(prompt.text, length)], "  ", phrases, fold, width);
  const whole = withTitle(MAX_TITLE_LENGTH);
  const excess = whole.summaryWidth - (width ?? Infinity);
  if (excess <= 0) return whole;
  const length = [...headline(prompt.text, MAX_TITLE_LENGTH)].length - excess - 1;
  return { ...withTitle(Math.max(MIN_TITLE_LENGTH, length)), summaryWidth: whole.summaryWidth };
}

/** Puts `phrases` after `head` and `gap`. Those that do not fit in `width` go whole onto indented lines below. */
function summaryRow(head: Piece[], gap: string, phrases: Phrase[], fold: string, width = Infinity): RenderedTurn {
  const rows = [[...head]];
  let summaryWidth = stringWidth(styled(head).text);
  let used = summaryWidth;
  for (const [index, phrase] of phrases.entries()) {
    const comma = index < phrases.length - 1 ? "," : "";
    const [space, size] = [index === 0 ? gap : " ", stringWidth(phrase[0]) + comma.length];
    const fits = used + space.length + size <= width;
    const before = fits ? space : "   ";
    if (!fits) rows.push([]);
    rows.at(-1)?.push([before, "Dim"], phrase, [comma, "Dim"]);
    used = (fits ? used : 0) + before.length + size;
    summaryWidth += space.length + size;
  }
  return { lines: rows.map((pieces) => styled(pieces, { fold })), summaryWidth };
}

/** Returns whether the call is the user's own `!command` with a short output, which is shown because they ran it for that. */
function isUserCommand({ call, output }: ToolBlock): boolean {
  return call === USER_CALL && !output.blob;
}

function isStep(block: Block): boolean {
  return block.kind === "tool" || block.kind === "thinking" || block.kind === "todos";
}

/** A call whose parent is in another turn is left out, so that it shows as a step of its own. */
function callsByParent(blocks: Block[]): NestedCalls {
  const tools = blocks.filter((block) => block.kind === "tool");
  const parents = new Set(tools.map(({ parent }) => parent));
  return new Map(tools.filter(({ call }) => parents.has(call)).map((tool) => [tool.call, callsUnder(tool, blocks)]));
}

function renderBlock(block: Block, blocks: Block[], nestedCalls: NestedCalls, options: TurnOptions): Rendered {
  const fold = `${block.turn}:${block.id}`;
  switch (block.kind) {
    case "prompt":
      return { lines: promptLines(block, "❯ ", `${block.turn}:turn`) };
    case "steer":
      return { lines: promptLines(block, "↳ ", `${block.turn}:turn`) };
    case "answer":
      if (block.done) return { lines: answerLines(block.text, options.width) };
      return streamed([], new MarkdownStream(options.width), block.text);
    case "thinking":
      return thinkingLines(block, fold, options.isOpen(fold, options.showThinking));
    case "tool":
      return { lines: callLines({ ...block, parent: undefined }, nestedCalls, options) };
    case "plan": {
      const open = options.isOpen(fold, block.status !== "rejected" && !options.stepsFolded);
      return { lines: planLines(block, fold, open ? answerLines(block.text, options.width) : undefined) };
    }
    case "todos":
      return { lines: todoLines(block, fold, options.isOpen(fold, options.showSteps)) };
    case "notice":
      return { lines: noticeLines(block) };
    case "check":
      return { lines: callLines(stepOfCheck(block), nestedCalls, options) };
    case "end":
      return endLines(block, blocks, fold, options);
  }
}

/** A call that started a subagent is one line until it is opened. The subagent's calls then show nested under it. */
function callLines(tool: ToolBlock, nestedCalls: NestedCalls, options: TurnOptions): Line[] {
  const fold = `${tool.turn}:${tool.id}`;
  const open = options.isOpen(fold, options.showSteps || isUserCommand(tool) || opensByDefault(tool));
  const calls = nestedCalls.get(tool.call) ?? [];
  const lines = open ? calls.flatMap((call) => callLines(call, nestedCalls, options)).map(nested) : [];
  return toolLines(tool, fold, open, options.whole, { calls, lines });
}

function nested(line: Line): Line {
  const spans = line.spans?.map(([from, to, ...rest]) => [from + NESTING.length, to + NESTING.length, ...rest]);
  return { ...line, text: NESTING + line.text, spans: spans as Line["spans"] };
}

function streamed(heading: Line[], stream: TextStream, text: string): Rendered {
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

function thinkingLines({ text, done }: TextBlock, fold: string, open: boolean): Rendered {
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

function endLines(end: EndBlock, blocks: Block[], fold: string, options: TurnOptions): Rendered {
  const words = describeEnd(end);
  const alarm = end.outcome === "failed" || end.outcome === "interrupted" ? "Error" : "Warning";
  const rows = rowsOf(`── ${words ?? `done in ${formatDuration(end.durationMs)}`}`);
  const { listed = [], files = 0, gaps = [], checkFiles = [] } = end.receipt ?? {};
  const open = files + gaps.length > 0 && options.isOpen(fold, !options.stepsFolded && files <= MAX_OPEN_RECEIPT_FILES);
  const style = words ? alarm : "Dim";
  const summary = summaryRow([[rows.pop() ?? "", style]], " · ", receiptPhrases(blocks), fold, options.width);
  const lines = [...rows.map((row) => styled([[row, style]], { fold })), ...summary.lines];
  if (!open) return { ...summary, lines };
  const more = files > listed.length ? [`and ${files - listed.length} more`] : [];
  const tests = checkFiles.length > 0 ? [`the check depends on: ${headline(checkFiles.join(", "), 300)}`] : [];
  const names = [...listed.map(describeFile), ...more, ...tests, ...gaps.map((gap) => `not captured: ${gap}`)].map(
    (row) => row.replaceAll(/[\r\n]/g, " "),
  );
  const fileLines = names.map((row) =>
    styled([[`   ${row}`, row.startsWith("deleted") ? "Removed" : "Dim"]], { fold }),
  );
  return { ...summary, lines: [...lines, ...fileLines] };
}

function stepsSummary(fold: string, open: boolean, steps: Block[], width: number | undefined): RenderedTurn {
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
  return summaryRow([[`${open ? "▾" : "▸"} ${summary.join(", ")}`, "Dim"]], "  ", outcomePhrases(steps), fold, width);
}

/** Returns what must stay in sight when `blocks` are folded: changed files, failures, and how the turn ended. */
function outcomePhrases(blocks: Block[]): Phrase[] {
  const phrases = receiptPhrases(blocks);
  const outcome = blocks.find((block) => block.kind === "end")?.outcome;
  if (outcome === "failed" || outcome === "interrupted") phrases.push([`turn ${outcome}`, "Error"]);
  if (outcome === "aborted") phrases.push(["aborted", "Warning"]);
  return phrases;
}
