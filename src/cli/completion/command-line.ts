// Works out from the grammar of `awb` what the last word of a partly typed command line stands for.
import type { Argument, Command, Option } from "commander";

/** What has been typed before the word that is being completed. */
export interface CommandLine {
  command: Command;
  /** The arguments so far, without the command's name and without options. */
  given: string[];
  /** The values of the options so far, by each option's long name without its dashes. */
  options: Map<string, string>;
}

export interface Position extends CommandLine {
  /** The option or argument whose value is being typed. It is absent if the command takes no more arguments. */
  wanted?: Option | Argument;
  /** The word is the name of an option. */
  isOptionName: boolean;
  /** The start of the word that is not part of the value, such as `--preset=` or `-w`. */
  lead: string;
}

/** Splits `--name=value` or `-nvalue` into the option, if it takes a value, and the part before its value. */
function attachedValue(command: Command, word: string): [option: Option, lead: string] | undefined {
  const [lead, long, short] = /^(?:(--[^=]+)=|(-[^-])(?=.))/.exec(word) ?? [];
  const option = optionWithValue(command, long ?? short);
  return option && lead ? [option, lead] : undefined;
}

function optionWithValue({ options }: Command, flag: string | undefined): Option | undefined {
  return options.find(({ required, long, short }) => required && flag && (flag === long || flag === short));
}

/** `earlier` holds the finished words after `awb`, and `typed` is the word at the cursor. */
export function positionOf(program: Command, earlier: string[], typed: string): Position {
  const named = program.commands.find((each) => each.name() === earlier[0]);
  if (named) return positionOf(named, earlier.slice(1), typed);
  const line: CommandLine = { command: program, given: [], options: new Map() };
  const { command, given, options } = line;
  let pending: Option | undefined;
  let takesOptions = true;
  for (const word of earlier) {
    const attached = attachedValue(command, word);
    if (pending) {
      options.set(pending.name(), word);
      pending = undefined;
    } else if (!takesOptions || !word.startsWith("-")) given.push(word);
    else if (word === "--") takesOptions = false;
    else if (attached) options.set(attached[0].name(), word.slice(attached[1].length));
    else pending = optionWithValue(command, word);
  }

  if (pending) return { ...line, wanted: pending, isOptionName: false, lead: "" };
  if (takesOptions && typed.startsWith("-")) {
    const [wanted, lead = ""] = attachedValue(command, typed) ?? [];
    return { ...line, wanted, isOptionName: !wanted, lead };
  }
  const last = command.registeredArguments.at(-1);
  const wanted = command.registeredArguments[given.length] ?? (last?.variadic ? last : undefined);
  return { ...line, wanted, isOptionName: false, lead: "" };
}

/**
 * Splits a command line as a POSIX shell does, and removes its quoting. The last word may be empty, or in an open
 * quote.
 */
export function splitWords(line: string): string[] {
  const words = [""];
  for (const [piece, space, escaped, single, double] of line.matchAll(
    /(\s+)|\\(.?)|'([^']*)'?|"((?:\\.|[^"])*)"?|./gs,
  )) {
    if (space) words.push("");
    else words.push(words.pop() + (escaped ?? single ?? double?.replaceAll(/\\([\\"$`])/g, "$1") ?? piece));
  }
  return words;
}
