// Tracks the temporary file through which a file is replaced, so that a killed daemon leaves none in a project.
import { randomBytes } from "node:crypto";
import { lstatSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { log } from "./log.ts";
import { scratchDir } from "./paths.ts";

/** The symlink that points to the current temporary file. Writes are synchronous, so there is only ever one. */
const note = () => join(scratchDir(), "draft");

/** Gives `work` a temporary name beside `path`, and then removes whatever it left there. */
export function withTempFile(path: string, work: (draft: string) => void): void {
  const draft = join(dirname(path), `.awb-${randomBytes(6).toString("hex")}.tmp`);
  symlinkSync(draft, note());
  try {
    work(draft);
  } finally {
    removeTempFile();
  }
}

export function removeTempFile(): void {
  if (!lstatSync(note(), { throwIfNoEntry: false })) return;
  try {
    rmSync(readlinkSync(note()), { force: true });
  } catch (error) {
    log("could not remove a draft", error);
  }
  rmSync(note());
}
