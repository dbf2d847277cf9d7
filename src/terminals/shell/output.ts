// Keeps a cell's output: its last lines in memory, and the earlier ones in a file.
import { appendFileSync, rmSync } from "node:fs";
import { appendFile, copyFile, truncate, writeFile } from "node:fs/promises";
import { log } from "../../platform/log.ts";
import { counted } from "../../protocol/wording.ts";
import type { OutputLine } from "./recorder.ts";

const MAX_LINES = 2000;
/** Limits the rough size on the wire of the lines in memory, which an editor must decode in one go. */
const MAX_WEIGHT = 400_000;
const MAX_FILE_BYTES = 64 * 2 ** 20;

function weightOf({ text, spans }: OutputLine): number {
  return text.length + 24 * (spans?.length ?? 0);
}

function textOf(lines: OutputLine[]): string {
  return lines.map(({ text, continues }) => (continues ? text : `${text}\n`)).join("");
}

export class Output {
  readonly kept: OutputLine[] = [];
  weight = 0;
  /** How many lines come before the kept ones. */
  earlier = 0;
  fileBytes = 0;
  /** How many earlier lines the file had no room for. */
  #lost = 0;
  readonly #file: string;

  constructor(file: string) {
    this.#file = file;
  }

  add(lines: OutputLine[]): void {
    for (const line of lines) {
      this.kept.push(line);
      this.weight += weightOf(line);
    }
    if (this.kept.length > 2 * MAX_LINES || this.weight > 2 * MAX_WEIGHT) this.trim();
  }

  /** Moves the oldest lines to the file until the limits are met, leaving room for `coming` more lines. */
  trim(coming = 0): void {
    let count = 0;
    for (const line of this.kept) {
      if (this.kept.length - count + coming <= MAX_LINES && this.weight <= MAX_WEIGHT) break;
      this.weight -= weightOf(line);
      count++;
    }
    if (count > 0) this.#store(this.kept.splice(0, count));
  }

  storeAll(): void {
    this.trim(Number.POSITIVE_INFINITY);
  }

  /** Writes the whole output, followed by `live`, to a file, and resolves with its path. */
  async export(live: OutputLine[]): Promise<string> {
    const path = `${this.#file}.log`;
    const gap = this.#lost > 0 ? `[${counted(this.#lost, "line")} not kept]\n` : "";
    const [tail, bytes] = [gap + textOf([...this.kept, ...live]), this.fileBytes];
    if (bytes === 0) await writeFile(path, "");
    else await copyFile(this.#file, path).then(() => truncate(path, bytes));
    await appendFile(path, tail);
    return path;
  }

  dispose(): void {
    for (const path of [this.#file, `${this.#file}.log`]) rmSync(path, { force: true });
  }

  #store(lines: OutputLine[]): void {
    this.earlier += lines.length;
    if (this.#lost === 0 && this.fileBytes < MAX_FILE_BYTES) {
      try {
        const bytes = Buffer.from(textOf(lines));
        appendFileSync(this.#file, bytes);
        this.fileBytes += bytes.length;
        return;
      } catch (error) {
        log("could not keep a cell's output", error);
      }
    }
    this.#lost += lines.length;
  }
}
