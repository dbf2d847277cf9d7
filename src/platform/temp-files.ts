// A file is replaced by way of a draft beside it, which a killed daemon would leave in the user's project.
import { randomBytes } from "node:crypto";
import { lstatSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { log } from "./log.ts";
import { scratchDir } from "./paths.ts";

/** Writes are synchronous, so there is one draft at a time. */
const note = () => join(scratchDir(), "draft");

/** `work` gets a name beside `path`. Whatever it leaves there is removed. */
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
