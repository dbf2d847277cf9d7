// Reads and replaces the user's files, so that nothing but their bytes changes.
import * as fs from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { getSystemErrorMap } from "node:util";
import { isFolder } from "../platform/disk.ts";
import { withTempFile } from "../platform/temp-files.ts";
import { messageOf, Refusal } from "../protocol/errors.ts";
import { MAX_EDIT_BYTES } from "../protocol/limits.ts";

/** Resolves every link in a path, even if the path's end does not exist yet. */
export function realTarget(path: string): string {
  // Checking first avoids an exception, which costs ten times as much, for each of the many missing names.
  if (fs.statSync(path, { throwIfNoEntry: false })) return fs.realpathSync.native(path);
  const inRealFolder = join(realTarget(dirname(path)), basename(path));
  if (!fs.lstatSync(inRealFolder, { throwIfNoEntry: false })?.isSymbolicLink()) return inRealFolder;
  return realTarget(resolve(dirname(inRealFolder), fs.readlinkSync(inRealFolder)));
}

/** Lists a path as it is given, and then with more and more of its links to folders resolved. */
export function spellingsOf(path: string): string[] {
  if (dirname(path) === path) return [path];
  const inFolders = spellingsOf(dirname(path)).map((folder) => join(folder, basename(path)));
  return [...new Set([...inFolders, ...(isFolder(path) ? [realTarget(path)] : [])])];
}

/** Reads a file, or returns null if there is none. It throws for anything but a regular file of editable size. */
export function readExisting(path: string): Buffer | null {
  const stat = fs.statSync(path, { throwIfNoEntry: false });
  if (!stat) return null;
  if (!stat.isFile()) throw new Refusal(`${path} is not a regular file.`);
  requireEditableSize(path, stat.size);
  return fs.readFileSync(path);
}

export function requireEditableSize(path: string, size: number): void {
  if (size > MAX_EDIT_BYTES)
    throw new Refusal(`${path} is over the limit of ${MAX_EDIT_BYTES / 2 ** 20} MB for edits.`);
}

/** Describes an error in words, without the system call and the path that Node's message has. */
export function causeOf(error: unknown): string {
  const [code, words] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
  return code ? `${words} (${code})` : messageOf(error).replace(/\.$/, "");
}

export function sameBytes(a: Buffer | null, b: Buffer | null): boolean {
  return a && b ? a.equals(b) : a === b;
}

/** Replaces the file if it still holds `expected`. Readers see the old bytes or the new, never a part. */
export function replaceFile(path: string, expected: Buffer | null, bytes: Buffer): void {
  // Write access is checked here, because the rename would replace even a read-only file.
  if (fs.existsSync(path)) fs.accessSync(path, fs.constants.W_OK);
  else fs.mkdirSync(dirname(path), { recursive: true });
  const requireUnchanged = () => {
    if (!sameBytes(readExisting(path), expected)) throw new Refusal(`${path} changed just now. Try again.`);
  };
  overwriteFile(path, bytes, requireUnchanged, { flush: true });
}

/** Writes a file, keeping its owner, mode and hard links. `check` runs last, and may throw to leave the file alone. */
export function overwriteFile(path: string, bytes: Buffer, check: () => void, { flush }: { flush: boolean }): void {
  const stat = fs.statSync(path, { throwIfNoEntry: false });
  withTempFile(path, (draft) => {
    if (!stat) fs.writeFileSync(draft, bytes, { flush });
    if (!stat || (stat.nlink === 1 && writeLike(stat, draft, bytes, flush))) {
      check();
      fs.renameSync(draft, path);
    } else {
      check();
      overwriteInPlace(path, fs.readFileSync(path), bytes);
    }
  });
}

/**
 * Creates a file with this owner and mode. Returns false if we may not, in which case a rename would change the owner.
 */
function writeLike({ uid, gid, mode }: fs.Stats, path: string, bytes: Buffer, flush: boolean): boolean {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(path, "wx", 0o600);
    fs.fchownSync(descriptor, uid, gid);
    fs.writeFileSync(descriptor, bytes, { flush });
    fs.fchmodSync(descriptor, mode);
    return true;
  } catch (error) {
    if (["EPERM", "EACCES"].includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Writes in place, which keeps hard links. It never truncates first, so the old bytes fit again if the disk fills. */
function overwriteInPlace(path: string, old: Buffer, bytes: Buffer): void {
  const put = (content: Buffer) => {
    fs.writeFileSync(path, content, { flag: "r+", flush: true });
    fs.truncateSync(path, content.length);
  };
  try {
    put(bytes);
  } catch (error) {
    put(old);
    throw error;
  }
}
