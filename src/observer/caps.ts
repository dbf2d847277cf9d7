// Shares out how much one turn may copy. Files that existed before the turn have allowances of their own, so no flood
// of new files, and no single ignored folder, can use up the room for somebody's only copy.
import type { Cap, Scope } from "./messages.ts";
import type { Place } from "./scope.ts";

/** All the new files in ignored folders get this share of one folder's allowance. */
const NEW_IN_IGNORED_FOLDERS = 1 / 5;

export interface Allowance {
  /** Why a file was not kept once this is used up. */
  reason: string;
  left: Cap;
}

export class Caps {
  readonly #allowances = new Map<string, Allowance>();

  /** `isOriginal` says that the file existed before the turn, and that this is its first change in the turn. */
  allowanceFor(caps: Scope["caps"], { ignored }: Place, isOriginal: boolean): Allowance {
    const inFolder = ignored?.endsWith("/");
    const area = inFolder ? (isOriginal ? ignored : "folders") : ignored ? "ignored" : "source";
    const key = `${isOriginal} ${area}`;
    let allowance = this.#allowances.get(key);
    if (!allowance) {
      const share = inFolder && !isOriginal ? NEW_IN_IGNORED_FOLDERS : 1;
      const cap = ignored ? caps.ignored : caps.source;
      const left = { files: Math.ceil(cap.files * share), bytes: cap.bytes * share };
      const size = `${left.files} files or ${Number((left.bytes / 2 ** 20).toPrecision(3))} MB`;
      const kind = [isOriginal ? "" : "new", ignored ? "ignored" : "", "files"].filter(Boolean).join(" ");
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
