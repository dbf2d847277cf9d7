// Describes how a pi is loaded before any session needs it, and how it is then given one. Loading is most of pi's start.
import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { orNothing, readAt } from "../../platform/disk.ts";
import { OWNER_VARIABLE } from "../../platform/end-processes.ts";
import { findProgram } from "../../platform/find-program.ts";
import { runtimeFile } from "../../platform/install.ts";
import { toLine } from "../../platform/json-lines.ts";
import { overwriteVariable } from "../../platform/procfs.ts";
import type { ProcessOptions, Standby } from "../process.ts";
import { type PiProgram, sessionCommand } from "./program.ts";

/** These variables differ between the sessions of one client, and neither Node nor pi reads them while it loads. */
const PER_SESSION_VARIABLES = /^(AWB_(?!UNOBSERVED).*|PWD|OLDPWD|SHLVL|_)$/;
/** Matches the options with which Node runs the user's code or a debugger first. Those belong to a session. */
const RUNS_OTHER_CODE = /(^|[\s"])(-r\b|--(require|import|inspect|(experimental[-_])?loader))/;
/** A standby's owner variable has this value until a session's id overwrites it in place, so it is at least as long as an id. */
const OWNER_PLACEHOLDER = "standby".padEnd(64, "-");

/** What a waiting pi is sent as the first line of its input. A null removes a variable. */
export interface Assignment {
  args: string[];
  cwd: string;
  env: Record<string, string | null>;
}

/**
 * Returns the words that start this pi with nothing running before it, if there are any. A version manager's shim, for
 * one, would choose its Node by a folder that a standby does not know yet.
 */
function directCommand(program: PiProgram, { cwd, env }: ProcessOptions): [string, ...string[]] | undefined {
  const script = orNothing(() => realpathSync(program.prefix.at(-1) ?? program.command));
  const hasModules = script?.endsWith("/pi-coding-agent/dist/bundle/cli.js") && existsSync(join(script, "../index.js"));
  if (!hasModules || RUNS_OTHER_CODE.test(env.NODE_OPTIONS ?? "")) return undefined;
  if (program.origin === "bundled") return sessionCommand(program);
  const path = (env.PATH ?? "").split(":").map((folder) => resolve(cwd, folder));
  const node = findProgram("node", path.join(":"));
  const isNodeItself = (file: string) =>
    /\/bin\/node(js)?$/.test(realpathSync(file)) && `${readAt(file, 0, 2)}` !== "#!";
  return node && orNothing(() => isNodeItself(node)) ? [node, program.command] : undefined;
}

/** Returns the standby that could run pi with these arguments, if this pi can be one. */
export function standbyFor(program: PiProgram, args: string[], { cwd, env }: ProcessOptions): Standby | undefined {
  const words = directCommand(program, { cwd, env });
  if (!words) return undefined;
  const variables = Object.entries(env);
  const perSession = Object.fromEntries(variables.filter(([name]) => PER_SESSION_VARIABLES.test(name)));
  const assignment: Assignment = { args, cwd, env: { ...perSession, NODE_OPTIONS: env.NODE_OPTIONS ?? null } };
  return {
    words,
    env: {
      ...Object.fromEntries(variables.filter(([name]) => !PER_SESSION_VARIABLES.test(name))),
      NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --import=${pathToFileURL(runtimeFile("pi-standby.mjs"))}`,
      [OWNER_VARIABLE]: OWNER_PLACEHOLDER,
    },
    assign({ pid, stdin }) {
      // After a crash, the next daemon finds a session's processes by this variable as /proc shows it.
      if (!pid || !overwriteVariable(pid, OWNER_VARIABLE, env[OWNER_VARIABLE] ?? "")) return false;
      stdin.write(toLine(assignment));
      return true;
    },
  };
}
