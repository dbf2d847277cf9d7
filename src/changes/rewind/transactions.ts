// Carries out a plan whole or not at all. Both versions of every file are stored, under an action that is marked as
// pending, before the first file is touched. After a failure or a kill, that record is used to put the files back.
import { mkdirSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { driverOf } from "../../agents/drivers.ts";
import { namesIn, statWithoutLinks, syncFile, tryStat } from "../../platform/disk.ts";
import { log } from "../../platform/log.ts";
import { isInside } from "../../platform/paths.ts";
import { inParallel, inSlices, type Progress } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Session } from "../../sessions/session.ts";
import type { Change, NewChange, TurnKey } from "../change-log.ts";
import { causeOf } from "../files.ts";
import type { Tracker } from "../tracker.ts";
import { ChangedMeanwhile, keep, kindOf, LINK, putOnDisk, versionOf } from "../versions.ts";
import type { Action, Actions, PendingAction } from "./actions.ts";
import { type HeadMove, moveHead, moveHeadBack } from "./head-moves.ts";
import { type Conflict, changesSomething, type FilePlan, type FileWrite, planReversal } from "./reversal.ts";

const SYNCS_AT_ONCE = 3;
const RETRY_MS = 2000;

/** Stands for a session of another machine, in a transaction that writes to a clone on this one. */
export interface RemoteOwner extends Pick<Session, "id" | "addNotice"> {
  /** The top folder of the clone. */
  clone: string;
}

/** Whose stack an action goes on. */
type Owner = Session | RemoteOwner;

const localOf = (owner: Owner) => ("clone" in owner ? undefined : owner);

export interface Transaction {
  /** The action's name, worded to follow "Undo", such as `the rewind to before turn 2`. */
  name: string;
  plan: FilePlan;
  /** The turn that the writes are attributed to, and the kind of change that they are recorded as. */
  author: TurnKey & Pick<NewChange, "kind">;
  /** If true, a file that changes just before it is written fails the transaction, instead of becoming a conflict. */
  needsEveryFile?: boolean;
  /** True when `finish` will move the conversation in the agent's session file. */
  movesConversation?: boolean;
  /** The checkouts whose HEAD and index move once the files are written. A failure or a kill moves them back. */
  moves?: HeadMove[];
  /** The action that this one undoes. The changes that it took back count again, except in a file with a conflict. */
  undoes?: number;
  progress?: Progress;
  /**
   * Runs once the files are written. It must call `commit` inside the one store transaction that holds whatever else
   * belongs to the action. By default that is nothing.
   */
  finish?(done: FilePlan, commit: (action?: Partial<Action>) => number): unknown;
}

/** Thrown when a transaction failed and all its files have been put back. */
export class TakenBack extends Refusal {
  readonly conflict: Conflict | undefined;

  constructor(name: string, cause: string, conflict?: Conflict) {
    super(`Could not finish ${name}: ${cause}. Nothing was changed.`);
    this.conflict = conflict;
  }
}

export class Transactions {
  readonly #tracker: Tracker;
  readonly #actions: Actions;
  /** For each session, a function that retries taking back a failed action whose rollback has not finished. */
  readonly #unfinished = new Map<string, () => Promise<void>>();

  constructor(tracker: Tracker, actions: Actions) {
    this.#tracker = tracker;
    this.#actions = actions;
  }

  /** Carries out a transaction, and resolves with the writes that were made and the conflicts. */
  async run(owner: Owner, transaction: Transaction): Promise<FilePlan> {
    const { name, plan, author, needsEveryFile, movesConversation, moves, progress } = transaction;
    const changeLog = this.#tracker.log;
    const { db } = changeLog;
    await this.#unfinished.get(owner.id)?.();
    const { agent = "", pointer } = localOf(owner)?.record ?? {};
    const recordEnd = movesConversation && pointer ? driverOf(agent).saved.end(pointer.ref) : undefined;
    const clone = "clone" in owner ? owner.clone : undefined;
    const undone = transaction.undoes;
    const undoes = undone === undefined ? undefined : { action: undone, changes: changeLog.undoneBy(undone) };
    const pending = this.#actions.begin(owner.id, { name, recordEnd, moves, clone, undoes });

    // Deletions come first, because one may free a name or a folder. Hard links are parted before either is written.
    const rankOf = ({ wanted, breaksLinks }: FileWrite) => (!wanted ? 0 : breaksLinks ? 1 : 2);
    const writes = plan.writes.filter(changesSomething).sort((a, b) => rankOf(a) - rankOf(b));
    const records = new Map<FileWrite, Change>();
    const written: Change[] = [];
    const skipped = new Set<FileWrite>();
    let failed: Conflict | undefined;
    try {
      const record = (write: FileWrite) => {
        const { path, origin, current, wanted, undoes } = write;
        const versions = { before: keep(db, current), after: keep(db, wanted) };
        const change = {
          ...author,
          ...versions,
          action: pending.id,
          path,
          origin,
          ignored: undoes[0]?.ignored,
          at: Date.now(),
        };
        records.set(write, { ...change, id: changeLog.add(change), wasAbsent: false });
      };
      await inSlices(writes, record, {
        around: (slice) => db.transaction(slice),
        onPause: (done) => progress?.("copying", done, writes.length),
      });
      await db.flush();

      const kept = keptFoldersOf(owner);
      const isRenaming = writes.some(({ isPaired }) => isPaired);
      let told = 0;
      const put = (write: FileWrite) => {
        try {
          writeFile(write, kept);
          written.push(records.get(write) as Change);
        } catch (error) {
          const mustLand = needsEveryFile || write.isPaired || (isRenaming && !write.current);
          if (error instanceof ChangedMeanwhile && !mustLand) return void skipped.add(write);
          failed = { path: write.path, reason: causeOf(error) };
          throw error;
        }
      };
      await inSlices(writes, put, {
        onPause: (done) => {
          this.#tracker.wrote(localOf(owner)?.id, written.slice(told));
          told = written.length;
          progress?.("writing", done, writes.length);
        },
      });
      await syncAll(written, progress);
      for (const move of moves ?? []) await moveHead(move, `awb: ${name}`);

      const late = [...skipped].map(({ path, undoes }) => ({ path, reason: "it changed just now", changes: undoes }));
      const done = {
        writes: plan.writes.filter((write) => !skipped.has(write)),
        conflicts: [...plan.conflicts, ...late],
      };
      const markUndone = ({ undoes, isAbsent = false }: FileWrite) =>
        changeLog.markUndone(undoes, pending.id, isAbsent);
      await inSlices(done.writes, markUndone, { around: (slice) => db.transaction(slice) });
      const left = done.conflicts.map(({ path }) => path);
      await changeLog.reinstate(undoes?.changes ?? [], left);
      const commit = (action: Partial<Action> = {}) => {
        for (const write of skipped) changeLog.remove((records.get(write) as Change).id);
        this.#actions.commit(pending.id, { name, ...action });
        return pending.id;
      };
      await (transaction.finish ? transaction.finish(done, commit) : db.transaction(commit));
      await pause();
      return done;
    } catch (error) {
      const cause = failed ? `${failed.path}: ${failed.reason}` : causeOf(error);
      const stuck = await this.#takeBackSoon(owner, pending, written, cause);
      if (stuck.length === 0) throw new TakenBack(name, cause, failed);
      throw new Refusal(`Could not finish ${name}: ${cause}. ${describeStuck(stuck)}`);
    }
  }

  /** Takes back the actions that a killed daemon left half done, and says so in their sessions. */
  async recover(find: (pending: PendingAction) => Owner): Promise<void> {
    for (const pending of this.#actions.pending()) {
      try {
        const owner = find(pending);
        const cause = "the daemon ended";
        const stuck = await this.#takeBackSoon(owner, pending, await this.#tracker.log.ofAction(pending.id), cause);
        tell(owner, pending, cause, stuck);
      } catch (error) {
        log(`could not take back ${pending.name}`, error);
      }
    }
  }

  /** Rolls an action back, and resolves with the files that keep its changes. On a full disk, it keeps trying later. */
  async #takeBackSoon(owner: Owner, pending: PendingAction, written: Change[], cause: string): Promise<string[]> {
    let areFilesBack = false;
    let stuck: string[] = [];
    const attempt = async () => {
      if (!areFilesBack) stuck = await this.#putBack(owner, pending, written);
      areFilesBack = true;
      await this.#restoreLog(pending);
      this.#actions.abandon(pending, stuck);
    };
    try {
      await attempt();
      return stuck;
    } catch (error) {
      log(`could not take back ${pending.name} yet`, error);
      const wereFilesBack = areFilesBack;
      let running: Promise<void> | undefined;
      const retry = () => {
        running ??= attempt()
          .then(() => {
            clearInterval(timer);
            this.#unfinished.delete(owner.id);
            if (!wereFilesBack) tell(owner, pending, cause, stuck);
          })
          .finally(() => {
            running = undefined;
          });
        return running;
      };
      const timer = setInterval(() => retry().catch(() => {}), RETRY_MS);
      this.#unfinished.set(owner.id, retry);
      if (wereFilesBack) return stuck;
      throw new Refusal(
        `Could not finish ${pending.name}: ${cause}. It is half done, and is taken back as soon as the files can be written.`,
      );
    }
  }

  /** Makes every change count as it did before the action began. */
  async #restoreLog({ id, undoes }: PendingAction): Promise<void> {
    const changeLog = this.#tracker.log;
    await changeLog.reinstate(changeLog.undoneBy(id));
    if (!undoes) return;
    await inSlices(undoes.changes, (change) => changeLog.markUndone([change], undoes.action, change.wasAbsent), {
      around: (slice) => changeLog.db.transaction(slice),
    });
  }

  /** Puts the written files back, keeping any edit made since. Resolves with the files where the two conflict. */
  async #putBack(owner: Owner, { name, recordEnd, moves = [] }: PendingAction, written: Change[]): Promise<string[]> {
    const { agent = "", pointer } = localOf(owner)?.record ?? {};
    if (pointer && recordEnd !== undefined) driverOf(agent).saved.undoMove(pointer.ref, recordEnd);
    const plan = await planReversal(this.#tracker.log, written);
    const kept = keptFoldersOf(owner);
    // Undoing in reverse order never needs more disk space than was in use at some point before.
    const writes = plan.writes.filter(changesSomething).reverse();
    await inSlices(writes, (write) => {
      writeFile(write, kept);
      this.#tracker.wrote(localOf(owner)?.id, [
        { path: write.path, before: versionOf(write.current), after: versionOf(write.wanted) },
      ]);
    });
    await syncAll(writes.map(({ path, wanted }) => ({ path, after: versionOf(wanted) })));
    for (const move of moves.toReversed()) await moveHeadBack(move, `awb: could not finish ${name}`);
    return plan.conflicts.map(({ path }) => path);
  }
}

function tell(owner: Owner, { name }: PendingAction, cause: string, stuck: string[]): void {
  const outcome = stuck.length > 0 ? describeStuck(stuck) : "It was taken back whole, so you can run it again.";
  owner.addNotice("warning", `Could not finish ${name}: ${cause}. ${outcome}`);
}

function describeStuck(paths: string[]): string {
  return `It was taken back, but for these files, which have changed since: ${paths.slice(0, 20).join(", ")}. Undo has their copies.`;
}

/** Lists the folders that are never removed, even when a deletion leaves them empty. */
export function keptFoldersOf(owner: Owner): string[] {
  if ("clone" in owner) return [owner.clone];
  const { cwd, root = cwd, worktree, secondary = [] } = owner.record;
  return [root, cwd, ...secondary, ...(worktree ? [worktree.main, worktree.origin] : [])];
}

/** Makes one write. It restores the modes of folders that it makes, and removes those that it leaves empty. */
export function writeFile(write: FileWrite, keptFolders: string[]): void {
  const { path, current, wanted, undoes, breaksLinks } = write;
  const [first] = undoes;
  if (!current) removeEmptyTree(path);
  // A private folder that was removed must not come back open to everyone.
  for (const [level, mode] of Object.entries(
    (!current && first?.path === path && first.privateFolders) || {},
  ).reverse()) {
    const folder = join(path, "../".repeat(Number(level)));
    mkdirSync(dirname(folder), { recursive: true });
    if (!tryStat(folder)) mkdirSync(folder, { mode: mode | 0o700 });
  }
  putOnDisk(path, current, wanted, breaksLinks);
  if (wanted) return;
  const isRemovable = (folder: string) =>
    !keptFolders.includes(folder) && keptFolders.some((root) => isInside(root, folder));
  try {
    for (let folder = dirname(path); isRemovable(folder); folder = dirname(folder)) rmdirSync(folder);
  } catch {
    // The folder is not empty, so it and those above it stay.
  }
}

/** Removes a folder that holds only empty folders, to make way for the file that had its name. */
function removeEmptyTree(path: string): void {
  if (!statWithoutLinks(path)?.isDirectory()) return;
  for (const name of namesIn(path)) removeEmptyTree(`${path}/${name}`);
  rmdirSync(path);
}

/** Syncs the written files, so that a power cut cannot leave one empty. A file that cannot be opened is skipped. */
export async function syncAll(changes: Pick<Change, "path" | "after">[], progress?: Progress): Promise<void> {
  const files = changes.filter(({ after }) => after && kindOf(after.mode) !== LINK).map(({ path }) => path);
  const paths = [...files, ...new Set(changes.map(({ path }) => dirname(path)))];
  let done = 0;
  await inParallel(paths, SYNCS_AT_ONCE, async (path) => {
    await syncFile(path).catch((error) => ["ENOSPC", "EDQUOT", "EIO"].includes(error.code) && Promise.reject(error));
    progress?.("saving", Math.min(++done, files.length), files.length);
  });
}
