// Marks a check's result as stale once the files differ from those that it saw. A stale result stays so.
// We are told of what agents and editors write. Other programs' changes are found by looking, when a client wants to know.
import type { Tracker } from "../changes/tracker.ts";
import { log } from "../platform/log.ts";
import { isInside } from "../platform/paths.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { CheckResults } from "./results.ts";
import { digestOf, readTreeState } from "./tree-state.ts";

const SETTLE_MS = 200;
const POLL_MS = 2000;
/** After a look that nobody waited for, the next one is put off for this many times as long as it took. */
const REST_FACTOR = 30;
const MAX_REST_MS = 10_000;
/** A client waits for a look at no more sessions than this. */
const MAX_AWAITED = 8;

export class Staleness {
  readonly #sessions: Sessions;
  readonly #results: CheckResults;
  /** The sessions that are to be looked at soon. */
  readonly #due = new Set<Session>();
  #timer: NodeJS.Timeout | undefined;

  constructor(sessions: Sessions, tracker: Tracker, results: CheckResults) {
    this.#sessions = sessions;
    this.#results = results;
    tracker.on("changed", ({ paths }) => this.#written(paths)).on("written", (paths) => this.#written(paths));
    sessions.on("listed", (session) => this.lookSoon([session]));
    // The user's own `!command` is not recorded.
    sessions.on("turnEnded", (session) => this.lookSoon([session]));
    setInterval(() => this.lookSoon(sessions.all().filter(({ isShown }) => isShown)), POLL_MS).unref();
  }

  /** Looks at these sessions' files now, or soon for all but the latest few. Returns nothing to wait for if none has a result that could turn stale. */
  look(sessions: Session[]): Promise<void> | undefined {
    const fresh = sessions.filter((session) => this.#filesOf(session));
    this.lookSoon(fresh.sort((a, b) => b.record.updatedAt - a.record.updatedAt).splice(MAX_AWAITED));
    return fresh.length > 0 ? this.#compare(fresh) : undefined;
  }

  /** Has these sessions looked at in the background, at a pace that keeps the cost low however often it is called. */
  lookSoon(sessions: Session[]): void {
    for (const session of sessions) if (this.#filesOf(session)) this.#due.add(session);
    if (this.#timer || this.#due.size === 0) return;
    this.#timer = setTimeout(async () => {
      const [due, start] = [[...this.#due], performance.now()];
      this.#due.clear();
      await this.#compare(due.filter((session) => this.#filesOf(session))).catch((error) =>
        log("could not look at checked files", error),
      );
      const restMs = Math.min((performance.now() - start) * REST_FACTOR, MAX_REST_MS);
      this.#timer = setTimeout(() => {
        this.#timer = undefined;
        this.lookSoon([]);
      }, restMs).unref();
    }, SETTLE_MS).unref();
  }

  #filesOf(session: Session): { folders: string[]; digest: string } | undefined {
    const latest = this.#results.latestOf(session);
    return latest?.stale ? undefined : latest?.files;
  }

  #written(paths: string[]): void {
    const isAffected = (session: Session) =>
      this.#filesOf(session)?.folders.some((folder) => paths.some((path) => isInside(folder, path)));
    this.lookSoon(this.#sessions.all().filter(isAffected));
  }

  async #compare(sessions: Session[]): Promise<void> {
    const seen = sessions.map((session) => ({ session, files: this.#filesOf(session) }));
    for (const sharing of Map.groupBy(seen, ({ files }) => files?.folders.join("\0")).values()) {
      // Files that cannot be read, as in a removed worktree, are not those that were checked.
      const digest = await readTreeState(sharing[0]?.files?.folders ?? []).then(digestOf, () => undefined);
      for (const { session, files } of sharing)
        if (files === this.#filesOf(session) && (files?.digest !== digest || hasLeft(session, files?.folders)))
          this.#results.change(session, { stale: true });
    }
  }
}

/** Whether the session has moved into a worktree since these folders were checked. */
function hasLeft({ record: { worktree } }: Session, folders: string[] = []): boolean {
  return worktree !== undefined && !folders.some((folder) => isInside(folder, worktree.path));
}
