// Parses, matches and suggests command patterns. A pattern is a command's first words, with a final `*` for any more.
import { parse } from "unbash";
import { shellQuoted } from "../../platform/quoting.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Part } from "./finding.ts";

/** These programs get a narrow pattern, because other arguments could make them do something entirely different. */
const EXACT =
  /^(.*\/)?((ba|da|z|k|fi)?sh|node|deno|python[\d.]*|perl|ruby|php|lua|n?vim|env|rm|rmdir|mv|dd|chmod|chown|kill|pkill|ssh|curl|wget)$/;
/** After one of these subcommands, the next word names what is really run. */
const RUNS_NEXT_WORD = /^(run|run-script|exec|x|dlx|-m|compose|stash|remote|submodule|worktree)$/;

interface Pattern {
  words: string[];
  open: boolean;
}

function parsed(pattern: string): Pattern {
  const { commands, errors } = parse(pattern);
  const command = commands.length === 1 && !errors ? commands[0]?.command : undefined;
  const words = command?.type === "Command" && command.prefix.length === 0 ? [command.name, ...command.suffix] : [];
  const open = words.length > 1 && words.at(-1)?.type === "Word" && pattern.trimEnd().endsWith(" *");
  const values = (open ? words.slice(0, -1) : words).map((word) =>
    word?.type === "Word" && (word.parts ?? []).every(({ type }) => /^(Literal|SingleQuoted|DoubleQuoted)$/.test(type))
      ? word.value
      : undefined,
  );
  if (values.length === 0 || values.includes(undefined)) {
    throw new Refusal(
      `"${pattern}" is not a command pattern. Write one command, with * only as its last word: npm test *`,
    );
  }
  return { words: values as string[], open };
}

function written({ words, open }: Pattern): string {
  return shellQuoted(words) + (open ? " *" : "");
}

/** Returns a pattern in its canonical form. It throws if the text is not a command pattern. */
export function normalPattern(pattern: string): string {
  return written(parsed(pattern));
}

export function fits(pattern: string, { effect, args, trigger }: Part): boolean {
  if (effect !== "runs" || !args) return false;
  const { words, open } = parsed(pattern);
  if (trigger && args.indexOf(trigger) >= words.length) return false;
  return (open || args.length === words.length) && words.every((word, at) => word === args[at]?.text);
}

/** Suggests the pattern that a lasting answer would store: wide enough to be useful, and close to what the user saw. */
export function patternFor({ effect, args, trigger }: Part): string | undefined {
  if (effect !== "runs" || !args) return undefined;
  const words = args.map(({ text }) => text);
  const [program = "", second = "", third = ""] = words;
  const isName = (word: string) => /^[a-z][\w:-]*$/i.test(word);
  if (trigger) return written({ words, open: false });
  if (RUNS_NEXT_WORD.test(second) && EXACT.test(third)) return written({ words, open: false });
  if ((RUNS_NEXT_WORD.test(second) || /^(gh|glab|aws|gcloud|kubectl)$/.test(program)) && /^[\w@.]/.test(third))
    return written({ words: words.slice(0, 3), open: true });
  if (EXACT.test(program)) {
    const runsScript =
      /sh$|node|python|perl|ruby|php|lua/.test(program) && /^[\w./][^\s]*\.\w+$/.test(second) && program !== "ssh";
    return written(runsScript ? { words: words.slice(0, 2), open: true } : { words, open: false });
  }
  if (/^(mkdir|touch|cp)$/.test(program)) return written({ words: [program], open: true });
  if (isName(second) && !RUNS_NEXT_WORD.test(second) && program !== "gh")
    return written({ words: [program, second], open: true });
  // A leading option may stand ahead of a subcommand, which `program *` would allow along with all others.
  const isWide = /^(git|npm|npx|pnpm|yarn|bun|bunx|cargo|go|make|docker|uv|uvx|pip3?|gh|kubectl)$/.test(program);
  return written(isWide ? { words, open: false } : { words: [program], open: true });
}
