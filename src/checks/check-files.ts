// Recognises the files on which a check's verdict depends: tests, the test runner's settings and the check's scripts.
import { readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { orNothing } from "../platform/disk.ts";
import { relativeTo } from "../platform/paths.ts";
import { PROJECT_FILE } from "../platform/project-file.ts";

const TEST_FOLDER = /(^|\/)(tests?|specs?|e2e|testdata|__(tests|snapshots|mocks)__)\//i;
const TEST_NAME = /^(tests?[._-]|conftest\.py$)|[._-](tests?|spec)\.[^/]+$|[a-z](Tests?|Spec)\.\w+$|\.snap$/;
const RUNNER_SETTINGS =
  /^((vitest|jest|playwright|cypress)\.config\.|\.mocharc|\.rspec$|(pytest|tox)\.ini$|phpunit\.xml)/;

/** The files from which a program learns what to run. */
const RECIPES: [program: RegExp, files: string[]][] = [
  [/^(npm|pnpm|yarn|bun)$/, ["package.json"]],
  [/^make$/, ["Makefile", "makefile", "GNUmakefile"]],
  [/^just$/, ["justfile", "Justfile"]],
  [/^(pytest|tox|nox)$/, ["pyproject.toml", "setup.cfg", "noxfile.py"]],
  [/^cargo$/, ["Cargo.toml"]],
  [/^(mvn|gradle)w?$/, ["pom.xml", "build.gradle", "build.gradle.kts"]],
  [/^rake$/, ["Rakefile"]],
];

/** The first operand of one of these programs is code that it runs. */
const INTERPRETER = /^(\.|source|(ba|z|da)?sh|node|deno|bun|tsx|python[\d.]*|ruby|perl|php|lua|env|exec|time|npx)$/;
const SETTINGS_FLAG = /^(-f|-c|--config|--file)$/;

/** Lists the words of a shell command that may name its own code or settings. Its other operands are what it checks. */
function ownWordsOf(command: string): string[] {
  return command.split(/[;&|()\n]/).flatMap((part) => {
    const words = (part.match(/"[^"]*"|'[^']*'|[^\s=]+=\S*|\S+/g) ?? [])
      .flatMap((word) => (/^--\w+=/.test(word) ? word.split("=") : /^\w+=/.test(word) ? [] : word))
      .map((word) => word.replace(/^(["'])(.*)\1$/, "$2"));
    const operands = words.filter((word) => !word.startsWith("-"));
    const run = operands.filter((_, at) => at === 0 || INTERPRETER.test(basename(operands[at - 1] ?? "")));
    return [...run, ...words.filter((_, at) => SETTINGS_FLAG.test(words[at - 1] ?? ""))];
  });
}

/** Returns the commands of the package scripts that `command` names, and of those that they name. */
function packageScriptsOf(command: string, cwd: string): string[] {
  const scripts = Object(orNothing(() => JSON.parse(readFileSync(join(cwd, "package.json"), "utf8")).scripts));
  const commands = new Set([command]);
  for (const each of commands)
    for (const word of /\b(npm|pnpm|yarn|bun)\b/.test(each) ? each.split(/[\s;&|]+/) : [])
      if (typeof scripts[word] === "string") commands.add(scripts[word]);
  return [...commands];
}

/** Returns a test of whether an absolute path is a test in the project `root`, or a file of the check that runs in `cwd`. */
export function checkFilesOf(command: string, cwd: string, root: string): (path: string) => boolean {
  const words = packageScriptsOf(command, cwd).flatMap(ownWordsOf);
  const recipes = RECIPES.flatMap(([program, files]) =>
    words.some((word) => program.test(basename(word))) ? files : [],
  );
  const own = new Set([join(root, PROJECT_FILE), ...[...words, ...recipes].map((word) => resolve(cwd, word))]);
  return (path) =>
    own.has(path) ||
    TEST_FOLDER.test(relativeTo(root, path)) ||
    [TEST_NAME, RUNNER_SETTINGS].some((pattern) => pattern.test(basename(path)));
}
