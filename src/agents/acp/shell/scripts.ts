// Writes the scripts that stand in for an agent's shell, into a folder that no sandboxed command can see.
//
// Until the FIFO `calls` exists, a stand-in only runs the real program. From then on it leaves its arguments in
// PID.words and its folder in PID.cwd, names its pid on `calls`, and waits on the FIFO PID.wait. The daemon answers
// with a script, PID.sh. They are shell scripts because starting Node would take longer than the sandbox does.
import { mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { shellQuoted } from "../../../platform/quoting.ts";

const UNREACHABLE =
  "The workbench could not put this command in its sandbox, so it did not run. A sandbox of the agent's own may be in the way.";

/** The folder of the stand-ins. An agent that looks for its shell on PATH gets this folder in front. */
export const binOf = (folder: string): string => join(folder, "bin");
export const callsOf = (folder: string): string => join(folder, "calls");

export function writeScript(path: string, ...lines: string[]): string {
  writeFileSync(path, `#!/bin/sh\n${lines.join("\n")}\n`, { mode: 0o700 });
  return path;
}

/** Writes a stand-in of the same name as `program`, and returns its path. */
export function writeStandIn(folder: string, program: string): string {
  const [bin, real] = [shellQuoted([binOf(folder)]), shellQuoted([program])];
  mkdirSync(binOf(folder), { recursive: true });
  return writeScript(
    join(binOf(folder), basename(program)),
    // What a command starts in its turn gets the real program. A script that launches the agent must keep the PATH.
    `[ "$1" != -c ] || PATH=\${PATH#${bin}:}`,
    `[ "$SHELL" != "$0" ] || SHELL=${real}`,
    `[ -p ${shellQuoted([callsOf(folder)])} ] || exec ${real} "$@"`,
    `printf '%s\\0' ${real} "$@" >${shellQuoted([folder])}/$$.words && . ${shellQuoted([join(folder, "ask")])}`,
    "exit 126",
  );
}

/** Returns the script that a shell of the agent's own choice can source, to hand itself over as a stand-in does. */
export const handoverOf = (folder: string): string => join(folder, "enter");

/** Writes the scripts that are needed only once the stand-ins ask the daemon. */
export function writeAskingScripts(folder: string): void {
  const [own, ask] = [`${shellQuoted([folder])}/$$`, join(folder, "ask")];
  const fail = `echo ${shellQuoted([UNREACHABLE])} >&2; exit 126`;
  writeScript(
    ask,
    `printf %s "$PWD" >${own}.cwd && command -p mkfifo ${own}.wait &&`,
    `  { echo $$ >${shellQuoted([callsOf(folder)])} && read -r awb_line <&9; } 9<>${own}.wait && . ${own}.sh`,
    fail,
  );
  writeScript(handoverOf(folder), `command -p cat /proc/$$/cmdline >|${own}.words && exec ${shellQuoted([ask])}`, fail);
}
