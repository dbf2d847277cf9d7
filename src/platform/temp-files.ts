// Tracks the temporary file through which a file is replaced, so that a killed daemon leaves none in a project.
import { randomUUID } from "node:crypto";
import { closeSync, constants, openSync, readFileSync, rmSync, writeSync } from "node:fs";
import { dirname, join } from "node:path";
import { orNothing, tryStat } from "./disk.ts";
import { log } from "./log.ts";
import { scratchDir } from "./paths.ts";

/** The file that starts with the latest temporary name and a NUL. Writes are synchronous, so only that one can exist. */
const note = () => join(scratchDir(), "temporary-name");

/** Gives `work` a temporary name beside `path`, and then removes whatever it left there. */
export function withTempFile(path: string, work: (draft: string) => void): void {
  const draft = join(dirname(path), `.awb-${randomUUID().slice(-12)}.tmp`);
  // The note is overwritten in place, because making a new file for it would double the cost of each write.
  const descriptor = openSync(note(), constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    writeSync(descriptor, `${draft}\0`);
  } finally {
    closeSync(descriptor);
  }
  try {
    work(draft);
  } finally {
    remove(draft);
  }
}

/** Removes the temporary file that a killed daemon may have left. */
export function removeTempFile(): void {
  const draft = orNothing(() => readFileSync(note(), "utf8"))?.split("\0")[0];
  if (draft && /\/\.awb-\w{12}\.tmp$/.test(draft)) remove(draft);
}

function remove(draft: string): void {
  try {
    if (tryStat(draft)) rmSync(draft);
  } catch (error) {
    log("could not remove a draft", error);
  }
}
