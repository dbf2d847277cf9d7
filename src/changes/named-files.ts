// Records the files that an agent has said it will write and that would otherwise be missed: those outside the project,
// and under snapshots also the ignored ones.
import { log } from "../platform/log.ts";
import type { ChangeLog, NewChange, TurnKey } from "./change-log.ts";
import { keep, onDisk } from "./versions.ts";

export class NamedFiles {
  readonly #log: ChangeLog;
  #expected: { call: string; change: NewChange }[] = [];

  constructor(changeLog: ChangeLog) {
    this.#log = changeLog;
  }

  get busy(): boolean {
    return this.#expected.length > 0;
  }

  expect(key: TurnKey, call: string, paths: string[]): void {
    const { db } = this.#log;
    for (const path of paths) {
      try {
        const before = db.durably(() => keep(db, onDisk(path)));
        this.#expected.push({ call, change: { ...key, path, before, after: before, kind: "agent", at: Date.now() } });
      } catch (error) {
        log(`no copy of ${path}`, error);
      }
    }
  }

  /** Stops following the files of `call`, or of all the session's calls, and returns how they have changed. */
  take(session: string, call?: string): NewChange[] {
    const taken = this.#expected.filter((each) => each.change.session === session && (call ?? each.call) === each.call);
    this.#expected = this.#expected.filter((each) => !taken.includes(each));
    return taken.flatMap(({ change }) => {
      try {
        const after = keep(this.#log.db, onDisk(change.path));
        return after?.hash === change.before?.hash ? [] : { ...change, after };
      } catch (error) {
        log(`no copy of ${change.path}`, error);
        return [];
      }
    });
  }

  /** Records and returns those of the changes that no snapshot has already accounted for. */
  record(changes: NewChange[]): NewChange[] {
    const unseen = changes.filter(
      ({ path, session, at }) => !this.#log.ofPath(path).some((other) => other.session === session && other.at >= at),
    );
    for (const change of unseen) this.#log.db.durably(() => this.#log.add(change));
    return unseen;
  }
}
