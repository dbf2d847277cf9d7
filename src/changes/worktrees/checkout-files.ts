// Finds the files in which a checkout differs from a commit, and reads them as that commit has them. Submodules count too.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { tryStat } from "../../platform/disk.ts";
import { nulSeparated } from "../../platform/git.ts";
import { inSlices } from "../../platform/slices.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Entry } from "../commit/entries.ts";
import { foldersOf, readBlobs, withScratchIndex } from "../commit/merge-trees.ts";
import { type Repository, SUBMODULE } from "../review/repository.ts";
import { type Content, onDisk } from "../versions.ts";

const OWN_REPOSITORY = "it is a repository of its own";
const HALF_FILLED = "it is a submodule that only one checkout has filled";
/** The settings that make git run a program while it only reads. */
const PROGRAMS = "^(filter\\.|core\\.fsmonitor$|extensions\\.partialclone$|remote\\..*\\.promisor$)";
/** The attributes with which a checked-out file can differ from its blob. `text` does that only with a setting. */
const CONVERSIONS = ["eol", "filter", "ident", "working-tree-encoding"];

/** Relative paths, each with the reason why it cannot be carried to another checkout, if there is one. */
export type ChangedNames = Map<string, string | undefined>;

/** Reads a file or link as git sees it, so a folder counts as no file, and so does a path that leads through a link. */
export function fileIn(root: string, name: string): Content {
  const path = join(root, name);
  return linkAbove(root, name) || tryStat(path)?.isDirectory() ? null : onDisk(path);
}

/** Returns the first of the folders around a relative path that is a link. */
export function linkAbove(root: string, name: string): string | undefined {
  return foldersOf(name).find((folder) => tryStat(join(root, folder))?.isSymbolicLink());
}

/**
 * Throws if git would run a program for `checkout` that it would not run for `main`. We read a worktree unasked and outside
 * the sandbox, and a sandboxed command may have pointed it at settings of its own.
 */
export async function requireSameSettings(checkout: Repository, main: Repository): Promise<void> {
  const [own = [], known = []] = await Promise.all(
    [checkout, main].map(async (each) => (await each.line(["config", "-z", "--get-regexp", PROGRAMS]))?.split("\0")),
  );
  const [name] = own.find((setting) => !known.includes(setting))?.split("\n") ?? [];
  if (name)
    throw new Refusal(`${checkout.root} has the git setting ${name}, which ${main.root} lacks. Remove it first.`);
}

/**
 * Lists what may differ between the checkout and `commit`: committed, staged, unstaged and untracked files. It looks into
 * each submodule that `other` has filled too, after `approve` has passed it.
 */
export async function changedSince(
  checkout: Repository,
  commit: string,
  other: Repository,
  approve?: typeof requireSameSettings,
): Promise<ChangedNames> {
  const [raw, untracked, index] = await Promise.all([
    checkout.git(["diff-index", "--raw", "-z", "--no-renames", "--ignore-submodules=dirty", commit]).then(nulSeparated),
    checkout.git(["ls-files", "-z", "--others", "--exclude-standard"]).then(nulSeparated),
    checkout.git(["ls-files", "-z", "-v", "--stage"]).then(String),
  ]);
  const names: ChangedNames = new Map();
  const add = (name: string) => names.set(name, name.includes("\uFFFD") ? "its name is not UTF-8" : undefined);
  /** The commit that `commit` has for each submodule. */
  const submodules = new Map<string, string>();
  // git does not compare files that are marked assume-unchanged or skip-worktree.
  for (const [, mode, object = "", name = ""] of index.matchAll(
    /(?<=^|\0)(?:. (160000)|[a-zS] \d+) (\w+) \d\t([^\0]*)/g,
  )) {
    if (mode) submodules.set(name, object);
    else if (existsSync(join(checkout.root, name))) add(name);
  }
  for (let at = 0; at < raw.length; at += 2) {
    const [[before, after, object = ""], name] = [(raw[at] as string).slice(1).split(" "), raw[at + 1] as string];
    const sides = [before, after].filter((mode) => mode === SUBMODULE.toString(8)).length;
    if (sides === 0) add(name);
    else names.set(name, sides === 2 ? HALF_FILLED : OWN_REPOSITORY);
    if (sides === 2) submodules.set(name, object);
    else submodules.delete(name);
  }
  for (const name of untracked) name.endsWith("/") ? names.set(name, OWN_REPOSITORY) : add(name);

  for (const [name, object] of submodules) {
    const [inner, otherInner] = [checkout.submodule(name), other.submodule(name)];
    if (!inner) continue;
    await approve?.(inner, otherInner ?? other);
    if (!(await inner.find(object))) {
      names.set(name, `it is a submodule that lacks the commit ${object.slice(0, 7)}`);
      continue;
    }
    const within = await changedSince(inner, object, otherInner ?? other, approve);
    if (!otherInner) {
      if (within.size > 0) names.set(name, HALF_FILLED);
      continue;
    }
    names.delete(name);
    for (const [path, problem] of within) names.set(`${name}/${path}`, problem);
  }
  return names;
}

/** Reads these files of `commit` as a checkout would have them, with its line ends and filters. A missing one is left out. */
export async function readCommitted(
  checkout: Repository,
  commit: string,
  names: string[],
): Promise<Map<string, Content>> {
  const contents = new Map<string, Content>();
  if (names.length === 0) return contents;
  const tree = await entriesOf(checkout, commit, new Set(names));
  const files = names.flatMap((name) => tree.get(name) ?? []).filter(({ mode }) => mode !== SUBMODULE);
  const converted = await convertedOf(checkout, files);
  const plain = files.filter((entry) => !converted.has(entry));
  const blobs = await readBlobs(checkout, plain);
  for (const { path, mode, object } of plain) contents.set(path, { mode, bytes: blobs.get(object) as Buffer });

  if (converted.size > 0)
    await withScratchIndex(checkout, async (scratch, folder) => {
      await scratch.git(["read-tree", commit]);
      const input = [...converted].map(({ path }) => `${path}\0`).join("");
      await scratch.git(["checkout-index", `--prefix=${folder}/tree/`, "-z", "--stdin"], { input });
      await inSlices(converted, ({ path, mode }) => {
        const content = onDisk(join(folder, "tree", path));
        contents.set(path, content && { mode, bytes: content.bytes });
      });
    });

  const submoduleOf = (name: string) => foldersOf(name).find((folder) => tree.get(folder)?.mode === SUBMODULE);
  for (const [folder, within] of Map.groupBy(
    names.filter((name) => !tree.has(name)),
    submoduleOf,
  )) {
    const inner = folder && checkout.submodule(folder);
    if (!inner) continue;
    const relative = within.map((name) => name.slice(folder.length + 1));
    for (const [name, content] of await readCommitted(inner, (tree.get(folder) as Entry).object, relative))
      contents.set(`${folder}/${name}`, content);
  }
  return contents;
}

/** Finds these files and all submodules in a commit. The rest of a large tree is passed over without being parsed. */
async function entriesOf(checkout: Repository, commit: string, names: Set<string>): Promise<Map<string, Entry>> {
  const entries = new Map<string, Entry>();
  await inSlices(nulSeparated(await checkout.git(["ls-tree", "-r", "-z", commit])), (row) => {
    const path = row.slice(row.indexOf("\t") + 1);
    if (!names.has(path) && !row.startsWith("160000")) return;
    const [mode = "", , object = ""] = row.split(/[ \t]/, 3);
    entries.set(path, { path, object, mode: Number.parseInt(mode, 8) });
  });
  return entries;
}

/** Picks the files that git may convert on checkout. All others can be read from their blobs, which is much faster. */
async function convertedOf(checkout: Repository, files: Entry[]): Promise<Set<Entry>> {
  const input = files.map(({ path }) => `${path}\0`).join("");
  const [settings = "", attributes] = await Promise.all([
    checkout.line(["config", "--get-regexp", "^core\\.(autocrlf|eol|symlinks)$"]),
    checkout.git(["check-attr", "-z", "--stdin", "--all"], { input }).then(nulSeparated),
  ]);
  if (settings.split("\n").some((row) => row && !/(autocrlf (false|input)|eol lf|symlinks true)$/.test(row)))
    return new Set(files);
  const paths = new Set(attributes.filter((_, at) => at % 3 === 0 && CONVERSIONS.includes(attributes[at + 1] ?? "")));
  return new Set(files.filter(({ path }) => paths.has(path)));
}
