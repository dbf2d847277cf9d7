// Guesses whether a pi that we did not start has a session file open. pi takes no lock, so we cannot be sure.
import { statSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { type ForeignProcess, foreignProcesses } from "../../platform/end-processes.ts";
import { statOf } from "../../platform/procfs.ts";

/** A turn counts as abandoned when its file has been unchanged for this long and no pi is found. */
const SILENCE_MS = 2 * 60_000;

/** Caches, for each file, when it was last written and which pi processes were running in its directory by then. */
const suspects = new LRUCache<string, { writtenAt: number; processes: ForeignProcess[] }>({ max: 1000 });

/**
 * Guesses whether the pi that last wrote `file` is still there. It is polled, so it lists processes only when the file
 * has changed.
 */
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
