// Describes what a sandboxed command may do, in terms common to bubblewrap and the macOS sandbox.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { isInside } from "../platform/paths.ts";

/** A command's limits. Paths are absolute, with links resolved. Whatever is not named can be read but not written. */
export interface Confinement {
  cwd: string;
  /** The command's own temporary folder. */
  temp: string;
  writable: string[];
  /** Paths that stay read-only, even inside a writable one. */
  readOnly: string[];
  hidden: string[];
  /** Paths that must be readable, even where the sandbox would otherwise cover them. */
  visible: string[];
  /** The only Unix sockets of other programs that the command may reach. */
  sockets: string[];
  network: boolean;
}

export type Mode = "visible" | "writable" | "readOnly" | "hidden";

/** Returns the mode at `path`, which is that of the deepest layer around it. */
export function modeAt(layers: Map<string, Mode>, path: string): Mode | undefined {
  return layers.get(path) ?? (path === "/" ? undefined : modeAt(layers, dirname(path)));
}

/** Returns the paths at which the access mode changes, outer ones first. */
export function layersOf({ temp, visible, writable, readOnly, hidden }: Confinement): Map<string, Mode> {
  const layers = new Map<string, Mode>();
  const add = (paths: string[], mode: Mode) => {
    for (const path of paths) if (existsSync(path)) layers.set(path, mode);
  };
  add([temp, ...writable.filter((path) => !readOnly.some((guarded) => isInside(guarded, path)))], "writable");
  add(hidden, "hidden");
  add(
    visible.filter((path) => !layers.has(path) && modeAt(layers, path) === "hidden"),
    "visible",
  );
  add(
    readOnly.filter((path) => modeAt(layers, path) === "writable"),
    "readOnly",
  );
  return new Map([...layers].sort(([a], [b]) => a.length - b.length));
}

/** Returns a test of whether a command that starts now could write a path. */
export function writableIn(confinement: Confinement): (path: string) => boolean {
  const layers = layersOf(confinement);
  return (path) => modeAt(layers, path) === "writable";
}
