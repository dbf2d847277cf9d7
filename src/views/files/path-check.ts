// Keeps the desk's reading inside a session's roots.
import { resolve } from "node:path";
import { causeOf, realTarget } from "../../changes/files.ts";
import { isInside } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import { availableFolders, rootsOf } from "../../sessions/roots.ts";
import type { Session } from "../../sessions/session.ts";

export interface RootedPath {
  path: string;
  root: string;
}

/** Resolves `named`, following links. Throws unless the result is inside one of the session's roots. */
export function resolveInRoots({ record }: Session, named: string): RootedPath {
  let path: string;
  try {
    path = realTarget(resolve(record.cwd, named));
  } catch (error) {
    throw new Refusal(`Cannot reach ${named}: ${causeOf(error)}.`);
  }
  const root = availableFolders(record).find((folder) => isInside(folder, path));
  const lost = rootsOf(record).find((each) => !each.available && isInside(each.path, path));
  if (!root && lost)
    throw new Refusal(`The root ${lost.path} is unavailable. If it has moved, relocate it in the project's roots.`);
  if (!root) throw new Refusal(`${named} is outside this session's roots. Attach its folder to see it here.`);
  return { path, root };
}
