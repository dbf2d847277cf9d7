// Runs git, either as the user or isolated from their settings.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { Refusal } from "../protocol/errors.ts";
import { counted } from "../protocol/wording.ts";
import { endProcessesOf } from "./end-processes.ts";
import { pathWithTools } from "./install.ts";

/** An error quotes at most this many characters of what git or a hook printed. */
const MAX_COMPLAINT = 1000;
/** Marks the processes of one run of git, which its hooks inherit. */
const RUN_VARIABLE = "AWB_GIT_RUN";

export interface GitOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string | Buffer;
  signal?: AbortSignal;
  /** After this long, git is ended with its hooks and filters, and fails. */
  maxMinutes?: number;
}

/** Returns the environment for our own repositories, in which none of the user's settings or variables reach git. */
export function isolated(variables: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  return { PATH: pathWithTools(), LC_ALL: "C", GIT_CONFIG_NOSYSTEM: "1", ...variables };
}

/**
 * Returns the environment for the user's repository. `GIT_*` variables are dropped, as they may point at another one.
 */
export function asUser(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !name.startsWith("GIT_"));
  return { ...Object.fromEntries(kept), PATH: pathWithTools(env), GIT_OPTIONAL_LOCKS: "0" };
}

/** Runs git, and resolves with what it printed and its exit code, whether or not it failed. */
export async function runGit(
  args: string[],
  { input, maxMinutes: minutes, env, ...options }: GitOptions,
): Promise<{ output: Buffer; complaint: string; code: number | null }> {
  const run = randomUUID();
  const child = spawn("git", args, { ...options, env: minutes ? { ...env, [RUN_VARIABLE]: run } : env });
  let overdue = "";
  function stop(): void {
    overdue = `\nfatal: it was stopped after ${counted(minutes ?? 0, "minute")} (git.max_minutes). A hook may be waiting for something.`;
    void endProcessesOf(run, RUN_VARIABLE);
  }
  const timer = minutes && setTimeout(stop, minutes * 60_000);
  // A git that fails stops reading its input. That error is ignored, because the exit code reports the failure.
  child.stdin.on("error", () => {}).end(input);
  const [output, complaint, [code]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]).finally(() => clearTimeout(timer));
  return { output, complaint: code === 0 ? complaint : complaint + overdue, code };
}

/** Runs git and resolves with its standard output. A failure rejects with git's own reason. */
export async function git(args: string[], options: GitOptions): Promise<Buffer> {
  const { output, complaint, code } = await runGit(args, options);
  if (code === 0) return output;
  const reason =
    /^(?:fatal|error): (.*)/m.exec(complaint)?.[1] ??
    (`${output}${complaint}`.trim().slice(-MAX_COMPLAINT) || `exit code ${code}`);
  throw new Refusal(`git ${args.find((arg) => /^[a-z][a-z-]*$/.test(arg))} failed: ${reason}`);
}

/** Makes an existing folder an empty repository of our own. */
export async function initBare(cwd: string): Promise<void> {
  await git(["init", "--bare", "--template="], { cwd, env: isolated({ GIT_DIR: cwd }) });
}

/** Runs git, and resolves with its output less the final line feed, or undefined if it fails. */
export function gitLine(args: string[], options: GitOptions): Promise<string | undefined> {
  return git(args, options).then(
    (output) => output.toString().replace(/\n$/, ""),
    () => undefined,
  );
}

/** Quotes a path for git input that takes one path a line. */
export function quotedPath(path: string): string {
  return `"${path.replaceAll(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** Splits git's `-z` output into its items. */
export function nulSeparated(output: Buffer): string[] {
  return output.toString().split("\0").slice(0, -1);
}
