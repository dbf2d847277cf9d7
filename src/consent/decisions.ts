// Stores the log of consent decisions, each with the rule or client that made it.
import type { Decision } from "../protocol/consent.ts";
import type { Database } from "../store/database.ts";

const MAX_SUBJECT_CHARACTERS = 2000;

export class Decisions {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Logs a decision. Its `session` is empty for a change that belongs to the whole project in `cwd`. */
  add(cwd: string, fields: Omit<Decision, "at">): void {
    const decision = { ...fields, subject: fields.subject.slice(0, MAX_SUBJECT_CHARACTERS), at: Date.now() };
    this.#db.run("INSERT INTO decisions VALUES (?, ?, ?)", decision.session, cwd, JSON.stringify(decision));
  }

  last(limit: number, session?: string, cwd?: string): Decision[] {
    const [condition, ...values] = session ? ["session = ?", session] : cwd ? ["cwd = ?", cwd] : ["true"];
    const sql = `SELECT decision AS json FROM decisions WHERE ${condition} ORDER BY rowid DESC LIMIT ?`;
    return this.#db.documents<Decision>(sql, ...values, limit).reverse();
  }
}
