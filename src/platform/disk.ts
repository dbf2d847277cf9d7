// Inspects paths without throwing, whatever is there, and writes our own files.
import {
  chmodSync,
  closeSync,
  lstatSync,
  openSync,
  promises,
  readdirSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";

/** Returns the result of `look`, or undefined if it throws. */
export function orNothing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** Stats a path without following a link, or returns undefined on any error. */
export const tryStat = (path: string): Stats | undefined => orNothing(() => lstatSync(path, { throwIfNoEntry: false }));

/** Stats a path that had no link in it. If one of its folders has become a link, nothing is at that path any more. */
export function statWithoutLinks(path: string): Stats | undefined {
  const [stat, folder] = [tryStat(path), dirname(path)];
  return stat && orNothing(() => realpathSync.native(folder)) === folder ? stat : undefined;
}

const statOfTarget = (path: string) => orNothing(() => statSync(path, { throwIfNoEntry: false }));

export const isFolder = (path: string): boolean => statOfTarget(path)?.isDirectory() ?? false;

export const isFile = (path: string): boolean => statOfTarget(path)?.isFile() ?? false;

export const namesIn = (folder: string): string[] => orNothing(() => readdirSync(folder)) ?? [];

/** Reads `length` bytes at `position`, or fewer if the file ends first. */
export function readAt(file: string, position: number | null, length: number): Buffer {
  const descriptor = openSync(file, "r");
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
  } finally {
    closeSync(descriptor);
  }
}

/** Writes a file that only this user can read. Readers see the old content or the new, never a part. */
export function writeWhole(file: string, content: string | Buffer, flush = false): void {
  writeFileSync(`${file}.new`, content, { mode: 0o600, flush });
  renameSync(`${file}.new`, file);
}

/** Removes a folder, even if it holds folders that cannot be written, as Go's cache and overlays leave behind. */
export function removeFolder(folder: string): void {
  function unlock(path: string): void {
    orNothing(() => chmodSync(path, 0o700));
    for (const entry of orNothing(() => readdirSync(path, { withFileTypes: true })) ?? [])
      if (entry.isDirectory()) unlock(`${path}/${entry.name}`);
  }
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    unlock(folder);
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Resolves once a file's bytes, or a folder's names, are on the disk. */
export async function syncFile(path: string): Promise<void> {
  const file = await promises.open(path, "r");
  await file.sync().finally(() => file.close());
}
