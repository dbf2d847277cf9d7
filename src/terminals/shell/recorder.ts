// Turns a terminal's screen into lines of output. A row is final once it has scrolled off: until then a program
// can redraw it, which is how a progress bar ends as one line.
import type { IMarker } from "@xterm/headless";
import type { Line } from "../../protocol/history.ts";
import { MAX_LINE_LENGTH } from "../../transcript/lines.ts";
import { joined, readRow } from "./rows.ts";
import { SCROLLBACK_ROWS, type Terminal } from "./terminal.ts";

const ROWS_PER_DRAIN = 200;

/** A line of output. `continues` says that it was broken only for its length, and goes on in the next. */
export type OutputLine = Line & { continues?: true };

export class Recorder {
  readonly #terminal: Terminal;
  readonly #onFinal: (lines: OutputLine[]) => void;
  /** Marks the last row that was taken. The marker follows that row as the scrollback is trimmed. */
  #taken: IMarker | undefined;
  /** The last line that was taken. It is held back because the next row may continue it. */
  #open: OutputLine | undefined;
  #scrolls = 0;

  constructor(terminal: Terminal, onFinal: (lines: OutputLine[]) => void) {
    this.#terminal = terminal;
    this.#onFinal = onFinal;
    const { screen } = terminal;
    screen.onScroll(() => {
      if (!terminal.isFullScreen && ++this.#scrolls >= ROWS_PER_DRAIN) this.#drain();
    });
    screen.parser.registerCsiHandler({ final: "J" }, ([part]) => {
      if (part === 3 && !terminal.isFullScreen) this.#drain();
      return false;
    });
    screen.parser.registerEscHandler({ final: "c" }, () => {
      this.flush();
      return false;
    });
    // The scrollback is taken and emptied before a resize, because reflowing would move rows to and from the screen.
    terminal.on("resizing", () => {
      this.#drain();
      this.#taken?.dispose();
      screen.options.scrollback = 0;
      screen.options.scrollback = SCROLLBACK_ROWS;
    });
  }

  /** Returns the lines that are not final yet, without the blank ones at the end. */
  live(): OutputLine[] {
    const lines = this.#read(this.#terminal.screen.buffer.normal.length);
    return lines.slice(0, lines.findLastIndex(({ text }) => text.trim()) + 1);
  }

  /** Makes every line final, and starts on an empty screen. */
  flush(): void {
    this.#onFinal(this.live());
    this.discard();
  }

  discard(): void {
    this.#taken?.dispose();
    this.#open = undefined;
    this.#terminal.blank();
  }

  #drain(): void {
    const { screen, isFullScreen } = this.#terminal;
    const { baseY, cursorY } = screen.buffer.normal;
    const lines = this.#read(baseY);
    this.#open = lines.pop();
    this.#scrolls = 0;
    this.#taken?.dispose();
    this.#taken = baseY > 0 && !isFullScreen ? screen.registerMarker(-cursorY - 1) : undefined;
    this.#onFinal(lines);
  }

  #read(end: number): OutputLine[] {
    const buffer = this.#terminal.screen.buffer.normal;
    const cell = buffer.getNullCell();
    const lines = this.#open ? [this.#open] : [];
    for (let y = this.#taken && !this.#taken.isDisposed ? this.#taken.line + 1 : 0; y < end; y++) {
      const row = buffer.getLine(y);
      if (!row) break;
      const line = readRow(row, cell);
      const start = row.isWrapped ? lines.pop() : undefined;
      if (!start) lines.push(line);
      else if (start.text.length + line.text.length <= MAX_LINE_LENGTH) lines.push(joined(start, line));
      else lines.push({ ...start, continues: true }, line);
    }
    return lines;
  }
}
