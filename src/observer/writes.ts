// Works out which files a paused call is about to change, and has the recorder copy them.
import { constants, type Stats } from "node:fs";
import { namesIn, orNothing, tryStat } from "../platform/disk.ts";
import { absolute, flagsOf, forgetFolder, nameOf, resolved } from "./arguments.ts";
import { type Action, WRITING } from "./filter.ts";
import type { PausedCall } from "./listener.ts";
import type { Recorder, TouchedFile } from "./recorder.ts";

const { O_CREAT, O_EXCL, O_NOFOLLOW, O_RDWR, O_WRONLY } = constants;
const [RENAME_NOREPLACE, RENAME_EXCHANGE] = [1, 2];

/**
 * Copies and returns the files that a call will change. A call that is sure to fail touches none, because its expected
 * events would never come, and could hide somebody else's.
 */
export function touchedBy(call: PausedCall, firstName: string, recorder: Recorder): TouchedFile[] {
  const { action, paths } = call.syscall;
  const flags = flagsOf(call);
  const isExclusive = (flags & (O_CREAT | O_EXCL)) === (O_CREAT | O_EXCL);
  const follows =
    action === "open" ? !(flags & O_NOFOLLOW) && !isExclusive : action === "chmod" || action === "truncate";
  if (action === "open" && !(flags & WRITING)) return [];
  const [path, target] = paths.map((each, index) => {
    const name = index === 0 ? firstName : nameOf(call, each);
    const whole = orNothing(() => absolute(call, each, name));
    if (whole?.includes("\uFFFD") && !tryStat(whole)) return whole;
    return whole && orNothing(() => resolved(whole, follows));
  });
  if (action === "link" || action === "remove") forgetFolder();
  if (action === "rename") return path && target ? renamed(path, target, flags, recorder) : [];
  if (action === "link") recorder.forgetHardLinks();
  if (!path) return [];
  if (action === "remove" && path.endsWith("/.git/HEAD")) recorder.losesRepository(path.slice(0, -"/.git/HEAD".length));

  const stat = tryStat(path);
  const creates = action === "link" || (action === "open" && (flags & O_CREAT) !== 0);
  const fails = stat ? action === "link" || (action === "open" && isExclusive) : !creates && !path.includes("\uFFFD");
  if (fails || (stat && !stat.isFile() && !stat.isSymbolicLink())) return [];
  const isInPlace = stat !== undefined && action !== "remove";
  const linked = isInPlace && stat.nlink > 1 ? touchOtherNames(path, stat, action, recorder) : [];
  const file = recorder.touch(path, stat, isInPlace && action === "open");
  if (!file) return linked;
  if (action === "open" && flags & (O_WRONLY | O_RDWR)) recorder.opens(file, stat !== undefined);
  else if (action === "remove") file.expected.removals++;
  if (action === "remove") recorder.leaves(file, stat);
  file.mayBeMapped ||= action === "open" && (flags & O_RDWR) !== 0;
  return [file, ...linked];
}

function touchOtherNames(path: string, stat: Stats, action: Action, recorder: Recorder): TouchedFile[] {
  // Package managers link files from their stores and then set the modes, which must not cost a search each time.
  if (action === "chmod") return [];
  return recorder.otherNamesOf(path, stat).flatMap((name) => {
    const file = recorder.touch(name, tryStat(name));
    return file ? Object.assign(file, { openAs: path }) : [];
  });
}

/** Whether a rename may put `source` where `target` is, at the path `to`. */
function canReplace(source: Stats, target: Stats, to: string, flags: number): boolean {
  if (flags & RENAME_EXCHANGE) return true;
  if (flags & RENAME_NOREPLACE || source.isDirectory() !== target.isDirectory()) return false;
  return !target.isDirectory() || namesIn(to).length === 0;
}

function renamed(from: string, to: string, flags: number, recorder: Recorder): TouchedFile[] {
  const [source, target] = [tryStat(from), tryStat(to)];
  if (!source?.isFile() || (target && !target.isFile())) forgetFolder();
  if (`${to}/`.startsWith(`${from}/`) || (source && target && !canReplace(source, target, to, flags))) return [];
  if (!source && !from.includes("\uFFFD")) return [];
  if (source && (source.isDirectory() || source.nlink > 1)) recorder.forgetHardLinks();
  const touched: TouchedFile[] = [];
  const folders: [from: string, to: string][] = [];

  function move(
    oldPath: string,
    newPath: string,
    stat: Stats | undefined,
    known: Stats | undefined,
    isTop: boolean,
  ): void {
    if (stat?.isDirectory()) {
      if (!recorder.covers(oldPath) && !recorder.covers(newPath)) return;
      if (tryStat(`${oldPath}/.git`)) recorder.losesRepository(oldPath);
      folders.push([oldPath, newPath]);
      for (const name of namesIn(oldPath))
        move(
          `${oldPath}/${name}`,
          `${newPath}/${name}`,
          tryStat(`${oldPath}/${name}`),
          known?.isDirectory() ? tryStat(`${newPath}/${name}`) : undefined,
          false,
        );
      return;
    }
    const [leaving, arriving] = [recorder.touch(oldPath, stat), recorder.touch(newPath, known)];
    if (leaving && !(flags & RENAME_EXCHANGE)) recorder.leaves(leaving, stat);
    // The files inside a folder move with no event of their own.
    if (isTop && leaving) leaving.expected.removals++;
    if (isTop && arriving) recorder.replaces(arriving, oldPath);
    recorder.renames(leaving, arriving, stat);
    const files = [leaving, arriving].filter((file) => file !== undefined);
    // The agent itself gives these names another folder, which must not look like somebody else's doing.
    if (!isTop) for (const file of files) file.folderWatch = -1;
    touched.push(...files);
  }
  move(from, to, source, target, true);
  if (flags & RENAME_EXCHANGE) move(to, from, target, source, true);
  for (const [oldPath, newPath] of folders) recorder.movesFolder(oldPath, newPath);
  return touched;
}
