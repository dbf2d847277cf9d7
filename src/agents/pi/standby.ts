// Describes how a pi is loaded before any session needs it, and how it is then given one. Loading is most of pi's start.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { orNothing } from "../../platform/disk.ts";
import { OWNER_VARIABLE } from "../../platform/end-processes.ts";
import { runtimeFile } from "../../platform/install.ts";
import { toLine } from "../../platform/json-lines.ts";
import { overwriteVariable } from "../../platform/procfs.ts";
import type { ProcessOptions, Standby } from "../process.ts";
import { type PiProgram, sessionCommand } from "./program.ts";

/** These variables differ between the sessions of one client, and neither Node nor pi reads them while it loads. */
const SET_LATER = /^(AWB_.*|PWD|OLDPWD|SHLVL|_)$/;
/** This stands where the session's id will be written, and so has to be at least as long. */
const NO_OWNER = "standby".padEnd(64, "-");

/** What a waiting pi is sent as the first line of its input. A null removes a variable. */
export interface Assignment {
  args: string[];
  cwd: string;
  env: Record<string, string | null>;
}

/** Returns the standby that could run pi with these arguments. Only a pi that npm installed can be one. */
export function standbyFor(program: PiProgram, args: string[], { cwd, env }: ProcessOptions): Standby | undefined {
  const script = orNothing(() => realpathSync(program.prefix.at(-1) ?? program.command));
  if (!script?.endsWith("/pi-coding-agent/dist/bundle/cli.js") || !existsSync(join(dirname(script), "index.js")))
    return undefined;
  const variables = Object.entries(env);
  const later = Object.fromEntries(variables.filter(([name]) => SET_LATER.test(name)));
  const assignment: Assignment = { args, cwd, env: { ...later, NODE_OPTIONS: env.NODE_OPTIONS ?? null } };
  return {
    words: sessionCommand(program),
    env: {
      ...Object.fromEntries(variables.filter(([name]) => !SET_LATER.test(name))),
      NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --import=${pathToFileURL(runtimeFile("pi-standby.mjs"))}`,
      [OWNER_VARIABLE]: NO_OWNER,
    },
    assign({ pid, stdin }) {
      // After a crash, the next daemon finds a session's processes by this variable as /proc shows it.
      if (!pid || !overwriteVariable(pid, OWNER_VARIABLE, env[OWNER_VARIABLE] ?? "")) return false;
      stdin.write(toLine(assignment));
      return true;
    },
  };
}
