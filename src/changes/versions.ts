// A version of a file: its bytes, kept in the store by hash, and its mode. Null stands for no file.
import { hash } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { Refusal } from "../protocol/errors.ts";
import type { Database } from "../store/database.ts";
import { readExisting, realTarget, replaceFile } from "./files.ts";

export const LINK = 0o120000;
export const PLAIN = 0o100644;
export const EXECUTABLE = 0o100755;

export type Version = { hash: string; mode: number } | null;

/** A version with its bytes at hand. A link's bytes are its target. */
export type Content = { bytes: Buffer; mode: number } | null;

/** The mode as git knows it. Finer permissions are kept, but are no change. */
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

export function keep(db: Database, content: Content): Version {
  if (!content) return null;
  const version = { hash: hashOf(content.bytes), mode: content.mode };
  // An empty array is bound as NULL.
  db.run("INSERT OR IGNORE INTO contents VALUES (?, coalesce(?, x''))", version.hash, content.bytes);
  return version;
}

export function load(db: Database, version: Version): Content {
  if (!version) return null;
  const row = db.get<{ bytes: Uint8Array }>("SELECT bytes FROM contents WHERE hash = ?", version.hash);
  if (!row) throw new Refusal("the copy of it has been pruned");
  return { bytes: Buffer.from(row.bytes.buffer, row.bytes.byteOffset, row.bytes.length), mode: version.mode };
}

/** What is at `path` itself: no link is followed. Throws for what we cannot hold a copy of. */
export function onDisk(path: string): Content {
  const folder = dirname(path);
  if (realTarget(folder) !== folder) throw new Refusal(`${folder} has become a link`);
  const stat = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stat) return null;
  const bytes = stat.isSymbolicLink() ? fs.readlinkSync(path, "buffer") : readExisting(path);
  return bytes && { bytes, mode: stat.mode };
}

/** Makes `path` hold `wanted`, provided that it still holds `expected`. */
export function putOnDisk(path: string, expected: Content, wanted: Content): void {
  if (!sameContent(onDisk(path), expected)) throw new Refusal("it changed just now");
  if (expected && wanted && kindOf(expected.mode) !== LINK && kindOf(wanted.mode) !== LINK) {
    if (!expected.bytes.equals(wanted.bytes)) replaceFile(path, expected.bytes, wanted.bytes);
    if (kindOf(expected.mode) === kindOf(wanted.mode)) return;
    const runnable = kindOf(wanted.mode) === EXECUTABLE ? (expected.mode & 0o444) >> 2 : 0;
    fs.chmodSync(path, (expected.mode & 0o7666) | runnable);
    return;
  }
  if (expected) fs.unlinkSync(path);
  if (!wanted) return;
  fs.mkdirSync(dirname(path), { recursive: true });
  if (kindOf(wanted.mode) === LINK) fs.symlinkSync(wanted.bytes, path);
  else replaceFile(path, null, wanted.bytes, wanted.mode & 0o777);
}
