// Stores what the user has allowed for a session or a project. It is in our store, so no repository can supply it.
import { randomBytes } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Grant } from "../protocol/consent.ts";
import type { SessionRecord } from "../sessions/record.ts";
import type { Database } from "../store/database.ts";
import { describeRule } from "./rules.ts";

/** A project is its set of roots, so a session whose roots change leaves its project's grants behind. */
export function projectOf({ cwd, worktree, secondary = [] }: SessionRecord): string[] {
  return [worktree?.origin ?? cwd, ...secondary.toSorted()];
}

export class Grants extends EventEmitter<{ changed: [] }> {
  readonly #db: Database;

  constructor(db: Database) {
    super();
    this.#db = db;
  }

  /** Grants a rule to `session`, or without one to the project with these roots. */
  add(rule: string, roots: string[], session?: string): Grant {
    const owner = session ?? JSON.stringify(roots);
    const same = this.#where("owner = ?", owner).find((grant) => grant.rule === rule);
    if (same) return same;
    const id = randomBytes(4).toString("hex");
    const grant = {
      id,
      scope: session ? ("session" as const) : ("project" as const),
      session,
      roots,
      rule,
      at: Date.now(),
    };
    this.#db.run("INSERT INTO grants VALUES (?, ?, ?)", id, owner, JSON.stringify(grant));
    this.emit("changed");
    return { ...grant, allows: describeRule(rule) };
  }

  all(): Grant[] {
    return this.#where("true");
  }

  of(record: SessionRecord): Grant[] {
    const project = projectOf(record);
    const isTrust = ({ rule }: Grant) => /^((dis)?trust$|(no-)?commands:)/.test(rule);
    return [
      ...this.#where("owner IN (?, ?)", record.id, JSON.stringify(project)).filter((grant) => !isTrust(grant)),
      // Trust belongs to the primary root alone, because only that root's settings are loaded.
      ...this.#where("owner = ?", JSON.stringify(project.slice(0, 1))).filter(isTrust),
    ];
  }

  revoke(id: string): void {
    this.#db.run("DELETE FROM grants WHERE id = ?", id);
    this.emit("changed");
  }

  revokeAllOf(session: string): void {
    this.#db.run("DELETE FROM grants WHERE owner = ?", session);
    this.emit("changed");
  }

  #where(condition: string, ...values: string[]): Grant[] {
    return this.#db
      .documents<Grant>(`SELECT grant AS json FROM grants WHERE ${condition} ORDER BY rowid`, ...values)
      .map((grant) => ({ ...grant, allows: describeRule(grant.rule) }));
  }
}
