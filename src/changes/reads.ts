// Remembers what each agent last knew a file to hold, so that a whole-file write cannot drop a change it never saw.
import { Refusal } from "../protocol/errors.ts";
import type { ChangeLog } from "./change-log.ts";
import { readExisting, realTarget } from "./files.ts";
import { hashOf } from "./versions.ts";

const FORGOTTEN = "";
/** This suffix on a file's path keys the unsaved text that a mention gave. No real file can have such a path. */
const MENTIONED = "/mentioned";

export class Reads {
  readonly #log: ChangeLog;

  constructor(changeLog: ChangeLog) {
    this.#log = changeLog;
  }

  /** Notes that the agent has read a file, or was given the text `unsaved` in its place. */
  read(session: string, path: string, unsaved?: string): void {
    try {
      const real = realTarget(path);
      const bytes = unsaved === undefined ? readExisting(real) : Buffer.from(unsaved);
      if (bytes) this.#knows(session, real, hashOf(bytes));
    } catch {
      // What cannot be read here cannot be written whole either.
    }
  }

  /**
   * Notes a mention. It may yet be taken out of the queue, so it never replaces what the agent is known to have read.
   */
  mentioned(session: string, path: string, unsaved?: string): void {
    if (this.#known(session, realTarget(path)) === undefined) this.read(session, path, unsaved);
    else if (unsaved !== undefined) this.#knows(session, realTarget(path) + MENTIONED, hashOf(Buffer.from(unsaved)));
  }

  #knows(session: string, path: string, hash: string): void {
    this.#log.db.run("INSERT OR REPLACE INTO reads VALUES (?, ?, ?)", session, path, hash);
  }

  /** Notes that the agent knows the result of its own change, unless its knowledge was already out of date. */
  follow(session: string, path: string, before: string | undefined, after: string): void {
    const known = this.#known(session, path);
    if (before === undefined || known === before) this.#knows(session, path, after);
  }

  /** Marks all the session's reads as stale, because after a rewind the model may no longer remember them. */
  outdate(session: string): void {
    this.#log.db.run("UPDATE reads SET hash = ? WHERE session = ?", FORGOTTEN, session);
  }

  hasRead(session: string, path: string): boolean {
    return this.#known(session, path) !== undefined;
  }

  /** Whether the agent was given this unsaved text by a read, or may have been by a mention. */
  hasSeen(session: string, path: string, unsaved: Buffer): boolean {
    return [path, path + MENTIONED].some((key) => this.#known(session, key) === hashOf(unsaved));
  }

  /** Throws a message for the model if replacing `current` would drop changes that it has not seen. */
  requireFresh(session: string, path: string, name: string, current: Buffer): void {
    const [known, hash] = [this.#known(session, path), hashOf(current)];
    if (known === hash) return;
    if (known === FORGOTTEN)
      throw new Refusal(`Write stopped. The conversation was rewound. Read ${name} again first.`);
    const others = this.#log.ofPath(path).filter((change) => change.session !== session && change.kind === "agent");
    if (known === undefined && others.length === 0) return;
    const who =
      known === undefined || others.at(-1)?.after?.hash === hash ? "Another session" : "The user or another program";
    const when = known === undefined ? "and you have not read it" : "since you read it";
    throw new Refusal(
      `Write stopped. ${who} changed ${name} ${when}, and writing the whole file would drop that. Read it again first.`,
    );
  }

  #known(session: string, path: string): string | undefined {
    return this.#log.db.get<{ hash: string }>("SELECT hash FROM reads WHERE session = ? AND path = ?", session, path)
      ?.hash;
  }
}
