// From a judged command and the rules in force to what its sandbox opens.
import { mkdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { realTarget } from "../changes/files.ts";
import { readConfig } from "../platform/config.ts";
import { reachableSocket } from "../platform/discovery.ts";
import { asUser, gitLine } from "../platform/git.ts";
import { configFile, isInside } from "../platform/paths.ts";
import type { Confinement } from "../sandbox/confinement.ts";
import { type JudgedCommand, needOfNetwork, type Setting } from "./command.ts";
import { subjectOf } from "./rules.ts";
import { nearestExisting } from "./territory.ts";

/** In a git folder: what decides which programs git runs. */
const GIT_SETTINGS = ["hooks", "config", "config.worktree", "commondir", "gitdir"];

/** Assumes that all the command's needs are met. */
export async function confinementOf(
  { acting, reaches }: JudgedCommand,
  wantsNetwork: boolean,
  rules: string[],
  { cwd, env, territory }: Setting,
): Promise<Confinement> {
  const { roots, temp, home } = territory;
  const acts = acting.length > 0;
  const written = reaches.filter(({ access }) => access !== "read");
  const opened = written.filter(({ guarded }) => guarded).map(({ path }) => path);
  const git = acting.some((part) => part.git) ? (await Promise.all(roots.map(gitFoldersOf))).flat() : [];
  const gitSettings = [...git, ...roots.map((root) => join(root, ".git"))].flatMap((folder) =>
    GIT_SETTINGS.map((name) => join(folder, name)),
  );
  if (acting.some((part) => part.git === "settings"))
    opened.push(...gitSettings.filter((path) => basename(path) !== "hooks"));

  const standing = [
    ...readConfig().sandbox.writable.map((path) => realTarget(path.replace(/^~/, () => home))),
    // A granted path that has become a link is no longer what was granted.
    ...rules.flatMap((rule) => subjectOf(rule, "write") ?? []).filter((path) => territory.locate(path).path === path),
  ];
  const named = written
    .map(({ path, access }) => nearestExisting(access === "remove" ? dirname(path) : path))
    .filter((path) => !/^\/(dev|proc|sys)(\/|$)/.test(path));
  const writable = acts ? [...roots, ...git, ...standing, ...named] : [];
  // Only what exists can be protected.
  if (writable.some((path) => isInside(path, configFile()))) mkdirSync(dirname(configFile()), { recursive: true });

  const network =
    acts && (wantsNetwork || acting.every((part) => rules.some((rule) => needOfNetwork(part).isLiftedBy?.(rule))));
  const socket = reachableSocket();
  return {
    cwd,
    temp,
    writable,
    readOnly: [...territory.guarded.filter((path) => !git.includes(path)), ...gitSettings].filter(
      (path) => !opened.some((open) => isInside(open, path) || isInside(path, open)),
    ),
    hidden: [
      territory.hidden,
      ...[socket && dirname(socket), env.XDG_RUNTIME_DIR].flatMap((path) => (path ? realTarget(path) : [])),
    ].filter((path) => path !== "/tmp" && path !== home && !roots.includes(path)),
    visible: [
      ...roots,
      home,
      ...territory.resources,
      ...(env.PATH ?? "")
        .split(":")
        .filter((folder) => folder.startsWith("/"))
        .map((folder) => territory.locate(folder))
        .filter(({ area }) => area !== "hidden")
        .map(({ path }) => path),
      ...reaches.map(({ path }) => path),
    ],
    sockets: network && env.SSH_AUTH_SOCK ? [realTarget(env.SSH_AUTH_SOCK)] : [],
    network,
  };
}

/** They lie outside the root when that is a worktree, a submodule or a repository's subfolder. */
async function gitFoldersOf(cwd: string): Promise<string[]> {
  const args = ["rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"];
  const [top, own, common] = (await gitLine(args, { cwd, env: asUser(process.env) }))?.split("\n") ?? [];
  // A `.git` file that a command made could point at any other repository.
  if (!top || !own || !common || (own !== join(top, ".git") && !/\/(worktrees|modules)\//.test(own))) return [];
  return [own, realTarget(common.startsWith("/") ? common : `${cwd}/${common}`)];
}

/** In words, for the request. */
export function describeConfinement({ writable, network }: Confinement, roots: string[]): string {
  const more = [...new Set(writable)].filter((path) => !roots.some((root) => isInside(root, path)));
  const writes = writable.length > 0 ? `writes in ${["the project", ...more].join(", ")}` : "read-only";
  return `Sandboxed: ${writes}; ${network ? "with the network" : "no network"}.`;
}
