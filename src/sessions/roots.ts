// Lists and checks a session's roots, which are the folders that make up its project.

import { realpathSync, statSync } from "node:fs";
import { isFile, isFolder } from "../platform/disk.ts";
import { Refusal } from "../protocol/errors.ts";
import type { SessionInfo } from "../protocol/sessions.ts";
import type { SessionRecord } from "./record.ts";

/** Whether a root still exists. Roots are stored with links resolved, so one that has become a link does not count. */
export function isAvailable(root: string): boolean {
  try {
    return statSync(root).isDirectory() && realpathSync.native(root) === root;
  } catch {
    return false;
  }
}

export function rootsOf({ cwd, rootless, secondary = [] }: SessionRecord): SessionInfo["roots"] {
  const paths = rootless ? secondary : [cwd, ...secondary];
  return paths.map((path) => ({ path, primary: path === cwd, available: isAvailable(path) }));
}

/** Lists the existing folders in which the agent may work, with its working directory first. */
export function availableFolders({ cwd, secondary = [] }: SessionRecord): string[] {
  return [cwd, ...secondary].filter(isAvailable);
}

/**
 * Returns a directory's real path, so that it is one project through whichever link it is reached. Throws if it is
 * none.
 */
export function requireDirectory(path: string): string {
  if (isFolder(path)) return realpathSync.native(path);
  throw new Refusal(isFile(path) ? `${path} is a file, not a directory.` : `The directory ${path} does not exist.`);
}

export function requirePrimary({ id, cwd, worktree }: SessionRecord): void {
  if (isAvailable(cwd)) return;
  const remedy = worktree
    ? "Start another session."
    : `If it has moved, run \`awb roots ${id.slice(0, 8)} --relocate NEW\`.`;
  throw new Refusal(`The directory ${cwd} does not exist. ${remedy}`);
}

/** Returns what the model must be told about the project beyond its working directory, if anything. */
export function describeRoots(record: SessionRecord): string | undefined {
  const others = availableFolders(record).filter((folder) => folder !== record.cwd);
  const sentences = [
    record.rootless && "The working directory is a scratch folder, not a project of the user's.",
    others.length > 0 && `The project also has these folders; use absolute paths for them:\n${others.join("\n")}`,
  ];
  return sentences.filter(Boolean).join("\n") || undefined;
}

/** Returns the secondary roots under a new primary. If that was a secondary root, the old primary takes its place. */
export function secondaryRootsFor(
  primary: string,
  { cwd, secondary, rootless, worktree }: SessionRecord,
): string[] | undefined {
  return secondary?.flatMap((root) => (root !== primary ? root : rootless || worktree ? [] : cwd));
}
