// Looks for a program on a PATH, quickly enough to do so before every command.
import { existsSync } from "node:fs";
import { join } from "node:path";
import which from "which";
import { Refusal } from "../protocol/errors.ts";

/** Returns the first program of this name in the folders of `path`. */
export function findProgram(name: string, path: string): string | undefined {
  // `which` throws and catches an error for each folder that lacks the name, which takes ten times as long as this.
  const holders = path.split(":").filter((folder) => existsSync(join(folder, name)));
  return (holders.length > 0 && which.sync(name, { path: holders.join(":"), nothrow: true })) || undefined;
}

/** Returns the first program of this name in the folders of `path`, and throws a message for the user if there is none. */
export function requireProgram(name: string, path: string): string {
  const file = findProgram(name, path);
  if (!file) throw new Refusal(`${name} is not installed, or is not on the PATH.`);
  return file;
}
