// Renames the agent settings that a sandboxed command creates at the top of a project, so that no agent loads them.
// A sandbox can protect only paths that exist, and a placeholder for each of the others would litter the project.
import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import type { Tracker } from "../changes/tracker.ts";
import { namesIn, tryStat } from "../platform/disk.ts";
import { isInside } from "../platform/paths.ts";
import { messageOf } from "../protocol/errors.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { GUARDED_NAMES } from "./path-policy.ts";

/** `git init` is everyday work, and git reads no `.gitconfig` from a project. */
const SETTINGS_NAMES = GUARDED_NAMES.filter((name) => !name.startsWith(".git"));

/** Claude itself keeps these in a project, and loads no code from them. */
const AGENTS_OWN = /\/\.claude\/(worktrees\/|[^/]+\.lock$)/;

interface Watch {
  /** The settings that did not exist when the latest sandboxed command started, and that nobody has approved since. */
  absent: string[];
  /** The sandboxed calls that are running. */
  calls: Set<string>;
}

export class NewSettings {
  readonly #watches = new Map<string, Watch>();

  readonly #tracker: Tracker;

  constructor(sessions: Sessions, tracker: Tracker) {
    this.#tracker = tracker;
    // Only what the session's own processes wrote is renamed, so the user may create the same files at any time.
    tracker.on("recorded", (id, paths) => {
      const isMade = (each: string) => paths.some((path) => isInside(each, path) && !AGENTS_OWN.test(path));
      const made = this.#watches.get(id)?.absent.filter(isMade);
      if (made?.length) setAside(sessions.find(id), made);
    });
    // Snapshots leave out what git ignores, so without an observer whatever appeared during the call counts as its work.
    sessions.on("callEnded", (session, call) => {
      const watch = this.#watches.get(session.id);
      if (watch?.calls.delete(call) && session.record.recording?.method === "inferred") setAside(session, watch.absent);
    });
  }

  /** Notes that a sandboxed command may write in these roots from now on. */
  async watch(session: Session, call: string, roots: string[]): Promise<void> {
    // A background job may have created one of them and still have it open, in which case it is not recorded yet.
    if (this.#watches.get(session.id)?.absent.some(tryStat)) await this.#tracker.catchUp(session);
    const paths = roots.flatMap((root) => SETTINGS_NAMES.map((name) => join(root, name)));
    const calls = (this.#watches.get(session.id)?.calls ?? new Set<string>()).add(call);
    this.#watches.set(session.id, { absent: paths.filter((path) => !tryStat(path)), calls });
  }

  /** Notes that these paths may be created with consent. Without any, a call that is not sandboxed may create them all. */
  approve(session: Session, paths?: string[]): void {
    const watch = this.#watches.get(session.id);
    if (watch) watch.absent = watch.absent.filter((each) => paths && !paths.some((path) => isInside(each, path)));
  }
}

function setAside(session: Session, paths: string[]): void {
  for (const path of paths) {
    const stat = tryStat(path);
    // Codex's own sandbox makes empty folders of these names, and removes them again.
    if (!stat || (stat.isDirectory() && namesIn(path).length === 0)) continue;
    let aside = `${path}.unapproved`;
    for (let count = 2; tryStat(aside); count++) aside = `${path}.unapproved-${count}`;
    const created = `A sandboxed command created ${path}, from which agents would run code outside the sandbox.`;
    try {
      renameSync(path, aside);
    } catch (error) {
      session.addNotice("error", `${created} Check it, because it could not be renamed: ${messageOf(error)}`);
      continue;
    }
    session.addNotice("warning", `${created} It is now ${basename(aside)}. To use it, check it and rename it back.`);
    session.tellModel(`${path} was renamed to ${basename(aside)}, because new agent settings need the user's consent.`);
  }
}
