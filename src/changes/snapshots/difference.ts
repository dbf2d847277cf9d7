// Finds what differs between two snapshots, and copies it into the store.

import { join } from "node:path";
import { LOST } from "../../observer/messages.ts";
import { tryStat } from "../../platform/disk.ts";
import { nulSeparated } from "../../platform/git.ts";
import { inSlices } from "../../platform/slices.ts";
import type { Gap } from "../../protocol/changes.ts";
import { messageOf } from "../../protocol/errors.ts";
import { counted } from "../../protocol/wording.ts";
import type { Database } from "../../store/database.ts";
import { keep, type Version } from "../versions.ts";
import type { Snapshot, SnapshotRepository } from "./repository.ts";
import { covering, identityOf } from "./stamps.ts";

const BATCH_BYTES = 16 * 2 ** 20;
const BATCH_OBJECTS = 1000;
const MAX_NAMED = 20;
const IGNORED = "ignored, and changed by a command";

export interface FileDifference {
  /** The file's path, relative to the root. */
  path: string;
  before: Version;
  after: Version;
}

interface Entry {
  path: string;
  oldMode: string;
  newMode: string;
  oldId: string;
  newId: string;
}

const isObject = (id: string) => /[^0]/.test(id);

/** Thrown when a snapshot can no longer be read, so that trying again is of no use. */
export class SnapshotLost extends Error {}

export interface Difference {
  files: FileDifference[];
  /** The files that changed, but of which one of the two snapshots has no copy. */
  unseen: Required<Gap>[];
}

/** Compares two snapshots. `knownPaths` paths are listed even when equal, as a command may have undone someone's write. */
export async function difference(
  db: Database,
  repository: SnapshotRepository,
  from: Snapshot,
  to: Snapshot,
  knownPaths: string[],
): Promise<Difference> {
  const [outBefore, outAfter] = [leftOut(from), leftOut(to)];
  const unseen = new Map<string, string>();
  for (const path of Object.keys({ ...from.stamps, ...to.stamps })) {
    const entry = from.stamps[path] !== to.stamps[path] && (covering(outAfter, path) ?? covering(outBefore, path));
    if (!entry) continue;
    const reason = outAfter.get(entry) ?? outBefore.get(entry) ?? IGNORED;
    unseen.set(entry, entry === path && !tryStat(join(repository.root, path)) ? `${LOST} ${reason}` : reason);
  }

  const fields =
    from.tree === to.tree
      ? []
      : await repository.git(["diff-tree", "-r", "-z", from.tree, to.tree]).then(nulSeparated, (error) => {
          throw new SnapshotLost(`the snapshot from before it is damaged (${messageOf(error)})`);
        });
  const vanished = new Set(
    Object.entries(from.stamps).flatMap(([path, stamp]) => (to.stamps[path] ? [] : stamp.split("@", 1))),
  );
  const entries: Entry[] = [];
  const equal = new Set(knownPaths);
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode = "", newMode = "", oldId = "", newId = "", status] = (fields[at] ?? "").slice(1).split(" ");
    const path = fields[at + 1] ?? "";
    equal.delete(path);
    const stat = status === "A" && vanished.size > 0 ? tryStat(join(repository.root, path)) : undefined;
    if (stat && vanished.has(identityOf(stat))) {
      unseen.set(path, "moved here from a file that snapshots leave out");
      continue;
    }
    // A file that only entered or left the snapshots was not created or deleted, so a rewind must never act on it.
    const isBoundary = (status === "A" && covering(outBefore, path)) || (status === "D" && outAfter.has(path));
    if (!isBoundary) entries.push({ path, oldMode, newMode, oldId, newId });
  }
  entries.push(...(await equalEntries(repository, to, [...equal])));

  const hashes = await copyObjects(
    db,
    repository,
    entries.flatMap(({ oldId, newId }) => [oldId, newId]),
  );
  const files = entries.flatMap(({ path, oldMode, newMode, oldId, newId }) => {
    if ([oldId, newId].some((id) => isObject(id) && !hashes.has(id))) {
      unseen.set(path, "its copy in the snapshot is damaged");
      return [];
    }
    function version(id: string, octal: string): Version {
      const [hash, mode, permissions] = [hashes.get(id), Number.parseInt(octal, 8), repository.permissionsOf(path)];
      return hash ? { hash, mode: permissions ? mode & (0o170100 | permissions) : mode } : null;
    }
    return { path, before: version(oldId, oldMode), after: version(newId, newMode) };
  });
  return { files, unseen: [...unseen].map(([path, reason]) => ({ path, reason })) };
}

async function equalEntries(repository: SnapshotRepository, { tree }: Snapshot, paths: string[]): Promise<Entry[]> {
  if (paths.length === 0) return [];
  const rows = nulSeparated(await repository.git(["--literal-pathspecs", "ls-tree", "-r", "-z", tree, "--", ...paths]));
  return paths.flatMap((path) => {
    const [mode = "0", , id = "0"] = rows.find((row) => row.endsWith(`\t${path}`))?.split(/\s/) ?? [];
    const isLeftOut = mode === "0" && (tryStat(join(repository.root, path)) || path.split("/").includes(".git"));
    return isLeftOut ? [] : { path, oldMode: mode, newMode: mode, oldId: id, newId: id };
  });
}

/** Lists what a snapshot skipped, by top folder where there are too many files to name. */
export function skippedSummary({ skipped }: Snapshot): Required<Gap>[] {
  return [...Map.groupBy(skipped, ([, reason]) => reason)].flatMap(([reason, entries]) => {
    const paths = entries.map(([path]) => path);
    if (paths.length <= MAX_NAMED) return paths.map((path) => ({ path, reason }));
    const folders = [...Map.groupBy(paths, (path) => /^[^/]*\//.exec(path)?.[0] ?? "./").keys()];
    const rest = folders.length > MAX_NAMED ? [counted(folders.length - MAX_NAMED, "more folder")] : [];
    return [...folders.slice(0, MAX_NAMED), ...rest].map((path) => ({ path, reason: `files ${reason}` }));
  });
}

function leftOut({ ignored, skipped }: Snapshot): Map<string, string> {
  return new Map([...ignored.map((path): [string, string] => [path, IGNORED]), ...skipped]);
}

/** Copies git objects into the store in batches, and maps their ids to our hashes. Unreadable objects are left out. */
async function copyObjects(
  db: Database,
  repository: SnapshotRepository,
  wanted: string[],
): Promise<Map<string, string>> {
  const ids = [...new Set(wanted)].filter(isObject);
  const hashes = new Map<string, string>();
  if (ids.length === 0) return hashes;
  const listing = await repository.git(["cat-file", "--batch-check=%(objectsize)"], `${ids.join("\n")}\n`);
  const sizes = listing.toString().trimEnd().split("\n").map(Number);
  const objects = ids.map((id, index) => ({ id, size: sizes[index] ?? Number.NaN })).filter(({ size }) => size >= 0);

  async function copy(batch: typeof objects): Promise<void> {
    const input = batch.map(({ id }) => `${id}\n`).join("");
    const output = await repository.git(["cat-file", "--batch"], input).catch(() => undefined);
    if (!output) {
      if (batch.length > 1)
        for (const half of [batch.slice(0, batch.length >> 1), batch.slice(batch.length >> 1)]) await copy(half);
      return;
    }
    let at = 0;
    await inSlices(
      batch,
      ({ id, size }) => {
        const from = output.indexOf("\n", at) + 1;
        at = from + size + 1;
        hashes.set(id, keep(db, { bytes: output.subarray(from, at - 1), mode: 0 })?.hash ?? "");
      },
      { around: (slice) => db.transaction(slice) },
    );
  }
  for (let start = 0, end = 0; start < objects.length; start = end) {
    for (let bytes = 0; end < objects.length && bytes < BATCH_BYTES && end - start < BATCH_OBJECTS; end++)
      bytes += objects[end]?.size ?? 0;
    await copy(objects.slice(start, end));
  }
  return hashes;
}
