// Says where our files live. lua/agent-workbench/daemon/discovery.lua finds the state folder by the same rule.
import { homedir } from "node:os";
import { dirname, isAbsolute, join, relative } from "node:path";

function xdgFolder(variable: string, fallback: string): string {
  const base = process.env[variable];
  return base && isAbsolute(base) ? base : join(homedir(), fallback);
}

function folder(variable: string, fallback: string): string {
  const home = process.env.AWB_HOME;
  return home && isAbsolute(home) ? home : join(xdgFolder(variable, fallback), "agent-workbench");
}

export const stateDir = (): string => folder("XDG_STATE_HOME", ".local/state");
export const configFile = (): string => join(folder("XDG_CONFIG_HOME", ".config"), "config.json");
/** The config folder of the Neovim profile with this NVIM_APPNAME. */
export const neovimConfigDir = (name: string): string => join(xdgFolder("XDG_CONFIG_HOME", ".config"), name);
export const benchesDir = (): string => join(stateDir(), "benches");
export const snapshotsDir = (): string => join(stateDir(), "snapshots");
/** Observers leave their copies of files here, until the daemon has put them in the store. */
export const spoolDir = (): string => join(stateDir(), "spool");
/** Holds the earlier text of files whose change could not be recorded. */
export const keptCopiesDir = (): string => join(stateDir(), "kept");
/** Holds the daemon's short-lived files. It is emptied when a daemon starts. */
export const scratchDir = (): string => join(stateDir(), "scratch");
/** Holds sessions' worktrees. It is apart from the state folder, because worktrees hold the user's work. */
export const worktreesDir = (): string => join(folder("XDG_DATA_HOME", ".local/share"), "worktrees");
/** The working directory of a session that has no project. */
export const rootlessDir = (session: string): string =>
  join(folder("XDG_DATA_HOME", ".local/share"), "folders", session);
/** A session's temporary folder, or without `session` the folder that holds them all. */
export const tempDir = (session = ""): string => join(stateDir(), "tmp", session);
/** Holds a session's private package caches, or without `session` the folder that holds them all. */
export const sandboxDir = (session = ""): string => join(stateDir(), "sandbox", session);
export const storeFile = (): string => join(stateDir(), "store.db");
export const lockFile = (): string => join(stateDir(), "daemon.lock");
export const discoveryFile = (): string => join(stateDir(), "daemon.json");
export const deskFile = (): string => join(stateDir(), "desk.json");
export const traceFile = (): string => join(stateDir(), "rpc.log");
export const logFile = (): string => join(stateDir(), "daemon.log");

/** Whether a path is absolute and normalised, so it can be compared as text. Node's `relative` is too slow in bulk. */
const isPlain = (path: string) => path.startsWith("/") && !/\/\.{0,2}(\/|$)/.test(path);

export function relativeTo(outer: string, path: string): string {
  return path.startsWith(`${outer}/`) && isPlain(path) ? path.slice(outer.length + 1) : relative(outer, path);
}

export function isInside(outer: string, path: string): boolean {
  if (isPlain(outer) && isPlain(path)) return path === outer || path.startsWith(`${outer}/`);
  return !/^\.\.(\/|$)/.test(relative(outer, path));
}

/** Returns `path` relative to `root` if it is inside it, and otherwise unchanged. */
export function nameIn(root: string, path: string): string {
  return isInside(root, path) ? relativeTo(root, path) : path;
}

/** Lists the folder and each one above it. */
export function upwards(folder: string): string[] {
  return folder === "/" ? [folder] : [folder, ...upwards(dirname(folder))];
}

/** Expands a leading `~`. */
export function withHome(path: string, home: string = homedir()): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}
