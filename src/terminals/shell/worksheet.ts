// Runs a worksheet: its cells, and the shell that it starts whenever it needs one.

import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { existsSync } from "node:fs";
import { oneAtATime } from "../../platform/one-at-a-time.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { CheckedParams, Result } from "../../protocol/methods.ts";
import type { ShellOptions, WorksheetInfo, WorksheetLine } from "../../protocol/worksheet.ts";
import { Runner } from "./cell-runner.ts";
import { Cells } from "./cells.ts";
import { complete, NO_COMPLETIONS } from "./completion.ts";
import { findShell } from "./dialects.ts";
import { hidesInput } from "./hidden-input.ts";
import { Shell } from "./shell.ts";
import type { Terminal } from "./terminal.ts";

const MAX_COMMAND_BYTES = 64 * 1024;
/** A longer line of input is refused, because the kernel drops what goes past its line buffer. */
const MAX_INPUT_LINE_BYTES = 4000;
/** A PTY does not announce a change of modes, so it is asked once output has settled, and at intervals after. */
const ECHO_SETTLE_MS = 40;
const ECHO_POLL_MS = 300;
const READY_WAIT_MS = 1000;

export class Worksheet extends EventEmitter<{ changed: []; ended: [] }> {
  readonly id: string = randomUUID();
  readonly directory: string;
  readonly cells = new Cells(() => this.#changed());
  session: string;
  wasUsed = false;
  #runner: Runner | undefined;
  #home = "~";
  #problem: string | undefined;
  #isHidden = false;
  #hasEnded = false;
  #echoCheck: NodeJS.Timeout | undefined;
  #echoCheckedAt = 0;
  /** The shell has one line editor, so whatever uses it takes turns. */
  readonly #inOrder = oneAtATime();

  constructor(session: string, directory: string) {
    super();
    this.session = session;
    this.directory = directory;
  }

  get isOpen(): boolean {
    return this.listenerCount("changed") > 0;
  }

  get isBusy(): boolean {
    return Boolean(this.#live?.isRunning || this.#live?.shell.hasJobs);
  }

  get terminal(): Terminal | undefined {
    return this.#live?.shell.terminal;
  }

  get #live(): Runner | undefined {
    return this.#runner?.hasExited ? undefined : this.#runner;
  }

  info(): WorksheetInfo {
    const running = this.#live?.isRunning ? this.#live : undefined;
    return {
      id: this.id,
      cwd: this.#runner?.shell.cwd ?? this.directory,
      shell: this.#live?.shell.dialect.name,
      terminal: this.terminal?.id,
      runningSince: running?.cell.startedAt,
      fullScreen: running?.shell.terminal.isFullScreen ?? false,
      hidden: running !== undefined && this.#isHidden,
      problem: this.#problem,
    };
  }

  lines(): WorksheetLine[] {
    this.#runner?.refresh();
    return this.cells.lines();
  }

  /** Starts the shell ahead of its first command, when a client opens the worksheet. A failure shows in `info`. */
  startAhead(options: ShellOptions): void {
    this.#checkEchoIn(ECHO_SETTLE_MS);
    this.#inOrder(() => this.#start(options)).catch(() => {});
  }

  enter({ text, as, ...options }: CheckedParams<"worksheet.enter">): Promise<Result<"worksheet.enter">> {
    if (Buffer.byteLength(text) > MAX_COMMAND_BYTES) {
      throw new Refusal(`A cell holds at most ${MAX_COMMAND_BYTES / 1024} KB. Put more in a file.`);
    }
    if (text.includes("\0")) throw new Refusal("A shell cannot take a NUL byte.");
    const isSecret = as === "secret" || as === "unechoed";
    // A secret must be one line, because any lines that the program left unread would run as commands.
    if (isSecret && /[\r\n]/.test(text)) throw new Refusal("Hidden input is one line at a time, so it was not sent.");
    return this.#inOrder(async () => {
      if (this.#live?.isRunning && as === "command") throw new Refusal("A command is still running.");
      if (this.#live?.isRunning && (await this.#feed(this.#live, text, as))) return "fed";
      if (isSecret) throw new Refusal("Nothing waits for hidden input any more, so it was not sent.");
      if (!text.trim()) return "fed";
      return this.#run(text.replaceAll("\r\n", "\n").replace(/\n+$/, ""), options);
    });
  }

  /** Sends a control key to the running program, after whatever was entered before it. */
  async press(key: string): Promise<void> {
    await this.#inOrder(async () => this.#live?.isRunning && this.terminal?.write(key));
  }

  complete(text: string): Promise<Result<"worksheet.complete">> {
    return this.#inOrder(async () => {
      const runner = this.#live;
      if (!runner || runner.isRunning) return NO_COMPLETIONS;
      const { shell } = runner;
      if (!shell.isReady) await once(shell, "ready", { signal: AbortSignal.timeout(READY_WAIT_MS) }).catch(() => {});
      return shell.isReady ? complete(shell, text, this.#home) : NO_COMPLETIONS;
    });
  }

  async end(): Promise<void> {
    this.#hasEnded = true;
    this.emit("ended");
    await this.terminal?.end();
    clearTimeout(this.#echoCheck);
    this.cells.dispose();
  }

  async #start(options: ShellOptions): Promise<Runner> {
    if (this.#live) return this.#live;
    try {
      const found = await findShell(options);
      if (this.#hasEnded) throw new Refusal("The worksheet has been ended.");
      const cwd = [this.info().cwd, this.directory].find(existsSync);
      if (!cwd) throw new Refusal(`No shell can start in ${this.directory}, which is gone.`);
      this.#home = options.launch.env.HOME ?? "~";
      this.#runner = new Runner(new Shell(found, cwd, options), this.cells);
      this.#problem = undefined;
      return this.#runner;
    } catch (error) {
      this.#problem = messageOf(error);
      throw error;
    } finally {
      this.#changed();
    }
  }

  async #run(command: string, options: ShellOptions): Promise<Result<"worksheet.enter">> {
    const isFresh = !this.#live;
    const runner = await this.#start(options);
    this.wasUsed = true;
    runner.shell.terminal.resize(options.size);
    const outcome = await runner.run(command);
    if (outcome !== "gone") return outcome;
    if (isFresh) throw new Refusal(`${runner.shell.dialect.name} exited as it started. The worksheet shows why.`);
    return this.#run(command, options);
  }

  /** Sends input to the running program. Returns false if that has ended meanwhile, or no longer hides a secret. */
  async #feed(runner: Runner, text: string, as: CheckedParams<"worksheet.enter">["as"]): Promise<boolean> {
    const { shell } = runner;
    const modes = await shell.terminal.modes();
    const isExposed = as === "secret" ? !hidesInput(modes, shell, runner.cell.heading.text) : as && modes.echo;
    if (!runner.isRunning || isExposed) return false;
    if (modes.canonical && text.split("\n").some((line) => Buffer.byteLength(line) > MAX_INPUT_LINE_BYTES)) {
      throw new Refusal(`A terminal takes lines of at most ${MAX_INPUT_LINE_BYTES} bytes. Use a file or a pipe.`);
    }
    const isPaste = shell.terminal.screen.modes.bracketedPasteMode && /[\n\t]/.test(text);
    shell.terminal.write(isPaste ? `\x1b[200~${text}\x1b[201~\r` : `${text.replaceAll("\n", "\r")}\r`);
    return true;
  }

  #changed(): void {
    this.#isHidden &&= this.#live?.isRunning ?? false;
    this.#checkEchoIn(ECHO_SETTLE_MS);
    this.emit("changed");
  }

  #checkEchoIn(ms: number): void {
    clearTimeout(this.#echoCheck);
    const runner = this.#live;
    if (!runner?.isRunning) return;
    // An overdue check runs at once, so that output which never settles cannot put it off for good.
    const isOverdue = Date.now() - Math.max(this.#echoCheckedAt, runner.cell.startedAt) > ECHO_POLL_MS;
    this.#echoCheck = setTimeout(
      async () => {
        if (!this.isOpen) return;
        this.#echoCheckedAt = Date.now();
        this.#checkEchoIn(ECHO_POLL_MS);
        const modes = await runner.shell.terminal.modes();
        const isHidden = runner.isRunning && hidesInput(modes, runner.shell, runner.cell.heading.text);
        if (isHidden === this.#isHidden) return;
        this.#isHidden = isHidden;
        this.emit("changed");
      },
      isOverdue ? 0 : ms,
    );
  }
}
