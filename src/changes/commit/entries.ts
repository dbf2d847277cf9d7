// Reads and writes the files of a git tree or index, through the line ends and filters that the repository sets.
import { nulSeparated } from "../../platform/git.ts";
import type { Blob, Repository } from "../review/repository.ts";
import { type Content, isText, kindOf, LINK } from "../versions.ts";

export interface Entry extends Required<Blob> {
  unmerged?: boolean;
  /** True for a file of which `git add --intent-to-add` has noted only the name. */
  intended?: boolean;
}

export type Entries = Map<string, Entry>;

export const sameEntry = (a?: Entry, b?: Entry): boolean => a?.object === b?.object && a?.mode === b?.mode;

function parse(output: Buffer): Entries {
  const entries: Entries = new Map();
  for (const row of nulSeparated(output)) {
    const [, mode = "", object = "", stage = "0", path = ""] =
      /^(\d+) (?:[a-z]+ )?(\w+)(?: (\d))?\t(.*)$/s.exec(row) ?? [];
    entries.set(path, { path, object, mode: Number.parseInt(mode, 8), unmerged: stage !== "0" });
  }
  return entries;
}

export async function treeEntries(repository: Repository, tree: string | undefined): Promise<Entries> {
  return tree ? parse(await repository.git(["ls-tree", "-r", "-z", tree])) : new Map();
}

export async function indexEntries(repository: Repository): Promise<Entries> {
  const entries = parse(await repository.git(["ls-files", "--stage", "-z"]));
  const intended = await repository.git(["diff-files", "--name-only", "-z", "--diff-filter=A"]);
  for (const path of nulSeparated(intended)) Object.assign(entries.get(path) ?? {}, { intended: true });
  return entries;
}

/** Sets entries of the index, all or none. A path without an entry is removed. */
export async function putInIndex(repository: Repository, entries: Map<string, Entry | undefined>): Promise<void> {
  const { removed = [], present = [] } = Object.groupBy(entries, ([, entry]) => (entry ? "present" : "removed"));
  const nothing = "0".repeat((await repository.commitOrEmptyTree("HEAD")).length);
  const rows = [...removed, ...present].map(
    ([path, entry]) => `${entry?.mode.toString(8) ?? 0} ${entry?.object ?? nothing}\t${path}\0`,
  );
  await repository.git(["update-index", "-z", "--index-info"], { input: rows.join("") });
}

async function objectOf(repository: Repository, bytes: Buffer, ...options: string[]): Promise<string> {
  const args = ["-c", "core.safecrlf=false", "hash-object", "--stdin", ...options];
  return `${await repository.git(args, { input: bytes })}`.trim();
}

const withEnds = (bytes: Buffer, end: string) =>
  Buffer.from(bytes.toString("latin1").replaceAll(/\r?\n/g, end), "latin1");

/**
 * Reads an entry in the form in which the file was worked on. That may differ from a fresh checkout, by its line ends
 * or by what a clean filter drops. `earlier` is the file before the session changed it.
 */
export async function readAsWorkedOn(
  repository: Repository,
  entry: Entry | undefined,
  { earlier, now }: { earlier: Content; now: Content },
): Promise<Content> {
  const checkedOut = await repository.read(entry, true);
  if (!entry || !checkedOut || entry.mode === LINK) return checkedOut;
  const isCrlf = (content: Content) => content?.bytes.includes("\r\n");
  const isOtherStyle = now && isText(checkedOut) && isCrlf(now) !== isCrlf(checkedOut);
  const restyled = isOtherStyle ? withEnds(checkedOut.bytes, isCrlf(now) ? "\r\n" : "\n") : undefined;
  for (const bytes of [earlier?.bytes, restyled]) {
    if (bytes?.equals(checkedOut.bytes)) break;
    if (bytes && (await objectOf(repository, bytes, `--path=${entry.path}`)) === entry.object)
      return { bytes, mode: entry.mode };
  }
  return checkedOut;
}

/** Stores a file's content as `git add` would. `previous` is the entry that it replaces. */
export async function writeEntry(
  repository: Repository,
  path: string,
  content: Content,
  previous?: Entry,
): Promise<Entry | undefined> {
  if (!content) return undefined;
  const [mode, filtered] = [kindOf(content.mode), `--path=${path}`];
  // With autocrlf, `git add` leaves a file's CRLF alone if it was committed so, but `git hash-object` does not know that.
  const raw =
    previous && content.bytes.includes("\r\n") && isText(content) ? await repository.read(previous, false) : null;
  const keepsCrlf =
    raw?.bytes.includes("\r\n") &&
    (await objectOf(repository, content.bytes, filtered)) ===
      (await objectOf(repository, withEnds(content.bytes, "\n"), "--no-filters"));
  const object = await objectOf(
    repository,
    content.bytes,
    "-w",
    mode === LINK || keepsCrlf ? "--no-filters" : filtered,
  );
  return { path, mode, object };
}
