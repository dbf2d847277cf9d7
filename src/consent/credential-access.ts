// Works out which credentials a sandbox hides, and what consent it takes to open one.
import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { promisify } from "node:util";
import { realTarget } from "../changes/files.ts";
import { namesIn, orNothing, tryStat } from "../platform/disk.ts";
import { pathWithTools } from "../platform/install.ts";
import { isInside } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { CREDENTIAL_NAMES, credentialOfVariable, hiddenVariables } from "../sandbox/credentials.ts";
import { sshConfigFiles, sshPublicFiles } from "../sandbox/ssh-files.ts";
import type { CommandContext } from "./command-needs.ts";
import { describeRule, type Need } from "./rules.ts";

const GPG_TIMEOUT_MS = 10_000;

/** Returns the rule that opens a credential. It throws unless `name` is that of a credential or could be a variable's. */
export function credentialRule(name: string): string {
  if (CREDENTIAL_NAMES.includes(name) || /^(?=.*[A-Z_])[A-Za-z_]\w*$/.test(name)) return `credential:${name}`;
  throw new Refusal(`"${name}" is not a credential. Name a variable, or one of ${CREDENTIAL_NAMES.join(", ")}.`);
}

export function needOfCredential(name: string): Need {
  const rule = credentialRule(name);
  return {
    reason: `Asks for ${describeRule(rule)}.`,
    changes: false,
    flagged: true,
    isLiftedBy: (held) => held === rule,
    session: rule,
    project: rule,
  };
}

interface OpenedCredentials {
  /** Names of credentials and of variables. */
  names: string[];
  /** Paths that the user has opened. Each opens the credential that it is, but none that merely lies inside it. */
  paths: string[];
}

type Hiding = Required<Pick<Confinement, "hidden" | "visible" | "replaced" | "env">>;

/** Returns what a confinement needs in order to hide every credential that is not opened. */
export function hidingOf({ names, paths }: OpenedCredentials, { env, policy }: CommandContext): Hiding {
  const closed = policy.credentials.filter(({ name, path }) => !names.includes(name) && !paths.includes(path));
  const hidden = closed.map(({ path }) => path);
  const replaced = Object.fromEntries(closed.flatMap(({ path, redacted }) => (redacted ? [[path, redacted]] : [])));
  const visible: string[] = [];

  const ssh = closed.find(({ name }) => name === "ssh")?.path;
  const usual = join(policy.home, ".ssh");
  const harmless = ssh ? [...sshConfigFiles(policy.home), ...sshPublicFiles(policy.home)] : [];
  for (const file of harmless.filter((path) => isInside(usual, path))) {
    const path = join(ssh as string, relative(usual, file));
    // A link would be hidden along with its folder, so a copy takes its place.
    if (realTarget(path) === path) visible.push(path);
    else replaced[path] = orNothing(() => readFileSync(path, "utf8")) ?? "";
  }

  // A key may be a link to a file that is kept elsewhere, as in a folder of dotfiles.
  const kept = harmless.map((path) => policy.locate(path).path);
  const links = hidden
    .flatMap((folder) => namesIn(folder).map((name) => join(folder, name)))
    .filter((path) => tryStat(path)?.isSymbolicLink());
  for (const { path, area } of links.map((link) => policy.locate(link))) {
    if (area === "outside" && tryStat(path)?.isFile() && ![...kept, ...paths].includes(path)) hidden.push(path);
  }
  return { hidden, visible, replaced, env: hiddenVariables(env, names) };
}

/** Lists the credentials that `hiding` and `sockets` keep from a command, each with its paths and variables. */
export function withheldBy(
  hiding: Hiding | undefined,
  sockets: string[],
  context: CommandContext,
): Record<string, string[]> {
  const { env, policy } = context;
  const withheld: Record<string, string[]> = {};
  const add = (name: string, ...signs: string[]) => {
    withheld[name] = [...(withheld[name] ?? []), ...signs];
  };
  for (const { name, path } of policy.credentials) {
    if (hiding?.hidden.includes(path) && CREDENTIAL_NAMES.includes(name)) add(name, path);
    if (name === "gpg" && !sockets.some((socket) => socket.endsWith("/S.gpg-agent"))) add(name);
  }
  for (const variable of Object.keys(hiding?.env ?? {})) add(credentialOfVariable(variable), variable);
  if (env.SSH_AUTH_SOCK && !sockets.includes(policy.locate(env.SSH_AUTH_SOCK).path)) add("ssh-agent");
  return withheld;
}

/** Returns what a sandbox must open to reach the key agents that go with these credentials. */
export async function keyAgentsOf(
  names: string[],
  context: CommandContext,
): Promise<Pick<Confinement, "sockets" | "visible">> {
  const { env, policy } = context;
  const ssh = names.includes("ssh") || names.includes("ssh-agent") ? env.SSH_AUTH_SOCK : undefined;
  const gpg = names.includes("gpg") ? await startGpgAgent(context) : undefined;
  const sockets = [ssh || [], gpg ? [join(gpg, "S.gpg-agent"), join(gpg, "S.keyboxd")] : []].flat();
  // gpg checks the mode of its sockets' folder, so it has to see the real one.
  return { sockets: sockets.map((path) => policy.locate(path).path), visible: gpg ? [policy.locate(gpg).path] : [] };
}

/** Starts the user's gpg agent, which gpg cannot do from a sandbox, and resolves with the folder of its sockets. */
async function startGpgAgent({ env, policy }: CommandContext): Promise<string | undefined> {
  // The daemon's own PATH is searched, because the session's may lead into the project.
  const options = { env: { ...env, PATH: pathWithTools() }, cwd: policy.home, timeout: GPG_TIMEOUT_MS };
  const gpgconf = (...args: string[]) => promisify(execFile)("gpgconf", args, options).catch(() => undefined);
  const folder = (await gpgconf("--list-dirs", "socketdir"))?.stdout.trim();
  if (folder && !existsSync(join(folder, "S.gpg-agent"))) {
    await Promise.all(["gpg-agent", "keyboxd"].map((name) => gpgconf("--launch", name)));
  }
  return folder;
}
