// Prints a turn as it happens: answers in full, and a line for each finished step.
import type { Block, BlockChange } from "../protocol/blocks.ts";
import { PLAN_WORDS, planHeading, receiptPhrases, STATUS_MARKS, stepOfCheck, toolVerb } from "../protocol/wording.ts";
import { headline } from "../transcript/lines.ts";
import { print, write } from "./output.ts";

const FAILURE_ROWS = 5;
const CHECK_ROWS = 20;

export class TurnPrinter {
  /** How much of each answer has been printed. */
  readonly #answers = new Map<number, number>();
  readonly #printed = new Set<number>();
  readonly #steps = new Map<number, Block>();
  /** The checks whose start has been printed. */
  readonly #announced = new Set<number>();
  #midLine = false;

  apply(change: BlockChange): void {
    if (change.op === "put") this.#put(change.block);
    else if (change.op === "append" && this.#answers.has(change.id)) this.#text(change.id, change.text);
  }

  endLine(): void {
    if (this.#midLine) write("\n");
    this.#midLine = false;
  }

  #text(id: number, text: string): void {
    this.#answers.set(id, (this.#answers.get(id) ?? 0) + text.length);
    if (text) this.#midLine = !text.endsWith("\n");
    write(text);
  }

  #put(given: Block): void {
    const block = given.kind === "check" ? stepOfCheck(given) : given;
    if (given.kind === "check" && given.status === "running" && !this.#announced.has(given.id)) {
      this.#announced.add(given.id);
      print(`Running the check: ${headline(given.command, 100)}`, "dim");
    }
    if (block.kind === "prompt") this.#steps.clear();
    if (given.kind === "tool") this.#steps.set(block.id, block);
    if (block.kind === "end") {
      const receipt = receiptPhrases([...this.#steps.values(), block]).map(([text]) => text);
      this.endLine();
      if (receipt.length > 0) print(`── ${receipt.join(", ")}`, "dim");
    }
    if (block.kind === "answer") {
      this.#text(block.id, block.text.slice(this.#answers.get(block.id)));
      if (block.done) this.endLine();
      return;
    }
    if (block.kind === "plan" && block.status !== "waiting") {
      this.endLine();
      print(`Plan ${PLAN_WORDS[block.status]}: ${headline(planHeading(block.text), 100)}`, "dim");
    }
    const isFinishedTool = block.kind === "tool" && block.status !== "running" && block.status !== "waiting";
    if (this.#printed.has(block.id) || !(isFinishedTool || block.kind === "notice")) return;
    this.#printed.add(block.id);
    this.endLine();
    if (block.kind === "notice") {
      print(`! ${block.text}`, "yellow");
      return;
    }
    const { status, diff, output, title } = block;
    const result = status !== "ok" ? `  ${status}` : diff ? `  +${diff.added} -${diff.removed}` : "";
    print(
      `${block.parent ? "  ↳ " : ""}${STATUS_MARKS[status]} ${toolVerb(block)} ${headline(title, 100)}${result}`,
      status === "failed" ? "red" : "dim",
    );
    const rows = status === "failed" ? output.text.split("\n").filter((row) => row.trim()) : [];
    for (const row of rows.slice(given.kind === "check" ? -CHECK_ROWS : -FAILURE_ROWS))
      print(`    ${headline(row, 300)}`, "dim");
  }
}
