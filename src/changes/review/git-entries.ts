// Lists the files that a git diff command finds, without loading their contents.

import { readFileSync, type Stats } from "node:fs";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { tryStat } from "../../platform/disk.ts";
import { nulSeparated, quotedPath } from "../../platform/git.ts";
import { Refusal } from "../../protocol/errors.ts";
import { MAX_EDIT_BYTES } from "../../protocol/limits.ts";
import { formatBytes } from "../../protocol/wording.ts";
import { describeChange, LARGE_BYTES } from "../compare.ts";
import { rowsOfFile } from "../line-diff.ts";
import { kindOf, LINK } from "../versions.ts";
import { type Blob, type Repository, SUBMODULE } from "./repository.ts";

import { type Entry, MAX_FILES } from "./source.ts";

export const LISTING_FLAGS = [
  "--raw",
  "--numstat",
  "-z",
  "--no-abbrev",
  "--find-renames",
  "--no-ext-diff",
  "--no-textconv",
];
const FILES_PER_SLICE = 200;

interface Row {
  before?: Blob;
  after?: Blob;
  added: number;
  removed: number;
  binary: boolean;
  unmerged?: boolean;
}

function statOf({ root }: Repository, { path, object }: Blob): Stats | undefined {
  return object ? undefined : tryStat(`${root}/${path}`);
}

function blobOf(path: string, mode: string, object: string): Blob | undefined {
  return /^0+$/.test(mode)
    ? undefined
    : { path, mode: Number.parseInt(mode, 8), object: /^0+$/.test(object) ? undefined : object };
}

/**
 * Parses the output of `LISTING_FLAGS`. The raw records come first, and include files of which only the date has
 * changed. The line counts follow, and leave such files out unless they are binary.
 */
function parse(fields: string[]): Row[] {
  const sides = new Map<string, Pick<Row, "before" | "after" | "unmerged">>();
  const rows = new Map<string, Row>();
  for (let at = 0; fields[at]; at++) {
    const field = fields[at] as string;
    const [, oldMode = "", mode = "", oldObject = "", object = "", status] =
      /^:(\d+) (\d+) (\w+) (\w+) (.)/.exec(field) ?? [];
    if (status) {
      const oldPath = fields[++at] ?? "";
      const path = status === "R" || status === "C" ? (fields[++at] ?? "") : oldPath;
      const unmerged = status === "U" || sides.get(path)?.unmerged;
      sides.set(path, { before: blobOf(oldPath, oldMode, oldObject), after: blobOf(path, mode, object), unmerged });
      continue;
    }
    const [, plus, minus, named] = /^(\S+)\t(\S+)\t(.*)$/s.exec(field) ?? [];
    if (!named) at += 2;
    const path = named || (fields[at] ?? "");
    const row = { ...sides.get(path), added: Number(plus) || 0, removed: Number(minus) || 0, binary: plus === "-" };
    if (row.before || row.after) rows.set(path, row);
  }
  return [...rows.values()];
}

async function sizesOf(repository: Repository, rows: Row[]): Promise<Map<string | undefined, number>> {
  const blobs = rows.flatMap(({ before, after }) => [before, after]);
  const input = blobs.map((blob) => (blob?.object && blob.mode !== SUBMODULE ? `${blob.object}\n` : "")).join("");
  const output = input && (await repository.git(["cat-file", "--batch-check", "--buffer"], { input })).toString();
  return new Map([...output.matchAll(/^(\w+) blob (\d+)$/gm)].map(([, object, size]) => [object, Number(size)]));
}

/** Drops the binary files of which only the date has changed. git lists those without comparing their contents. */
async function withoutUnchanged(
  repository: Repository,
  rows: Row[],
  sizes: Map<string | undefined, number>,
): Promise<Row[]> {
  const maybeUnchanged = rows.flatMap((row) => {
    const { before, after, binary, unmerged } = row;
    if (!binary || unmerged || !before || before.path !== after?.path || before.mode !== after.mode) return [];
    const stat = statOf(repository, after) ?? statOf(repository, before);
    const object = before.object ?? after.object;
    // A git filter may change a file's size, so a different size counts as a change only if the file is slow to hash.
    const mayBeSame = stat?.isFile() && (stat.size <= LARGE_BYTES || stat.size === sizes.get(object));
    return mayBeSame ? [{ row, object, line: `${quotedPath(after.path)}\n` }] : [];
  });
  const input = maybeUnchanged.map(({ line }) => line).join("");
  const objects = `${input && (await repository.git(["hash-object", "--stdin-paths"], { input }))}`.split("\n");
  const touched = new Set(
    maybeUnchanged.filter(({ object }, index) => object === objects[index]).map(({ row }) => row),
  );
  return rows.filter((row) => !touched.has(row));
}

function entryOf(repository: Repository, row: Row, sizes: Map<string | undefined, number>): Entry {
  const [before, after] = [row.before, row.after].map((blob) => {
    const stat = blob && statOf(repository, blob);
    const stamp = blob?.object?.slice(0, 12) ?? `${stat?.mtimeMs}:${stat?.size}`;
    return blob && { ...blob, bytes: stat?.size ?? sizes.get(blob.object) ?? 0, stamp: `${stamp}:${blob.mode}` };
  });
  const file = {
    ...describeChange({ ...row, before, after }),
    unmerged: row.unmerged || undefined,
    stamp: `${before?.stamp ?? ""}-${after?.stamp ?? ""}`,
  };
  async function load() {
    if (Math.max(before?.bytes ?? 0, after?.bytes ?? 0) > MAX_EDIT_BYTES) {
      throw new Refusal(`${file.path} is over the limit of ${MAX_EDIT_BYTES / 2 ** 20} MB for a diff.`);
    }
    const isBesideDisk = !after?.object;
    const [old = null, fresh = null] = await Promise.all(
      [before, after].map((blob) => repository.read(blob, isBesideDisk)),
    );
    return { path: file.path, before: old, after: fresh };
  }
  return { file, load };
}

/** Runs a git diff command and lists its files. `args` must include `LISTING_FLAGS`. */
export async function diffEntries(
  repository: Repository,
  args: string[],
  cwd: string = repository.root,
): Promise<Entry[]> {
  const rows = parse(nulSeparated(await repository.git(args, { cwd })));
  const sizes = await sizesOf(repository, rows);
  const changed = await withoutUnchanged(repository, rows, sizes);
  return changed.slice(0, MAX_FILES + 1).map((row) => entryOf(repository, row, sizes));
}

export async function untrackedEntries(repository: Repository): Promise<Entry[]> {
  const names = nulSeparated(await repository.git(["ls-files", "-z", "--others", "--exclude-standard"]));
  const entries: Entry[] = [];
  for (const name of names.slice(0, MAX_FILES + 1)) {
    if (entries.length % FILES_PER_SLICE === FILES_PER_SLICE - 1) await yieldToEventLoop();
    // git lists a repository inside this one as a folder, with a slash at its end.
    const path = name.replace(/\/$/, "");
    const stat = statOf(repository, { path, mode: 0 });
    const mode = path === name ? kindOf(stat?.mode ?? 0) : SUBMODULE;
    const counts = stat?.isFile() && stat.size <= LARGE_BYTES ? countLines(`${repository.root}/${path}`) : undefined;
    const row = { after: { path, mode }, added: Number(mode === LINK), removed: 0, binary: false, ...counts };
    const entry = entryOf(repository, row, new Map());
    if (entry.file.large && !counts) entry.file.size = formatBytes(entry.file.bytes);
    entries.push(entry);
  }
  return entries;
}

function countLines(path: string): Pick<Row, "added" | "binary"> | undefined {
  try {
    const text = readFileSync(path, "latin1");
    const binary = text.includes("\0");
    return { binary, added: binary ? 0 : rowsOfFile(text).length };
  } catch {
    return undefined; // The cause is shown when the user opens the file in the review.
  }
}
