// Defines the types in which a shell command is judged.

/** One word after expansion. */
export interface Arg {
  text: string;
  /** For a glob, the files that it matches. The list may have too many, but never too few. */
  matches?: string[];
  /** True when the word's value is known only once the command runs. */
  unknown?: boolean;
}

export interface Touch {
  path: string;
  /**
   * What is done to the path. `remove` acts on the name itself, not on a symlink's target. `compare` also follows the
   * symlinks in a folder. `unknown` is for a word that merely looks like a path.
   */
  access: "read" | "compare" | "write" | "remove" | "unknown";
}

export interface Finding {
  /**
   * `runs` is a command that is fully spelt out, so a pattern can allow it. `opaque` is one that is not. `writes` is a
   * redirection to a file.
   */
  effect: "reads" | "runs" | "writes" | "opaque" | "unparsable";
  /** Says why the command is not read-only. */
  reason?: string;
  /** True when nothing suggests that the part writes, though that is not proven. Only a sandbox may rely on it. */
  seemsToRead?: boolean;
  touches: Touch[];
  /** True for a program such as `mkdir`, which starts no other and uses no network. */
  onlyChangesFiles?: boolean;
  /** The argument that makes a normally read-only program write or execute. A pattern must name it to allow it. */
  trigger?: Arg;
  /** Describes a git command that may change the repository. The first of `touches` is the folder that it runs in. */
  git?: { command: string; words: string[]; changesSettings: boolean };
}

/** One part of a command line: a simple command, a redirection or something opaque. Its paths are absolute. */
export interface Part extends Finding {
  text: string;
  /** The program and its arguments, without wrappers such as `env`. Patterns are matched against these. */
  args?: Arg[];
}

export function touching(args: Arg[], access: Touch["access"]): Touch[] {
  return args.flatMap(({ text, matches = [text], unknown }) =>
    unknown || !text ? [] : matches.map((path) => ({ path, access })),
  );
}

/** Returns a touch for every argument that might be a path, including the values of options. */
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

export function onlyReads({ effect, seemsToRead }: Finding): boolean {
  return effect === "reads" || Boolean(seemsToRead);
}

/** Marks a finding as one that a sandbox can settle, by holding the part to reading the project. */
export function seemingToRead(finding: Finding, seemsToRead = true): Finding {
  return { ...finding, seemsToRead };
}

export function opaque(args: Arg[], reason: string): Finding {
  return { effect: "opaque", reason, touches: mentioned(args) };
}
