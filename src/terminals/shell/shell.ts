// Drives an interactive shell whose prompts are empty. A key makes its line editor load a file, so that a command is
// never typed: tabs, pasted lines and the user's own keys cannot change it. The shell reports in OSC 133 marks:
//
//   loaded    it has read `command`              D;status;jobs   a command has ended, and `cwd` is written
//   C         a command starts                   B               the line editor waits
//   A;k=s     it wants more of the command       answered        it has written `answer` for `question`
//
// Each carries the folder's random name, so marks from nested shells and printed files count for nothing.
import { EventEmitter, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { scratchDir } from "../../platform/paths.ts";
import type { ShellOptions } from "../../protocol/worksheet.ts";
import type { Dialect, FoundShell } from "./dialects.ts";
import { shellEnvironment } from "./environment.ts";
import { Terminal } from "./terminal.ts";

const RUN_KEY = "\x1b[24~";
const COMPLETE_KEY = "\x1b[23~";
export const INTERRUPT = "\x03";

/** After this long the shell counts as ready anyway, because a theme may put back its own prompt, which has no mark. */
const PROMPT_WAIT_MS = 300;
const COMPLETION_LIMIT_MS = 2000;
const BRACKETED_PASTE = 2004;

const SETTINGS = { PAGER: "cat", GIT_PAGER: "cat", AWB_WORKSHEET: "1" };

interface Events {
  loaded: [];
  /** The line editor is done with the screen. An error may follow in place of `started`. */
  accepted: [];
  started: [];
  wantsMore: [];
  ended: [status: number];
  ready: [];
  answered: [];
}

export class Shell extends EventEmitter<Events> {
  readonly terminal: Terminal;
  readonly dialect: Dialect;
  cwd: string;
  hasJobs = false;
  /** True while the shell's line editor waits for a key. */
  isReady = false;
  readonly #folder: string;
  #promptWait: NodeJS.Timeout | undefined;

  constructor({ file, dialect }: FoundShell, cwd: string, { launch, size, kittyKeyboard }: ShellOptions) {
    super();
    this.dialect = dialect;
    this.cwd = cwd;
    this.#folder = mkdtempSync(join(scratchDir(), "shell-"));
    for (const [name, text] of Object.entries({ ...dialect.files, command: "", cwd })) this.#put(name, text);
    const inherited = shellEnvironment(launch.env);
    const { args, env } = dialect.start(this.#folder, inherited);
    this.terminal = new Terminal({ file, args, cwd, size, env: { ...inherited, ...SETTINGS, ...env } }, kittyKeyboard);

    const { parser } = this.terminal.screen;
    parser.registerOscHandler(133, (mark) => {
      const fields = mark.split(";");
      if (fields.pop() === `aid=${basename(this.#folder)}`) this.#marked(fields);
      return true;
    });
    parser.registerCsiHandler({ prefix: "?", final: "l" }, (modes) => {
      if (modes.includes(BRACKETED_PASTE)) this.emit("accepted");
      return false;
    });
    this.terminal.once("exit", () => {
      this.#setReady(false);
      rmSync(this.#folder, { recursive: true, force: true });
    });
  }

  run(command: string): void {
    this.#put("command", command);
    this.terminal.write(RUN_KEY);
  }

  /** Empties the command file, so that a run key which still reaches the shell finds nothing to run. */
  withdrawCommand(): void {
    this.#put("command", "");
  }

  /** Asks the shell's completer, and resolves with its lines. One that hangs is interrupted, and gives none. */
  async ask(question: string[]): Promise<string[]> {
    this.#put("question", question.map((field) => `${field}\0`).join(""));
    this.terminal.write(COMPLETE_KEY);
    try {
      await once(this, "answered", { signal: AbortSignal.timeout(COMPLETION_LIMIT_MS) });
      return this.#get("answer").split("\n").filter(Boolean);
    } catch {
      if (this.isReady) {
        this.terminal.write(INTERRUPT);
        this.#expectPrompt();
      }
      return [];
    }
  }

  #marked([kind, status, jobs]: string[]): void {
    if (kind === "loaded") {
      this.#setReady(false);
      this.emit("loaded");
    } else if (kind === "C") {
      this.#setReady(false);
      this.emit("started");
    } else if (kind === "D") {
      this.cwd = this.#get("cwd") || this.cwd;
      this.hasJobs = Boolean(jobs);
      this.#expectPrompt();
      this.emit("ended", Number(status));
    } else if (kind === "B" && this.#promptWait) this.#setReady(true);
    else if (kind === "A") this.emit("wantsMore");
    else if (kind === "answered") this.emit("answered");
  }

  #expectPrompt(): void {
    this.#setReady(false);
    this.#promptWait = setTimeout(() => this.#setReady(true), PROMPT_WAIT_MS);
  }

  #setReady(isReady: boolean): void {
    clearTimeout(this.#promptWait);
    this.#promptWait = undefined;
    this.isReady = isReady;
    if (isReady) this.emit("ready");
  }

  #put(name: string, text: string): void {
    writeFileSync(join(this.#folder, name), text);
  }

  #get(name: string): string {
    return readFileSync(join(this.#folder, name), "utf8");
  }
}
