// Runs a program on a PTY, which a pty-host process holds for us.
import { type ChildProcess, fork } from "node:child_process";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { childPrograms } from "../../platform/child-programs.ts";
import { installRoot } from "../../platform/install.ts";
import { log } from "../../platform/log.ts";
import type { TerminalSize } from "../../protocol/worksheet.ts";

/** Matches a shell that runs no script, such as the one that `exec fish` in a start-up file leaves. */
const SHELL_COMMAND = /^(\S*\/|-)?(\w*sh|nu)( -[-\w]+)*$/;

export interface Program {
  file: string;
  args: string[];
  cwd: string;
  env: Record<string, string>;
  size: TerminalSize;
}

export interface Modes {
  echo: boolean;
  /** True when the kernel collects a whole line before the program sees any of it. */
  canonical: boolean;
}

export type HostMessage =
  | { kind: "start"; program: Program }
  | { kind: "write"; data: string }
  | { kind: "resize"; size: TerminalSize }
  | { kind: "modes" }
  | { kind: "end" };

export class Pty {
  /** The program's output. While this stream is paused, the program waits. */
  readonly output: Readable;
  /** Resolves with the program's exit status, after all of its output. */
  readonly exited: Promise<number>;
  readonly #host: ChildProcess;
  readonly #file: string;
  readonly #askingModes: ((modes: Modes) => void)[] = [];

  constructor(program: Program) {
    this.#file = program.file;
    this.#host = fork(join(installRoot, "dist/pty-host.js"), {
      env: {},
      execArgv: ["--max-semi-space-size=1"],
      stdio: ["ignore", "pipe", "pipe", "ipc"],
    });
    this.output = (this.#host.stdout as Readable).setEncoding("utf8");
    this.#host.stderr?.on("data", (text) => log(`PTY host: ${text}`));
    this.#host.on("error", (error) => log("PTY host", error));
    this.#host.on("message", (modes: Modes) => this.#askingModes.shift()?.(modes));
    this.exited = new Promise((resolve) => {
      this.#host.on("close", (code) => {
        for (const answer of this.#askingModes.splice(0)) answer(AT_REST);
        resolve(code ?? 1);
      });
    });
    this.send({ kind: "start", program });
  }

  /** Lists what the shell on this PTY has started, in the foreground or not, and any program that took its place. */
  async programs(): Promise<string[]> {
    const [shell] = this.#host.pid ? await childPrograms(this.#host.pid) : [];
    if (!shell) return [];
    const isReplaced = shell.command !== this.#file && !SHELL_COMMAND.test(shell.command);
    return (isReplaced ? [shell] : await childPrograms(shell.pid)).map(({ command }) => command);
  }

  send(message: HostMessage): void {
    this.#host.send(message, () => {});
  }

  modes(): Promise<Modes> {
    if (!this.#host.connected) return Promise.resolve(AT_REST);
    this.send({ kind: "modes" });
    return new Promise((resolve) => this.#askingModes.push(resolve));
  }
}

const AT_REST: Modes = { echo: true, canonical: true };
