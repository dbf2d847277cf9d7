// Exchanges messages with an agent's process, as one JSON value a line on its standard input and output.
import { finished } from "node:stream/promises";
import { stripVTControlCharacters } from "node:util";
import { splitLines, toLine } from "../platform/json-lines.ts";
import { log, trace } from "../platform/log.ts";
import type { AgentProcess } from "./process.ts";

const MAX_RECORD_BYTES = 128 * 2 ** 20;
const EXIT_GRACE_MS = 2000;
/** The pipes are closed this long after the agent exits, since a command that it left running may hold them open. */
const PIPE_GRACE_MS = 200;

export class AgentChild {
  /** Resolves when the process has ended, with words that say how. */
  readonly exited: Promise<string>;
  /** Names the process in the log. */
  readonly label: string;
  readonly #child: AgentProcess;

  constructor(name: string, child: AgentProcess, onRecord: (record: Record<string, unknown>) => void) {
    this.#child = child;
    this.label = `${name} ${child.pid}`;
    const overflow = () => log(`${this.label}: dropped a line of over ${MAX_RECORD_BYTES} bytes`);
    child.stdout.on("data", splitLines(MAX_RECORD_BYTES, { line: (line) => this.#read(line, onRecord), overflow }));
    let [complaint, lastWords] = ["", ""];
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      log(`${this.label}: ${text.trimEnd()}`);
      const plain = stripVTControlCharacters(text);
      complaint = /^\w*Error\b.*/m.exec(plain)?.[0].slice(0, 500) ?? complaint;
      lastWords = plain.trim().split("\n").at(-1)?.slice(0, 500) || lastWords;
    });
    // Writing to a dead agent fails. The error is ignored because `exited` gives the real cause.
    child.stdin.on("error", () => {});

    const pipes = [child.stdout, child.stderr];
    const drained = Promise.all(pipes.map((pipe) => finished(pipe).catch(() => {})));
    this.exited = child.ended.then(async (how) => {
      const timer = setTimeout(() => pipes.map((pipe) => pipe.destroy()), PIPE_GRACE_MS);
      await drained;
      clearTimeout(timer);
      child.stdin.destroy();
      const cause = how.startsWith("exited") && (complaint || lastWords);
      return `${name} ${how}${cause ? `: ${cause}` : ""}`;
    });
  }

  get pid(): number | undefined {
    return this.#child.pid;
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
    // Stray output with no line feed ends up in front of the next record, so the record may start mid-line.
    const start = line.startsWith("{") ? 0 : Math.max(0, line.search(/\{"(type|id|jsonrpc)":/));
    let record: Record<string, unknown> | undefined;
    try {
      record = line[start] === "{" ? JSON.parse(line.slice(start)) : undefined;
    } catch {
      // A line that is not JSON is logged as noise.
    }
    if (!record || start > 0) log(`${this.label} printed noise: ${record ? line.slice(0, start) : line}`);
    try {
      if (record) onRecord(record);
    } catch (error) {
      log(`${this.label}: could not handle ${line.slice(0, 100)}`, error);
    }
  }
}
