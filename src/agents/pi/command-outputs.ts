// Keeps all that each running command has printed. pi itself reports only the last 2,000 lines, which the model gets.
import { MAX_OUTPUT_CHARACTERS } from "../../protocol/limits.ts";

const limitNote = () =>
  `\n\n[Only the first ${MAX_OUTPUT_CHARACTERS.toLocaleString("en")} characters and the end of this output are kept.]\n\n`;

/** Matches a shortened result up to the end of pi's note about that. What follows the note is the exit status. */
const SHORTENED = /^.*\n\n\[Showing (?:lines|last) [^\n]*\]/s;

export class CommandOutputs {
  readonly #printed = new Map<string, string>();

  /** Returns what `call` has printed so far. The text only ever grows at its end, and stops at the limit with a note. */
  of(call: string): string | undefined {
    return this.#printed.get(call);
  }

  add(call: string, more: string): void {
    const before = this.#printed.get(call) ?? "";
    if (before.length > MAX_OUTPUT_CHARACTERS) return;
    const all = before + more;
    this.#printed.set(
      call,
      all.length > MAX_OUTPUT_CHARACTERS ? all.slice(0, MAX_OUTPUT_CHARACTERS) + limitNote() : all,
    );
  }

  /** Forgets `call`, and returns the `result` that pi gave for it, with the beginning that pi left out put back. */
  finish(call: string, result: string, isShortened = false): string {
    const printed = this.#printed.get(call);
    this.#printed.delete(call);
    if (!printed) return result;
    if (printed.length > MAX_OUTPUT_CHARACTERS) return printed + result;
    return isShortened ? printed : result.replace(SHORTENED, () => printed.trimEnd());
  }
}
