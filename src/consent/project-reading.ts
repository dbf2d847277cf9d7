// Confines a command to reading the project, so that one which cannot be analysed, but seems only to read, need not ask.
import { existsSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import which from "which";
import { orNothing } from "../platform/disk.ts";
import { pathWithTools } from "../platform/install.ts";
import { isInside, sandboxDir } from "../platform/paths.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { withoutSecrets } from "../sandbox/credentials.ts";
import { READERS } from "./classify/readers.ts";
import type { CommandContext, JudgedCommand, SandboxContext } from "./command-needs.ts";
import { hidingOf } from "./credential-access.ts";
import { gitFoldersOf } from "./git-access.ts";

/** What programs need in order to start. None of it is the user's. */
const SYSTEM = `/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store /home/linuxbrew/.linuxbrew /etc/alternatives
  /etc/ld.so.cache /etc/localtime`.split(/\s+/);
/** The only variables of the session's that such a command gets. */
const KEPT_VARIABLE =
  /^(PATH|HOME|PWD|OLDPWD|USER|LOGNAME|SHELL|TERM|TMPDIR|TZ|LANG|LANGUAGE|LC_\w+|LD_LIBRARY_PATH|XDG_CONFIG_HOME|AWB_\w+|GIT_CONFIG_(GLOBAL|PARAMETERS))$/;

/**
 * Returns a sandbox that shows nothing but the project, read-only, and the system's programs. Returns undefined if the
 * command gives any sign of needing more.
 */
export async function projectReading(
  command: string,
  { acting, extraPaths }: JudgedCommand,
  context: SandboxContext,
): Promise<Confinement | undefined> {
  const { cwd, env, policy, sandbox, session } = context;
  const { roots, home, temp } = policy;
  if (!sandbox.ownsTmp || extraPaths.length > 0 || !acting.every(({ seemsToRead }) => seemsToRead)) return undefined;
  const withheld = Object.keys(env).filter((name) => !KEPT_VARIABLE.test(name));
  const used = [...command.matchAll(/\$\{?[#!]?([A-Za-z]\w*)/g)].map(([, name]) => name);
  if (withheld.some((name) => used.includes(name))) return undefined;

  const words = new Set(command.match(/[\w-]+/g));
  const git = words.has("git") ? await Promise.all(roots.map(gitFoldersOf)) : [];
  // git would report the part of a checkout that lies outside the project as deleted.
  if (git.some((folders, at) => folders.length > 0 && !existsSync(join(roots[at] as string, ".git")))) return undefined;

  const programs = [...words].filter((word) => READERS.has(word) || /^(git|find|xargs|(da|z|k)?sh)$/.test(word));
  const installed = [
    ...programFolders([...programs, "bash", "zsh"], env.PATH, context),
    ...programFolders(["bash"], pathWithTools(), context),
  ];
  const visible = [...SYSTEM, ...installed, ...roots, ...policy.resources, ...git.flat()];
  const isShown = (path: string) => visible.some((folder) => isInside(folder, path));
  const hiding = hidingOf({ names: [], paths: [] }, context);
  const { username, uid, gid } = orNothing(userInfo) ?? {};
  return {
    cwd,
    temp,
    store: sandboxDir(session),
    writable: [],
    readOnly: [],
    hidden: ["/", policy.hidden, ...hiding.hidden],
    visible,
    replaced: {
      ...Object.fromEntries(Object.entries(hiding.replaced).filter(([path]) => isShown(path))),
      ...Object.fromEntries(words.has("git") ? gitSettings(context).filter(([path]) => !isShown(path)) : []),
      ...(username && !isShown("/etc") && { "/etc/passwd": `${username}:x:${uid}:${gid}::${home}:/bin/sh\n` }),
    },
    env: Object.fromEntries(withheld.map((name) => [name, undefined])),
    sockets: [],
    network: false,
  };
}

/** Lists the folders from which these programs and their libraries load, where those are not the system's. */
function programFolders(names: string[], path: string | undefined, { policy }: CommandContext): string[] {
  return names
    .flatMap((name) => which.sync(name, { path, nothrow: true }) ?? [])
    .flatMap((file) => {
      const real = dirname(policy.locate(file).path);
      return [dirname(file), real, ...["lib", "libexec"].map((name) => policy.locate(join(real, "..", name)).path)];
    })
    .filter((folder) => folder.startsWith("/") && !isInside(folder, policy.home))
    .filter((folder) => ![...SYSTEM, ...policy.roots].some((shown) => isInside(shown, folder)));
}

/** Returns the user's git settings without their secrets, so that git ignores and shows what it usually does. */
function gitSettings({ env, policy }: CommandContext): [path: string, text: string][] {
  const folder = join(env.XDG_CONFIG_HOME || join(policy.home, ".config"), "git");
  const files = [
    "/etc/gitconfig",
    env.GIT_CONFIG_GLOBAL || join(policy.home, ".gitconfig"),
    ...[".gitignore", ".gitignore_global"].map((name) => join(policy.home, name)),
    ...["config", "ignore", "attributes"].map((name) => join(folder, name)),
  ];
  return files.flatMap((path) => {
    const { area, credential } = policy.locate(path);
    const isClosed = area === "hidden" || (credential && credential.redacted === undefined);
    const text = isClosed ? undefined : orNothing(() => readFileSync(path, "utf8"));
    return text ? [[path, withoutSecrets(text)]] : [];
  });
}
