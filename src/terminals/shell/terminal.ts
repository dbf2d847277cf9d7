// Runs a PTY under a headless terminal, which always knows the screen and alone answers the program's queries.
import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import serialize from "@xterm/addon-serialize";
import unicode from "@xterm/addon-unicode11";
import xterm from "@xterm/headless";
import type { TerminalSize } from "../../protocol/worksheet.ts";
import { KittyKeyboard } from "./kitty-keyboard.ts";
import { type Modes, type Program, Pty } from "./pty.ts";

export const SCROLLBACK_ROWS = 1000;
/** Output pauses when this much is unparsed, because an interrupt shows only after the backlog has been drawn. */
const MAX_UNPARSED = 32 * 1024;
/** The modes for a visible cursor and SGR mouse reports, which we track because the serializer leaves them out. */
const TRACKED_MODES = [25, 1006];

export class Terminal extends EventEmitter<{ output: [data: string]; resizing: []; exit: [status: number] }> {
  readonly id: string = randomUUID();
  readonly screen: xterm.Terminal;
  readonly #pty: Pty;
  readonly #exited: Promise<void>;
  readonly #serializer = new serialize.SerializeAddon();
  readonly #modes = new Map<number, string>();
  readonly #keyboard: KittyKeyboard | undefined;
  #unparsed = 0;

  /** Give `hasKittyKeyboard` only if the client's terminal can encode keys in that protocol. */
  constructor(program: Program, hasKittyKeyboard = false) {
    super();
    this.screen = new xterm.Terminal({
      cols: program.size.columns,
      rows: program.size.rows,
      scrollback: SCROLLBACK_ROWS,
      scrollOnEraseInDisplay: true,
      reflowCursorLine: true,
      allowProposedApi: true,
      logLevel: "off",
    });
    this.screen.loadAddon(this.#serializer);
    this.screen.loadAddon(new unicode.Unicode11Addon());
    this.screen.unicode.activeVersion = "11";
    this.screen.onData((reply) => this.write(reply));
    if (hasKittyKeyboard) this.#keyboard = new KittyKeyboard(this.screen, (reply) => this.write(reply));
    for (const final of ["h", "l"]) {
      this.screen.parser.registerCsiHandler({ prefix: "?", final }, (params) => {
        for (const mode of TRACKED_MODES) if (params.includes(mode)) this.#modes.set(mode, `\x1b[?${mode}${final}`);
        return false;
      });
    }
    this.#pty = new Pty(program);
    this.#pty.output.on("data", (data: string) => this.#receive(data));
    this.#exited = this.#pty.exited.then(async (status) => {
      await new Promise<void>((parsed) => this.screen.write("", parsed));
      this.emit("exit", status);
    });
  }

  get isFullScreen(): boolean {
    return this.screen.buffer.active.type === "alternate";
  }

  write(data: string): void {
    this.#pty.send({ kind: "write", data });
  }

  resize(size: TerminalSize): void {
    if (size.columns === this.screen.cols && size.rows === this.screen.rows) return;
    this.emit("resizing");
    this.screen.resize(size.columns, size.rows);
    this.#pty.send({ kind: "resize", size });
  }

  /** Clears the screen and resets every mode. The program is not told. */
  blank(): void {
    this.screen.reset();
    this.#modes.clear();
    this.#keyboard?.reset();
  }

  modes(): Promise<Modes> {
    return this.#pty.modes();
  }

  /** Lists the command lines of what runs in this terminal, apart from its shell. */
  programs(): Promise<string[]> {
    return this.#pty.programs();
  }

  /** Returns the escape sequences that make another terminal of this size look and behave like this one. */
  snapshot(withScrollback = false): string {
    return [
      "\x1b[?1049l\x1bc",
      this.#keyboard?.replay("normal"),
      this.#serializer.serialize({ scrollback: withScrollback ? SCROLLBACK_ROWS : 0 }),
      this.isFullScreen ? this.#keyboard?.replay("alternate") : "",
      ...this.#modes.values(),
    ].join("");
  }

  /** Hangs up on the program, as closing a terminal's window does, and resolves once it has exited. */
  async end(): Promise<void> {
    this.#pty.send({ kind: "end" });
    await this.#exited;
  }

  #receive(data: string): void {
    this.#unparsed += data.length;
    if (this.#unparsed > MAX_UNPARSED) this.#pty.output.pause();
    this.screen.write(data, () => {
      this.#unparsed -= data.length;
      if (this.#unparsed <= MAX_UNPARSED) this.#pty.output.resume();
      this.emit("output", data);
    });
  }
}
