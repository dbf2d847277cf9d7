// The terms in which a shell command is judged.

/** One word after expansion. */
export interface Arg {
  text: string;
  /** For a glob: at least the files that it stands for. */
  matches?: string[];
  /** Known only once the command runs. */
  unknown?: boolean;
}

export interface Touch {
  path: string;
  /** `remove` acts on the name itself, not on where a link leads. `unknown` is a word that merely looks like a path.
   * `compare` also follows the links in a folder. */
  access: "read" | "compare" | "write" | "remove" | "unknown";
}

export interface Finding {
  /** What `runs` is spelt out, so a pattern can allow it. What is `opaque` is not. `writes` is a redirection. */
  effect: "reads" | "runs" | "writes" | "opaque" | "unparsable";
  /** Why it is not read-only. */
  reason?: string;
  touches: Touch[];
  /** The word that makes a reading program act. A pattern has to name it. */
  trigger?: Arg;
  /** For a git command that may change the repository. Its folder is the first of the touches. */
  git?: { command: string; words: string[]; changesSettings: boolean };
}

/** A simple command, a redirection, or a piece that cannot be seen through. Its paths are absolute. */
export interface Part extends Finding {
  text: string;
  /** For what `runs`: the program and its arguments, without wrappers. */
  args?: Arg[];
}

export function touching(args: Arg[], access: Touch["access"]): Touch[] {
  return args.flatMap(({ text, matches = [text], unknown }) =>
    unknown || !text ? [] : matches.map((path) => ({ path, access })),
  );
}

/** Whatever might be a path among `args`, option values included. */
export function mentioned(args: Arg[], access: Touch["access"] = "unknown"): Touch[] {
  const valueIn = (text: string) => text.replace(/^(?:[\w-]+=|-[A-Za-z]+(?=[/.~])|-.*|@)/s, "");
  return touching(
    args.flatMap((arg) => (arg.matches ? arg : [arg, { ...arg, text: valueIn(arg.text) }])),
    access,
  );
}

export function reads(touches: Touch[] = []): Finding {
  return { effect: "reads", touches };
}

export function runs(args: Arg[], reason: string, trigger?: Arg): Finding {
  return { effect: "runs", reason, trigger, touches: mentioned(args) };
}

export function opaque(args: Arg[], reason: string): Finding {
  return { effect: "opaque", reason, touches: mentioned(args) };
}
