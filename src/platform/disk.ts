// Looking at the disk where a path may be anything or nothing, and writing our own files.
import {
  closeSync,
  lstatSync,
  openSync,
  promises,
  readdirSync,
  readSync,
  renameSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs";

/** Gives nothing where `look` throws. */
export function orNothing<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** Of the name itself: a link is not followed. */
export const tryStat = (path: string): Stats | undefined => orNothing(() => lstatSync(path, { throwIfNoEntry: false }));

export const isFolder = (path: string): boolean => orNothing(() => statSync(path).isDirectory()) ?? false;

export const isFile = (path: string): boolean => orNothing(() => statSync(path).isFile()) ?? false;

export const namesIn = (folder: string): string[] => orNothing(() => readdirSync(folder)) ?? [];

/** Shorter where the file ends first. */
export function readAt(file: string, position: number | null, length: number): Buffer {
  const descriptor = openSync(file, "r");
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, position));
  } finally {
    closeSync(descriptor);
  }
}

/** For this user alone. Readers see the old content or the new, never a part. */
export function writeWhole(file: string, content: string | Buffer, flush = false): void {
  writeFileSync(`${file}.new`, content, { mode: 0o600, flush });
  renameSync(`${file}.new`, file);
}

/** Resolves once a file's bytes, or a folder's names, are on the disk. */
export async function syncFile(path: string): Promise<void> {
  const file = await promises.open(path, "r");
  await file.sync().finally(() => file.close());
}
