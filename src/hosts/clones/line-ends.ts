// Gives files from a host the line ends that they have in the clone, since the two may be checked out differently.
import type { Repository } from "../../changes/review/repository.ts";
import { type Content, isText } from "../../changes/versions.ts";
import { nulSeparated } from "../../platform/git.ts";

export type LineEnd = "\n" | "\r\n";

/** Returns the end that every line of a text file has, or undefined if it has no lines or both kinds. */
export function lineEndOf(content: Content): LineEnd | undefined {
  if (!content || !isText(content) || !content.bytes.includes("\n")) return undefined;
  if (!content.bytes.includes("\r\n")) return "\n";
  return /(?<!\r)\n/.test(content.bytes.toString("latin1")) ? undefined : "\r\n";
}

export function withLineEnd(content: Content, end: LineEnd | undefined): Content {
  if (!content || !end || !isText(content)) return content;
  return { ...content, bytes: Buffer.from(content.bytes.toString("latin1").replaceAll(/\r?\n/g, end), "latin1") };
}

/** Picks the files that git would check out with CRLF if they are text, by its settings and their attributes. */
export async function checkedOutWithCrlf(repository: Repository, names: string[]): Promise<Set<string>> {
  const input = names.map((name) => `${name}\0`).join("");
  const [autocrlf, coreEol, rows] = await Promise.all([
    repository.line(["config", "--type=bool-or-str", "core.autocrlf"]),
    repository.line(["config", "core.eol"]),
    repository.git(["check-attr", "-z", "--stdin", "text", "eol"], { input }).then(nulSeparated),
  ]);
  function isConverted(_: string, index: number): boolean {
    const [text, eol] = [rows[index * 6 + 2], rows[index * 6 + 5]];
    if (text === "unset" || eol === "lf") return false;
    if (eol === "crlf" || autocrlf === "true") return true;
    return text !== "unspecified" && autocrlf !== "input" && coreEol === "crlf";
  }
  return new Set(names.filter(isConverted));
}
