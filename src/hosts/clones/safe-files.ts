// Decides which of the files that a host has sent may be written to a clone. The host is not trusted.
// Nothing here follows a link, or looks at a path outside the clone.
import { readlinkSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { foldersOf } from "../../changes/commit/merge-trees.ts";
import type { Repository } from "../../changes/review/repository.ts";
import { ownFolders } from "../../changes/snapshots/project.ts";
import { type Content, kindOf, LINK } from "../../changes/versions.ts";
import { GUARDED_NAMES } from "../../consent/path-policy.ts";
import { tryStat } from "../../platform/disk.ts";
import { configFile, isInside } from "../../platform/paths.ts";
import { PROJECT_FILE } from "../../platform/project-file.ts";
import { inSlices } from "../../platform/slices.ts";
import { MAX_EDIT_BYTES } from "../../protocol/limits.ts";

const MAX_NAME_BYTES = 1000;
const MAX_PART_BYTES = 255;
const MAX_FOLLOWED_LINKS = 40;
const FILE = 0o100000;
const TYPE_BITS = 0o170000;
/** Agents, editors, shells and the workbench run what these files and folders name. */
const RUN_BY_TOOLS = [...GUARDED_NAMES, PROJECT_FILE, ".envrc", ".nvim.lua", ".nvimrc", ".exrc", ".vscode", ".husky"];

export interface SentFile {
  name: string;
  before: Content;
  after: Content;
}

/** Reduces a name to what a file system compares if it ignores case and invisible characters, as those of macOS do. */
const folded = (name: string) =>
  name
    .normalize("NFKC")
    .replaceAll(/\p{Cf}/gu, "")
    .toUpperCase()
    .toLowerCase();
const isGitFolder = (part: string) => /^(\.git|git~1)[. ]*(:|$)/.test(folded(part));
const isLink = (content: Content) => content !== null && kindOf(content.mode) === LINK;

export function problemOfName(name: string): string | undefined {
  // A backslash is an ordinary character here, but a drive that is shared with Windows takes it for a slash.
  const parts = name.split(/[/\\]/);
  if (name.includes("\0") || !name.isWellFormed() || name.split("/").some((part) => part === "" || part === "."))
    return "it is not a plain relative path";
  if (parts.includes("..")) return "it leads out of its folder";
  if (parts.some(isGitFolder)) return "it is among git's own files";
  if (
    Buffer.byteLength(name) > MAX_NAME_BYTES ||
    name.split("/").some((part) => Buffer.byteLength(part) > MAX_PART_BYTES)
  )
    return "its name is too long";
  return undefined;
}

function problemOfContent({ name, before, after }: SentFile): string | undefined {
  for (const version of [before, after]) {
    if (version && ![FILE, LINK].includes(version.mode & TYPE_BITS)) return "it is neither a file nor a link";
    if (version && version.bytes.length > MAX_EDIT_BYTES)
      return `it is over the limit of ${MAX_EDIT_BYTES / 2 ** 20} MB`;
  }
  // git takes any folder with such a file for a repository, and runs what the `config` beside it says.
  const namesCommit = after && (isLink(after) || /^(ref:|[0-9a-f]{40})/i.test(after.bytes.toString("latin1", 0, 40)));
  return namesCommit && folded(basename(name)) === "head" ? "it would make its folder a git repository" : undefined;
}

/** Lists the folders of the clone that are closed to a merge, each with the reason, by their folded relative names. */
async function closedFolders(clone: Repository): Promise<Map<string, string>> {
  const [submodules, ...gitFolders] = await Promise.all([
    clone.submodulePaths(),
    ...["--git-dir", "--git-common-dir"].map((option) => clone.line(["rev-parse", option])),
  ]);
  const closed = new Map<string, string>();
  for (const name of submodules)
    closed.set(folded(name), "it is in a submodule, and those are not merged from another machine");
  for (const folder of gitFolders)
    closed.set(folded(relative(clone.root, resolve(clone.root, folder ?? ".git"))), "it is among git's own files");
  for (const folder of ownFolders(clone.root)) closed.set(folded(folder.slice(0, -1)), "it belongs to the workbench");
  return closed;
}

/** Resolves with the reason for each file that must not be read or written, by its name. */
export async function unsafeAmong(clone: Repository, files: SentFile[]): Promise<Map<string, string>> {
  const { root } = clone;
  const closed = await closedFolders(clone);
  const wanted = new Map(files.map(({ name, after }) => [name, after]));
  const linksByFolded = Map.groupBy(
    files.filter(({ after }) => isLink(after)),
    ({ name }) => folded(name),
  );

  function problemOfPlace({ name, after }: SentFile): string | undefined {
    let isOnDisk = true;
    for (const folder of foldersOf(name)) {
      if (closed.has(folded(folder))) return closed.get(folded(folder));
      if (after && wanted.get(folder)) return `${folder} would be both a folder and a file or link`;
      const stat: ReturnType<typeof tryStat> = isOnDisk ? tryStat(join(root, folder)) : undefined;
      if (stat?.isSymbolicLink()) return `${folder} is a link, and nothing is written through one`;
      isOnDisk = stat?.isDirectory() ?? false;
      if (isOnDisk && tryStat(join(root, folder, ".git"))) return `${folder} is a repository of its own`;
    }
    return closed.get(folded(name));
  }

  /** Follows a link as the system would after the merge, for as long as that stays among the clone's files. */
  function staysInside(name: string, target: string): boolean {
    let [folder, rest, followed] = [dirname(join(root, name)), target.split("/"), 0];
    if (target === "" || target.startsWith("/") || /[\0\uFFFD]/.test(target) || target.length > MAX_NAME_BYTES)
      return false;
    // A later merge could turn the `a` of `a/..` into a link, and so send this one anywhere.
    if (rest.lastIndexOf("..") >= rest.filter((part) => part === "..").length) return false;
    while (rest.length > 0) {
      const part = rest.shift() as string;
      const path = join(folder, part);
      const next = relative(root, path);
      if (!isInside(root, path) || isGitFolder(part) || closed.get(folded(next))?.includes("git's")) return false;
      const sent = linksByFolded.get(folded(next)) ?? [];
      // Whether a name in another letter case is the same link depends on the file system.
      if (sent.some((link) => link.name !== next)) return false;
      // A link that is here already may stay, whatever the host says of it, so no new link may lead through one that differs.
      const [old, made] = [tryStat(path)?.isSymbolicLink() ? readlinkSync(path) : undefined, sent[0]?.after?.bytes];
      if (old !== undefined && wanted.has(next) && old !== made?.toString()) return false;
      const onward = made?.toString() ?? old;
      if (onward === undefined) folder = path;
      else if (onward.startsWith("/") || ++followed > MAX_FOLLOWED_LINKS) return false;
      else rest = [...onward.split("/"), ...rest];
    }
    return true;
  }

  const problemOfLink = ({ name, after }: SentFile) =>
    isLink(after) && !staysInside(name, `${after?.bytes}`)
      ? "it is a link that may lead out of the clone's files"
      : undefined;
  const unsafe = new Map<string, string>();
  const seen = new Set<string>();
  await inSlices(files, (file) => {
    const { name } = file;
    const problem = seen.has(name)
      ? "the host sent it twice"
      : (problemOfName(name) ?? problemOfContent(file) ?? problemOfPlace(file) ?? problemOfLink(file));
    if (problem) unsafe.set(name, problem);
    seen.add(name);
  });
  return unsafe;
}

/** Picks the files from which tools on this machine take settings that can run programs. */
export async function runByTools(clone: Repository, names: string[]): Promise<string[]> {
  const hooks = resolve(clone.root, (await clone.line(["rev-parse", "--git-path", "hooks"])) ?? ".git/hooks");
  const places = [hooks, configFile()].map(folded);
  return names.filter(
    (name) =>
      folded(name)
        .split("/")
        .some((part) => RUN_BY_TOOLS.includes(part)) ||
      places.some((place) => isInside(place, folded(join(clone.root, name)))),
  );
}
