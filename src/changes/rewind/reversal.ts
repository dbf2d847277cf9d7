// Plans the taking back of changes, against the files as they are now.
import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { namesIn, statWithoutLinks } from "../../platform/disk.ts";
import { writersOf } from "../../platform/procfs.ts";
import { inSlices, type Progress } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Change, ChangeLog } from "../change-log.ts";
import { causeOf } from "../files.ts";
import { type Step, takeBack } from "../net-change.ts";
import { type StoredStep, stepsOf } from "../steps.ts";
import { type Content, onDisk, sameContent } from "../versions.ts";
import { type TurnGap, withoutLastCopies } from "./last-copies.ts";
import { withoutStranded } from "./stranded.ts";
import { renamedByUser } from "./user-renames.ts";

const UNCERTAIN = "it is uncertain who changed it; if you are sure, use `awb revert` or revert it from the diff";

export interface FileWrite {
  path: string;
  current: Content;
  wanted: Content;
  /** The changes that this write takes back. */
  undoes: Change[];
  /** True when the file no longer had the changes in `undoes`, as when they are stashed. */
  isAbsent?: boolean;
  /** The file that a merge takes its lines from. */
  origin?: string;
  /** True when the write is one half of a rename, and must not be made without the other. */
  isPaired?: boolean;
  /** True when the file's other hard links must stay as they are. */
  breaksLinks?: boolean;
}

export interface Conflict {
  path: string;
  reason: string;
  /** The changes that stay in the file because of the conflict. */
  changes?: Change[];
}

export interface FilePlan {
  /** The writes to make. Some may be no-ops, for a file that already holds what is wanted. */
  writes: FileWrite[];
  conflicts: Conflict[];
}

export interface ReversalOptions {
  /** Takes back uncertain changes too, because the user has looked at them. */
  evenUncertain?: boolean;
  /** The project in which to look for files that the user has renamed. */
  root?: string;
  /** What the turns being taken back did that was not recorded. */
  gaps?: TurnGap[];
  progress?: Progress;
}

export function changesSomething({ current, wanted }: FileWrite): boolean {
  return !sameContent(current, wanted);
}

export async function planReversal(
  log: ChangeLog,
  changes: Change[],
  options: ReversalOptions = {},
): Promise<FilePlan> {
  const { evenUncertain, root, progress } = options;
  const byPath = Map.groupBy(changes, (change) => change.path);
  const plan: FilePlan = { writes: [], conflicts: [] };
  const vanished: { path: string; undoes: Change[]; steps: Step[] }[] = [];
  const refuse = (path: string, reason: string) => {
    const standing = byPath.get(path)?.filter(({ wasAbsent }) => !wasAbsent);
    if (standing?.length) plan.conflicts.push({ path, reason, changes: standing });
  };

  /** Plans one file. `names` are the paths that it has had, oldest first. */
  function planFile(names: string[]): void {
    const [oldest, path] = [names[0] as string, names.at(-1) as string];
    const undoes = names.flatMap((name) => byPath.get(name) ?? []);
    // Where a folder has taken a file's place, deleting what is in it comes first and may free the name.
    const isDisplaced = !undoes.at(-1)?.after && statWithoutLinks(path)?.isDirectory() !== false;
    const current = isDisplaced ? null : onDisk(path);
    const steps = stepsOf(log.db, acrossRenames(names.map((name) => byPath.get(name) ?? [])));
    const { without: wanted, conflict } = takeBack(steps, current);
    const hasWork = oldest !== path || !sameContent(current, wanted);
    if (!evenUncertain && (hasWork || conflict) && undoes.some(({ uncertain }) => uncertain))
      throw new Refusal(UNCERTAIN);
    if (conflict && !current && steps[0]?.before) vanished.push({ path, undoes, steps });
    if (conflict) throw new Refusal(conflict);
    if (oldest === path) {
      const isAbsent = !hasWork && steps.some(({ before, after }) => !sameContent(before, after));
      plan.writes.push({ path, current, wanted, undoes, isAbsent });
    } else {
      plan.writes.push({ path, current, wanted: null, undoes, isPaired: true });
      plan.writes.push({ path: oldest, current: null, wanted, undoes: [], isPaired: true });
    }
  }

  const files = namesOfFiles(byPath);
  await inSlices(
    files,
    (names) => {
      try {
        planFile(names);
      } catch (error) {
        for (const name of names) refuse(name, causeOf(error));
      }
    },
    { onPause: (done) => progress?.("comparing", done, files.length) },
  );

  const followed = new Set<string>();
  const lost = vanished.map(({ path, undoes, steps }) => ({
    path,
    at: undoes.at(-1)?.at ?? 0,
    content: steps.at(-1)?.after,
  }));
  const renames = root ? await renamedByUser(root, lost) : new Map<string, string>();
  for (const { path, undoes, steps } of vanished) {
    const newPath = renames.get(path);
    const current = newPath && !byPath.has(newPath) && onDisk(newPath);
    const { without: wanted, conflict } = takeBack(steps, current || null);
    if (!current || conflict) continue;
    plan.writes.push({ path: newPath, current, wanted, undoes });
    followed.add(path);
  }
  plan.conflicts = plan.conflicts.filter(({ path }) => !followed.has(path));
  await markLinksToBreak(plan.writes);
  const spared = options.gaps ? withoutLastCopies(plan, options.gaps) : plan;
  return withWholeDatabases(await withoutStranded(log.db, withWholeDatabases(await withoutBlocked(spared))));
}

/**
 * Marks the writes to names that may have been linked to another file, which never held the text that returns. Links
 * that all go back to the same text stay linked.
 */
async function markLinksToBreak(writes: FileWrite[]): Promise<void> {
  const linked: { write: FileWrite; file: string; links: number }[] = [];
  await inSlices(writes, (write) => {
    const mayBeRelinked = write.current && write.wanted && write.undoes.some((each) => each.inferred || !each.before);
    const stat = mayBeRelinked ? statWithoutLinks(write.path) : undefined;
    if (stat && stat.nlink > 1) linked.push({ write, file: `${stat.dev} ${stat.ino}`, links: stat.nlink });
  });
  for (const names of Map.groupBy(linked, ({ file }) => file).values()) {
    const wanted = names[0]?.write.wanted ?? null;
    const staysLinked = names.every(({ write, links }) => links === names.length && sameContent(write.wanted, wanted));
    for (const { write } of names) write.breaksLinks = !staysLinked;
  }
}

/** Lists, for each file, the paths that renames gave it in order. Most files have only one. */
function namesOfFiles(byPath: Map<string, Change[]>): string[][] {
  const earlierName = new Map<string, string>();
  const renamed = new Set<string>();
  for (const [path, [first]] of byPath) {
    const origin = first?.kind === "agent" && !first.before ? first.origin : undefined;
    const last = origin === undefined ? undefined : byPath.get(origin)?.at(-1);
    if (!origin || !last || last.after || renamed.has(origin) || statWithoutLinks(origin)) continue;
    earlierName.set(path, origin);
    renamed.add(origin);
  }
  const files = [...byPath.keys()]
    .filter((path) => !renamed.has(path))
    .flatMap((path) => {
      const names = [path];
      for (let name = earlierName.get(path); name; name = earlierName.get(name)) names.unshift(name);
      // If the file is gone under its last name too, each name is planned separately.
      return names.length === 1 || (statWithoutLinks(path) && byPath.get(path)?.at(-1)?.after)
        ? [names]
        : names.map((name) => [name]);
    });
  // Names that were swapped in a circle have no last one, so each is planned separately.
  const placed = new Set(files.flat());
  return files.concat([...renamed].filter((name) => !placed.has(name)).map((name) => [name]));
}

/** Joins the changes of a file's names, with each rename as a step from its text before to its text after. */
function acrossRenames([oldest = [], ...later]: Change[][]): StoredStep[] {
  return later.reduce<StoredStep[]>(
    (steps, [arrival, ...rest]) => [
      ...steps.slice(0, -1),
      { before: steps.at(-1)?.before ?? null, after: arrival?.after ?? null },
      ...rest,
    ],
    oldest,
  );
}

/** Turns the writes that are sure to fail into conflicts, so that the preview names them. */
export async function withoutBlocked({ writes, conflicts }: FilePlan): Promise<FilePlan> {
  const deleted = new Set(writes.filter(({ wanted }) => !wanted).map(({ path }) => path));
  const emptiesOut = (path: string): boolean =>
    deleted.has(path) ||
    (statWithoutLinks(path)?.isDirectory() === true && namesIn(path).every((name) => emptiesOut(`${path}/${name}`)));
  const folders = new Map<string, string | undefined>();
  function obstacleIn(folder: string): string | undefined {
    if (!folders.has(folder)) {
      const stat = deleted.has(folder) ? undefined : statWithoutLinks(folder);
      folders.set(
        folder,
        stat ? (stat.isDirectory() ? accessProblem(folder) : `${folder} is not a folder`) : obstacleIn(dirname(folder)),
      );
    }
    return folders.get(folder);
  }

  // A process that has a file open would go on writing to the one that we replace, where nobody could read it.
  const writers = await writersOf(new Set(writes.filter(({ current }) => current).map(({ path }) => path)));
  const writerOf = (path: string) => writers.has(path) && `${writers.get(path)} still has it open; stop that first`;

  const plan: FilePlan = { writes: [], conflicts: [...conflicts] };
  await inSlices(writes, (write) => {
    const { path, current, undoes } = write;
    const isTaken = () => !current && statWithoutLinks(path) !== undefined && !emptiesOut(path);
    const reason =
      changesSomething(write) &&
      (isTaken() ? "a folder has taken its place" : writerOf(path) || obstacleIn(dirname(path)));
    if (reason) plan.conflicts.push({ path, reason, changes: undoes });
    else plan.writes.push(write);
  });
  return plan;
}

function accessProblem(folder: string): string | undefined {
  try {
    accessSync(folder, constants.W_OK);
    return undefined;
  } catch (error) {
    return `its folder cannot be written: ${causeOf(error)}`;
  }
}

/** Leaves all of a SQLite database's files alone if one has a conflict, since taking back only some would damage it. */
function withWholeDatabases({ writes, conflicts }: FilePlan): FilePlan {
  const databaseOf = (path: string) => path.replace(/-(wal|shm|journal)$/, "");
  const stuck = new Set(conflicts.map(({ path }) => databaseOf(path)));
  const parts = new Set(writes.filter((write) => stuck.has(databaseOf(write.path)) && changesSomething(write)));
  const reason = "another file of the same database cannot be taken back";
  return {
    writes: writes.filter((write) => !parts.has(write)),
    conflicts: [...conflicts, ...[...parts].map(({ path, undoes }) => ({ path, reason, changes: undoes }))],
  };
}
