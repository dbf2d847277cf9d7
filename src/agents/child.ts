// An agent's process, which speaks one JSON value a line on its standard input and output.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { splitLines, toLine } from "../platform/json-lines.ts";
import { log, trace } from "../platform/log.ts";

const MAX_RECORD_BYTES = 128 * 2 ** 20;
const EXIT_GRACE_MS = 2000;
/** A command that the agent left running may hold its pipes open for good. */
const PIPE_GRACE_MS = 200;

export class AgentChild {
  /** Resolves with the cause. */
  readonly exited: Promise<string>;
  /** For the log. */
  readonly label: string;
  readonly #child: ChildProcessWithoutNullStreams;

  constructor(
    name: string,
    [command, ...args]: [string, ...string[]],
    options: { cwd: string; env: NodeJS.ProcessEnv },
    onRecord: (record: Record<string, unknown>) => void,
  ) {
    const child = spawn(command, args, options);
    this.#child = child;
    this.label = `${name} ${child.pid}`;
    const overflow = () => log(`${this.label}: dropped a line of over ${MAX_RECORD_BYTES} bytes`);
    child.stdout.on("data", splitLines(MAX_RECORD_BYTES, { line: (line) => this.#read(line, onRecord), overflow }));
    let complaint = "";
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      log(`${this.label}: ${text.trimEnd()}`);
      complaint = /^\w*Error\b.*/m.exec(stripVTControlCharacters(text))?.[0].slice(0, 500) ?? complaint;
    });
    // A write to a dead agent fails, and its exit says why.
    child.stdin.on("error", () => {});

    this.exited = new Promise<string>((resolve) => {
      child.on("error", (error) => resolve(`${name} could not be started (${error.message})`));
      child.on("exit", () => setTimeout(() => [child.stdout.destroy(), child.stderr.destroy()], PIPE_GRACE_MS));
      child.on("close", (code, signal) =>
        resolve(
          `${name} ${signal ? `was killed by ${signal}` : `exited with code ${code}${complaint && `: ${complaint}`}`}`,
        ),
      );
    });
  }

  send(record: object): void {
    const line = toLine(record);
    trace(`to ${this.label}`, line);
    this.#child.stdin.write(line);
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    this.#child.kill("SIGTERM");
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), EXIT_GRACE_MS);
    await this.exited;
    clearTimeout(timer);
  }

  #read(line: string, onRecord: (record: Record<string, unknown>) => void): void {
    trace(`from ${this.label}`, line);
    // Noise that ends without a line feed lands in front of the next record.
    const start = line.startsWith("{") ? 0 : Math.max(0, line.search(/\{"(type|id|jsonrpc)":/));
    let record: Record<string, unknown> | undefined;
    try {
      record = line[start] === "{" ? JSON.parse(line.slice(start)) : undefined;
    } catch {
      // Logged below.
    }
    if (!record || start > 0) log(`${this.label} printed noise: ${record ? line.slice(0, start) : line}`);
    try {
      if (record) onRecord(record);
    } catch (error) {
      log(`${this.label}: could not handle ${line.slice(0, 100)}`, error);
    }
  }
}
