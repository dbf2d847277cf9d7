// Works out what a command's sandbox opens, from the judged command and the rules in force.
import { existsSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { SandboxRequest } from "../agents/agent.ts";
import { realTarget } from "../changes/files.ts";
import { readConfig } from "../platform/config.ts";
import { reachableSocket } from "../platform/discovery.ts";
import { orNothing } from "../platform/disk.ts";
import { configFile, isInside, sandboxDir, withHome } from "../platform/paths.ts";
import { privateCaches } from "../sandbox/caches.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { ownedSshConfig } from "../sandbox/ssh-files.ts";
import {
  type JudgedCommand,
  needOfNetwork,
  onlyHandlesFiles,
  openedFor,
  type SandboxContext,
} from "./command-needs.ts";
import { hidingOf, keyAgentsOf, withheldBy } from "./credential-access.ts";
import { gitFoldersOf } from "./git-access.ts";
import { GUARDED_NAMES, resolvedIn } from "./path-policy.ts";
import { subjectOf } from "./rules.ts";

/** The entries of a git folder that decide which programs git runs. */
const GIT_SETTINGS = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

/** These git commands may write git's config, to record a branch's upstream. They run no program that they name. */
const PLAIN_GIT = /^(add|branch|checkout|commit|fetch|merge|pull|push|reset|restore|stash|switch|tag)$/;

/** Returns the sandbox for a command, assuming that all its needs have been allowed. */
export async function confinementOf(
  judged: JudgedCommand,
  asked: Partial<SandboxRequest>,
  rules: string[],
  context: SandboxContext,
): Promise<Confinement> {
  const { cwd, env, policy, sandbox, session } = context;
  const { roots, temp, home } = policy;
  const { acting, extraPaths } = judged;
  const acts = acting.length > 0;
  const written = extraPaths.filter(({ access }) => access !== "read");
  const opened = written.filter(({ guarded }) => guarded).map(({ path }) => path);
  const git = acting.some((part) => part.git) ? (await Promise.all(roots.map(gitFoldersOf))).flat() : [];
  const gitFolders = [...git, ...roots.map((root) => join(root, ".git"))];
  // Hooks are often a link to a folder of the project, and it is that folder which has to be protected.
  const gitSettings = (names: string[]) => gitFolders.flatMap((folder) => resolvedIn(folder, names));
  const isPlainGit =
    acts && acting.every(({ git: own, effect }) => effect === "runs" && PLAIN_GIT.test(own?.command ?? ""));
  if (isPlainGit || acting.some((part) => part.git?.changesSettings)) {
    opened.push(...gitSettings(GIT_SETTINGS.filter((name) => name.startsWith("config"))));
  }

  const configured = readConfig().sandbox.writable.map((path) => realTarget(withHome(path, home)));
  // A sandbox can open only paths that exist.
  if (acts) for (const path of configured) orNothing(() => mkdirSync(path, { recursive: true }));
  const standing = [
    ...configured,
    // A granted path that has become a link is no longer what was granted.
    ...rules.flatMap((rule) => subjectOf(rule, "write") ?? []).filter((path) => policy.locate(path).path === path),
  ];
  const named = written.map(openedFor).filter((path) => !/^\/(dev|proc|sys)(\/|$)/.test(path));
  const writable = acts ? [...roots, ...git, ...standing, ...named] : [];
  // Our config folder is created first, because a sandbox can protect only paths that exist.
  if (writable.some((path) => isInside(path, configFile()))) mkdirSync(dirname(configFile()), { recursive: true });

  const network =
    acts && (asked.network || acting.every((part) => rules.some((rule) => needOfNetwork(part).isLiftedBy?.(rule))));
  const beside = [...standing, ...named].flatMap((folder) =>
    GUARDED_NAMES.map((name) => policy.locate(join(folder, name)).path),
  );
  const guarded = [...policy.guarded, ...beside];
  const socket = reachableSocket();

  const names = [...(asked.credentials ?? []), ...rules.flatMap((rule) => subjectOf(rule, "credential") ?? [])];
  // A command that was given the whole network was meant to reach the user's services, so it keeps every credential.
  const hiding = network
    ? undefined
    : hidingOf({ names, paths: [...standing, ...named, ...extraPaths.map(({ path }) => path)] }, context);
  const keyAgents = await keyAgentsOf(network ? [...names, "ssh-agent"] : names, context);
  const usesPnpm =
    acting.some(({ text }) => /\bpnp[mx]\b/.test(text)) ||
    roots.some((root) => existsSync(join(root, "pnpm-lock.yaml")));
  const store = sandboxDir(session);
  // Mounting the package caches takes time, so they are left out for a command that only handles the project's files.
  const usesCaches = acts && (!onlyHandlesFiles(judged) || extraPaths.length > 0);
  const cached = usesCaches
    ? await privateCaches(sandbox, { env, home, store, usesPnpm }, { temp, writable })
    : undefined;
  return {
    cwd,
    temp,
    store,
    writable,
    caches: cached?.caches,
    env: { ...cached?.env, ...hiding?.env },
    replaced: { ...ownedSshConfig(home), ...hiding?.replaced },
    readOnly: [...guarded.filter((path) => !git.includes(path)), ...gitSettings(GIT_SETTINGS)].filter(
      (path) => !opened.some((open) => isInside(open, path) || isInside(path, open)),
    ),
    hidden: [
      policy.hidden,
      ...(hiding?.hidden ?? []),
      ...[socket && dirname(socket), env.XDG_RUNTIME_DIR].flatMap((path) => (path ? realTarget(path) : [])),
    ].filter((path) => path !== "/tmp" && path !== home && !roots.includes(path)),
    visible: [
      ...roots,
      home,
      ...policy.resources,
      ...(hiding?.visible ?? []),
      ...keyAgents.visible,
      ...(env.PATH ?? "")
        .split(":")
        .filter((folder) => folder.startsWith("/"))
        .map((folder) => policy.locate(folder))
        .filter(({ area }) => area !== "hidden")
        .map(({ path }) => path),
      ...extraPaths.map(({ path }) => path),
    ],
    sockets: keyAgents.sockets,
    withheld: withheldBy(hiding, keyAgents.sockets, context),
    network,
  };
}

/** Describes a sandbox in one sentence, for the request that asks about its command. */
export function describeConfinement({ writable, network, privateNetwork }: Confinement, roots: string[]): string {
  const more = [...new Set(writable)].filter(
    (path) => path.endsWith("/.git") || !roots.some((root) => isInside(root, path)),
  );
  const writes = writable.length > 0 ? `writes in ${["the project", ...more].join(", ")}` : "read-only";
  const reach = network
    ? "with the network and your credentials"
    : privateNetwork
      ? "no network but the hosts that you allow"
      : "no network";
  return `Sandboxed: ${writes}; ${reach}.`;
}
