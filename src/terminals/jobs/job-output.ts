// Keeps what one command prints: in the log that bin/awb-job writes, and in the files to which it redirects its output.
import { closeSync, constants, fstatSync, openSync, readlinkSync, rmSync, statSync, truncateSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { orNothing, readAt } from "../../platform/disk.ts";
import { isInside, sandboxDir } from "../../platform/paths.ts";

const SHOWN_BYTES = 64 * 1024;
const MAX_LOG_BYTES = 4 * 2 ** 20;
const MAX_FILES = 4;

function endOf(file: string): Buffer {
  return orNothing(() => readAt(file, Math.max(0, statSync(file).size - SHOWN_BYTES), SHOWN_BYTES)) ?? Buffer.alloc(0);
}

/** Drops colours and a first line that was cut. A line that was redrawn, as a progress bar is, keeps its last state. */
function plainText(bytes: Buffer): string {
  const text = bytes.subarray(-SHOWN_BYTES).toString();
  const whole = bytes.length < SHOWN_BYTES ? text : `[…]\n${text.replace(/^.*\n(?=.)/, "")}`;
  const lines = stripVTControlCharacters(whole).split(/\r*\n/);
  return lines
    .map((line) => line.slice(line.lastIndexOf("\r", line.length - 2) + 1))
    .join("\n")
    .trimEnd();
}

export class JobOutput {
  readonly log: string;
  /** The end of what the log held when it was last emptied. */
  #earlier: Buffer = Buffer.alloc(0);
  /** The files stay open, because their names hold only inside the sandbox. The key is the device and inode. */
  readonly #files = new Map<string, { name: string; descriptor: number }>();

  constructor(log: string) {
    this.log = log;
  }

  /** Empties the log once it is large. */
  trim(): void {
    orNothing(() => {
      if (statSync(this.log).size < MAX_LOG_BYTES) return;
      this.#earlier = endOf(this.log);
      truncateSync(this.log);
    });
  }

  /** Remembers the files that a process of the command has as its output. */
  followFilesOf(pid: number): void {
    for (const stream of [`/proc/${pid}/fd/1`, `/proc/${pid}/fd/2`]) {
      orNothing(() => {
        const [name, stats] = [readlinkSync(stream), statSync(stream)];
        const isKnown = this.#files.has(`${stats.dev} ${stats.ino}`);
        if (!stats.isFile() || isKnown || this.#files.size >= MAX_FILES || isInside(sandboxDir(), name)) return;
        const descriptor = openSync(stream, constants.O_RDONLY | constants.O_NONBLOCK);
        if (fstatSync(descriptor).isFile())
          this.#files.set(`${stats.dev} ${stats.ino}`, { name: name.replace(/ \(deleted\)$/, ""), descriptor });
        else closeSync(descriptor);
      });
    }
  }

  read(): string {
    const files = [...this.#files.values()].map(
      ({ name, descriptor }) => `==> ${name} <==\n${plainText(endOf(`/proc/self/fd/${descriptor}`))}`,
    );
    return [plainText(Buffer.concat([this.#earlier, endOf(this.log)])), ...files].filter(Boolean).join("\n\n");
  }

  discard(): void {
    orNothing(() => rmSync(this.log));
    for (const { descriptor } of this.#files.values()) closeSync(descriptor);
    this.#files.clear();
  }
}
