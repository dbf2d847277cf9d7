// Turns the paths that the user types into absolute ones, on whichever machine they are meant for.

import { homedir } from "node:os";
import { posix, resolve } from "node:path";
import { isInside } from "../platform/paths.ts";
import { hostUnreachable } from "../protocol/errors.ts";
import type { Client } from "./client/client.ts";

export interface PlaceOptions {
  host?: string;
  dir?: string;
}

/**
 * Returns an absolute path for a session that works in `cwd` on `host`. On this machine, a relative path starts from the
 * current directory. That means nothing on a host, so there it starts from `cwd`.
 */
export async function pathFor(
  client: Client,
  { host, cwd }: { host?: string; cwd: string },
  typed: string,
): Promise<string> {
  if (host === undefined) return resolve(typed);
  const path = typed.startsWith("/") || /^~(\/|$)/.test(typed) ? typed : `${cwd}/${typed}`;
  if (path.startsWith("/")) return posix.resolve(path);
  const { home, problem } = await client.call("hosts.connect", { host });
  if (!home) throw hostUnreachable(host, problem);
  return posix.resolve(home, path.replace(/^~(?=\/|$)/, "."));
}

/** Returns where `--host` and `--dir` say that new work is to start. A host's folder stays as it was typed. */
export function placeOf({ host, dir = "." }: PlaceOptions): { host?: string; cwd: string } {
  return { host, cwd: host === undefined ? resolve(dir) : dir };
}

/** Returns a handler for a failed start. It adds a hint if the shell seems to have put this machine's home in place of `~`. */
export function withHomeHint({ host, dir = "" }: PlaceOptions): (error: Error) => never {
  return (error) => {
    if (host !== undefined && dir.startsWith("/") && isInside(homedir(), dir) && error.message.includes(dir))
      error.message += ` For a folder in the home on ${host}, write --dir ${posix.relative(homedir(), dir) || "."}`;
    throw error;
  };
}
