// Holds a text that is under review and belongs to no file, such as a plan.
import { Refusal } from "../protocol/errors.ts";
import type { Proposal } from "../protocol/requests.ts";
import { unifiedDiff } from "../transcript/patch.ts";
import { requireEditableSize } from "./files.ts";
import { Revisions } from "./revisions.ts";

export class ProposedText {
  text: string;
  readonly #name: string;
  readonly #proposed: string;
  readonly #revisions = new Revisions();

  constructor(name: string, text: string) {
    this.#name = name;
    this.#proposed = text.endsWith("\n") ? text : `${text}\n`;
    this.text = this.#proposed;
  }

  get isRevised(): boolean {
    return this.text.trimEnd() !== this.#proposed.trimEnd();
  }

  revise(text: string, basis: number, by: object): void {
    this.#revisions.requireCurrent(basis, by);
    requireEditableSize(this.#name, Buffer.byteLength(text));
    if (!text.trim()) throw new Refusal("The text is empty. Reject it instead.");
    if (text === this.text) return;
    this.text = text;
    this.#revisions.add({ by, basis });
  }

  view(by: object): Proposal {
    const patch = unifiedDiff(this.#name, null, this.text);
    return { before: null, after: this.text, patch, basis: this.#revisions.basisFor(by) };
  }
}
