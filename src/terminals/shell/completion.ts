// Asks the live shell what could complete a line.
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { withHome } from "../../platform/paths.ts";
import type { Result } from "../../protocol/methods.ts";
import type { Completion } from "../../protocol/prompts.ts";
import type { Shell } from "./shell.ts";

const MAX_ITEMS = 200;
const MAX_LINE_LENGTH = 4096;

/** Matches an operator that starts another command, or a word, whose last quote may still be open. */
const TOKEN = /([;|&(\n])|(?:\\.|"(?:\\.|[^"\\])*"?|'[^']*'?|[^\s;|&(<>"'\\])+/gs;

export const NO_COMPLETIONS: Result<"worksheet.complete"> = { start: 0, items: [] };

/** Returns the last command of `text` and its words. The last word, which may be empty, is the one being completed. */
function lastCommand(text: string): { line: string; words: string[] } {
  let [start, end, words] = [0, 0, [] as string[]];
  for (const { 0: token, 1: operator, index } of text.matchAll(TOKEN)) {
    end = index + token.length;
    if (operator) [start, words] = [end, []];
    else words.push(token);
  }
  if (end < text.length || words.length === 0) words.push("");
  return { line: text.slice(start).trimStart(), words };
}

/** Completes with bash, adding the quoting and the slash after a folder that it leaves to its line editor. */
async function fromBash(shell: Shell, text: string, home: string): Promise<Completion[]> {
  const { line, words } = lastCommand(text);
  const word = (words.at(-1) ?? "").replaceAll(/\\(.)|["']/gs, "$1");
  const [option = ""] = /^.*[=:]/s.exec(word) ?? [];
  const names = [...new Set(await shell.ask([line, word, ...words]))].sort().slice(0, MAX_ITEMS);
  const items = names.map(async (name) => {
    const lead = name.startsWith(option) ? "" : option;
    const file = await stat(resolve(shell.cwd, withHome(name, home))).catch(() => undefined);
    if (!file) return { word: lead + name.trimEnd() };
    const escaped = name.replaceAll(/[^\p{L}\p{N}_./~@%+,:=-]/gu, "\\$&");
    return { word: lead + escaped + (file.isDirectory() && !name.endsWith("/") ? "/" : "") };
  });
  return Promise.all(items);
}

async function withDescriptions(shell: Shell, text: string): Promise<Completion[]> {
  return (await shell.ask([text])).map((row) => {
    const [word = "", description] = row.split("\t");
    return { word, description: description?.trim() || undefined };
  });
}

export async function complete(shell: Shell, text: string, home: string): Promise<Result<"worksheet.complete">> {
  const word = lastCommand(text).words.at(-1) ?? "";
  // Completers expand the words, which would run a substitution at each key.
  const mayRun = /`|\(.*\)/s.test(text);
  if (mayRun || !text.trim() || text.length > MAX_LINE_LENGTH) return NO_COMPLETIONS;
  const found = await (shell.dialect.name === "bash" ? fromBash(shell, text, home) : withDescriptions(shell, text));
  // For a whole option such as -l, shells offer only what could follow it, so we ask again one character earlier.
  if (/^--?\w/.test(word) && shell.dialect.name !== "bash" && !found.some((item) => item.word === word)) {
    found.unshift(...(await withDescriptions(shell, text.slice(0, -1))).filter((item) => item.word === word));
  }
  const items = [...Map.groupBy(found, (item) => item.word).values()].flatMap((same) => same.slice(0, 1));
  return { start: Buffer.byteLength(text) - Buffer.byteLength(word), items: items.slice(0, MAX_ITEMS) };
}
