// Merges git trees without touching a checkout. `git merge-tree` does that only from 2.38 on, and cannot favour a side.
import { existsSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { nulSeparated, quotedPath } from "../../platform/git.ts";
import { scratchDir } from "../../platform/paths.ts";
import { inAsyncSlices } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import { mergeFile } from "../merge.ts";
import { type Repository, SUBMODULE } from "../review/repository.ts";
import { type Content, kindOf } from "../versions.ts";
import { type Entry, putInIndex, sameEntry } from "./entries.ts";

/** With these settings, an index of our own is whole, and using it runs none of the user's programs. */
const PRIVATE_INDEX = {
  GIT_CONFIG_PARAMETERS:
    "'core.splitIndex=false' 'core.sparseCheckout=false' 'core.fsmonitor=' 'core.hooksPath=/dev/null'",
};

/** Gives `work` the repository with an empty index of its own, and a folder that is removed afterwards. */
export async function withScratchIndex<T>(
  repository: Repository,
  work: (own: Repository, folder: string) => Promise<T>,
): Promise<T> {
  const folder = realpathSync(mkdtempSync(join(scratchDir(), "index-")));
  try {
    return await work(repository.withIndex(join(folder, "index")).withEnv(PRIVATE_INDEX), folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Copies the checkout's own index to the one that `withScratchIndex` has put in `folder`. */
export async function copyIndex(repository: Repository, folder: string): Promise<void> {
  const index = resolve(repository.root, (await repository.line(["rev-parse", "--git-path", "index"])) ?? "");
  // git compares each file's time with the index's own, to notice an edit that was made in the same instant.
  if (existsSync(index)) await cp(index, join(folder, "index"), { preserveTimestamps: true });
}

/** Lists the paths in which two trees differ, each with its entry in both. */
export async function treeChanges(
  repository: Repository,
  from: string,
  to: string,
): Promise<Map<string, { before?: Entry; after?: Entry }>> {
  const args = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to];
  const rows = from === to ? [] : nulSeparated(await repository.git(args));
  const changes: Awaited<ReturnType<typeof treeChanges>> = new Map();
  for (let at = 0; at < rows.length; at += 2) {
    const [fields, path] = [(rows[at] as string).slice(1).split(" "), rows[at + 1] as string];
    const entry = (side: number) => {
      const mode = Number.parseInt(fields[side] as string, 8);
      return mode ? { path, mode, object: fields[side + 2] as string } : undefined;
    };
    changes.set(path, { before: entry(0), after: entry(1) });
  }
  return changes;
}

/** Reads the entries' blobs as git stores them, all with one process. */
export async function readBlobs(repository: Repository, entries: Entry[]): Promise<Map<string, Buffer>> {
  const objects = [...new Set(entries.filter(({ mode }) => mode !== SUBMODULE).map(({ object }) => object))];
  const blobs = new Map<string, Buffer>();
  if (objects.length === 0) return blobs;
  const output = await repository.git(["cat-file", "--batch"], { input: `${objects.join("\n")}\n` });
  let at = 0;
  for (const object of objects) {
    const start = output.indexOf("\n", at) + 1;
    const size = Number(output.toString("latin1", at, start).split(" ")[2]);
    if (Number.isNaN(size)) throw new Refusal(`${repository.root} lacks the object ${object}.`);
    blobs.set(object, output.subarray(start, start + size));
    at = start + size + 1;
  }
  return blobs;
}

/**
 * Applies the changes from `base` to `changed` to the tree `onto`. Where they conflict, the resulting tree keeps the
 * lines of `onto`, and `conflicts` names the file.
 */
export async function mergeTrees(
  repository: Repository,
  { base, changed, onto }: { base: string; changed: string; onto: string },
): Promise<{ tree: string; conflicts: string[] }> {
  const [incoming, own] = await Promise.all([
    treeChanges(repository, base, changed),
    treeChanges(repository, base, onto),
  ]);
  const odd = [...incoming.keys()].find((path) => path.includes("\uFFFD"));
  if (odd) throw new Refusal(`The name ${odd} is not UTF-8, so its commits have to be merged with git.`);
  const wanted = new Map<string, Entry | undefined>();
  const contested: [path: string, sides: (Entry | undefined)[]][] = [];
  for (const [path, { before, after }] of incoming) {
    const other = own.get(path);
    if (!other) wanted.set(path, after);
    else if (!sameEntry(after, other.after)) contested.push([path, [before, after, other.after]]);
  }
  const entries = contested.flatMap(([, sides]) => sides.filter((entry) => entry !== undefined));
  const blobs = await readBlobs(repository, entries);
  const contentOf = (entry?: Entry): Content =>
    entry ? { mode: entry.mode, bytes: blobs.get(entry.object) as Buffer } : null;

  return withScratchIndex(repository, async (scratch, folder) => {
    const conflicts: string[] = [];
    const merged: { path: string; mode: number; file: string }[] = [];
    await inAsyncSlices(contested, async ([path, sides]) => {
      if (sides.some((entry) => entry?.mode === SUBMODULE)) return void conflicts.push(path);
      const [was = null, ours = null, theirs = null] = sides.map(contentOf);
      const { content, conflict } = await mergeFile(was, ours, theirs, { labels: ["", ""], favoursTheirs: true });
      if (conflict) conflicts.push(path);
      if (!content) return;
      const file = join(folder, `${merged.length}`);
      writeFileSync(file, content.bytes);
      merged.push({ path, mode: kindOf(content.mode), file });
    });
    const input = merged.map(({ file }) => `${quotedPath(file)}\n`).join("");
    const objects = `${await scratch.git(["hash-object", "-w", "--no-filters", "--stdin-paths"], { input })}`.split(
      "\n",
    );
    for (const [at, { path, mode }] of merged.entries())
      wanted.set(path, { path, mode, object: objects[at] as string });

    // A file cannot share its name with a folder of the other side, and git would drop one of them without a word.
    const present = new Set([...own].flatMap(([path, { after }]) => (after ? path : [])));
    const folders = new Set([...present].flatMap(foldersOf));
    for (const [path, entry] of wanted) {
      if (!entry || !(folders.has(path) || foldersOf(path).some((name) => present.has(name)))) continue;
      wanted.delete(path);
      conflicts.push(path);
    }
    await scratch.git(["read-tree", onto]);
    await putInIndex(scratch, wanted);
    return { tree: `${await scratch.git(["write-tree"])}`.trim(), conflicts };
  });
}

/** Lists the folders around a relative path, the outermost first. */
export function foldersOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));
}
