// Describes what a sandboxed command may do, in terms common to bubblewrap and the macOS sandbox.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { isInside } from "../platform/paths.ts";

/** A command's limits. Paths are absolute, with links resolved. Whatever is not named can be read but not written. */
export interface Confinement {
  cwd: string;
  /** The command's own temporary folder. */
  temp: string;
  /** A folder out of the command's reach, in which the sandbox keeps files of its own. */
  store: string;
  writable: string[];
  /** Paths that stay read-only, even inside a writable one. */
  readOnly: string[];
  /** Folders and files that look empty. */
  hidden: string[];
  /** Files that seem to have this text, and are read-only. Where a sandbox cannot do that, only `hidden` counts. */
  replaced?: Record<string, string>;
  /** Folders that can be read as they are, but whose changes go to the folder given here. Only bubblewrap has these. */
  caches?: Record<string, string>;
  /** Changes to the command's environment. An undefined value removes the variable. */
  env?: Record<string, string | undefined>;
  /** Paths that must be readable, even where the sandbox would otherwise cover them. */
  visible: string[];
  /** The credentials that the other fields keep from the command, by name, each with its paths and variables. */
  withheld?: Record<string, string[]>;
  /** The only Unix sockets of other programs that the command may reach. */
  sockets: string[];
  /** Whether the command is on the user's own network, with every host and port open. */
  network: boolean;
  /** The command starts a bubblewrap of its own, which gives up whatever that takes before it runs anything. */
  nests?: boolean;
  /** The words that enter the session's private network. With neither this nor `network`, the command has a loopback to itself. */
  privateNetwork?: string[];
}

export type Mode = "visible" | "writable" | "readOnly" | "hidden" | "cache";

/** Returns the mode at `path`, which is that of the deepest layer around it. */
export function modeAt(layers: Map<string, Mode>, path: string): Mode | undefined {
  return layers.get(path) ?? (path === "/" ? undefined : modeAt(layers, dirname(path)));
}

/** Returns the paths at which the access mode changes, outer ones first. */
export function layersOf({ temp, visible, writable, readOnly, hidden, caches = {} }: Confinement): Map<string, Mode> {
  const layers = new Map<string, Mode>();
  const add = (paths: string[], mode: Mode) => {
    for (const path of paths) if (existsSync(path)) layers.set(path, mode);
  };
  add(Object.keys(caches), "cache");
  add([temp, ...writable.filter((path) => !readOnly.some((guarded) => isInside(guarded, path)))], "writable");
  add(hidden, "hidden");
  add(
    visible.filter((path) => !layers.has(path) && modeAt(layers, path) === "hidden"),
    "visible",
  );
  // Hiding a path inside a hidden folder would only make its name appear there.
  for (const path of hidden) if (path !== "/" && modeAt(layers, dirname(path)) === "hidden") layers.delete(path);
  // Outer paths come first, so that one inside them needs no layer of its own.
  for (const path of readOnly.toSorted((a, b) => a.length - b.length))
    if (modeAt(layers, path) === "writable") add([path], "readOnly");
  return new Map([...layers].sort(([a], [b]) => a.length - b.length));
}

/** Returns a test of whether a command that starts now could write a path. */
export function writableIn(confinement: Confinement): (path: string) => boolean {
  const layers = layersOf(confinement);
  return (path) => modeAt(layers, path) === "writable";
}
