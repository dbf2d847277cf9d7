// Takes a shell command apart, and finds what each part may do and which paths it names.

import { isAbsolute, resolve } from "node:path";
import {
  type Command,
  type For,
  forEachChild,
  type ParsedScript,
  parse,
  type Redirection,
  type SyntaxNode,
  type TestExpression,
  type Word,
} from "unbash";
import { isFolder } from "../../platform/disk.ts";
import { type Arg, type Finding, opaque, type Part, reads, seemingToRead, touching } from "./finding.ts";
import { type Context, judgeAssignment, judgeInvocation } from "./invocation.ts";
import { expand, type Scope } from "./words.ts";

const MAX_CHARACTERS = 100_000;
const MAX_STEPS = 5000;
const MAX_NAMES = 20_000;
const MAX_ROUNDS = 200;
const MAX_FOLDERS = 8;

export interface Surroundings {
  cwd: string;
  env: Record<string, string | undefined>;
  isShadowed(program: string): boolean;
  /**
   * Whether git may read in this absolute folder without consent. A repository's settings can make git run programs.
   */
  isTrustedForGit(folder: string): boolean;
}

/** The directories that the shell may be in after a command: `ok` if it succeeded, and `any` whatever happened. */
interface After {
  ok: string[];
  any: string[];
}

class TooComplex extends Error {}

const union = (a: string[], b: string[]) => [...new Set([...a, ...b])];
/** Describes syntax that hides what is read, but does nothing itself. The commands inside it are judged on their own. */
const unclear = (reason: string) => seemingToRead(opaque([], reason));
const sameFolders = ({ folders }: Scope): After => ({ ok: folders, any: folders });

export function analyse(command: string, surroundings: Surroundings): Part[] {
  const { HOME, TMPDIR } = surroundings.env;
  const variables = new Map(Object.entries({ "?": "0", ...(HOME && { HOME }), ...(TMPDIR && { TMPDIR }) }));
  const walk = new Walk(surroundings);
  try {
    if (command.length > MAX_CHARACTERS || command.includes("\0")) throw new TooComplex();
    walk.script(parse(command), command, { folders: [surroundings.cwd], variables, budget: { names: MAX_NAMES } });
    return walk.parts;
  } catch (error) {
    if (!(error instanceof TooComplex || error instanceof RangeError)) throw error;
    return [{ text: command, effect: "unparsable", reason: "it is too long or too complex to check", touches: [] }];
  }
}

class Walk {
  readonly parts: Part[] = [];
  readonly #surroundings: Surroundings;
  #source = "";
  #steps = 0;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  script(script: ParsedScript, source: string, scope: Scope): void {
    const outer = this.#source;
    this.#source = source;
    const [error] = script.errors ?? [];
    if (error)
      this.#add(script, scope, { effect: "unparsable", reason: `it cannot be parsed: ${error.message}`, touches: [] });
    else this.#list(script.commands, scope);
    this.#source = outer;
  }

  /**
   * Adds a part, with its paths made absolute. `..` is left in, because after a symlink it cannot be simplified away.
   */
  #add({ pos, end }: SyntaxNode, { folders }: Scope, finding: Finding): void {
    const touches = finding.touches.flatMap(({ path, access }) =>
      isAbsolute(path) ? { path, access } : folders.map((folder) => ({ path: `${folder}/${path}`, access })),
    );
    this.parts.push({ ...finding, touches, text: this.#source.slice(pos, end) });
  }

  #list(nodes: readonly SyntaxNode[], scope: Scope): After {
    return nodes.reduce((after, node) => this.#node(node, { ...scope, folders: after.any }), sameFolders(scope));
  }

  #node(node: SyntaxNode, scope: Scope): After {
    if (++this.#steps > MAX_STEPS || scope.folders.length > MAX_FOLDERS) throw new TooComplex();
    switch (node.type) {
      case "Command":
        return this.#command(node, scope);
      case "Statement": {
        const after = this.#node(node.command, scope);
        return node.background ? sameFolders(scope) : after;
      }
      case "CompoundList":
        return this.#list(node.commands, scope);
      case "BraceGroup":
        return this.#node(node.body, scope);
      case "Subshell":
        this.#node(node.body, scope);
        return sameFolders(scope);
      case "Redirected":
        for (const redirection of node.redirects) this.#redirection(redirection, scope);
        return this.#node(node.command, scope);
      case "Pipeline": {
        const [only, ...more] = node.commands.map((command) => this.#node(command, scope));
        return only && more.length === 0 ? { ok: only.any, any: only.any } : sameFolders(scope);
      }
      case "AndOr":
        return node.commands.reduce((before, command, index) => {
          const operator = node.operators[index - 1];
          const { ok, any } = this.#node(command, { ...scope, folders: operator === "&&" ? before.ok : before.any });
          if (!operator) return { ok, any };
          return { ok: operator === "||" ? union(before.ok, ok) : ok, any: union(before.any, any) };
        }, sameFolders(scope));
      case "If": {
        const branches = [
          node.clause,
          node.then,
          ...node.elif.flatMap(({ clause, then }) => [clause, then]),
          node.else,
        ];
        const folders = branches.reduce(
          (all, branch) => (branch ? union(all, this.#node(branch, { ...scope, folders: all }).any) : all),
          scope.folders,
        );
        return { ok: folders, any: folders };
      }
      case "For":
        this.#loop(node, scope);
        return sameFolders(scope);
      case "TestCommand":
        this.#test(node.expression, scope);
        return sameFolders(scope);
      default:
        return this.#unknown(node, scope);
    }
  }

  #test(test: TestExpression, scope: Scope): void {
    if (test.type === "TestLogical") {
      for (const operand of test.operands) this.#test(operand, scope);
    } else if (test.type === "TestNot") {
      this.#test(test.operand, scope);
    } else if (test.type === "TestUnary" && /^-[defLnrswxz]$/.test(test.operator)) {
      const args = this.#word(test.operand, scope);
      this.#add(test, scope, args[0]?.unknown ? unclear("it cannot be looked into") : reads(touching(args, "read")));
    } else {
      this.#unknown(test, scope);
    }
  }

  /** Marks a node as opaque, but still walks its nested commands for the paths that they name. */
  #unknown(node: SyntaxNode, scope: Scope): After {
    this.#add(node, scope, unclear("it cannot be looked into"));
    this.#nested(node, scope);
    return sameFolders(scope);
  }

  #nested(node: SyntaxNode, scope: Scope): void {
    forEachChild(node, (child) => {
      if (child.type === "Script") this.script(child, child.source ?? this.#source, scope);
      else if (child.type === "Statement") this.#node(child, scope);
      else this.#nested(child, scope);
    });
  }

  #loop(node: For, scope: Scope): void {
    const name = node.name.text;
    const args = node.wordlist?.flatMap((word) => this.#word(word, scope));
    // The loop's variable must be new: reusing an outer loop's or the environment's would affect other commands.
    const isOwn = /^[a-z][a-z\d_]*$/.test(name) && !scope.variables.has(name) && !(name in this.#surroundings.env);
    const values = args?.flatMap(({ text, matches }) => matches ?? text) ?? [];
    if (!args || !isOwn || args.some(({ unknown }) => unknown) || values.length > MAX_ROUNDS) {
      this.#add(node, scope, unclear("what it loops over cannot be checked beforehand"));
      this.#node(node.body, scope);
      return;
    }
    this.#add(
      node,
      scope,
      reads(
        touching(
          args.filter(({ matches }) => matches),
          "read",
        ),
      ),
    );
    for (const value of values.length > 0 ? values : [""]) {
      const { any } = this.#node(node.body, { ...scope, variables: new Map(scope.variables).set(name, value) });
      if (any.join() !== scope.folders.join()) this.#add(node, scope, unclear("it changes directory in a loop"));
    }
  }

  #word(word: Word, scope: Scope): Arg[] {
    const { args, doubt } = expand(word, scope);
    if (doubt) this.#add(word, scope, unclear(doubt));
    this.#nested(word, scope);
    return args;
  }

  #redirection(node: Redirection, scope: Scope): void {
    if (node.descriptor?.type === "FileDescriptorVariable") this.#add(node, scope, opaque([], "it assigns a variable"));
    if (node.type === "HereDoc") {
      const { parts, pos, end } = node.body;
      if (parts) this.#word({ pos, end, type: "Word", text: "", value: "", parts }, scope);
      return;
    }
    const args = node.target ? this.#word(node.target, scope) : [];
    const isCopy = node.type === "Redirect" && node.operator.endsWith("&") && /^(\d+-?|-)$/.test(args[0]?.text ?? "");
    if (node.type === "HereString" || isCopy) return;
    if (args.length !== 1 || args[0]?.unknown)
      this.#add(node, scope, seemingToRead(opaque([], "its target is known only when it runs"), node.operator === "<"));
    else if (node.operator === "<") this.#add(node, scope, reads(touching(args, "read")));
    else this.#add(node, scope, { effect: "writes", reason: "it writes a file", touches: touching(args, "write") });
  }

  #command(node: Command, scope: Scope): After {
    const words: Arg[] = [];
    for (const item of [...node.prefix, ...(node.name ? [node.name] : []), ...node.suffix]) {
      if (item.type === "Word") words.push(...this.#word(item, scope));
      else if (item.type !== "Assignment") this.#redirection(item, scope);
      else {
        const finding = judgeAssignment(item.text);
        if (finding) this.#add(item, scope, finding);
        this.#nested(item, scope);
      }
    }
    const moved = words[0]?.text === "cd" ? this.#destinations(words.slice(1), scope) : undefined;
    if (moved) {
      this.#add(node, scope, reads(moved.map((path) => ({ path, access: "read" }))));
      return {
        ok: moved,
        any: node.redirects.length === 0 && moved.every(isFolder) ? moved : union(scope.folders, moved),
      };
    }
    for (const finding of judgeInvocation(words, this.#context(scope))) this.#add(node, scope, finding);
    return sameFolders(scope);
  }

  #destinations(args: Arg[], { folders }: Scope): string[] | undefined {
    const { HOME, CDPATH } = this.#surroundings.env;
    const [{ text, matches, unknown } = { text: HOME ?? "" }, ...more] = args;
    const isSearched = CDPATH && !/^\.{0,2}(\/|$)/.test(text);
    if (!text || text.startsWith("-") || matches || unknown || more.length > 0 || isSearched) return undefined;
    // bash resolves `..` textually if that folder exists, and otherwise follows symlinks.
    return folders.flatMap((folder) => {
      const byName = resolve(folder, text);
      return isFolder(byName) || !text.includes("..")
        ? byName
        : [byName, isAbsolute(text) ? text : `${folder}/${text}`];
    });
  }

  #context(scope: Scope): Context {
    const { isShadowed, isTrustedForGit } = this.#surroundings;
    // A nested shell does not inherit loop variables, which are the lower-case ones.
    const variables = new Map([...scope.variables].filter(([name]) => !/^[a-z]/.test(name)));
    return {
      isShadowed,
      isTrustedForGit: (folder) => scope.folders.every((from) => isTrustedForGit(resolve(from, folder))),
      script: (source) => this.script(parse(source), source, { ...scope, variables }),
      apart: (words) => {
        const start = this.parts.length;
        return [...judgeInvocation(words, this.#context(scope)), ...this.parts.splice(start)];
      },
    };
  }
}
