// Whether a pi that we did not start may have a session file open. pi takes no lock, so this goes by signs.
import { statSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { type ForeignProcess, foreignProcesses } from "../../platform/end-processes.ts";
import { statOf } from "../../platform/procfs.ts";

/** A turn that has been silent for longer, with no pi in sight, counts as abandoned. */
const SILENCE_MS = 2 * 60_000;

/** For each file: when it was last written, and the pis that were running in its directory by then. */
const suspects = new LRUCache<string, { writtenAt: number; processes: ForeignProcess[] }>({ max: 1000 });

/** For a file that someone else wrote last. It is polled, so all processes are looked at only when the file has changed. */
export function hasOtherWriter(file: string, cwd: string, endsMidTurn: boolean): boolean {
  const writtenAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (endsMidTurn && Date.now() - writtenAt < SILENCE_MS) return true;
  const known = suspects.get(file);
  if (known?.processes.some(({ pid, start }) => statOf(pid)?.start === start)) return true;
  if (known?.writtenAt === writtenAt) return false;
  const processes = foreignProcesses(/^pi(-rpc)?$/).filter(
    (other) => other.cwd === cwd && other.startedAt <= writtenAt,
  );
  suspects.set(file, { writtenAt, processes });
  return processes.length > 0;
}
