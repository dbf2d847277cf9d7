// Judges a reading program by its options and operands.
import { type Arg, type Finding, mentioned, opaque, reads, runs, touching } from "./finding.ts";

/** Options are listed with spaces between them, as in `-o --output`. */
export interface Reader {
  /** Options that write or execute. */
  acts?: string;
  /** Options that read files which the command does not name: through links, or from a list. */
  strays?: string;
  /** Letters of short options whose value is no file. */
  values?: string;
  /** Letters of short options whose value is a file to read. */
  files?: string;
  /** The first operand is a pattern or script, unless one of these options is given. */
  script?: string;
  /** Whether a script does nothing but print. */
  onlyPrints?(script: string): boolean;
  /** All its harmless options. Needed where the value of an unknown one could be taken for the script, or hide it. */
  known?: RegExp;
  /** Operands are text, not files. */
  text?: boolean;
  /** An operand past these is a file to write. */
  inputs?: number;
}

/** The first word that is, abbreviates or bundles one of `options`, wherever it stands. Letters in `valued` end a bundle. */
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
  /** Long options, whole. */
  long: Arg[];
  values: { letter: string; value: Arg }[];
}

/** The value of an option that is not in `valued` counts as an operand, and so as a file: that errs towards asking. */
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
  const straying = findOption(args, reader.strays, valued);
  if (straying) return runs(args, `with ${straying.text} it reads files that it does not name`, straying);
  const disguised = args.find(({ text, matches }) => matches && text.startsWith("-"));
  if (disguised) return opaque(args, `${disguised.text} matches files whose names would be taken for options`);

  const unknown = reader.known && args.find(({ text }) => /^-./s.test(text) && !reader.known?.test(text));
  if (unknown) return runs(args, `${unknown.text} is not known to be harmless`, unknown);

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
    if (doubtful) return runs(args, "its script may write, execute or read other files", doubtful);
  }
  const named = values.filter(({ letter }) => files.includes(letter)).map(({ value }) => value);
  const paths = touching([...(reader.text ? [] : operands), ...named, ...globs], "read");
  // A long option may take the next option for its value, and then any word may be a file.
  const isShifty = long.some((arg) => !arg.text.includes("=") && args[args.indexOf(arg) + 1]?.text.startsWith("-"));
  return reads([...paths, ...mentioned(isShifty && !reader.text ? args : long, "read")]);
}
