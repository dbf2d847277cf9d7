// Judges a reading program by its options and operands.
import { type Arg, type Finding, mentioned, opaque, reads, runs, seemingToRead, touching } from "./finding.ts";

/** Describes a read-only program's arguments. Lists of options have spaces between them, as in `-o --output`. */
export interface Reader {
  /** The options that make the program write or execute. */
  acts?: string;
  /** The options that make it read files which the command does not name, through symlinks or from a list. */
  readsUnnamed?: string;
  /** The letters of the short options whose value is not a file. */
  values?: string;
  /** The letters of the short options whose value is a file to read. */
  files?: string;
  /** If set, the first operand is a pattern or script, unless one of these options is given. */
  script?: string;
  /** Whether a script does nothing but print. */
  onlyPrints?(script: string): boolean;
  /** Matches the scripts that look as if they do more, among those that `onlyPrints` cannot vouch for. */
  seemsToAct?: RegExp;
  /** True when no option can make the program write or execute. */
  neverActs?: boolean;
  /** Matches all the program's harmless options. It is needed where an unknown option's value could hide the script. */
  known?: RegExp;
  /** True when the operands are text and not files. */
  text?: boolean;
  /** How many operands are inputs. Any further operand is a file to write. */
  inputs?: number;
}

/** Finds the first word that is, abbreviates or bundles one of `options`. A letter in `valued` ends a bundle. */
export function findOption(args: Arg[], options = "", valued = ""): Arg | undefined {
  const listed = options.split(" ");
  return args.find(({ text }) => {
    const long = /^--[^=]+/.exec(text)?.[0];
    if (long) return listed.some((option) => option.startsWith(long));
    for (const letter of /^-([^-].*)/s.exec(text)?.[1] ?? "") {
      if (listed.includes(`-${letter}`)) return true;
      if (valued.includes(letter)) break;
    }
    return false;
  });
}

export interface Split {
  operands: Arg[];
  /** The long options, each with any `=value`. */
  long: Arg[];
  values: { letter: string; value: Arg }[];
}

/**
 * Splits arguments into options and operands. The value of an option that is not in `valued` counts as an operand, and
 * so as a file, which errs towards asking.
 */
export function split(args: Arg[], valued = ""): Split {
  const result: Split = { operands: [], long: [], values: [] };
  const rest = [...args];
  for (let arg = rest.shift(); arg; arg = rest.shift()) {
    const { text } = arg;
    if (text === "--") result.operands.push(...rest.splice(0));
    else if (text.startsWith("--")) result.long.push(arg);
    else if (!/^-./s.test(text)) result.operands.push(arg);
    else {
      const at = text.split("").findIndex((letter) => valued.includes(letter));
      const value = at < 0 ? undefined : at + 1 < text.length ? { text: text.slice(at + 1) } : rest.shift();
      if (value) result.values.push({ letter: text.charAt(at), value });
    }
  }
  return result;
}

export function judgeReader(reader: Reader, args: Arg[]): Finding {
  const { files = "", inputs = Number.POSITIVE_INFINITY } = reader;
  const valued = (reader.values ?? "") + files;
  const acting = findOption(args, reader.acts, valued);
  if (acting) return runs(args, `${acting.text} makes it write or execute`, acting);
  const readingUnnamed = findOption(args, reader.readsUnnamed, valued);
  if (readingUnnamed)
    return seemingToRead(
      runs(args, `with ${readingUnnamed.text} it reads files that it does not name`, readingUnnamed),
    );
  const disguised = args.find(({ text, matches }) => matches && text.startsWith("-"));
  if (disguised) return opaque(args, `${disguised.text} matches files whose names would be taken for options`);

  const unknown = reader.known && args.find(({ text }) => /^-./s.test(text) && !reader.known?.test(text));
  if (unknown)
    return seemingToRead(runs(args, `${unknown.text} is not known to be harmless`, unknown), reader.neverActs === true);

  const { operands, long, values } = split(args, valued);
  const globs = args.filter(({ matches }) => matches);
  const count = operands.length + globs.reduce((sum, { matches = [] }) => sum + matches.length - 2, 0);
  if (count > inputs)
    return { ...runs(args, "it writes its last operand", operands.at(-1)), touches: touching(operands, "write") };

  if (reader.script !== undefined) {
    const given = values.filter(({ letter }) => reader.script?.includes(`-${letter}`)).map(({ value }) => value);
    const spelt = findOption(long, reader.script);
    if (spelt && reader.onlyPrints) return runs(args, "its script may write or execute", spelt);
    const scripts = given.length > 0 || spelt ? given : operands.splice(0, 1);
    const doubtful = scripts.find(({ text, matches }) => reader.onlyPrints && (matches || !reader.onlyPrints(text)));
    const seemsToRead = scripts.every(({ text }) => reader.seemsToAct?.test(text) === false);
    if (doubtful)
      return seemingToRead(runs(args, "its script may write, execute or read other files", doubtful), seemsToRead);
  }
  const named = values.filter(({ letter }) => files.includes(letter)).map(({ value }) => value);
  const paths = touching([...(reader.text ? [] : operands), ...named, ...globs], "read");
  // A long option may take the next option for its value, and then any word may be a file.
  const mayShiftOperands = long.some(
    (arg) => !arg.text.includes("=") && args[args.indexOf(arg) + 1]?.text.startsWith("-"),
  );
  return reads([...paths, ...mentioned(mayShiftOperands && !reader.text ? args : long, "read")]);
}
