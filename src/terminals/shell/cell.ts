// Holds one worksheet command with its output, and renders the lines that show it.
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Line } from "../../protocol/history.ts";
import { counted, fenced, formatDuration } from "../../protocol/wording.ts";
import type { WorksheetLine } from "../../protocol/worksheet.ts";
import { highlightCode } from "../../transcript/code.ts";
import { rowsOf, styled } from "../../transcript/lines.ts";
import { HUNK_HEADER, highlightJson, highlightLine } from "./highlight.ts";
import { Output } from "./output.ts";
import type { OutputLine } from "./recorder.ts";

const MAX_QUOTED_LINES = 300;

export interface Heading {
  /** The command if it was `entered`, and otherwise a few words on where the output came from. */
  text: string;
  entered: boolean;
  cwd: string;
}

export interface Ending {
  status?: number;
  remark?: string;
}

export class Cell {
  readonly id: number;
  readonly heading: Heading;
  readonly output: Output;
  readonly startedAt: number = Date.now();
  #ending: (Ending & { ms: number }) | undefined;
  #live: OutputLine[] = [];
  #isDiff = false;
  /** Rendered lines are cached. An unchanged line stays the same object, which is how a view knows what to send. */
  #headingLines: WorksheetLine[] | undefined;
  #styled = new Map<number, { from: OutputLine; line: Line }>();
  #lines: WorksheetLine[] | undefined;

  constructor(id: number, heading: Heading, folder: string) {
    this.id = id;
    this.heading = heading;
    this.output = new Output(join(folder, `cell-${id}`));
  }

  get isEmpty(): boolean {
    return this.output.earlier === 0 && ![...this.output.kept, ...this.#live].some(({ text }) => text.trim());
  }

  /** Sets the lines that are still on the screen, which are shown after the final ones. */
  setLive(lines: OutputLine[]): void {
    this.#live = lines;
    this.#lines = undefined;
  }

  end(ending: Ending): void {
    this.#ending = { ...ending, ms: Date.now() - this.startedAt };
    this.#headingLines = undefined;
    this.setLive([]);
    this.output.trim();
  }

  /** Moves all the output to its file, leaving only the heading in memory. */
  shrink(): void {
    this.output.storeAll();
    this.#lines = undefined;
    this.#styled.clear();
  }

  lines(): WorksheetLine[] {
    if (this.#lines) return this.#lines;
    this.output.trim(this.#live.length);
    const { earlier, kept } = this.output;
    const notice = earlier > 0 ? [styled([[`… ${counted(earlier, "earlier line")}; <Tab> opens all`, "Dim"]])] : [];
    const json = this.#ending && earlier === 0 ? highlightJson(kept) : undefined;
    this.#headingLines ??= this.#renderHeading();
    this.#lines = [...this.#headingLines, ...notice, ...(json ?? this.#renderOutput())];
    return this.#lines;
  }

  export(): Promise<string> {
    return this.output.export(this.#live);
  }

  quote(): string {
    const lines = [...this.output.kept, ...this.#live].map(({ text }) => text);
    const left = this.output.earlier + Math.max(0, lines.length - MAX_QUOTED_LINES);
    const text = [
      ...(this.heading.entered ? [`$ ${this.heading.text}`] : []),
      ...(left > 0 ? [`[${counted(left, "earlier line")} left out]`] : []),
      ...lines.slice(-MAX_QUOTED_LINES),
    ].join("\n");
    const status = this.#ending?.status;
    const outcome = this.#ending ? (status === undefined ? "" : `, exit status ${status}`) : ", still running";
    return `From my shell in ${this.heading.cwd}${outcome}:\n${fenced(text, "console")}`;
  }

  #renderHeading(): WorksheetLine[] {
    const { text, entered, cwd } = this.heading;
    const rows = rowsOf(text);
    const plain = () => rows.map((row) => styled([entered ? row : [row, "Dim"]], { fill: "Prompt" }));
    const [first = { text }, ...rest] = (entered && highlightCode("bash", rows)) || plain();
    const { status } = this.#ending ?? {};
    const style = status === undefined ? "Working" : status === 0 ? "Success" : "Error";
    const running = !this.#ending;
    return [
      { ...first, cell: { id: this.id, cwd, rows: rows.length, entered, running, status, note: this.#note(), style } },
      ...rest.map((line) => ({ ...line, continued: true })),
    ];
  }

  #note(): string {
    if (!this.#ending) return this.heading.entered ? "running" : "";
    const { status, remark, ms } = this.#ending;
    const duration = ms < 1000 ? `${ms}ms` : ms < 10_000 ? `${(ms / 1000).toFixed(1)}s` : formatDuration(ms);
    const outcome = status === undefined ? "" : status === 0 ? `✓ ${duration}` : `✗ exit ${status} · ${duration}`;
    return [outcome, remark].filter(Boolean).join(" · ");
  }

  #renderOutput(): Line[] {
    const before = this.#styled;
    this.#styled = new Map();
    return [...this.output.kept, ...this.#live].map((from, index) => {
      const number = this.output.earlier + index;
      const known = before.get(number);
      this.#isDiff ||= HUNK_HEADER.test(from.text);
      const isSame = known && (known.from === from || isDeepStrictEqual(known.from, from));
      const line = isSame ? known.line : highlightLine(from, this.#isDiff);
      this.#styled.set(number, { from, line });
      return line;
    });
  }
}
