// Stores the entries of races. A race is the entries that share its id, so it ends when the last of them is removed.
import type { CheckedParams } from "../protocol/methods.ts";
import { byPrefix } from "../sessions/prefix.ts";
import type { Database } from "../store/database.ts";

export interface Entry {
  session: string;
  race: string;
  title: string;
  createdAt: number;
  /** The entry's place in its race, counted from 1. */
  number: number;
  /** The agent and model as the user wrote them, with a number if the race has several such entries. */
  label: string;
  /** It is kept so that an entry which was cut short can be given its task again. */
  prompt: Pick<
    CheckedParams<"sessions.prompt">,
    "text" | "allow" | "allowHosts" | "attempts" | "model" | "plan" | "provided"
  >;
}

export class Entries {
  readonly #db: Database;
  readonly #bySession: Map<string, Entry>;

  constructor(db: Database) {
    this.#db = db;
    const stored = db.documents<Entry>("SELECT entry AS json FROM race_entries");
    this.#bySession = new Map(stored.map((entry) => [entry.session, entry]));
  }

  of(session: string): Entry | undefined {
    return this.#bySession.get(session);
  }

  /** Lists the entries of each race in their order, the newest race first. */
  races(): Entry[][] {
    const all = [...this.#bySession.values()].sort((a, b) => b.createdAt - a.createdAt || a.number - b.number);
    return [...Map.groupBy(all, ({ race }) => race).values()];
  }

  /** Finds a race by any unique start of its id, or of the id of one of its entries. */
  find(prefix: string): Entry[] {
    const named = this.races().map((entries) => {
      const ids = entries.flatMap(({ race, session }) => [race, session]);
      return { id: ids.find((id) => id.startsWith(prefix)) ?? (ids[0] as string), entries };
    });
    return byPrefix(named, prefix, "race", "awb races --all").entries;
  }

  add(entry: Entry): void {
    this.#db.run("INSERT INTO race_entries VALUES (?, ?)", entry.session, JSON.stringify(entry));
    this.#bySession.set(entry.session, entry);
  }

  remove(session: string): void {
    this.#db.run("DELETE FROM race_entries WHERE session = ?", session);
    this.#bySession.delete(session);
  }
}
