// Holds a worksheet's cells, and drops or shrinks the oldest to stay within limits.
import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { scratchDir } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { WorksheetLine } from "../../protocol/worksheet.ts";
import { Cell, type Heading } from "./cell.ts";
import type { CellList } from "./cell-runner.ts";

const MAX_CELLS = 500;
const MAX_LINES = 10_000;
const MAX_WEIGHT = 1_500_000;
const MAX_FILE_BYTES = 256 * 2 ** 20;

export class Cells implements CellList {
  readonly changed: () => void;
  readonly #folder = mkdtempSync(join(scratchDir(), "worksheet-"));
  #shown: Cell[] = [];
  #lastId = 0;

  constructor(changed: () => void) {
    this.changed = changed;
  }

  create(heading: Heading): Cell {
    return new Cell(++this.#lastId, heading, this.#folder);
  }

  add(cell: Cell): void {
    this.#shown.push(cell);
    this.changed();
  }

  ended(cell: Cell, status?: number): void {
    const clears = cell.heading.text.trim() === "clear" && status === 0;
    let [count, lines, weight, bytes] = [0, 0, 0, 0];
    const kept = this.#shown.toReversed().filter((each) => {
      lines += each.output.kept.length;
      weight += each.output.weight;
      if (lines > MAX_LINES || weight > MAX_WEIGHT) each.shrink();
      bytes += each.output.fileBytes;
      const stays = !clears && ++count <= MAX_CELLS && bytes <= MAX_FILE_BYTES;
      if (!stays) each.output.dispose();
      return stays;
    });
    this.#shown = kept.reverse();
  }

  find(id: number): Cell {
    const cell = this.#shown.find((each) => each.id === id);
    if (!cell) throw new Refusal("The worksheet no longer has that cell.");
    return cell;
  }

  lines(): WorksheetLine[] {
    return this.#shown.flatMap((cell) => cell.lines());
  }

  dispose(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
