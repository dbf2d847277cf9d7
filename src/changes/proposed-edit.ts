// Holds an edit while it is reviewed: what the agent proposed, and what would be written now.

import { isUtf8 } from "node:buffer";
import type { EditProposal } from "../agents/agent.ts";
import { nameIn } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Proposal } from "../protocol/requests.ts";
import { unifiedDiff } from "../transcript/patch.ts";
import { readExisting, realTarget, requireEditableSize, sameBytes } from "./files.ts";
import { applyKeepingEncoding, readable } from "./keep-encoding.ts";
import { hasConflictMarkers } from "./merge.ts";
import { Revisions } from "./revisions.ts";
import type { Conflict } from "./write.ts";

export class ProposedEdit {
  readonly path: string;
  /** The path as people are shown it: relative to the project when inside it. */
  readonly name: string;
  base: Buffer | null;
  /** The bytes that the agent changed a part of. It is absent when the agent wrote the whole file. */
  readonly edited: Buffer | undefined;
  /** The file's bytes as the agent asked for them. */
  readonly proposed: Buffer;
  /** The bytes that would be written. They equal `proposed` unless the user revised the edit or it met a conflict. */
  result: Buffer;
  readonly #revisions = new Revisions();
  #rebased = false;

  constructor(cwd: string, { path, text, base }: EditProposal) {
    this.path = realTarget(path);
    this.name = nameIn(cwd, this.path);
    this.edited = base;
    this.base = base ?? readExisting(this.path);
    requireEditableSize(this.name, Math.max(Buffer.byteLength(text), this.base?.length ?? 0));
    if (this.base?.includes(0)) throw new Refusal(`${this.name} is binary or UTF-16, so it cannot be edited as text.`);

    if (!this.base?.length) this.proposed = Buffer.from(text);
    // An agent that edited valid UTF-8 has kept every other byte itself.
    else if (base) this.proposed = isUtf8(base) ? Buffer.from(text) : applyKeepingEncoding(base, text);
    else this.proposed = applyKeepingEncoding(this.base, withFinalNewlineOf(this.base, text));
    this.result = this.proposed;
  }

  get changesNothing(): boolean {
    return sameBytes(this.base, this.result);
  }

  get revised(): boolean {
    return !this.result.equals(this.proposed);
  }

  get unresolved(): boolean {
    return this.#rebased && hasConflictMarkers(this.result);
  }

  /** Restarts from what the file holds now, with conflict markers in the proposal for the user to resolve. */
  rebase({ current, marked }: Conflict): void {
    this.base = current;
    this.result = marked;
    this.#revisions.add();
    this.#rebased = true;
  }

  revise(text: string, basis: number, by: object): void {
    this.#revisions.requireCurrent(basis, by);
    requireEditableSize(this.name, Buffer.byteLength(text));
    if (text === readable(this.result)) return;
    if (!this.#rebased && text === readable(this.proposed)) this.result = this.proposed;
    // The text is applied to the base, so that a line which the user put back gets its original bytes back.
    else this.result = applyKeepingEncoding(this.base?.length ? this.base : this.proposed, text);
    this.#revisions.add({ by, basis });
  }

  view(by: object): Proposal {
    return {
      before: this.base && readable(this.base),
      after: readable(this.result),
      patch: this.patch(),
      basis: this.#revisions.basisFor(by),
    };
  }

  patch(before: Buffer | null = this.base, after: Buffer = this.result): string {
    return unifiedDiff(this.name, before && readable(before), readable(after));
  }
}

function withFinalNewlineOf(original: Buffer, text: string): string {
  if (original.at(-1) !== 0x0a) return text.replace(/\r?\n$/, "");
  return text === "" || text.endsWith("\n") ? text : `${text}\n`;
}
