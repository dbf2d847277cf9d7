// Splits one shell's output into cells. One is always being recorded: the start-up, a command, or the time between two.
import { Refusal } from "../../protocol/errors.ts";
import type { Cell, Ending, Heading } from "./cell.ts";
import { Recorder } from "./recorder.ts";
import { INTERRUPT, type Shell } from "./shell.ts";

/** A start-up is shown as running after this long if it seems to ask something, and after START_SLOW_MS in any case. */
const START_ASKS_MS = 1000;
const START_SLOW_MS = 8000;
const START_CHECK_MS = 250;
/** An incomplete command is interrupted repeatedly, because an interrupt can be lost while a line editor starts. */
const ABANDON_EVERY_MS = 100;
/** A shell that has taken a command and stays silent this long is shown as running, so that it can be given input. */
const SILENCE_MS = 3000;

export interface CellList {
  /** Creates a cell, which is not shown until it is added. */
  create(heading: Heading): Cell;
  add(cell: Cell): void;
  ended(cell: Cell, status?: number): void;
  changed(): void;
}

/** What became of an entered command. `gone` means that the shell ended before it took the command. */
type Outcome = "started" | "incomplete" | "gone";

export class Runner {
  readonly shell: Shell;
  cell: Cell;
  #phase: "starting" | "idle" | "loaded" | "running" | "exited" = "starting";
  #isShown = false;
  #request: (PromiseWithResolvers<Outcome> & { command: string; isSent: boolean }) | undefined;
  #abandoning: NodeJS.Timeout | undefined;
  #silence: NodeJS.Timeout | undefined;
  readonly #startCheck: NodeJS.Timeout;
  readonly #cells: CellList;
  readonly #recorder: Recorder;

  constructor(shell: Shell, cells: CellList) {
    this.shell = shell;
    this.#cells = cells;
    this.cell = cells.create({ text: `${shell.dialect.name} start-up`, entered: false, cwd: shell.cwd });
    this.#recorder = new Recorder(shell.terminal, (lines) => this.cell.output.add(lines));
    this.#startCheck = setInterval(() => this.#checkStart(), START_CHECK_MS);
    shell.on("ready", () => this.#send());
    shell.on("loaded", () => this.#loaded());
    shell.on("accepted", () => this.#phase === "loaded" && this.#restartRecording());
    shell.on("started", () => this.#started());
    shell.on("wantsMore", () => {
      this.#abandoning ??= setInterval(() => shell.terminal.write(INTERRUPT), ABANDON_EVERY_MS);
    });
    shell.on("ended", (status) => this.#ended(status));
    shell.terminal.on("output", () => cells.changed());
    shell.terminal.once("exit", (status) => this.#exited(status));
  }

  /** Whether a program is running, so that input goes to it and not to a new cell. */
  get isRunning(): boolean {
    return this.#phase === "running" || (this.#phase === "starting" && this.#isShown);
  }

  get hasExited(): boolean {
    return this.#phase === "exited";
  }

  /** Sends a command to the shell. Calls must not overlap, and no program may be running. */
  run(command: string): Promise<Outcome> {
    this.#request = { ...Promise.withResolvers<Outcome>(), command, isSent: false };
    this.#send();
    return this.#request.promise;
  }

  /** Brings the cell up to date with the screen. */
  refresh(): void {
    const isBackground = this.#phase === "idle" && this.shell.hasJobs;
    if (this.hasExited || !(this.#isShown || isBackground)) return;
    this.cell.setLive(this.#recorder.live());
    if (!this.cell.isEmpty) this.#show();
  }

  #send(): void {
    if (!this.#request || this.#request.isSent || !this.shell.isReady) return;
    this.#request.isSent = true;
    this.shell.run(this.#request.command);
  }

  #settle(outcome: Outcome | Refusal): void {
    clearTimeout(this.#silence);
    if (outcome instanceof Refusal) this.#request?.reject(outcome);
    else this.#request?.resolve(outcome);
    if (this.#request && !this.hasExited) this.shell.withdrawCommand();
    this.#request = undefined;
  }

  #checkStart(): void {
    const waited = Date.now() - this.cell.startedAt;
    const asks = this.shell.terminal.screen.buffer.active.cursorX > 0;
    if (waited < (asks ? START_ASKS_MS : START_SLOW_MS)) return;
    clearInterval(this.#startCheck);
    this.#show();
    this.#settle(new Refusal("The shell is still starting. Answer it or interrupt it, then enter the command again."));
  }

  #loaded(): void {
    if (!this.#request) return;
    this.#next({}, this.shell.hasJobs, this.#request.command);
    this.#phase = "loaded";
    this.#silence = setTimeout(() => {
      this.#stopAbandoning();
      this.#started();
    }, SILENCE_MS);
  }

  #started(): void {
    if (this.#phase === "running" || this.#phase === "starting") return;
    if (this.#phase === "loaded") {
      this.#restartRecording();
      this.#settle("started");
    } else {
      // Input that the last program left unread has reached the shell.
      const typed = this.#recorder.live().map(({ text }) => text.trim());
      this.#recorder.discard();
      this.#next({}, false, typed.filter(Boolean).at(-1) ?? "(typed ahead)");
      this.#settle(new Refusal("A line that was typed ahead runs first. Enter the command again after it."));
    }
    this.#phase = "running";
    this.#show();
  }

  #ended(status: number): void {
    const wasAbandoned = this.#stopAbandoning();
    clearInterval(this.#startCheck);
    if (this.#phase === "idle" && !wasAbandoned) return;
    if (this.#phase === "idle") {
      if (this.#isShown) this.#next({});
      this.cell = this.#cells.create({ text: "typed ahead", entered: false, cwd: this.shell.cwd });
      this.#show();
      this.#next({ status: 1, remark: "it was incomplete, and did not run" });
      if (this.#request?.isSent) this.#settle(new Refusal("What was typed ahead was incomplete. Enter it all again."));
    } else if (this.#phase === "starting") this.#next({}, true);
    else if (this.#phase === "running") {
      // fish runs a comment, and then reports the status of the command before it.
      const isComment = !/^\s*[^\s#]/m.test(this.cell.heading.text);
      this.#next({ status: isComment ? 0 : status, remark: wasAbandoned ? "the rest is incomplete" : undefined });
    } else if (wasAbandoned) {
      this.#next({});
      this.#settle("incomplete");
    } else {
      // Nothing ran: it was a comment, which leaves the last status standing, or a syntax error.
      const complaint = this.#recorder.live().filter(({ text }) => text);
      this.#recorder.discard();
      this.cell.output.add(complaint);
      this.#show();
      this.#next({ status: complaint.length > 0 ? status || 1 : 0 });
      this.#settle("started");
    }
    this.#phase = "idle";
  }

  #stopAbandoning(): boolean {
    const wasAbandoning = this.#abandoning !== undefined;
    clearInterval(this.#abandoning);
    this.#abandoning = undefined;
    return wasAbandoning;
  }

  #exited(status: number): void {
    this.#stopAbandoning();
    clearInterval(this.#startCheck);
    const { name } = this.shell.dialect;
    if (this.#phase === "idle") {
      this.#next({}, this.shell.hasJobs);
      this.cell = this.#cells.create({ text: name, entered: false, cwd: this.shell.cwd });
    }
    const outcome = this.#phase === "loaded" ? "started" : "gone";
    this.#phase = "exited";
    this.#show();
    this.#next({ status, remark: `${name} exited; the next cell starts a new one` });
    this.#settle(outcome);
  }

  /** Starts the cell afresh, because what the line editor drew is not the command's output. */
  #restartRecording(): void {
    this.#recorder.discard();
    this.cell.output.dispose();
    this.cell = this.#cells.create(this.cell.heading);
  }

  /** Ends the cell, and begins one for `command`, or for what jobs print until the next. */
  #next(ending: Ending, showsOutput = false, command?: string): void {
    this.#recorder.flush();
    this.cell.end(ending);
    if (showsOutput && !this.cell.isEmpty) this.#show();
    if (this.#isShown) this.#cells.ended(this.cell, ending.status);
    else this.cell.output.dispose();
    const { cwd } = this.shell;
    this.cell = this.#cells.create({ text: command ?? "background jobs", entered: command !== undefined, cwd });
    this.#isShown = false;
    this.#cells.changed();
  }

  #show(): void {
    if (!this.#isShown) this.#cells.add(this.cell);
    this.#isShown = true;
  }
}
