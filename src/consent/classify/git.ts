// Judges a git command.
import { type Arg, type Finding, mentioned, onlyReads, opaque, reads, runs, touching } from "./finding.ts";
import { findOption, judgeReader, split } from "./options.ts";

const READING = new Set(
  `blame cat-file check-attr check-ignore cherry count-objects describe diff diff-files diff-index diff-tree for-each-ref grep
  log ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show show-ref status version`.split(
    /\s+/,
  ),
);
/** These git commands read only from the repository, whatever arguments they are given. */
const HISTORY = /^(log|show|shortlog|rev-list)$/;
const ACTING_OPTIONS = "-O --output --ext-diff --textconv --filters --open-files-in-pager --help --show-signature";
const HARMLESS_GLOBALS = new Set(["--no-pager", "-P", "--no-optional-locks", "--literal-pathspecs"]);
const LISTING_OPTION =
  /^(-[alrv]+|-n\d*|--(all|remotes|verbose|list|show-current|no-color|(no-)?(merged|contains)|points-at|(sort|format|color)=.*))$/s;

/** The git commands that are read-only in some forms, each with a test for those forms. */
const FORMS: Record<string, (words: string[]) => boolean> = {
  branch: lists,
  tag: (words) => lists(words) && !words.some((word) => /^-\w*[av]/.test(word)),
  remote: (words) => words.every((word) => word === "-v" || word === "--verbose") || words[0] === "get-url",
  stash: ([form]) => form === "list" || form === "show",
  worktree: ([form]) => form === "list",
  reflog: ([form]) => form === undefined || form === "show" || /^-n?\d*$/.test(form),
  config: (words) =>
    words.length === 1 + Number(words[0] === "--get") && /^(user|core|remote|branch|init)\./.test(words.at(-1) ?? ""),
};

function lists(words: string[]): boolean {
  const options = words.filter((word) => word.startsWith("-"));
  const takesNames = options.some((option) => /^(-l|--list|--(no-)?(merged|contains)|--points-at)$/.test(option));
  return options.every((option) => LISTING_OPTION.test(option)) && (takesNames || options.length === words.length);
}

function changesSettings(command: string, args: Arg[]): boolean {
  if (command === "config") return !findOption(args, "-l --list --get --get-all --get-regexp");
  if (command === "remote") return /^(add|remove|rm|rename|set-url|set-branches)$/.test(args[0]?.text ?? "");
  if (command === "submodule")
    return /^(add|init|deinit|sync|set-url)$/.test(args[0]?.text ?? "") || Boolean(findOption(args, "--init"));
  return false;
}

/** Judges git's arguments. `isTrusted` says whether git may read in a folder, whose settings could run programs. */
export function judgeGit(words: Arg[], isTrusted: (folder: string) => boolean): Finding {
  const rest = [...words];
  let folder = ".";
  while (rest[0]?.text.startsWith("-") && rest[0].text !== "--version") {
    const option = rest.shift()?.text ?? "";
    const value = option === "-C" ? rest.shift() : undefined;
    if (value && !value.matches) folder = value.text.startsWith("/") ? value.text : `${folder}/${value.text}`;
    else if (!HARMLESS_GLOBALS.has(option))
      return {
        ...opaque(words, `${option} can make git run other programs`),
        seemsToRead:
          option === "-c" &&
          /^(color\.|core\.quotepath=|core\.pager=cat$)/i.test(rest[0]?.text ?? "") &&
          onlyReads(judgeGit(rest.slice(1), isTrusted)),
        git: { command: "", words: [], changesSettings: false },
      };
  }
  const [{ text: command, matches } = { text: "--version" }, ...args] = rest;
  const within = (finding: Finding): Finding => ({
    ...finding,
    touches: [
      ...touching([{ text: folder }], finding.effect === "reads" ? "read" : "write"),
      ...finding.touches.map((touch) => ({
        ...touch,
        path: touch.path.startsWith("/") ? touch.path : `${folder}/${touch.path}`,
      })),
    ],
  });

  const form = Object.hasOwn(FORMS, command) ? FORMS[command] : undefined;
  if (!matches && (READING.has(command) || command === "--version" || form?.(args.map(({ text }) => text)))) {
    const acting = findOption(
      args.filter(({ text }) => text !== "--text"),
      ACTING_OPTIONS,
      "SGL",
    );
    if (acting) return within(runs(args, `${acting.text} makes it write or execute`, acting));
    if (!isTrusted(folder)) return within(runs(args, "with no sandbox, that folder's git settings could run programs"));
    if (command === "grep") return within(judgeReader({ values: "ABCem", files: "f", script: "-e -f" }, args));
    return within(reads(HISTORY.test(command) ? [] : mentioned(args, "read")));
  }
  const { operands, long } = split(args, "m");
  const runner = findOption(long, "--exec --upload-pack --receive-pack");
  if (runner)
    return within({
      ...opaque(args, `${runner.text} makes git run another program`),
      git: { command, words: args.map(({ text }) => text), changesSettings: false },
    });
  return within({
    ...runs([...operands, ...long], "it may change the repository"),
    git: { command, words: args.map(({ text }) => text), changesSettings: changesSettings(command, args) },
  });
}
