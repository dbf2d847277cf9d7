// Works out which credentials a sandbox hides, and what consent it takes to open one.
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { realTarget } from "../changes/files.ts";
import { namesIn, orNothing, tryStat } from "../platform/disk.ts";
import { isInside } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { CREDENTIAL_NAMES, hiddenVariables } from "../sandbox/credentials.ts";
import { sshConfigFiles, sshPublicFiles } from "../sandbox/ssh-files.ts";
import type { CommandContext } from "./command-needs.ts";
import { describeRule, type Need } from "./rules.ts";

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

export interface OpenedCredentials {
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

/** Returns copies of root's ssh config files. In a sandbox they seem to belong to nobody, and ssh then refuses to run. */
export function ownedSshConfig(home: string): Record<string, string> {
  if (process.getuid?.() === 0) return {};
  const files = sshConfigFiles(home).map(realTarget);
  return Object.fromEntries(
    files.flatMap((path) => {
      const text = tryStat(path)?.uid === 0 ? orNothing(() => readFileSync(path, "utf8")) : undefined;
      return text === undefined ? [] : [[path, text]];
    }),
  );
}

/** Lists the sockets of the key agents that go with these credentials. */
export function keyAgentSockets(names: string[], { env, policy }: CommandContext): string[] {
  const ssh = names.some((name) => name === "ssh" || name === "ssh-agent") ? [env.SSH_AUTH_SOCK || []].flat() : [];
  const runtime = `/run/user/${process.getuid?.()}/gnupg`;
  const gpgFolders = names.includes("gpg")
    ? [env.GNUPGHOME || join(policy.home, ".gnupg"), runtime, ...namesIn(runtime).map((name) => join(runtime, name))]
    : [];
  const gpg = gpgFolders.flatMap((folder) => ["S.gpg-agent", "S.keyboxd"].map((name) => join(folder, name)));
  return [...ssh, ...gpg].map((path) => policy.locate(path).path);
}
