// The observer's end of its connection to the daemon. The observer goes on recording when the daemon has died.
import { readSync, writeFileSync } from "node:fs";
import { orNothing } from "../platform/disk.ts";
import { splitLines, toLine } from "../platform/json-lines.ts";
import { CONTROL_DESCRIPTOR, type FromObserver, type ToObserver } from "./messages.ts";

export class Control {
  isOpen = true;
  #messages: ToObserver[] = [];
  readonly #split = splitLines(Number.POSITIVE_INFINITY, {
    line: (text) => this.#messages.push(JSON.parse(text)),
    overflow() {},
  });

  get hasMessages(): boolean {
    return this.#messages.length > 0;
  }

  /** Blocks until some bytes have arrived. */
  read(): void {
    const chunk = Buffer.allocUnsafe(64 * 1024);
    const size = orNothing(() => readSync(CONTROL_DESCRIPTOR, chunk)) ?? 0;
    this.isOpen = size > 0;
    this.#split(chunk.subarray(0, size));
  }

  /** Blocks until the next message has arrived. Returns undefined when the daemon is gone. */
  next(): ToObserver | undefined {
    while (this.isOpen && !this.hasMessages) this.read();
    return this.#messages.shift();
  }

  /** Removes and returns the messages that have been read so far. */
  take(): ToObserver[] {
    return this.#messages.splice(0);
  }

  send(message: FromObserver): void {
    orNothing(() => writeFileSync(CONTROL_DESCRIPTOR, toLine(message)));
  }
}
