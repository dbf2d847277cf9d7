// Whether a pi that we did not start may have a session file open. pi takes no lock, so this goes by signs.
import { statSync } from "node:fs";
import { foreignProcesses } from "../../platform/processes.ts";

/** A turn that has been silent for longer, with no pi in sight, counts as abandoned. */
const SILENCE_MS = 2 * 60_000;

/** For a file that someone else wrote last. */
export function hasOtherWriter(file: string, cwd: string, endsMidTurn: boolean): boolean {
  const writtenAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (endsMidTurn && Date.now() - writtenAt < SILENCE_MS) return true;
  return foreignProcesses(/^pi(-rpc)?$/).some((other) => other.cwd === cwd && other.startedAt <= writtenAt);
}
