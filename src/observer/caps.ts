// Shares out how much one turn may copy. Files that existed before the turn have allowances of their own, so no flood
// of new files, and no single ignored folder, can use up the room for somebody's only copy.
import type { Cap, Scope } from "./messages.ts";
import type { FileLocation } from "./scope.ts";

/** All the new files in ignored folders get this share of one folder's allowance. */
const NEW_IN_IGNORED_FOLDERS = 1 / 5;

/** A file that existed before the turn is `original` until the turn first changes it. */
export type Age = "original" | "changed" | "new";

export interface Allowance {
  /** The reason to give for a file that is not kept because this allowance is used up. */
  reason: string;
  left: Cap;
}

export class Caps {
  readonly #allowances = new Map<string, Allowance>();

  allowanceFor(caps: Scope["caps"], { ignored }: FileLocation, age: Age): Allowance {
    const isShared = age === "new" && ignored?.endsWith("/");
    const key = `${age} ${isShared ? "folders" : ignored?.endsWith("/") ? ignored : Boolean(ignored)}`;
    let allowance = this.#allowances.get(key);
    if (!allowance) {
      const share = isShared ? NEW_IN_IGNORED_FOLDERS : 1;
      const cap = ignored ? caps.ignored : caps.source;
      const left = { files: Math.ceil(cap.files * share), bytes: cap.bytes * share };
      const size = `${left.files} files or ${Number((left.bytes / 2 ** 20).toPrecision(3))} MB`;
      const kind = [
        { original: "", changed: "further versions of", new: "new" }[age],
        ignored ? "ignored" : "",
        "files",
      ]
        .filter(Boolean)
        .join(" ");
      allowance = { left, reason: `past the turn's cap on ${kind} (${size})` };
      this.#allowances.set(key, allowance);
    }
    return allowance;
  }
}

export const hasRoom = ({ left }: Allowance, bytes: number): boolean => left.files > 0 && left.bytes >= bytes;

export function spend({ left }: Allowance, files: number, bytes: number): void {
  left.files -= files;
  left.bytes -= bytes;
}
