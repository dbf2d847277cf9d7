// Judges a simple command: removes wrappers such as `env`, and passes the rest to the judge for that program.
import { judgeFind } from "./find.ts";
import { type Arg, type Finding, onlyReads, opaque, type Part, reads, runs, seemingToRead } from "./finding.ts";
import { judgeGit } from "./git.ts";
import { judgeProgram, unlessUnknown } from "./programs.ts";

/** Variables that change how things look, never what runs. */
const HARMLESS_VARIABLE =
  /^(LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|LINES|NO_COLOR|FORCE_COLOR|CLICOLOR|CI|DEBUG|NODE_ENV|RUST_LOG|RUST_BACKTRACE|PYTHONUNBUFFERED)=[\w.,:*+-]*$|^(GIT_)?PAGER=cat$/;

/** The programs that run another command, each with a pattern for its own arguments before that command. */
const WRAPPERS = new Map([
  ["builtin", /^/],
  ["command", /^/],
  ["env", /^/],
  ["exec", /^/],
  ["nice", /^(-n \d+ |-\d+ )?/],
  ["nohup", /^/],
  ["stdbuf", /^(-[ioe]\w+ )+/],
  ["time", /^(-p )?/],
  ["timeout", /^(-[ks] \w+ |--(foreground|preserve-status|signal=\w+) )*[\d.]+[smhd]? /],
]);

/** These variables make a program that only reads load or run another. */
const LOADING_VARIABLE = /^(PATH|ENV|(LD|DYLD|GIT|BASH|RIPGREP)_\w+)\+?=/;
/** Matches the options of xargs, up to its command. */
const XARGS_OPTIONS = /^(-[0rtx]+ |-[0rtx]*[adEILnPs] ?\S+ |--(null|no-run-if-empty|[\w-]+=\S+) )*/;

export interface Context {
  /** Whether this program name would run a file that the project supplies. */
  isShadowed(program: string): boolean;
  isTrustedForGit(folder: string): boolean;
  /** Judges a script that a nested shell runs. */
  script(source: string): void;
  /** Judges a command without adding it to the parts of the command line. */
  apart(words: Arg[]): Finding[];
}

export type Judged = Finding & Pick<Part, "args">;

export function judgeAssignment(text: string): Finding | undefined {
  if (HARMLESS_VARIABLE.test(text)) return undefined;
  return seemingToRead(opaque([], `${text.split("=")[0]} may change what runs`), !LOADING_VARIABLE.test(text));
}

export function judgeInvocation(words: Arg[], context: Context): Judged[] {
  const [first, ...args] = words;
  if (!first) return [];
  if (first.unknown || first.matches) return [opaque(args, "the program is known only when it runs")];
  const name = first.text.replace(/^(\/usr)?\/bin\/(?=[\w[-]+$)/, "");
  const own = (finding: Finding): Judged[] => [{ ...finding, args: words }];
  if (name.includes("/") || context.isShadowed(name)) {
    const finding = runs(first.text.startsWith("/") ? args : words, "it is not known to be read-only");
    return own(unlessUnknown(args, finding));
  }

  if (name === "command" && /^-[vV]$/.test(args[0]?.text ?? "")) return [reads()];
  if (WRAPPERS.has(name)) return judgeWrapped(name, args, context);
  if (name === "cd") return [seemingToRead(opaque(args, "it is unclear where it leaves the shell"))];
  if (/^(ba|da|z|k)?sh$/.test(name) && /^-\w*c$/.test(args[0]?.text ?? "")) {
    const [flags, source, ...more] = args;
    if (!source || source.unknown || source.matches) return [opaque(args, "its script is known only when it runs")];
    context.script(source.text);
    // Other shells split the same text differently, and a login shell runs the user's start-up files.
    const isPlain = /^-[eux]*c$/.test(flags?.text ?? "");
    if (name === "bash" && isPlain && more.length === 0) return [];
    return [seemingToRead(opaque([], "only a plain `bash -c` can be looked into"), isPlain)];
  }
  if (name === "xargs") {
    const options = XARGS_OPTIONS.exec(args.map(({ text }) => `${text.replace(/^$|\s/g, "?")} `).join(""))?.[0] ?? "";
    const command = args.slice(options.split(" ").length - 1);
    return own(seemingToRead(judgeProgram(name, args), context.apart(command).every(onlyReads)));
  }
  if (name === "git") return own(unlessUnknown(args, judgeGit(args, context.isTrustedForGit)));
  if (name !== "find") return own(judgeProgram(name, args));
  const { finding, commands } = judgeFind(args);
  return [...own(unlessUnknown(args, finding)), ...commands.flatMap((command) => judgeInvocation(command, context))];
}

function judgeWrapped(name: string, args: Arg[], context: Context): Judged[] {
  const line = args
    .map(({ text, unknown, matches }) => (unknown || matches || /^$|\s/.test(text) ? "? " : `${text} `))
    .join("");
  const taken = WRAPPERS.get(name)?.exec(line)?.[0];
  const rest = args.slice((taken ?? "").split(" ").length - 1);
  const findings: Judged[] = [];
  while (name === "env" && rest[0]?.text.includes("=")) {
    const finding = judgeAssignment(rest.shift()?.text ?? "");
    if (finding) findings.push(finding);
  }
  if (rest.length === 0) return [{ ...runs([], "it is not known to be read-only"), args: [{ text: name }, ...args] }];
  if (taken === undefined || rest[0]?.text.startsWith("-"))
    return [opaque(args, `these options of ${name} are not known`)];
  return [...findings, ...judgeInvocation(rest, context)];
}
