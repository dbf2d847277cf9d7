// Completes the last word of an `awb` command line, for the scripts that `awb completion` prints.
import type { Command } from "commander";
import { type Position, positionOf, splitWords } from "../completion/command-line.ts";
import { type Candidate, type Values, valuesOf } from "../completion/values.ts";
import { Exit, print } from "../output.ts";

/** These exit codes tell the shell's script that no word fits, and which paths it should complete instead. */
export const COMPLETE_PATHS = { files: 10, folders: 11 } as const;

function commandNames(program: Command): Candidate[] {
  return program
    .createHelp()
    .visibleCommands(program)
    .map((each) => [each.name(), each.description()]);
}

function valuesAt(program: Command, { command, given, wanted, isOptionName }: Position): Values {
  if (isOptionName) {
    const options = command.createHelp().visibleOptions(command);
    return { words: () => options.map(({ long = "", description }) => [long, description]) };
  }
  if (command === program && given.length === 0) return { words: () => commandNames(program), paths: "folders" };
  if (command.commands.length > 0 && ["", "help"].includes(given.join())) return { words: () => commandNames(command) };
  return wanted ? (valuesOf(command, wanted) ?? { paths: "files" }) : {};
}

/**
 * bash replaces only what follows the last `=`, `:` or open quote of a word, and inserts it unchanged. `replaced` is that
 * part as it was typed, so this returns the matching part of `word`, quoted to suit its place.
 */
function forBash(word: string, line: string, replaced: string): string {
  const kept = line.slice(0, line.length - replaced.length);
  const part = word.slice(splitWords(kept).at(-1)?.length);
  if (kept.endsWith("'")) return part.replaceAll("'", "'\\''");
  return part.replaceAll(kept.endsWith('"') ? /[\\"$`]/g : /[^\p{L}\p{N}_.,:=@%+/-]/gu, "\\$&");
}

/**
 * Prints each word that fits, and after a tab its meaning. `words` are the words after `awb`. With `bash`, they are
 * instead the whole line up to the cursor and the part of it that bash will replace, and no meanings are printed.
 */
export default async function complete(
  words: string[],
  { bash }: { bash?: boolean },
  { parent }: Command,
): Promise<number> {
  const [line = "", replaced = ""] = words;
  const all = bash ? splitWords(line.trimStart()).slice(1) : words;
  const typed = all.at(-1) ?? "";
  const position = positionOf(parent as Command, all.slice(0, -1), typed);
  const values = valuesAt(parent as Command, position);
  // A Tab must print no error into the user's line, as it would for a mistyped id or a faulty config.
  const found = await Promise.resolve(values.words?.(position, typed.slice(position.lead.length))).catch(() => {});
  const fitting = [...new Map(found?.map(([value, meaning = ""]) => [position.lead + value, meaning]))].filter(
    ([word]) => word.startsWith(typed) && !/\p{Cc}/u.test(word),
  );
  for (const [word, meaning] of fitting)
    print(bash ? forBash(word, line, replaced) : `${word}\t${meaning.replaceAll(/\s+/g, " ")}`.replace(/\t$/, ""));
  const paths = typeof values.paths === "function" ? values.paths(position) : values.paths;
  return paths && fitting.length === 0 ? COMPLETE_PATHS[paths] : Exit.done;
}
