// Builds the command that runs `awb` on a host, with an environment from which nothing can reach that host.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { HostEntry } from "../platform/config.ts";
import { findProgram } from "../platform/find-program.ts";
import { pathWithTools } from "../platform/install.ts";
import { Refusal } from "../protocol/errors.ts";
import { START_SECONDS } from "./greeting.ts";

export interface HostCommand {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
}

/** These override the user's ssh config. The rest of it applies, such as keys, jump hosts and an open shared connection. */
const SSH_OPTIONS = [
  "BatchMode=yes",
  "RequestTTY=no",
  "RemoteCommand=none",
  "PermitLocalCommand=no",
  "ForwardAgent=no",
  "ForwardX11=no",
  "GSSAPIDelegateCredentials=no",
  "ClearAllForwardings=yes",
  "Tunnel=no",
  // As the master of a shared connection, our ssh would take the user's other sessions with it when it ends.
  "ControlMaster=no",
];

/** An ssh from before version 8.7 would refuse these. */
const NEWER_SSH_OPTIONS = ["ForkAfterAuthentication=no", "StdinNull=no"];

/** The ssh of a jump host does not get BatchMode. With these variables and no terminal, it cannot ask anything either. */
const NO_PROMPTS = { SSH_ASKPASS: "false", SSH_ASKPASS_REQUIRE: "never" };

/** A command may pass on all that it gets, so it gets only what is needed to find a machine or a container. */
const FOR_COMMANDS =
  /^(PATH|HOME|USER|LOGNAME|SSH_AUTH_SOCK|XDG_RUNTIME_DIR|KUBECONFIG|CONTAINER_(HOST|CONNECTION)|DOCKER_(HOST|CONTEXT|CONFIG|CERT_PATH|TLS_VERIFY))$/;

/** The script of `remoteCommand` prints this when it finds no `awb`. */
export const NO_AWB = "awb-link: awb was not found in";

/**
 * Runs `awb` with the PATH that the user has after logging in, which a command of ssh's lacks. Version managers often
 * set theirs only in an interactive shell, so that is asked last. The script is one line without single quotes,
 * backslashes or exclamation marks, so that fish and csh pass it on to sh unchanged.
 */
const FIND_AWB = [
  'ask() { found=$("$SHELL" "$@" -c "echo; env" </dev/null 2>/dev/null | sed -n "/^PATH=/{s///p;q;}"); [ -z "$found" ] || PATH=$found:$PATH; }',
  "ask -l",
  "PATH=$PATH:$HOME/.local/bin",
  'command -v "$0" >/dev/null && command -v node >/dev/null || ask -i',
  `command -v "$0" >/dev/null || { echo "${NO_AWB} $PATH" >&2; exit 127; }`,
  'exec "$0" "$@"',
].join("; ");

function remoteCommand(awb: string, args: string[]): string {
  // ssh runs its command in the home folder.
  return ["sh -c", ...[FIND_AWB, awb.replace(/^~\//, "./"), ...args].map((word) => `'${word}'`)].join(" ");
}

const only = (env: NodeJS.ProcessEnv, keep: (name: string) => boolean) =>
  Object.fromEntries(Object.entries(env).filter(([name]) => keep(name)));

function matches(pattern: string, name: string): boolean {
  const source = pattern.replaceAll(/\W/g, (sign) => ({ "*": ".*", "?": "." })[sign] ?? `\\${sign}`);
  return new RegExp(`^${source}$`, "s").test(name);
}

/** Returns a function that gives the values which the user's and the system's ssh config set for an option. */
async function readSshConfig({ program, args, env }: HostCommand, timeout: number) {
  const settings = { env, cwd: "/", timeout, detached: true };
  const { stdout } = await promisify(execFile)(program, ["-G", ...args], settings).catch((error) => {
    throw new Refusal(`ssh cannot read its config: ${String(error.stderr).trim() || "it did not finish"}`);
  });
  const lines = stdout.split("\n");
  return (option: string) =>
    lines.flatMap((line) => (line.startsWith(`${option} `) ? [line.slice(option.length + 1)] : []));
}

/**
 * Returns the command that runs `awb` with `args` on the host. `env` is the user's environment. With `unshared`, ssh
 * makes a connection of its own even if a shared one is open.
 */
export async function hostCommand(
  entry: HostEntry,
  args: string[],
  env: NodeJS.ProcessEnv,
  unshared = false,
): Promise<HostCommand> {
  if (entry.command) {
    const [program = "", ...own] = entry.command;
    return {
      program,
      args: [...own, ...args],
      env: { ...only(env, (name) => FOR_COMMANDS.test(name)), ...NO_PROMPTS },
    };
  }
  return sshCommand(entry, env, unshared ? ["-o", "ControlPath=none"] : [], [remoteCommand(entry.awb ?? "awb", args)]);
}

/** Returns the command `ssh OPTIONS DESTINATION COMMAND` for a host that has a destination. */
export async function sshCommand(
  entry: HostEntry,
  env: NodeJS.ProcessEnv,
  more: string[],
  command: string[] = [],
): Promise<HostCommand> {
  const program = findProgram("ssh", pathWithTools(env));
  if (!program) throw new Refusal("ssh is not on this machine's PATH. Install OpenSSH.");
  const seconds = Math.ceil(Math.max(START_SECONDS, entry.timeout_seconds));
  const words = (newer: string[]) => [
    ...[...SSH_OPTIONS, ...newer, `ConnectTimeout=${seconds}`].flatMap((option) => ["-o", option]),
    ...[...more, "--", entry.ssh as string, ...command],
  ];
  const configured = await readSshConfig({ program, args: words([]), env: { ...env, ...NO_PROMPTS } }, seconds * 1000);
  const newer = NEWER_SSH_OPTIONS.filter((option) => configured(option.replace(/=.*/, "").toLowerCase()).length > 0);
  // No option takes back a SendEnv of the config, so ssh is not given those variables. A ProxyCommand gets the others.
  const sent = configured("sendenv");
  const kept = only(env, (name) => name === "SSH_AUTH_SOCK" || !sent.some((pattern) => matches(pattern, name)));
  return { program, args: words(newer), env: { ...kept, ...NO_PROMPTS } };
}
