// Stores, loads and restores versions of files. A version is a hash of the bytes and a mode; null means no file.
import { hash } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { inSlices } from "../platform/slices.ts";
import { withTempFile } from "../platform/temp-files.ts";
import { Refusal } from "../protocol/errors.ts";
import { getContent, putContent, WHOLE_UP_TO_BYTES } from "../store/contents.ts";
import type { Database } from "../store/database.ts";
import { overwriteFile, readExisting, realTarget } from "./files.ts";

export const LINK = 0o120000;
export const PLAIN = 0o100644;
const EXECUTABLE = 0o100755;
/** Fewer contents than this fit in one commit, so their order does not matter. */
const MIN_KEPT_AHEAD = 50;

export type Version = { hash: string; mode: number } | null;

/** A version with its bytes at hand. A link's bytes are its target. */
export type Content = { bytes: Buffer; mode: number } | null;

/** Reduces a mode to what git records: link, executable or plain. Other permissions do not count as a change. */
export function kindOf(mode: number): number {
  if ((mode & fs.constants.S_IFMT) === LINK) return LINK;
  return mode & 0o100 ? EXECUTABLE : PLAIN;
}

export function hashOf(bytes: Buffer): string {
  return hash("sha256", bytes);
}

export function sameContent(a: Content, b: Content): boolean {
  return a && b ? a.bytes.equals(b.bytes) && kindOf(a.mode) === kindOf(b.mode) : a === b;
}

export function sameVersion(a: Version, b: Version): boolean {
  return a && b ? a.hash === b.hash && kindOf(a.mode) === kindOf(b.mode) : a === b;
}

export function isText(content: Content): boolean {
  return !content || (kindOf(content.mode) !== LINK && !content.bytes.includes(0));
}

export function versionOf(content: Content): Version {
  return content && { hash: hashOf(content.bytes), mode: content.mode };
}

export function keep(db: Database, content: Content): Version {
  const version = versionOf(content);
  if (content && version) putContent(db, version.hash, content.bytes);
  return version;
}

/**
 * Stores the small contents of many `items` in the order of their hashes, so that the `keep` of each has nothing left to
 * write. In any other order, every commit would rewrite pages from all over the index of hashes, which can be thirty
 * times the bytes of the files. It does not replace `keep`, because a content that nothing refers to may be pruned.
 */
export async function keepAhead<T>(db: Database, items: T[], contentOf: (item: T) => Content): Promise<void> {
  if (items.length < MIN_KEPT_AHEAD) return;
  const small = new Map<string, T>();
  await inSlices(items, (item) => {
    const bytes = contentOf(item)?.bytes;
    if (bytes && bytes.length <= WHOLE_UP_TO_BYTES) small.set(hashOf(bytes), item);
  });
  await inSlices([...small.keys()].sort(), (key) => keep(db, contentOf(small.get(key) as T)), {
    around: (slice) => db.transaction(slice),
  });
}

export function load(db: Database, version: Version): Content {
  if (!version) return null;
  const bytes = getContent(db, version.hash);
  if (!bytes) throw new Refusal("the copy of it has been pruned");
  return { bytes, mode: version.mode };
}

/** A path has nothing if a file is in the place of one of its folders. It throws if a link is. */
function statOf(path: string): fs.Stats | undefined {
  const folder = dirname(path);
  try {
    if (realTarget(folder) !== folder) throw new Refusal(`${folder} has become a link`);
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw error;
  }
}

/** Reads what is at `path` itself, following no link. It throws for anything that we cannot hold a copy of. */
export function onDisk(path: string): Content {
  const stat = statOf(path);
  if (!stat) return null;
  const bytes = stat.isSymbolicLink() ? fs.readlinkSync(path, "buffer") : readExisting(path);
  return bytes && { bytes, mode: stat.mode };
}

/** Thrown when a file no longer holds what a write was planned from. */
export class ChangedMeanwhile extends Refusal {
  constructor() {
    super("it changed just now");
  }
}

/**
 * Makes `path` hold `wanted`, provided that it still holds `expected`. Both must be in the store, because the write
 * does not wait for the disk. A read-only file is replaced too, since the user asked for this very file to change.
 * The file's other hard links change with it, unless `breaksLinks`.
 */
export function putOnDisk(path: string, expected: Content, wanted: Content, breaksLinks = false): void {
  const requireUnchanged = () => {
    if (!sameContent(onDisk(path), expected)) throw new ChangedMeanwhile();
  };
  const found = onDisk(path);
  // The file may already be right, because another hard link to it has just been written.
  if (wanted && sameContent(found, wanted)) return;
  if (!sameContent(found, expected)) throw new ChangedMeanwhile();
  if (!wanted) {
    if (expected) fs.unlinkSync(path);
  } else if (expected && !breaksLinks && kindOf(expected.mode) !== LINK && kindOf(wanted.mode) !== LINK) {
    const runnable = kindOf(wanted.mode) === EXECUTABLE ? (expected.mode & 0o444) >> 2 : 0;
    const kept = kindOf(expected.mode) === kindOf(wanted.mode) ? expected.mode : (expected.mode & ~0o111) | runnable;
    // A secret must not come back readable by more people than it was.
    const mode = (wanted.mode & 0o004 ? kept : kept & (wanted.mode | ~0o077)) & 0o7777;
    const current = expected.mode & 0o7777;
    if (mode !== current) fs.chmodSync(path, mode & current);
    if (!expected.bytes.equals(wanted.bytes)) overwriteFile(path, wanted.bytes, requireUnchanged, { flush: false });
    if (mode !== current) fs.chmodSync(path, mode);
  } else {
    fs.mkdirSync(dirname(path), { recursive: true });
    withTempFile(path, (draft) => {
      if (kindOf(wanted.mode) === LINK) fs.symlinkSync(wanted.bytes, draft);
      else fs.writeFileSync(draft, wanted.bytes, { mode: wanted.mode & 0o777 });
      requireUnchanged();
      fs.renameSync(draft, path);
    });
  }
}
