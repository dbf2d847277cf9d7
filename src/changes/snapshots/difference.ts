// What differs between two snapshots, copied into the store.
import { nulSeparated } from "../../platform/git.ts";
import type { Gap } from "../../protocol/changes.ts";
import type { Database } from "../../store/database.ts";
import { counted } from "../../transcript/lines.ts";
import { keep, type Version } from "../versions.ts";
import type { Snapshot, SnapshotRepository } from "./repository.ts";
import { covering } from "./unseen.ts";

const BATCH_BYTES = 16 * 2 ** 20;
const BATCH_OBJECTS = 1000;
const MAX_NAMED = 20;
const IGNORED = "ignored, and changed by a command";

export interface FileDifference {
  /** Relative to the root. */
  path: string;
  before: Version;
  after: Version;
}

export interface Difference {
  files: FileDifference[];
  /** Changed, but with no copy from one of the two moments. */
  unseen: Required<Gap>[];
}

export async function difference(
  db: Database,
  repository: SnapshotRepository,
  from: Snapshot,
  to: Snapshot,
): Promise<Difference> {
  const [outBefore, outAfter] = [leftOut(from), leftOut(to)];
  const unseen = new Map<string, string>();
  for (const path of Object.keys({ ...from.stamps, ...to.stamps })) {
    const entry = from.stamps[path] !== to.stamps[path] && (covering(outAfter, path) ?? covering(outBefore, path));
    if (entry) unseen.set(entry, outAfter.get(entry) ?? outBefore.get(entry) ?? IGNORED);
  }

  const fields =
    from.tree === to.tree ? [] : nulSeparated(await repository.git(["diff-tree", "-r", "-z", from.tree, to.tree]));
  const entries = [];
  for (let at = 0; at < fields.length; at += 2) {
    const [oldMode = "", newMode = "", oldId = "", newId = "", status] = (fields[at] ?? "").slice(1).split(" ");
    const path = fields[at + 1] ?? "";
    // Entering or leaving a snapshot is not being made or deleted. A rewind must never act on it.
    const isBoundary = (status === "A" && covering(outBefore, path)) || (status === "D" && outAfter.has(path));
    if (!isBoundary) entries.push({ path, oldMode, newMode, oldId, newId });
  }

  const hashes = await copyObjects(
    db,
    repository,
    entries.flatMap(({ oldId, newId }) => [oldId, newId]),
  );
  const files = entries.map(({ path, oldMode, newMode, oldId, newId }) => {
    function version(id: string, octal: string): Version {
      const [hash, mode, permissions] = [hashes.get(id), Number.parseInt(octal, 8), repository.permissionsOf(path)];
      return hash ? { hash, mode: permissions ? mode & (0o170100 | permissions) : mode } : null;
    }
    return { path, before: version(oldId, oldMode), after: version(newId, newMode) };
  });
  return { files, unseen: [...unseen].map(([path, reason]) => ({ path, reason })) };
}

/** What a snapshot skipped, named by top folder where there is much of it. */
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

/** From git's object ids to our hashes. In batches, which bounds memory and lets other sessions in between. */
async function copyObjects(
  db: Database,
  repository: SnapshotRepository,
  wanted: string[],
): Promise<Map<string, string>> {
  const ids = [...new Set(wanted)].filter((id) => /[^0]/.test(id));
  const hashes = new Map<string, string>();
  if (ids.length === 0) return hashes;
  const listing = await repository.git(["cat-file", "--batch-check=%(objectsize)"], `${ids.join("\n")}\n`);
  const sizes = listing.toString().trimEnd().split("\n").map(Number);
  if (sizes.some(Number.isNaN)) throw new Error("a snapshot's object is missing");

  for (let start = 0, end = 0; start < ids.length; start = end) {
    for (let bytes = 0; end < ids.length && bytes < BATCH_BYTES && end - start < BATCH_OBJECTS; end++)
      bytes += sizes[end] ?? 0;
    const batch = ids.slice(start, end);
    const output = await repository.git(["cat-file", "--batch"], `${batch.join("\n")}\n`);
    db.transaction(() => {
      let at = 0;
      for (const [index, id] of batch.entries()) {
        const from = output.indexOf("\n", at) + 1;
        at = from + (sizes[start + index] ?? 0) + 1;
        hashes.set(id, keep(db, { bytes: output.subarray(from, at - 1), mode: 0 })?.hash ?? "");
      }
    });
  }
  return hashes;
}
