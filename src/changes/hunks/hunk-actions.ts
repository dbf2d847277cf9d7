// Keeps and reverts unreviewed hunks, undoes that, and tells the sessions that wrote them.
import { basename } from "node:path";
import { orNothing } from "../../platform/disk.ts";
import { oneAtATime } from "../../platform/one-at-a-time.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { HunkOutcome } from "../../protocol/hunks.ts";
import { counted } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import type { Change } from "../change-log.ts";
import { causeOf } from "../files.ts";
import { readable } from "../keep-encoding.ts";
import { rowsOf } from "../line-diff.ts";
import { tellModelAboutFiles } from "../rewind/notices.ts";
import { changesSomething, type FileWrite, planReversal, withoutBlocked } from "../rewind/reversal.ts";
import { keptFoldersOf, writeFile } from "../rewind/transactions.ts";
import { keep, load, type Version, versionOf } from "../versions.ts";
import { quoteOf } from "./descriptions.ts";
import { editsOf, type FileHunks, marksOf, type Part } from "./hunks.ts";
import { planRevert } from "./revert-plan.ts";
import type { HunkAction } from "./review-marks.ts";
import type { Unreviewed, UnreviewedFile } from "./unreviewed.ts";

/** With more files than this in one revert, the model is told their names and not their lines. */
const MAX_QUOTED_FILES = 3;

/** The buffers of the editor that asks. Other editors follow the disk. */
export interface Buffers {
  /** Returns the lines of a file's buffer as they were when the editor asked, if it follows that file. */
  linesOf(path: string): string[] | undefined;
  isOpen(path: string): boolean;
  /**
   * Calls `write`, and then changes each buffer from `before` to `after`, keeping whatever was typed meanwhile.
   * A buffer with no unsaved text is left to be reloaded, unless the change `isUnsaved`.
   */
  change(changes: BufferChange[], write: () => void): Promise<void>;
}

export interface BufferChange {
  path: string;
  before: string[];
  after: string[];
  isUnsaved: boolean;
  /** Whether it includes what is written to the file. If not, that is merged into the buffer first. */
  includesWrite: boolean;
}

/** Chooses parts of one file's hunks. It may throw to refuse. */
export interface Choice {
  path: string;
  choose(shown: FileHunks, file: UnreviewedFile): Part[];
}

interface Chosen {
  path: string;
  shown: FileHunks;
  chosen: Part[];
  buffer?: string[];
}

function summaryOf(verb: string, files: Chosen[]): string {
  const touched = files.flatMap(({ shown, chosen }) => {
    const parts = new Set(chosen);
    const hunks = shown.hunks.filter((hunk) => hunk.parts.some((part) => part.edit && parts.has(part)));
    return hunks.map((hunk) => hunk.parts.every((part) => !part.edit || parts.has(part)));
  });
  const amount = `${touched.includes(false) ? "part of " : ""}${counted(touched.length, "hunk")}`;
  return `${verb} ${amount} in ${placeOf(files.map(({ path }) => path))}.`;
}

const placeOf = (paths: string[]) =>
  paths.length === 1 ? basename(paths[0] as string) : counted(paths.length, "file");

export class HunkActions {
  readonly #unreviewed: Unreviewed;
  readonly #inOrder = oneAtATime();

  constructor(unreviewed: Unreviewed) {
    this.#unreviewed = unreviewed;
  }

  /** Like `revert` and `undo`, it finds its files only in its turn, so that actions run in the order of asking. */
  keep(choices: () => Promise<Choice[]>, buffers?: Buffers): Promise<HunkOutcome> {
    const unreviewed = this.#unreviewed;
    return this.#inOrder(async () => {
      // Every file is looked at first, so that a refusal leaves all of them alone.
      const files = await this.choose(await choices(), buffers, () => ({}));
      const settled = [];
      for (const { path, chosen, buffer } of files)
        settled.push(await unreviewed.with(path, (file) => unreviewed.settle(file, marksOf(chosen), buffer)));
      const paths = files.map(({ path }) => path);
      const [kept, closed] = [settled.flatMap((each) => each.kept), settled.flatMap((each) => each.closed)];
      unreviewed.marks.push({ verb: "keep", paths, kept, closed, reverts: [] });
      return { summary: summaryOf("Kept", files), paths };
    });
  }

  revert(
    choices: () => Promise<Choice[]>,
    { force, buffers }: { force: boolean; buffers?: Buffers },
  ): Promise<HunkOutcome> {
    const { tracker, marks } = this.#unreviewed;
    const { db } = tracker.log;
    return this.#inOrder(async () => {
      const files = await this.choose(await choices(), buffers, (file, chosen) => {
        try {
          if (!force && editsOf(chosen.chosen).some(({ change }) => change.uncertain))
            throw new Refusal(
              "it is uncertain who wrote it, so lines of yours may be in it. If you are sure, add ! or --force",
            );
          return { plan: planRevert(file, chosen, (version) => load(db, version)) };
        } catch (error) {
          throw cannot("revert", file.path, causeOf(error));
        }
      });
      const paths = files.map(({ path }) => path);
      const [writes, records] = [files.flatMap(({ plan }) => plan.writes), files.flatMap(({ plan }) => plan.records)];
      const [blocked] = (await withoutBlocked({ writes, conflicts: [] })).conflicts;
      if (blocked) throw cannot("revert", blocked.path, blocked.reason);
      const authors = this.#sessionsOf(files.flatMap(({ chosen }) => editsOf(chosen).map(({ change }) => change)));

      const write = () => {
        const closed = files.flatMap(({ plan }) => plan.closes);
        const reverts = db.durably(() =>
          records.map((record) =>
            tracker.log.add({
              ...record,
              before: keep(db, record.before),
              after: keep(db, record.after),
              at: Date.now(),
            }),
          ),
        );
        try {
          this.#write("revert", writes, authors);
        } catch (error) {
          for (const id of reverts) tracker.log.remove(id);
          throw error;
        }
        marks.setUnreviewed(closed, false);
        marks.push({ verb: "revert", paths, kept: [], closed, reverts });
        for (const session of authors) tellOfRevert(session, files);
      };
      const changes = files.flatMap(({ path, plan }) =>
        plan.buffer
          ? { path, ...plan.buffer, isUnsaved: plan.records.some(({ unsaved }) => unsaved), includesWrite: true }
          : [],
      );
      await (buffers ? buffers.change(changes, write) : write());
      this.#unreviewed.announce(paths);
      return { summary: summaryOf("Reverted", files), paths };
    });
  }

  /** Undoes the last keep or revert of a wanted file. One that cannot be undone goes to the bottom of the stack. */
  undo(scope: () => Promise<(path: string) => boolean>, buffers?: Buffers): Promise<HunkOutcome> {
    const { tracker, marks } = this.#unreviewed;
    return this.#inOrder(async () => {
      await tracker.flushAll();
      const last = marks.last(await scope());
      if (!last) throw new Refusal("There is no keep or revert to undo.");
      const { id, verb, paths, kept, closed } = last;
      try {
        if (verb === "revert") await this.#undoRevert(last, buffers);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        marks.postpone(id);
        throw error;
      }
      tracker.log.db.transaction(() => {
        marks.setKept(kept, false);
        marks.setUnreviewed(closed, true);
        marks.drop(id);
      });
      this.#unreviewed.announce(paths);
      return { summary: `Undid the ${verb} in ${placeOf(paths)}.`, paths };
    });
  }

  /** Resolves with what was chosen in each file, and what `prepare` made of it. It throws if that is nothing at all. */
  async choose<T>(
    choices: Choice[],
    buffers: Buffers | undefined,
    prepare: (file: UnreviewedFile, chosen: Chosen) => T,
  ): Promise<(Chosen & T)[]> {
    const files: (Chosen & T)[] = [];
    for (const [path, own] of Map.groupBy(choices, (choice) => choice.path)) {
      await this.#unreviewed.with(path, (file) => {
        const buffer = buffers?.linesOf(path);
        const shown = file.hunksIn(buffer);
        const chosen = { path, shown, buffer, chosen: [...new Set(own.flatMap(({ choose }) => choose(shown, file)))] };
        if (chosen.chosen.some(({ edit }) => edit)) files.push({ ...chosen, ...prepare(file, chosen) });
      });
    }
    if (files.length === 0) throw new Refusal("There is no unreviewed hunk there.");
    return files;
  }

  async #undoRevert({ reverts, paths }: HunkAction, buffers?: Buffers): Promise<void> {
    const { tracker, marks } = this.#unreviewed;
    const { log } = tracker;
    const records = marks.standing(reverts);
    if (records.length < reverts.length)
      throw cannot("undo the revert", paths[0] as string, "its turn has been rewound or pruned since");
    const { inBuffer = [], onDisk = [] } = Object.groupBy(records, ({ unsaved, path }) =>
      unsaved && buffers?.isOpen(path) ? "inBuffer" : "onDisk",
    );
    const plan = await planReversal(log, onDisk, { evenUncertain: true });
    const [conflict] = plan.conflicts;
    if (conflict) throw cannot("undo the revert", conflict.path, conflict.reason);
    const elsewhere = plan.writes.find((write) => write.isAbsent && write.undoes.some(({ unsaved }) => unsaved));
    if (elsewhere) throw cannot("undo the revert", elsewhere.path, "it was made in a buffer, and u undoes it there");

    const linesOf = (version: Version = null) => rowsOf(readable(load(log.db, version)?.bytes ?? Buffer.alloc(0)));
    const changes = [...Map.groupBy(inBuffer, ({ path }) => path)].map(([path, own]) => ({
      path,
      before: linesOf(own.at(-1)?.after),
      after: linesOf(own[0]?.before),
      isUnsaved: true,
      includesWrite: !plan.writes.some((write) => write.path === path),
    }));
    const authors = this.#sessionsOf(records);
    // Files are made before any is deleted, so that a kill in the middle of a rename loses nothing.
    const writes = plan.writes.toSorted((a, b) => Number(!a.wanted) - Number(!b.wanted));
    const write = () => this.#write("undo the revert", writes, authors);
    await (buffers ? buffers.change(changes, write) : write());
    for (const { id } of records) log.remove(id);
    for (const session of authors) {
      const own = records.filter((record) => record.session === session.id);
      tellModelAboutFiles(session, "The user undid reverting your changes, so these files have them again", own);
      session.addNotice("info", `Undid the revert in ${placeOf([...new Set(own.map(({ path }) => path))])}.`);
    }
  }

  /** Makes all of the writes, or puts back those that it has made and throws. */
  #write(verb: string, writes: FileWrite[], authors: Session[]): void {
    const folders = authors.flatMap(keptFoldersOf);
    const done: FileWrite[] = [];
    try {
      for (const write of writes.filter(changesSomething)) {
        try {
          writeFile(write, folders);
        } catch (error) {
          for (const made of done.toReversed())
            writeFile({ ...made, current: made.wanted, wanted: made.current }, folders);
          done.length = 0;
          throw cannot(verb, write.path, causeOf(error));
        }
        done.push(write);
      }
    } finally {
      const versions = done.map(({ path, current, wanted }) => ({
        path,
        before: versionOf(current),
        after: versionOf(wanted),
      }));
      this.#unreviewed.tracker.wrote(authors[0]?.id, versions);
    }
  }

  #sessionsOf(changes: Change[]): Session[] {
    const ids = new Set(changes.map(({ session }) => session));
    return [...ids].flatMap((id) => orNothing(() => this.#unreviewed.sessions.find(id)) ?? []);
  }
}

function cannot(verb: string, path: string, reason: string): Refusal {
  return new Refusal(`Cannot ${verb} in ${basename(path)}: ${reason}. Nothing was changed.`);
}

function tellOfRevert(session: Session, files: Chosen[]): void {
  const own = files.flatMap((file) => {
    const chosen = file.chosen.filter(({ edit }) => edit?.change.session === session.id);
    return chosen.length > 0 ? { ...file, chosen } : [];
  });
  if (own.length > MAX_QUOTED_FILES)
    tellModelAboutFiles(session, "The user reverted changes of yours in these files", own);
  else
    for (const { path, chosen } of own)
      session.tellModel(
        `The user reverted this change of yours. Read the file again before you rely on it.\n${quoteOf(path, chosen)}`,
      );
  session.addNotice("info", summaryOf("Reverted", own));
}
