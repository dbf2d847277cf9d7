// Works out what a shell command needs consent for.

import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import type { SandboxRequest } from "../agents/agent.ts";
import { isFile, tryStat } from "../platform/disk.ts";
import { findProgram } from "../platform/find-program.ts";
import { withHome } from "../platform/paths.ts";
import { tmpEntryOf } from "../sandbox/bubblewrap.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { headline } from "../transcript/lines.ts";
import { analyse } from "./classify/analysis.ts";
import type { Part, Touch } from "./classify/finding.ts";
import { fits, patternFor } from "./classify/patterns.ts";
import { needOfCredential } from "./credential-access.ts";
import { needOfPlace, type PathPolicy, type Place } from "./path-policy.ts";
import { type Need, subjectOf } from "./rules.ts";

const DEVICE = /^\/dev\/(null|zero|u?random|std(out|err))$/;
/** Writing to one of these would write to whichever file that descriptor is open on. */
const INPUT = /^\/dev\/(stdin|fd\/\d+)$/;

export interface CommandContext {
  cwd: string;
  env: Record<string, string | undefined>;
  policy: PathPolicy;
  sandbox?: Sandbox;
}

/** The context of a command that will run in a sandbox. */
export interface SandboxContext extends CommandContext {
  sandbox: Sandbox;
  session: string;
}

/** A path beyond the project's ordinary files, which the sandbox has to open. */
export interface ExtraPath extends Place {
  access: "read" | "write" | "remove";
}

export interface JudgedCommand {
  needs: Need[];
  /** The parts that are not read-only. If there are none, the sandbox keeps the project read-only. */
  acting: Part[];
  extraPaths: ExtraPath[];
}

export function judgeCommand(
  command: string,
  sandboxRequest: Partial<SandboxRequest>,
  commandContext: CommandContext,
): JudgedCommand {
  const { cwd, env, policy, sandbox } = commandContext;
  const parts = analyse(command, {
    cwd,
    env: { ...env, TMPDIR: sandbox ? (sandbox.ownsTmp ? "/tmp" : policy.temp) : env.TMPDIR },
    isShadowed: memoized((program) => isShadowed(program, commandContext)),
    isTrustedForGit: (folder) => Boolean(sandbox) || policy.roots.includes(folder),
  });

  const requested = (sandboxRequest.writable ?? []).map(
    (path): Touch => ({
      path: resolve(cwd, withHome(path, policy.home)),
      access: "write",
    }),
  );
  const extraPaths = new Map<string, ExtraPath>();
  const place = memoized((key) => placeOf(JSON.parse(key), commandContext));
  /** Collects the touched paths that need consent. Returns whether all lie in the session's temporary folder. */
  function collectExtraPaths(touches: Touch[]): boolean {
    const found = touches.flatMap((touch) => place(JSON.stringify(touch)) ?? []);
    for (const each of found)
      if (needOfPlace(each, each.access !== "read")) extraPaths.set(`${each.access} ${each.path}`, each);
    return found.every(({ area }) => area === "temp");
  }
  const acting = parts.filter((part) => {
    const isScratch = collectExtraPaths(part.touches.flatMap(withEntries));
    return part.effect !== "reads" && !(part.effect === "writes" && isScratch);
  });
  collectExtraPaths(requested);

  const needs = [
    ...acting.flatMap(needsOfPart),
    ...[...extraPaths.values()].flatMap((each) => needOfPlace(each, each.access !== "read", openedFor(each)) ?? []),
    ...(sandbox ? (sandboxRequest.credentials ?? []).map(needOfCredential) : []),
    ...(sandboxRequest.network ? acting.map(needOfNetwork) : []),
  ];
  if (sandboxRequest.unsandboxed && sandbox) {
    needs.push({ reason: "Asks to run outside the sandbox, with your full rights.", changes: true, flagged: true });
  }
  return { needs, acting, extraPaths: [...extraPaths.values()] };
}

/** Whether a command runs nothing but programs that read or change files, which have no use for a network or a cache. */
export function onlyHandlesFiles({ acting }: JudgedCommand): boolean {
  return acting.every(({ effect, onlyChangesFiles }) => effect === "writes" || onlyChangesFiles);
}

/** Returns the path that the sandbox must open for an access. To create or remove a name, that is its folder. */
export function openedFor({ path, access }: Pick<ExtraPath, "path" | "access">): string {
  if (access === "read") return path;
  const changed = access === "remove" ? dirname(path) : path;
  return existsSync(changed) ? changed : openedFor({ path: changed, access: "remove" });
}

function withEntries(touch: Touch): Touch[] {
  const names = touch.access === "compare" && tryStat(`${touch.path}/.`) ? readdirSync(touch.path) : [];
  return [touch, ...names.map((name) => ({ ...touch, path: `${touch.path}/${name}` }))];
}

function needsOfPart(part: Part): Need[] {
  const reason = `${headline(part.text, 80)}: ${part.reason}`;
  if (part.effect === "unparsable") return [{ reason, changes: true }];
  const pattern = patternFor(part);
  const own: Need = {
    reason,
    changes: true,
    isLiftedBy: (rule) => rule === "shell" || fitsRule(rule, "command", part),
    session: "shell",
    project: pattern && `command:${pattern}`,
  };
  if (!part.git?.changesSettings) return [own];
  const settings = `${headline(part.text, 80)}: it changes git's settings. That always asks.`;
  return [own, { reason: settings, changes: true, flagged: true }];
}

export function needOfNetwork(part: Part): Need {
  const pattern = patternFor(part);
  return {
    reason: "Asks for the network.",
    changes: true,
    flagged: true,
    isLiftedBy: (rule) => rule === "network" || fitsRule(rule, "network", part),
    session: "network",
    project: pattern && `network:${pattern}`,
  };
}

function fitsRule(rule: string, kind: string, part: Part): boolean {
  const pattern = subjectOf(rule, kind);
  return pattern !== undefined && fits(pattern, part);
}

/** Locates a touched path. Returns undefined for a device, or for a word that only looks like a path. */
function placeOf({ path, access }: Touch, context: CommandContext): ExtraPath | undefined {
  const { policy, sandbox } = context;
  const writes = access === "write" || access === "remove";
  if (
    DEVICE.test(path) ||
    (!writes && INPUT.test(path)) ||
    path.length > 4096 ||
    path.split("/").some(({ length }) => length > 255)
  )
    return undefined;
  if (INPUT.test(path)) return { path, area: "outside", guarded: false, access: "write" };
  if (!writes && !existsSync(/^\/*[^/]*/.exec(path)?.[0] ?? "/")) return undefined;

  let place = policy.locate(path, access !== "remove");
  const entry = tmpEntryOf(place.path);
  if (sandbox?.ownsTmp && place.area === "outside" && (entry ? !existsSync(entry) : place.path === "/tmp")) {
    place = policy.locate(policy.temp + place.path.slice("/tmp".length), access !== "remove");
  }
  if (access !== "unknown") return { ...place, access: access === "compare" ? "read" : access };
  if (sandbox && isLinkedProgram(path, place, context)) return undefined;
  // An unknown use of a guarded path counts as a write, unless the path exists and a sandbox protects it.
  return { ...place, access: place.guarded && !(sandbox && existsSync(place.path)) ? "write" : "read" };
}

/** Whether a path is the project's link to an installed program, as `.venv/bin/python` is. Any command may run those. */
function isLinkedProgram(link: string, { path, area, credential }: Place, { env, policy }: CommandContext): boolean {
  if (area !== "outside" || credential || policy.locate(link, false).area !== "project") return false;
  // Of the real /tmp, a sandbox shows only what holds the programs on PATH.
  const entry = tmpEntryOf(path);
  const isShown = !entry || (env.PATH ?? "").split(":").some((folder) => tmpEntryOf(folder) === entry);
  return isShown && basename(dirname(link)) === "bin" && isFile(path);
}

function isShadowed(program: string, { cwd, env: { PATH = "" }, policy }: CommandContext): boolean {
  const path = PATH.split(":").map((folder) => (isAbsolute(folder) ? folder : resolve(cwd, folder)));
  const file = findProgram(program, path.join(":"));
  return file !== undefined && policy.locate(file).area === "project";
}

function memoized<T>(compute: (key: string) => T): (key: string) => T {
  const known = new Map<string, T>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as T;
  };
}
