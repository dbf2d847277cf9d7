// Renames the agent settings that a sandboxed command creates at the top of a project, so that no agent loads them.
// A sandbox can protect only paths that exist, and a placeholder for each of the others would litter the project.
import { renameSync } from "node:fs";
import { basename, join } from "node:path";
import type { NewChange } from "../changes/change-log.ts";
import type { Tracker } from "../changes/tracker.ts";
import { namesIn, tryStat } from "../platform/disk.ts";
import { log } from "../platform/log.ts";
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
  session: Session;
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
    tracker.on("recorded", (id, changes) => {
      for (const top of this.#watches.get(id)?.absent ?? []) {
        const inside = changes.filter(({ path, after }) => after && isInside(top, path) && !AGENTS_OWN.test(path));
        if (inside.length > 0) setAsideChanges(sessions.find(id), top, inside);
      }
    });
    // Snapshots leave out what git ignores, so without an observer whatever appeared during the call counts as its work.
    sessions.on("callEnded", (session, call) => {
      const watch = this.#watches.get(session.id);
      if (watch?.calls.delete(call) && isInferred(session)) setAside(session, watch.absent);
    });
    tracker.on("written", (paths) => {
      for (const { session } of this.#watches.values()) if (isInferred(session)) this.approve(session, paths);
    });
    sessions.on(
      "turnStarted",
      (session) => void this.#acceptExisting(session).catch((error) => log("could not look for new settings", error)),
    );
  }

  /** Notes that a sandboxed command may write in these roots from now on. */
  async watch(session: Session, call: string, roots: string[]): Promise<void> {
    // A background job may have created one of them and still have it open, in which case it is not recorded yet.
    if (this.#watches.get(session.id)?.absent.some(tryStat)) await this.#tracker.catchUp(session);
    const paths = roots.flatMap((root) => SETTINGS_NAMES.map((name) => join(root, name)));
    const calls = (this.#watches.get(session.id)?.calls ?? new Set<string>()).add(call);
    this.#watches.set(session.id, { session, absent: paths.filter((path) => !tryStat(path)), calls });
  }

  /** Notes that these paths may be created with consent. Without any, a call that is not sandboxed may create them all. */
  approve(session: Session, paths?: string[]): void {
    const watch = this.#watches.get(session.id);
    if (watch) watch.absent = watch.absent.filter((each) => paths && !paths.some((path) => isInside(each, path)));
  }

  /** Stops watching the settings that the user has made between turns, unless a job could still write in them. */
  async #acceptExisting(session: Session): Promise<void> {
    const watch = this.#watches.get(session.id);
    if (!watch?.absent.some(tryStat) || session.info().jobs.some(({ status }) => status === "running")) return;
    await this.#tracker.catchUp(session);
    watch.absent = watch.absent.filter((path) => !tryStat(path));
  }
}

/** Runs a sandboxed command whose writes nothing records, and then renames the settings that appeared meanwhile. */
export function guardSettings<T>(session: Session, roots: string[], run: () => Promise<T>): Promise<T> {
  const absent = roots
    .flatMap((root) => SETTINGS_NAMES.map((name) => join(root, name)))
    .filter((path) => !tryStat(path));
  return run().finally(() => setAside(session, absent, true));
}

const isInferred = ({ record }: Session) => record.recording?.method === "inferred";

/** Renames only the files that the session created, or the whole of `top` if it holds nothing else. */
function setAsideChanges(session: Session, top: string, changes: NewChange[]): void {
  const created = new Set(changes.filter(({ before }) => !before).map(({ path }) => path));
  const isAllNew = (path: string): boolean =>
    tryStat(path)?.isDirectory() ? namesIn(path).every((name) => isAllNew(join(path, name))) : created.has(path);
  setAside(session, isAllNew(top) ? [top] : [...created]);
  for (const path of new Set(changes.map((change) => change.path))) {
    if (created.has(path)) continue;
    const changed = `This session changed ${path}, which was too new for the sandbox to protect.`;
    session.addNotice("warning", `${changed} Check it, because agents would run code from it outside the sandbox.`);
  }
}

function setAside(session: Session, paths: string[], isGuessed = isInferred(session)): void {
  for (const path of paths) {
    const stat = tryStat(path);
    // Codex's own sandbox makes empty folders of these names, and removes them again.
    if (!stat || (stat.isDirectory() && namesIn(path).length === 0)) continue;
    let aside = `${path}.unapproved`;
    for (let count = 2; tryStat(aside); count++) aside = `${path}.unapproved-${count}`;
    const how = isGuessed ? "While a sandboxed command ran, something" : "A sandboxed command";
    const created = `${how} created ${path}, from which agents would run code outside the sandbox.`;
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
