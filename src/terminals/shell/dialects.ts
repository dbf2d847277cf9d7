// Lists the shells that a worksheet can drive, and finds the one that the user wants.
import { basename, join } from "node:path";
import which from "which";
import { pathWithTools } from "../../platform/install.ts";
import { usableVersion } from "../../platform/program-version.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { ShellOptions } from "../../protocol/worksheet.ts";
import zshEnv from "./init/env.zsh";
import bashInit from "./init/init.bash";
import fishInit from "./init/init.fish";
import zshInit from "./init/init.zsh";

export interface Dialect {
  name: "bash" | "zsh" | "fish";
  minimum: string;
  /** The start-up files to write to the shell's private folder, by name. */
  files: Record<string, string>;
  start(folder: string, env: Record<string, string>): { args: string[]; env?: Record<string, string> };
}

const DIALECTS: Dialect[] = [
  {
    name: "bash",
    minimum: "5.1.0",
    files: { "init.bash": bashInit },
    start: (folder) => ({ args: ["--rcfile", join(folder, "init.bash"), "-i"] }),
  },
  {
    name: "zsh",
    minimum: "5.8.0",
    files: { ".zshenv": zshEnv, ".zshrc": zshInit },
    start: (folder, { ZDOTDIR = "" }) => ({ args: ["-i"], env: { ZDOTDIR: folder, AWB_ZDOTDIR: ZDOTDIR } }),
  },
  {
    name: "fish",
    minimum: "3.6.0",
    files: { "init.fish": fishInit },
    start: (folder) => ({
      args: ["--private", "--interactive", "--init-command", "source $AWB_FISH_INIT; set -e AWB_FISH_INIT"],
      env: { AWB_FISH_INIT: join(folder, "init.fish") },
    }),
  },
];

export interface FoundShell {
  file: string;
  dialect: Dialect;
}

const dialectOf = (program: string) => DIALECTS.find(({ name }) => basename(program).startsWith(name));

/** Finds the shell to run. If none is named and `$SHELL` is not one that we can drive, it is bash. */
export async function findShell({ shell, launch: { env } }: ShellOptions): Promise<FoundShell> {
  const wanted = shell ?? (env.SHELL && dialectOf(env.SHELL) ? env.SHELL : "bash");
  const remedy = "Install it, or name another in the option worksheet.shell.";
  const dialect = dialectOf(wanted);
  if (!dialect) throw new Refusal(`The worksheet runs fish, bash or zsh, and "${wanted}" is none of them.`);
  const file = await which(wanted, { path: pathWithTools(env), nothrow: true });
  if (!file) throw new Refusal(`The shell "${wanted}" was not found. ${remedy}`);
  if (!(await usableVersion(file, dialect.minimum, env))) {
    throw new Refusal(`${file} is not ${dialect.name} ${dialect.minimum} or later. ${remedy}`);
  }
  return { file, dialect };
}
