// Serves blame, for one line and for a whole file.
import { log } from "../platform/log.ts";
import { isInside } from "../platform/paths.ts";
import type { Blame, BlamedLines } from "../protocol/changes.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import { counted } from "../protocol/wording.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { Author, Authors } from "./authorship.ts";
import { authorsOf, renewCheckpoints } from "./blame.ts";
import { readExisting, realTarget } from "./files.ts";
import { readable } from "./keep-encoding.ts";
import { rowsOfFile } from "./line-diff.ts";
import { currentTurn } from "./session-roots.ts";
import type { Tracker } from "./tracker.ts";

/** A whole file's blame repeats each prompt for every range of its turn, so it has only this much of one. */
const MAX_PROMPT_CHARACTERS = 400;

export class Blames {
  readonly #sessions: Sessions;
  readonly #tracker: Tracker;

  constructor(sessions: Sessions, tracker: Tracker) {
    this.#sessions = sessions;
    this.#tracker = tracker;
    sessions.on("turnEnded", (session) => {
      renewCheckpoints(tracker.log, currentTurn(session)).catch((error) => log("could not prepare blame", error));
    });
  }

  /** `unsaved` stands in for the file's text. */
  async ofLine(file: string, line: number, unsaved?: string): Promise<Blame | null> {
    const authors = await this.#authors(file, unsaved);
    if (line > authors.length)
      throw new Refusal(`${file} has no line ${line}: it has ${counted(authors.length, "line")}.`);
    const author = authors[line - 1];
    return author ? this.#describe(author) : null;
  }

  /** Divides a file into ranges, each of which one turn wrote, or no turn at all. */
  async ofFile(file: string, unsaved?: string): Promise<BlamedLines[]> {
    const authors = await this.#authors(file, unsaved);
    const keyOf = (author?: Author) => author && `${author.session} ${author.seq} ${Boolean(author.uncertain)}`;
    const described = new Map<string | undefined, Blame>();
    const ranges: BlamedLines[] = [];
    for (let start = 0, end = 1; start < authors.length; start = end++) {
      const author = authors[start];
      const key = keyOf(author);
      while (end < authors.length && (authors[end] === author || keyOf(authors[end]) === key)) end++;
      const blame = author && (described.get(key) ?? this.#describe(author));
      if (blame) described.set(key, blame);
      const prompt = blame?.prompt.slice(0, MAX_PROMPT_CHARACTERS).toWellFormed();
      ranges.push({ start: start + 1, end, session: null, turn: null, ...blame, prompt });
    }
    return ranges;
  }

  async #authors(file: string, unsaved?: string): Promise<Authors> {
    await this.#tracker.flushAll();
    const path = realTarget(file);
    const bytes = unsaved === undefined ? readExisting(path) : Buffer.from(unsaved);
    if (!bytes) throw new Refusal(`${file} does not exist.`);
    if (bytes.includes(0)) throw new Refusal(`${file} is binary or UTF-16, so its lines cannot be traced.`);
    const rows = rowsOfFile(readable(bytes));
    let authors = await authorsOf(this.#tracker.log, path, rows);
    for (const twin of this.#twinsOf(path)) {
      const others = await authorsOf(this.#tracker.log, twin, rows);
      authors = authors.map((author, index) => author ?? others[index]);
    }
    // The lines of a deleted session have no author any more.
    return authors.map((author) => (author && this.#sessions.get(author.session) ? author : undefined));
  }

  /** Lists the same file in the other checkouts of sessions' worktrees, from which git may have brought lines. */
  #twinsOf(path: string): string[] {
    const worktrees = this.#sessions.all().flatMap(({ record }) => record.worktree ?? []);
    const twins = worktrees.flatMap(({ path: tree, main }) => {
      if (isInside(tree, path)) return main + path.slice(tree.length);
      return isInside(main, path) ? tree + path.slice(main.length) : [];
    });
    return [...new Set(twins)].filter((twin) => this.#tracker.log.knowsAuthorsOf(twin));
  }

  #describe({ session, turn, seq, at, uncertain = false }: Author): Blame {
    const { history, record } = this.#sessions.find(session);
    const rewound = history.promptOf(turn)?.seq !== seq;
    return { session, turn, agent: record.agent, at, uncertain, prompt: history.promptAt(seq), rewound };
  }
}

export function serveBlame(router: Router, blames: Blames): void {
  router.handle("blame.line", ({ path, line, text }) => blames.ofLine(path, line, text));
  router.handle("blame.file", ({ path, text }) => blames.ofFile(path, text));
}
