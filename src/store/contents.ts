// Stores copies of files by hash. A long file is cut into chunks at places that its own bytes decide, so versions that
// differ in a few lines share all their other chunks.
import { hash } from "node:crypto";
import type { Database } from "./database.ts";

export const WHOLE_UP_TO_BYTES = 32 * 1024;
const MIN_AVERAGE_BITS = 12;
/** A file has a few hundred chunks at most, because each costs a query. */
const CHUNK_COUNT_BITS = 8;

/** A fixed random number for each byte value, for the "gear" rolling hash. */
let gear: Int32Array | undefined;

function* chunksOf(bytes: Buffer): Generator<Buffer> {
  gear ??= Int32Array.from({ length: 256 }, (_, value) => hash("sha256", `${value}`, "buffer").readInt32LE());
  const bits = Math.max(MIN_AVERAGE_BITS, Math.floor(Math.log2(bytes.length)) - CHUNK_COUNT_BITS);
  for (let start = 0; start < bytes.length; ) {
    const end = chunkEnd(bytes, start, bits, gear);
    yield bytes.subarray(start, end);
    start = end;
  }
}

/** Finds a chunk's end: the first place, past a minimum length, where the rolling hash's top bits are all zero. */
function chunkEnd(bytes: Buffer, start: number, bits: number, numbers: Int32Array): number {
  const limit = Math.min(bytes.length, start + (4 << bits));
  let rolling = 0;
  for (let at = start + (1 << (bits - 1)); at < limit; at++) {
    rolling = ((rolling << 1) + (numbers[bytes[at] as number] as number)) | 0;
    if (rolling >>> (33 - bits) === 0) return at + 1;
  }
  return limit;
}

export function putContent(db: Database, key: string, bytes: Buffer): void {
  if (bytes.length <= WHOLE_UP_TO_BYTES) {
    // `coalesce` is needed because an empty array is bound as NULL.
    db.run("INSERT OR IGNORE INTO contents VALUES (?, coalesce(?, x''))", key, bytes);
    return;
  }
  if (db.get("SELECT 1 FROM chunked_contents WHERE hash = ?1 UNION SELECT 1 FROM contents WHERE hash = ?1", key))
    return;
  db.transaction(() => {
    const ids = [...chunksOf(bytes)].map((chunk) => {
      const chunkHash = hash("sha256", chunk, "buffer");
      const known = db.get<{ id: number }>("SELECT id FROM chunks WHERE hash = ?", chunkHash);
      return known?.id ?? db.insert("INSERT INTO chunks (hash, bytes) VALUES (?, ?)", chunkHash, chunk);
    });
    db.run("INSERT INTO chunked_contents VALUES (?, ?)", key, JSON.stringify(ids));
  });
}

/** Returns a stored copy, or undefined if it or a part of it is gone. */
export function getContent(db: Database, key: string): Buffer | undefined {
  const whole = db.get<{ bytes: Uint8Array }>("SELECT bytes FROM contents WHERE hash = ?", key)?.bytes;
  if (whole) return Buffer.from(whole.buffer, whole.byteOffset, whole.length);
  const sql = `SELECT chunks.bytes FROM chunked_contents AS content, json_each(content.chunks) AS part
    JOIN chunks ON chunks.id = part.value WHERE content.hash = ? ORDER BY part.key`;
  const bytes = Buffer.concat(db.all<{ bytes: Uint8Array }>(sql, key).map((row) => row.bytes));
  // The hash is checked, because a store that was salvaged after damage may lack chunks.
  return hash("sha256", bytes) === key ? bytes : undefined;
}

/** Deletes every copy whose hash the query `used` does not give. */
export function deleteUnusedContents(db: Database, used: string): void {
  db.transaction(() => {
    for (const table of ["contents", "chunked_contents"]) db.run(`DELETE FROM ${table} WHERE hash NOT IN (${used})`);
    db.run("DELETE FROM chunks WHERE id NOT IN (SELECT value FROM chunked_contents, json_each(chunks))");
  });
}
