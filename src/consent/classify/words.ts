// Expands a word as bash would, as far as that can be done without running anything.
import type { ParsedScript, Word, WordPart } from "unbash";
import type { Arg } from "./finding.ts";
import { type Budget, matchesOf, WILDCARD } from "./globs.ts";

const MAX_ALTERNATIVES = 64;

export interface Scope {
  /** Every directory that the shell may be in. */
  folders: string[];
  variables: ReadonlyMap<string, string>;
  budget: Budget;
}

/** Expands one word. `doubt` says why the word is unsafe even as an argument that is only printed. */
export function expand(word: Word, { folders, variables, budget }: Scope): { args: Arg[]; doubt?: string } {
  const unknown = (doubt?: string) => ({ args: [{ text: word.text, unknown: true }], doubt });
  const { pos, end } = word;
  const parts: readonly WordPart[] = word.parts ?? [{ type: "Literal", pos, end, text: word.text, value: word.value }];
  let isOutput = false;

  function valuesOf(part: WordPart, quoted: boolean): string[] | undefined {
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
      case "AnsiCQuoted":
        return /\0/.test(part.value) || (part.type === "AnsiCQuoted" && /\\[^nt\\']/.test(part.text))
          ? undefined
          : [part.value];
      case "Glob":
        return /[$`/]/.test(part.text) ? undefined : [WILDCARD];
      case "BraceExpansion":
        return /^\{[\w./+-]*(,[\w./+-]*)+\}$/.test(part.text) ? part.text.slice(1, -1).split(",") : undefined;
      case "DoubleQuoted":
        return joined(part.parts, true);
      case "SimpleExpansion":
      case "ParameterExpansion": {
        const name = /^\$\{?(\w+|\?)\}?$/.exec(part.text)?.[1];
        const value = name === "PWD" && folders.length === 1 ? folders[0] : variables.get(name ?? "");
        return value === undefined || (!quoted && /^$|[\s*?[(\\]/.test(value)) ? undefined : [value];
      }
      case "CommandExpansion": {
        const text = quoted ? quotedDocument(part.script) : undefined;
        isOutput ||= text === undefined;
        return [text ?? ""];
      }
      case "ProcessSubstitution":
        return ["/dev/fd/63"];
      case "ArithmeticExpansion":
        // A variable in arithmetic is itself evaluated and may run a command, so only numbers and operators pass.
        isOutput = true;
        return /^\$\(\([\d\s+*/%()-]*\)\)$/.test(part.text) ? [""] : undefined;
      default:
        return undefined;
    }
  }

  function joined(pieces: readonly WordPart[], quoted: boolean): string[] | undefined {
    let all = [""];
    for (const piece of pieces) {
      const values = valuesOf(piece, quoted);
      if (!values || all.length * values.length > MAX_ALTERNATIVES) return undefined;
      all = all.flatMap((start) => values.map((value) => start + value));
    }
    return all;
  }

  let texts = joined(parts, false);
  if (!texts) return unknown("its value is known only when it runs");
  // bash expands braces first, so that `$a{b,c}` names other variables and `{~,a}` the home directory.
  const hasBraces = parts.some(({ type }) => type === "BraceExpansion");
  if (hasBraces && /[$~]/.test(word.text)) return unknown("its value is known only when it runs");
  if (isOutput) return unknown();
  if (word.text.startsWith("~")) {
    const home = variables.get("HOME");
    if (!home || !/^~(\/|$)/.test(word.text)) return unknown("its value is known only when it runs");
    texts = texts.map((text) => home + text.slice(1));
  }

  const args: Arg[] = [];
  for (const text of texts) {
    // bash drops an empty alternative altogether, which would shift the other arguments.
    if (text === "" && hasBraces) return unknown();
    const found = text.includes(WILDCARD) ? folders.map((folder) => matchesOf(text, folder, budget)) : [];
    if (found.includes(undefined)) return unknown("it matches too many files to check");
    const matches = found.flatMap((each) => each ?? []);
    const literal =
      text.includes(WILDCARD) && texts.length === 1 && !/[$~]/.test(word.text)
        ? word.value
        : text.replaceAll(WILDCARD, "*");
    if (!literal.startsWith("-") && matches.some((match) => match.startsWith("-")))
      return unknown("it matches a file whose name would be taken for an option");
    args.push({ text: literal, matches: matches.length > 0 ? [...matches, literal] : undefined });
  }
  return { args };
}

/** Returns the text of `$(cat <<'END' … END)`, which is how models like to pass a commit message. */
function quotedDocument(script: ParsedScript | undefined): string | undefined {
  const command = script?.commands.length === 1 ? script.commands[0]?.command : undefined;
  if (command?.type !== "Command" || command.name?.text !== "cat" || command.prefix.length > 0) return undefined;
  const [only, ...more] = command.suffix;
  const isPlain = only?.type === "HereDoc" && only.operator === "<<" && !only.descriptor && only.delimiter?.quoted;
  return isPlain && more.length === 0 ? only.body.text.replace(/\n+$/, "") : undefined;
}
