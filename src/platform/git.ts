// Running git.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { Refusal } from "../protocol/errors.ts";
import { pathWithTools } from "./install.ts";

/** Of what a hook printed. */
const MAX_COMPLAINT = 1000;

export interface GitOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string | Buffer;
  signal?: AbortSignal;
}

/** For our own repositories: none of the user's settings or variables reach git. */
export function isolated(variables: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  return { PATH: pathWithTools(), LC_ALL: "C", GIT_CONFIG_NOSYSTEM: "1", ...variables };
}

/** For the user's repository: their settings count, but not `GIT_*` variables, which may point at another one. */
export function asUser(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const kept = Object.entries(env).filter(([name]) => !name.startsWith("GIT_"));
  return { ...Object.fromEntries(kept), PATH: pathWithTools(env), GIT_OPTIONAL_LOCKS: "0" };
}

/** Resolves with standard output. */
export async function git(args: string[], { input, ...options }: GitOptions): Promise<Buffer> {
  const child = spawn("git", args, options);
  // A git that fails stops reading, and its exit code tells.
  child.stdin.on("error", () => {}).end(input);
  const [output, complaint, [code]] = await Promise.all([
    buffer(child.stdout),
    text(child.stderr),
    once(child, "close"),
  ]);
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

/** The one line that git prints, or nothing when it fails. */
export function gitLine(args: string[], options: GitOptions): Promise<string | undefined> {
  return git(args, options).then(
    (output) => output.toString().replace(/\n$/, ""),
    () => undefined,
  );
}

/** For input that takes a path a line. */
export function quotedPath(path: string): string {
  return `"${path.replaceAll(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
}

/** The items of `-z` output. */
export function nulSeparated(output: Buffer): string[] {
  return output.toString().split("\0").slice(0, -1);
}
