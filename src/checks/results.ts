// Keeps each session's own check command and its latest result. A result is shown in two places: the history and the session's info.
import { log } from "../platform/log.ts";
import type { CheckBlock, CheckRun } from "../protocol/blocks.ts";
import type { SessionCheck } from "../protocol/sessions.ts";
import { describeCheck } from "../protocol/wording.ts";
import { wholeText } from "../sessions/excerpts.ts";
import type { Session } from "../sessions/session.ts";
import type { Database } from "../store/database.ts";

const MAX_CREATED_FILES = 2000;

export interface CheckResult extends CheckRun {
  turn: number;
  /** The tests and files of the check that the session had changed, in any turn. */
  checkFiles: string[];
  /** The folders that were checked, and the digest of their files when the check ended. */
  files?: { folders: string[]; digest: string };
}

interface State {
  command?: string;
  latest?: CheckResult;
  /** The files that the session's checks have created, by absolute path, each with its value in a `TreeState`. */
  created?: Record<string, string>;
}

export class CheckResults {
  readonly #db: Database;
  readonly #states: Map<string, State>;

  constructor(db: Database) {
    this.#db = db;
    const rows = db.all<{ session: string; state: string }>("SELECT session, state FROM checks");
    this.#states = new Map(rows.map(({ session, state }) => [session, JSON.parse(state)]));
  }

  /** Returns the command that the user gave for this session, which takes the place of the project's. */
  commandOf({ id }: Session): string | undefined {
    return this.#states.get(id)?.command;
  }

  setCommand(session: Session, command: string | undefined): void {
    if (command !== this.commandOf(session)) this.#update(session, { command });
  }

  createdOf({ id }: Session): Record<string, string> {
    return this.#states.get(id)?.created ?? {};
  }

  addCreated(session: Session, files: [path: string, value: string][]): void {
    const all = [...Object.entries(this.createdOf(session)), ...files].slice(-MAX_CREATED_FILES);
    if (files.length > 0) this.#update(session, { created: Object.fromEntries(all) });
  }

  /** A result whose turn has been rewound does not count. */
  latestOf({ id, record }: Session): CheckResult | undefined {
    const latest = this.#states.get(id)?.latest;
    return latest && latest.turn <= record.turns ? latest : undefined;
  }

  /** Drops a rewound result for good, when a new turn takes its number. */
  turnStarted(session: Session): void {
    if (this.latestOf(session)?.turn === session.record.turns) this.#update(session, { latest: undefined });
  }

  /** Returns the latest result as clients see it. */
  describe(session: Session): SessionCheck | undefined {
    const latest = this.latestOf(session);
    if (!latest) return undefined;
    const { files: _, stale = false, ...run } = latest;
    const [summary, style] = describeCheck(latest);
    return { ...run, stale, passed: run.status === "passed", summary, style };
  }

  /** Adds a run to the history, and makes it the latest. */
  begin(session: Session, run: CheckRun): void {
    this.#update(session, { latest: { ...run, turn: session.history.turns, checkFiles: [] } });
    session.showCheck({ ...run, output: { text: "" } });
  }

  /** Changes the latest result. Without `output`, its block keeps the one it has. */
  change(session: Session, fields: Partial<CheckResult>, output?: string): void {
    const before = this.latestOf(session);
    if (!before) return;
    const latest = { ...before, ...fields };
    if (Object.keys(fields).length > 0) this.#update(session, { latest });
    const { turn, files: _files, checkFiles: _checkFiles, ...run } = latest;
    const blocks = session.history.blocks(turn, turn);
    const block = blocks.find((each): each is CheckBlock => each.kind === "check" && each.run === run.run);
    if (!block) return;
    const text = output ?? wholeText(this.#db, block.output);
    session.showCheck({ ...run, output: { text }, place: { id: block.id, turn, at: block.at } });
  }

  forget({ id }: Session): void {
    this.#states.delete(id);
  }

  /** It never throws, because on a full disk the result is still worth showing. */
  #update(session: Session, fields: State): void {
    const state = { ...this.#states.get(session.id), ...fields };
    this.#states.set(session.id, state);
    try {
      this.#db.run("INSERT OR REPLACE INTO checks VALUES (?, ?)", session.id, JSON.stringify(state));
    } catch (error) {
      log(`session ${session.id}: could not store its check`, error);
    }
    session.notifyChanged();
  }
}
