// What each agent last knew a file to hold, so that a whole-file write cannot drop a change that it never saw.
import { Refusal } from "../protocol/errors.ts";
import type { ChangeLog } from "./change-log.ts";
import { readExisting, realTarget } from "./files.ts";
import { hashOf } from "./versions.ts";

const FORGOTTEN = "";
/** After a file's path, where no other file can be. */
const MENTIONED = "/mentioned";

export class Reads {
  readonly #log: ChangeLog;

  constructor(changeLog: ChangeLog) {
    this.#log = changeLog;
  }

  /** With `unsaved`, that is what it was given in place of the file. */
  read(session: string, path: string, unsaved?: string): void {
    try {
      const real = realTarget(path);
      const bytes = unsaved === undefined ? readExisting(real) : Buffer.from(unsaved);
      if (bytes) this.#knows(session, real, hashOf(bytes));
    } catch {
      // What cannot be read here cannot be written whole either.
    }
  }

  /** A mention may yet be taken out of the queue, so it never replaces what the agent is known to have read. */
  mentioned(session: string, path: string, unsaved?: string): void {
    if (this.#known(session, realTarget(path)) === undefined) this.read(session, path, unsaved);
    else if (unsaved !== undefined) this.#knows(session, realTarget(path) + MENTIONED, hashOf(Buffer.from(unsaved)));
  }

  #knows(session: string, path: string, hash: string): void {
    this.#log.db.run("INSERT OR REPLACE INTO reads VALUES (?, ?, ?)", session, path, hash);
  }

  /** An agent knows the result of its own change, unless it was out of date already. */
  follow(session: string, path: string, before: string | undefined, after: string): void {
    const known = this.#known(session, path);
    if (before === undefined || known === before) this.#knows(session, path, after);
  }

  /** After a rewind, the model may no longer remember what it read. */
  outdate(session: string): void {
    this.#log.db.run("UPDATE reads SET hash = ? WHERE session = ?", FORGOTTEN, session);
  }

  /** In a read, or perhaps in a mention. */
  hasSeen(session: string, path: string, unsaved: Buffer): boolean {
    return [path, path + MENTIONED].some((key) => this.#known(session, key) === hashOf(unsaved));
  }

  /** Throws what the model is told when it must not replace `current`. */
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
