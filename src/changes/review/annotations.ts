// Stores the comments and viewed marks of the reviews that share one scope.
import { randomBytes } from "node:crypto";
import { Refusal } from "../../protocol/errors.ts";
import type { Comment, ReviewFile } from "../../protocol/review.ts";
import { counted } from "../../protocol/wording.ts";
import type { Database } from "../../store/database.ts";
import { rowsOf } from "../line-diff.ts";
import { keep, load, PLAIN, type Version } from "../versions.ts";

const MAX_QUOTED_LINES = 20;
const MAX_QUOTED_CHARACTERS = 4000;

/** The line numbers refer to `snapshot`, which is a copy of the file's side from when the comment was made. */
export type StoredComment = Omit<Comment, "outdated"> & { snapshot: Version };
export type NewComment = Pick<Comment, "path" | "staged" | "side" | "first" | "last" | "text" | "author">;

/** Identifies a file within a review, in which a partly staged file is listed twice. */
export function keyOf({ path, staged }: Pick<ReviewFile, "path" | "staged">): string {
  return `${staged ? "staged" : ""}:${path}`;
}

export class Annotations {
  readonly #db: Database;
  readonly #scope: string;

  /** Opening a scope marks its comments and viewed marks as used, which postpones their pruning. */
  constructor(db: Database, root: string, scope: string) {
    this.#db = db;
    this.#scope = JSON.stringify([root, scope]);
    for (const table of ["comments", "viewed"])
      db.run(`UPDATE ${table} SET at = ? WHERE scope = ?`, Date.now(), this.#scope);
  }

  comments(): StoredComment[] {
    return this.#db.documents("SELECT comment AS json FROM comments WHERE scope = ? ORDER BY rowid", this.#scope);
  }

  snapshotOf({ snapshot }: StoredComment): string {
    return load(this.#db, snapshot)?.bytes.toString() ?? "";
  }

  add(fields: NewComment, shown: string): string {
    const rows = rowsOf(shown);
    const [first, last] = [Math.min(fields.first, fields.last), Math.max(fields.first, fields.last)];
    if (last > rows.length)
      throw new Refusal(
        `${fields.path} has no line ${last} on the ${fields.side} side: it has ${counted(rows.length, "line")}.`,
      );
    const quote = rows
      .slice(first - 1, last)
      .slice(0, MAX_QUOTED_LINES)
      .join("\n")
      .slice(0, MAX_QUOTED_CHARACTERS);
    const [id, at] = [randomBytes(4).toString("hex"), Date.now()];
    this.#db.transaction(() => {
      const snapshot = keep(this.#db, { bytes: Buffer.from(shown), mode: PLAIN });
      const comment: StoredComment = { id, ...fields, first, last, quote, resolved: false, at, snapshot };
      this.#db.run("INSERT INTO comments VALUES (?, ?, ?, ?)", id, this.#scope, at, JSON.stringify(comment));
    });
    return id;
  }

  amend(id: string, fields: Partial<Pick<Comment, "text" | "resolved" | "reply">>): void {
    const sql = "UPDATE comments SET at = ?, comment = json_patch(comment, ?) WHERE id = ? AND scope = ? RETURNING id";
    if (!this.#db.get(sql, Date.now(), JSON.stringify(fields), id, this.#scope))
      throw new Refusal(`This review has no comment ${id}.`);
  }

  remove(id: string): void {
    this.#db.run("DELETE FROM comments WHERE id = ? AND scope = ?", id, this.#scope);
  }

  /** Returns the stamp that each file had when it was marked as viewed, by `keyOf`. */
  viewed(): Map<string, string> {
    const rows = this.#db.all<{ file: string; stamp: string }>(
      "SELECT file, stamp FROM viewed WHERE scope = ?",
      this.#scope,
    );
    return new Map(rows.map(({ file, stamp }) => [file, stamp]));
  }

  view(file: ReviewFile, viewed: boolean): void {
    const stamp = viewed ? file.stamp : "";
    this.#db.run("INSERT OR REPLACE INTO viewed VALUES (?, ?, ?, ?)", this.#scope, keyOf(file), stamp, Date.now());
  }
}
