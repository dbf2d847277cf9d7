// The one function that writes an agent's edit.
import { getSystemErrorMap } from "node:util";
import { Refusal } from "../protocol/errors.ts";
import type { Database } from "../store/database.ts";
import { readExisting, realTarget, replaceFile, sameBytes } from "./files.ts";
import { merge } from "./merge.ts";

export interface Edit {
  session: string;
  turn: number;
  /** With links resolved, as it was shown to the user. */
  path: string;
  /** The bytes that the edit was made from; null for a new file. */
  base: Buffer | null;
  result: Buffer;
}

export interface Landed {
  before: Buffer | null;
  after: Buffer;
  /** The file had changed since `base`, and now holds both changes. */
  merged: boolean;
}

/** The file has since changed in the same lines. */
export class Conflict extends Refusal {
  readonly current: Buffer;
  /** Both changes, with conflict markers. */
  readonly marked: Buffer;

  constructor(current: Buffer, marked: Buffer) {
    super("Conflict: the file has since changed on disk in the same lines. Nothing was written.");
    this.current = current;
    this.marked = marked;
  }
}

/** Writes all of the edit or, throwing the cause, none of it. */
export function writeEdit(db: Database, { session, turn, path, base, result }: Edit): Landed {
  try {
    if (realTarget(path) !== path) throw new Refusal(`${path} has become a link since the edit was proposed.`);
    const before = readExisting(path);
    const merged = !sameBytes(before, base);
    const after = merged ? mergeInto(path, before, base, result) : result;

    const id = db.durably(() => {
      const row = [session, turn, path, before && db.putBlob(before), db.putBlob(after), Date.now()];
      const sql = "INSERT INTO edits (session, turn, path, before, after, at) VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
      return db.get<{ id: number }>(sql, ...row)?.id ?? null;
    });
    try {
      replaceFile(path, before, after);
    } catch (error) {
      db.run("DELETE FROM edits WHERE id = ?", id);
      throw error;
    }
    return { before, after, merged };
  } catch (error) {
    const [code, words] = getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0) ?? [];
    throw code ? new Refusal(`Could not write ${path}: ${words} (${code}). The file is unchanged.`) : error;
  }
}

function mergeInto(path: string, current: Buffer | null, base: Buffer | null, result: Buffer): Buffer {
  if (!current) throw new Refusal(`Conflict: ${path} was deleted after this edit was proposed. Nothing was written.`);
  const both = merge(base ?? Buffer.alloc(0), current, result);
  if (both.clean) return both.bytes;
  throw new Conflict(current, both.bytes);
}
