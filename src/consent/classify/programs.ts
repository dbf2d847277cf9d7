// Judges one program by its arguments, after any wrappers have been removed.
import {
  type Arg,
  type Finding,
  mentioned,
  onlyReads,
  opaque,
  reads,
  runs,
  seemingToRead,
  type Touch,
  touching,
} from "./finding.ts";
import { findOption, judgeReader, split } from "./options.ts";
import { READERS } from "./readers.ts";

/** These programs print or ignore their arguments, so any arguments are harmless. */
const PRINTERS = new Set(["echo", "true", "false", ":", "pwd", "exit"]);
const RUNNERS = new Set(["eval", "source", ".", "xargs", "sudo", "doas", "su", "watch", "parallel", "trap", "alias"]);
/** `--version` is harmless for these programs. yarn and cargo are left out, as a project can choose what they run. */
const VERSIONED = /^(node|npm|python3?|ruby|perl|gcc|clang|make|nvim|bash)$/;
/** These shell builtins change what later commands mean. */
const SHELL_STATE = new Set(
  "export declare typeset local readonly read mapfile readarray let unset shopt hash enable getopts pushd popd".split(
    " ",
  ),
);

/** These builtins do nothing but set variables or steer a loop. */
const LOOPING = /^(read|mapfile|readarray|let|shopt|pushd|popd|break|continue)$/;

/** The programs that change files, each with what it does to its last operand and to the others. */
const WRITERS: Record<string, [last: Touch["access"], others: Touch["access"]]> = {
  chmod: ["write", "write"],
  cp: ["write", "read"],
  install: ["write", "read"],
  ln: ["write", "unknown"],
  mkdir: ["write", "write"],
  mv: ["write", "remove"],
  rm: ["remove", "remove"],
  rmdir: ["remove", "remove"],
  tee: ["write", "write"],
  touch: ["write", "write"],
  truncate: ["write", "write"],
};

const BUILTINS: Record<string, (args: Arg[]) => Finding> = {
  test: judgeTest,
  "[": judgeTest,
  type: () => reads(),
  set: (args) =>
    args.length > 0 &&
    args.every(({ text }) => /^([-+][euxo]+|pipefail|errexit|nounset)$/.test(text)) &&
    !args.at(-1)?.text.endsWith("o")
      ? reads()
      : opaque([], "it changes how the shell works"),
  date: (args) =>
    args.every(({ text }) => /^(\+|-u$|-I\w*$|-R$)/.test(text))
      ? reads()
      : runs(args, "it may set the clock or read a file"),
};

function judgeTest(args: Arg[]): Finding {
  // `-v` and `-R` evaluate array subscripts, which may run commands, and a glob could expand to either.
  const evaluates = args.some(({ text, matches }) => text === "-v" || text === "-R" || matches);
  return evaluates ? opaque(args, "it may evaluate its operands") : reads(touching(args, "read"));
}

export function judgeProgram(name: string, args: Arg[]): Finding {
  if (PRINTERS.has(name))
    return reads(
      touching(
        args.filter(({ matches }) => matches),
        "read",
      ),
    );
  if (name === "printf") {
    const [format] = args;
    const assigns = !format || format.unknown || format.matches || /^-|%[^%a-zA-Z]*[hlLjzt]*n/.test(format.text);
    return assigns ? opaque([], "it may assign a variable") : judgeProgram("echo", args);
  }
  if (RUNNERS.has(name)) return opaque(args, "it runs commands that cannot be seen beforehand");
  if (SHELL_STATE.has(name)) return seemingToRead(opaque([], "it changes what later commands do"), LOOPING.test(name));
  return unlessUnknown(args, judgeKnown(name, args));
}

/** Makes the finding opaque if any argument is unknown, because that could be any option or any path. */
export function unlessUnknown(args: Arg[], finding: Finding): Finding {
  const unknown = args.find((arg) => arg.unknown);
  if (!unknown) return finding;
  return {
    ...finding,
    effect: "opaque",
    reason: `${unknown.text} is known only when it runs`,
    seemsToRead: onlyReads(finding),
  };
}

function judgeKnown(name: string, args: Arg[]): Finding {
  const reader = READERS.get(name);
  if (name === "sed" && findOption(args, "-i --in-place", "e")) return judgeInPlace(args);
  if (reader) {
    const finding = judgeReader(reader, args);
    return name === "diff"
      ? { ...finding, touches: finding.touches.map(({ path }) => ({ path, access: "compare" })) }
      : finding;
  }
  if (VERSIONED.test(name) && args.length === 1 && args[0]?.text === "--version") return reads();
  if (Object.hasOwn(BUILTINS, name)) return BUILTINS[name]?.(args) as Finding;
  const [last, others] = (Object.hasOwn(WRITERS, name) && WRITERS[name]) || [];
  if (!last || !others) return seemingToRead(runs(args, "it is not known to be read-only"), LOOPING.test(name));
  const { operands, long, values } = split(args, "t");
  const touches = [
    ...touching(operands.slice(0, -1), others),
    ...touching([...operands.slice(-1), ...values.map(({ value }) => value)], last),
    ...mentioned(long),
  ];
  return { effect: "runs", reason: "it changes files", onlyChangesFiles: true, touches };
}

function judgeInPlace(args: Arg[]): Finding {
  const { operands, values } = split(args, "ef");
  const files = operands.slice(values.length > 0 ? 0 : 1);
  const trigger = findOption(args, "-i --in-place", "e");
  // `sed -i` renames a new file over the old one, so it counts as a removal.
  return {
    effect: "runs",
    reason: "it changes files",
    trigger,
    touches: [...touching(files, "remove"), ...touching(files, "read")],
  };
}
