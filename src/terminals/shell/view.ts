// Sends one client what has changed in a worksheet, at a pace that an editor can bear.
import { isDeepStrictEqual } from "node:util";
import type { Peer, Result, Subscription } from "../../protocol/methods.ts";
import type { WorksheetInfo, WorksheetLine, WorksheetSplice } from "../../protocol/worksheet.ts";
import type { Worksheet } from "./worksheet.ts";

const MIN_INTERVAL_MS = 30;
/**
 * Large updates are spaced out at this rate, because in a flood all lines are new each time and nobody can read them.
 */
const LINES_PER_MS = 10;

/** Diffs two lists of lines by identity. Lines that both hold must be the same objects, in the same order. */
export function splicesBetween(before: WorksheetLine[], after: WorksheetLine[]): WorksheetSplice[] {
  const [had, has] = [new Set<unknown>(before), new Set<unknown>(after)];
  const splices: WorksheetSplice[] = [];
  for (let [from, to] = [0, 0]; from < before.length || to < after.length; from++, to++) {
    const [firstRemoved, at] = [from, to];
    while (from < before.length && !has.has(before[from])) from++;
    while (to < after.length && !had.has(after[to])) to++;
    if (from > firstRemoved || to > at) splices.push({ at, remove: from - firstRemoved, lines: after.slice(at, to) });
  }
  return splices;
}

export class WorksheetView implements Subscription {
  readonly #worksheet: Worksheet;
  readonly #peer: Peer;
  readonly #onClose: () => void;
  #lines: WorksheetLine[];
  #info: WorksheetInfo;
  #timer: NodeJS.Timeout | undefined;
  #dueAt = 0;

  constructor(worksheet: Worksheet, peer: Peer, onClose: () => void) {
    this.#worksheet = worksheet;
    this.#peer = peer;
    this.#onClose = onClose;
    this.#lines = worksheet.lines();
    this.#info = worksheet.info();
    worksheet.on("changed", this.drained).on("ended", this.#ended);
  }

  get opening(): Result<"worksheet.open"> {
    return { worksheet: this.#info, lines: this.#lines };
  }

  readonly drained = (): void => {
    this.#timer ??= setTimeout(() => this.#send(), Math.max(0, this.#dueAt - performance.now()));
  };

  close(): void {
    clearTimeout(this.#timer);
    this.#worksheet.off("changed", this.drained).off("ended", this.#ended);
    this.#onClose();
  }

  readonly #ended = (): void => {
    this.#peer.notify("worksheet.ended", { worksheet: this.#info.id });
    this.#peer.drop(`worksheet:${this.#info.id}`);
  };

  #send(): void {
    this.#timer = undefined;
    if (this.#peer.congested) return;
    const [lines, worksheet] = [this.#worksheet.lines(), this.#worksheet.info()];
    const splices = splicesBetween(this.#lines, lines);
    if (splices.length === 0 && isDeepStrictEqual(worksheet, this.#info)) return;
    const sent = splices.reduce((count, splice) => count + splice.lines.length, 0);
    this.#dueAt = performance.now() + Math.max(MIN_INTERVAL_MS, Math.min(sent / LINES_PER_MS, 100));
    [this.#lines, this.#info] = [lines, worksheet];
    this.#peer.notify("worksheet.changed", { worksheet, splices });
  }
}
