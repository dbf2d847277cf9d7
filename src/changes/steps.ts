// Turns the stored changes of one file into steps that can be taken back.
import type { Database } from "../store/database.ts";
import type { Step } from "./net-change.ts";
import { load, sameVersion, type Version } from "./versions.ts";

export interface StoredStep {
  before: Version;
  after: Version;
}

/** Loads changes as steps. Consecutive changes with nobody else's between them are joined, to load fewer versions. */
export function stepsOf(db: Database, changes: StoredStep[]): Step[] {
  const joined: StoredStep[] = [];
  for (const { before, after } of changes) {
    const last = joined.at(-1);
    if (last && sameVersion(last.after, before)) last.after = after;
    else joined.push({ before, after });
  }
  return joined.map(({ before, after }) => ({ before: load(db, before), after: load(db, after) }));
}
