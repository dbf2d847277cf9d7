// Where our files live. lua/agent-workbench/daemon/discovery.lua finds the state folder by the same rule.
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
/** Of a Neovim profile with that NVIM_APPNAME. */
export const neovimConfigDir = (name: string): string => join(xdgFolder("XDG_CONFIG_HOME", ".config"), name);
export const benchesDir = (): string => join(stateDir(), "benches");
export const snapshotsDir = (): string => join(stateDir(), "snapshots");
/** Observers leave their copies of files here, until the daemon has put them in the store. */
export const spoolDir = (): string => join(stateDir(), "spool");
/** Holds the earlier text of files whose change could not be recorded. */
export const keptCopiesDir = (): string => join(stateDir(), "kept");
/** Emptied when a daemon starts. */
export const scratchDir = (): string => join(stateDir(), "scratch");
/** Apart from the state, because worktrees hold the user's work. */
export const worktreesDir = (): string => join(folder("XDG_DATA_HOME", ".local/share"), "worktrees");
/** The working directory of a session that has no project. */
export const rootlessDir = (session: string): string =>
  join(folder("XDG_DATA_HOME", ".local/share"), "folders", session);
/** Without `session`, the folder that holds all sessions' temporary folders. */
export const tempDir = (session = ""): string => join(stateDir(), "tmp", session);
export const storeFile = (): string => join(stateDir(), "store.db");
export const lockFile = (): string => join(stateDir(), "daemon.lock");
export const discoveryFile = (): string => join(stateDir(), "daemon.json");
export const deskFile = (): string => join(stateDir(), "desk.json");
export const traceFile = (): string => join(stateDir(), "rpc.log");
export const logFile = (): string => join(stateDir(), "daemon.log");

/** Such a path can be compared as text. Node's `relative` is too slow to call for each of many thousands of files. */
const isPlain = (path: string) => path.startsWith("/") && !/\/\.{0,2}(\/|$)/.test(path);

export function relativeTo(outer: string, path: string): string {
  return path.startsWith(`${outer}/`) && isPlain(path) ? path.slice(outer.length + 1) : relative(outer, path);
}

export function isInside(outer: string, path: string): boolean {
  if (isPlain(outer) && isPlain(path)) return path === outer || path.startsWith(`${outer}/`);
  return !/^\.\.(\/|$)/.test(relative(outer, path));
}

/** Relative to `root` when inside it. */
export function nameIn(root: string, path: string): string {
  return isInside(root, path) ? relativeTo(root, path) : path;
}

/** The folder, and each one above it. */
export function upwards(folder: string): string[] {
  return folder === "/" ? [folder] : [folder, ...upwards(dirname(folder))];
}

/** Expands a leading `~`. */
export function withHome(path: string, home: string = homedir()): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}
