// Reads a copy of a file for the recorder.
import { closeSync, constants, openSync, readFileSync, readlinkSync, readSync, type Stats } from "node:fs";
import { constants as system } from "node:os";
import { orNothing } from "../platform/disk.ts";
import { MAX_EDIT_BYTES } from "../protocol/limits.ts";
import { type Allowance, hasRoom } from "./caps.ts";
import { lastError, libc } from "./libc.ts";

const [F_SETSIG, F_SETLEASE, F_RDLCK] = [10, 1024, 0];

/** A file's bytes and mode, or null for no file. `hasWriter` says that some process had it open for writing. */
export type Copy = { bytes: Buffer; mode: number; hasWriter?: boolean } | null;

export const isRecordable = (stat: Stats | undefined): stat is Stats =>
  Boolean(stat?.isFile() || stat?.isSymbolicLink());

/** Compares two copies. Of the permissions, only the executable bit counts. */
export const isSame = (a: Copy, b: Copy): boolean =>
  a && b ? a.bytes.equals(b.bytes) && ((a.mode ^ b.mode) & (constants.S_IFMT | 0o100)) === 0 : a === b;

/** Copies a file, or returns the reason why it cannot be copied. `hasWriter` is set only with `askForWriters`. */
export function copyOf(
  path: string,
  stat: Stats | undefined,
  allowance: Allowance | undefined,
  askForWriters: boolean,
): Copy | string {
  if (!isRecordable(stat)) return null;
  if (stat.size > MAX_EDIT_BYTES) return `over ${MAX_EDIT_BYTES / 2 ** 20} MB`;
  if (allowance && !hasRoom(allowance, stat.size)) return allowance.reason;
  const read = () =>
    stat.isFile()
      ? readRegularFile(path, stat, askForWriters)
      : { bytes: readlinkSync(path, "buffer"), mode: stat.mode };
  return orNothing(read) ?? "it could not be read";
}

/** Reads a file of known size in half the system calls of `readFileSync`. If the size has changed, it is read again. */
function readRegularFile(path: string, { size, mode }: Stats, askForWriters: boolean): Copy {
  const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const buffer = Buffer.allocUnsafe(size + 1);
    const count = readSync(descriptor, buffer, 0, buffer.length, 0);
    const bytes = count === size ? buffer.subarray(0, size) : readFileSync(descriptor);
    return { bytes, mode, hasWriter: askForWriters && isLeaseRefused(descriptor) };
  } finally {
    closeSync(descriptor);
  }
}

/** Tests whether a file is open for writing, in which case the kernel refuses a read lease. A lease ends on close. */
function isLeaseRefused(descriptor: number): boolean {
  // A writer that arrives during the lease has us signalled, so we choose a signal that is ignored by default.
  libc.fcntl(descriptor, F_SETSIG, system.signals.SIGURG);
  return libc.fcntl(descriptor, F_SETLEASE, F_RDLCK) < 0 && lastError() === "EAGAIN";
}
