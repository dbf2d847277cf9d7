// A pi process in RPC mode: commands in, responses and records out.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import * as z from "zod";
import { splitLines, toLine } from "../../platform/json-lines.ts";
import { log, trace } from "../../platform/log.ts";
import { Refusal } from "../../protocol/errors.ts";

const MAX_RECORD_BYTES = 128 * 2 ** 20;
const EXIT_GRACE_MS = 2000;
/** A command that pi left running may hold its pipes open for good. */
const PIPE_GRACE_MS = 200;

const PiRecord = z.looseObject({ type: z.string() });
export type PiRecord = z.infer<typeof PiRecord>;

export class PiRpc {
  /** Resolves with the cause. */
  readonly exited: Promise<string>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #waiting = new Map<unknown, (response: PiRecord) => void>();
  #nextId = 0;
  #cause: string | undefined;
  #lastComplaint = "";

  constructor(
    [command, ...args]: [string, ...string[]],
    options: { cwd: string; env: NodeJS.ProcessEnv },
    onRecord: (record: PiRecord) => void,
  ) {
    const child = spawn(command, args, options);
    this.#child = child;
    const overflow = () => log(`pi ${child.pid}: dropped a line of over ${MAX_RECORD_BYTES} bytes`);
    child.stdout.on("data", splitLines(MAX_RECORD_BYTES, { line: (line) => this.#read(line, onRecord), overflow }));
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      log(`pi ${child.pid}: ${text.trimEnd()}`);
      this.#lastComplaint = /^\w*Error\b.*/m.exec(stripVTControlCharacters(text))?.[0] ?? this.#lastComplaint;
    });
    // A write to a dead pi fails, and its exit says why.
    child.stdin.on("error", () => {});

    this.exited = new Promise<string>((resolve) => {
      child.on("error", (error) => resolve(`pi could not be started (${error.message})`));
      child.on("exit", () => setTimeout(() => [child.stdout.destroy(), child.stderr.destroy()], PIPE_GRACE_MS));
      child.on("close", (code, signal) => {
        const complaint =
          this.#lastComplaint &&
          `: ${this.#lastComplaint.replace("Use --list-models", "Run `pi --list-models`").slice(0, 500)}`;
        resolve(signal ? `pi was killed by ${signal}` : `pi exited with code ${code}${complaint}`);
      });
    }).then((cause) => {
      this.#cause = cause;
      for (const respond of this.#waiting.values()) respond({ type: "response", error: cause });
      return cause;
    });
  }

  send(record: object): void {
    const line = toLine(record);
    trace(`to pi ${this.#child.pid}`, line);
    this.#child.stdin.write(line);
  }

  /** Resolves with the response's `data`. */
  command(type: string, fields: object = {}): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#cause) throw new Refusal(this.#cause);
      const id = String(this.#nextId++);
      this.#waiting.set(id, ({ success, data, error }) => {
        this.#waiting.delete(id);
        if (success) resolve(data);
        else reject(new Refusal(String(error)));
      });
      this.send({ id, type, ...fields });
    });
  }

  async close(): Promise<void> {
    this.#child.stdin.end();
    this.#child.kill("SIGTERM");
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), EXIT_GRACE_MS);
    await this.exited;
    clearTimeout(timer);
  }

  #read(line: string, onRecord: (record: PiRecord) => void): void {
    trace(`from pi ${this.#child.pid}`, line);
    let record: PiRecord;
    try {
      // Noise that ends without a line feed lands in front of the next record.
      const start = line.startsWith("{") ? 0 : Math.max(0, line.search(/\{"(type|id)":/));
      record = PiRecord.parse(JSON.parse(line.slice(start)));
      if (start > 0) log(`pi ${this.#child.pid} printed noise: ${line.slice(0, start)}`);
    } catch {
      log(`pi ${this.#child.pid} printed noise: ${line}`);
      return;
    }
    try {
      if (record.type === "response") this.#waiting.get(record.id)?.(record);
      else onRecord(record);
    } catch (error) {
      log(`pi ${this.#child.pid}: could not handle ${record.type}`, error);
    }
  }
}
