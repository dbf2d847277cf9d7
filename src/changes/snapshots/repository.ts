// Takes snapshots of one tree, in a git directory of our own. It is only a cache: changes are copied to the store.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { namesIn, orNothing, tryStat, writeWhole } from "../../platform/disk.ts";
import { git, initBare, isolated, nulSeparated } from "../../platform/git.ts";
import { snapshotsDir } from "../../platform/paths.ts";
import { inSlices } from "../../platform/slices.ts";
import { messageOf } from "../../protocol/errors.ts";
import { MAX_EDIT_BYTES } from "../../protocol/limits.ts";
import { hashOf } from "../versions.ts";
import { IgnoreRules, ownFolders } from "./project.ts";
import { stampsOf } from "./stamps.ts";

export interface Caps {
  files: number;
  bytes: number;
  /** New files are added for this many seconds. After twice as long, the snapshot is given up. */
  seconds: number;
}

export interface Snapshot {
  tree: string;
  /** The paths that git ignores. Folders end in a slash. */
  ignored: string[];
  /** The files that could not be copied, each with the reason. */
  skipped: [path: string, reason: string][];
  stamps: Record<string, string>;
}

/** What we keep about a snapshot repository beyond what git records. */
interface Metadata {
  createdAt: number;
  /** `files` and `bytes` may include files that have since shrunk or gone. They are recounted when a cap is reached. */
  files: number;
  bytes: number;
  isRecounted?: boolean;
  /** The bytes that have been copied in all, which is roughly what the folder takes up. */
  copied?: number;
  /** The permissions of files that not everyone may read, so that a restored key is not left open. */
  private: Record<string, number>;
}

interface Status {
  modified: string[];
  deleted: string[];
  untracked: string[];
  ignored: string[];
}

const BATCH = 5000;
const PAUSE_EVERY = 1000;
const BLOAT_BYTES = 256 * 2 ** 20;
const COVERAGE_FILE = "uncovered.json";
const STATUS = ["status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored=matching"];
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
/** The snapshot repository's git config. A split index avoids rewriting the whole index for one changed file. */
const SETTINGS = `
[core]
bare = false
compression = 1
protectNTFS = false
splitIndex = true
[splitIndex]
sharedIndexExpire = now
[user]
name = awb
email = awb
`;
/** These attributes override the project's .gitattributes, so that git stores every file byte for byte. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n";

/** Lists the projects whose last snapshot left files out, each with the reasons. */
export function uncoveredProjects(): { root: string; problems: string[] }[] {
  return namesIn(snapshotsDir())
    .flatMap(
      (name) => orNothing(() => JSON.parse(fs.readFileSync(join(snapshotsDir(), name, COVERAGE_FILE), "utf8"))) ?? [],
    )
    .filter(({ root }) => fs.existsSync(root));
}

export class SnapshotRepository {
  readonly root: string;
  readonly folder: string;
  readonly #ignores: IgnoreRules;
  #metadata: Metadata | undefined;
  #tree: string | undefined;
  #forced: string[] | undefined;

  constructor(root: string) {
    this.root = root;
    this.folder = join(snapshotsDir(), hashOf(Buffer.from(root)).slice(0, 16));
    this.#ignores = new IgnoreRules(root);
  }

  git(args: string[], input?: string, signal?: AbortSignal): Promise<Buffer> {
    return git(args, {
      cwd: this.root,
      env: isolated({ GIT_DIR: this.folder, GIT_WORK_TREE: this.root }),
      input,
      signal,
    });
  }

  permissionsOf(path: string): number | undefined {
    return this.#metadata?.private[`/${path}`];
  }

  /** Deletes the snapshot repository, so that the next snapshot starts afresh. */
  discard(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
    this.#metadata = this.#tree = this.#forced = undefined;
  }

  /** Discards the repository if old snapshots have made it too large. Call this only between commands. */
  discardIfBloated(): void {
    const { copied = 0, bytes = 0 } = this.#metadata ?? {};
    if (copied > 2 * bytes + BLOAT_BYTES) this.discard();
  }

  /** Mends a damaged repository. Its objects stay, because an earlier snapshot may hold the only copy of a file. */
  async rebuild(): Promise<void> {
    // This test write throws on a full disk, where the existing index is of more use than none.
    fs.mkdirSync(this.folder, { recursive: true });
    fs.writeFileSync(join(this.folder, "room"), Buffer.alloc(2 ** 20));
    for (const name of namesIn(this.folder))
      if (name !== "objects") fs.rmSync(join(this.folder, name), { recursive: true, force: true });
    this.#tree = this.#forced = undefined;
    await this.#create(this.#metadata?.private);
  }

  /** Lists the files that differ from `snapshot`, which must be the last one. It writes nothing. */
  async differingFrom(snapshot: Snapshot): Promise<string[]> {
    if (snapshot.tree !== this.#tree) throw new Error("the index is not that of the snapshot");
    const entries = nulSeparated(await this.git(["--no-optional-locks", ...STATUS]));
    return entries.filter((entry) => !entry.startsWith("!")).map((entry) => entry.slice(3));
  }

  /** Saves, for `awb doctor`, the reasons why snapshots do not cover the whole project. */
  noteCoverage(problems: string[]): void {
    const file = join(this.folder, COVERAGE_FILE);
    if (problems.length === 0) fs.rmSync(file, { force: true });
    else orNothing(() => writeWhole(file, JSON.stringify({ root: this.root, problems })));
  }

  /** Takes a snapshot. Calls must not overlap. */
  async take(caps: Caps): Promise<Snapshot> {
    const deadline = Date.now() + caps.seconds * 1000;
    const signal = AbortSignal.timeout(Math.ceil(caps.seconds * 2000));
    const metadata = await this.#open();
    const { patterns, tracked } = await this.#ignores.current();
    fs.writeFileSync(join(this.folder, "info/exclude"), patterns);

    const status = await this.#status(signal);
    const { modified, deleted, untracked } = status;
    // Files that the user tracks though they are ignored are added by force. git then reports them like any other.
    const forced = tracked === this.#forced ? tracked.filter((path) => status.ignored.includes(path)) : tracked;
    this.#forced = tracked;

    const skipped: Snapshot["skipped"] = [];
    const add = (paths: string[]) => this.#add(paths, skipped, signal);

    const stillFit = modified.filter((path) => {
      const size = this.#admit(path, skipped);
      metadata.copied = (metadata.copied ?? 0) + (size ?? 0);
      return size !== undefined;
    });
    const dropped = deleted.concat(skipped.map(([path]) => path));
    if (dropped.length > 0) await this.#updateIndex(["--force-remove"], dropped, signal);
    await add(stillFit);
    let changed = dropped.length + stillFit.length > 0;
    if (changed) metadata.isRecounted = false;

    const batch: string[] = [];
    const depth = (path: string) => path.split("/").length;
    for (const [index, path] of forced.concat(untracked.sort((a, b) => depth(a) - depth(b))).entries()) {
      if (!metadata.isRecounted && excessOf(metadata, caps, Number.POSITIVE_INFINITY)) {
        await add(batch.splice(0));
        await this.#recount(metadata, signal);
        changed = true;
      }
      const excess = excessOf(metadata, caps, deadline);
      const size = excess ? undefined : this.#admit(path, skipped);
      if (excess) skipped.push([path, excess]);
      if (index % PAUSE_EVERY === PAUSE_EVERY - 1) await pause();
      if (size === undefined) continue;
      batch.push(path);
      changed = true;
      metadata.files++;
      metadata.bytes += size;
      metadata.copied = (metadata.copied ?? 0) + size;
      if (batch.length >= BATCH) await add(batch.splice(0));
    }
    await add(batch);
    if (dropped.length > 0 && (metadata.copied ?? 0) > BLOAT_BYTES) await this.#recount(metadata, signal);

    if (changed || !this.#tree) this.#tree = await this.#commit(metadata, signal);
    this.noteCoverage(
      [...new Set(skipped.map(([, reason]) => reason))]
        .filter((reason) => reason.startsWith("past"))
        .map((reason) => `files ${reason}`),
    );
    const [own, kept] = [ownFolders(this.root), new Set(forced)];
    const ignored = status.ignored.filter((path) => !own.includes(path) && !kept.has(path));
    const watched = [...skipped.filter(([, reason]) => !reason.startsWith("past")).map(([path]) => path), ...ignored];
    return { tree: this.#tree, ignored, skipped, stamps: stampsOf(this.root, watched) };
  }

  async #open(): Promise<Metadata> {
    // Lock files may be left by a git that was killed, along with the daemon or by our time limit.
    for (const lock of ["index.lock", "HEAD.lock"]) fs.rmSync(join(this.folder, lock), { force: true });
    const file = join(this.folder, "ledger.json");
    if (!fs.existsSync(this.folder)) await this.#create();
    this.#metadata ??= JSON.parse(fs.readFileSync(file, "utf8")) as Metadata;
    return this.#metadata;
  }

  async #create(permissions: Metadata["private"] = {}): Promise<void> {
    this.#metadata = this.#tree = this.#forced = undefined;
    fs.mkdirSync(join(this.folder, "info"), { recursive: true });
    await initBare(this.folder);
    fs.appendFileSync(join(this.folder, "config"), SETTINGS);
    fs.writeFileSync(join(this.folder, "info/attributes"), ATTRIBUTES);
    const metadata: Metadata = { createdAt: Date.now(), files: 0, bytes: 0, private: permissions };
    writeWhole(join(this.folder, "ledger.json"), JSON.stringify(metadata));
  }

  #updateIndex(flags: string[], paths: string[], signal: AbortSignal): Promise<Buffer> {
    const packed = paths.length > 100 ? ["-c", "core.bigFileThreshold=0"] : [];
    return this.git([...packed, "update-index", ...flags, "-z", "--stdin"], `${paths.join("\0")}\0`, signal);
  }

  /**
   * Adds files to the index. git fails on one that shrinks or vanishes while read, and that one alone joins `skipped`.
   */
  async #add(paths: string[], skipped: Snapshot["skipped"], signal: AbortSignal): Promise<void> {
    if (paths.length === 0) return;
    try {
      await this.#updateIndex(["--add", "--remove", "--replace"], paths, signal);
    } catch (error) {
      if (signal.aborted) throw error;
      fs.rmSync(join(this.folder, "index.lock"), { force: true });
      // This test write throws if the fault is the repository's or the disk's, and not a file's.
      await this.git(["hash-object", "-w", "--stdin"], randomUUID(), signal);
      if (/no space|quota|out of diskspace/i.test(messageOf(error))) throw error;
      if (paths.length === 1) {
        skipped.push([paths[0] as string, "it changed while it was read"]);
        return;
      }
      const half = paths.length >> 1;
      for (const part of [paths.slice(0, half), paths.slice(half)]) await this.#add(part, skipped, signal);
    }
  }

  async #recount(metadata: Metadata, signal: AbortSignal): Promise<void> {
    const paths = nulSeparated(await this.git(["ls-files", "-z"], undefined, signal));
    let bytes = 0;
    await inSlices(paths, (path) => {
      bytes += tryStat(join(this.root, path))?.size ?? 0;
    });
    Object.assign(metadata, { files: paths.length, bytes, isRecounted: true });
  }

  async #status(signal: AbortSignal): Promise<Status> {
    // git may write our index here. Otherwise it would reread, for good, each file whose date alone has changed.
    const entered = new Set<string>();
    for (;;) {
      const status: Status = { modified: [], deleted: [], untracked: [], ignored: [] };
      for (const entry of nulSeparated(await this.git(STATUS, undefined, signal))) {
        const list = {
          M: status.modified,
          T: status.modified,
          D: status.deleted,
          "?": status.untracked,
          "!": status.ignored,
        };
        list[entry[1] as keyof typeof list]?.push(entry.slice(3));
      }
      // git stops at a nested repository, unless the index has something in it.
      const nested = status.untracked.filter((path) => path.endsWith("/") && !entered.has(path));
      if (nested.length === 0) return status;
      for (const path of nested) entered.add(path);
      const placeholders = nested.map((path) => `100644 ${EMPTY_BLOB}\t${path}.awb-placeholder\0`);
      await this.git(["update-index", "-z", "--index-info"], placeholders.join(""), signal);
    }
  }

  /** Returns a file's size if it can be copied. Otherwise it adds the file to `skipped`, with the reason. */
  #admit(path: string, skipped: Snapshot["skipped"]): number | undefined {
    const absolute = join(this.root, path);
    const stat = tryStat(absolute);
    let reason: string | undefined;
    if (!stat) reason = path.includes("\uFFFD") ? "its name is not UTF-8" : "it could not be read";
    else if (stat.size > MAX_EDIT_BYTES) reason = `over ${MAX_EDIT_BYTES / 2 ** 20} MB`;
    else if (!stat.isSymbolicLink() && !(stat.isFile() && isReadable(absolute))) reason = "it could not be read";
    if (reason) skipped.push([path, reason]);
    if (reason || !stat || !this.#metadata) return undefined;
    // Keys start with a slash, so that no name collides with a property of Object.
    if (stat.mode & 0o004) delete this.#metadata.private[`/${path}`];
    else this.#metadata.private[`/${path}`] = stat.mode & 0o777;
    return stat.size;
  }

  /** Writes the index as a tree and points HEAD at it, so that `git status` reports only changes in the work tree. */
  async #commit(metadata: Metadata, signal: AbortSignal): Promise<string> {
    const tree = (await this.git(["write-tree", "--missing-ok"], undefined, signal)).toString().trim();
    const commit = await this.git(["commit-tree", tree], "", signal);
    writeWhole(join(this.folder, "HEAD"), commit);
    writeWhole(join(this.folder, "ledger.json"), JSON.stringify(metadata));
    return tree;
  }
}

function excessOf({ files, bytes }: Metadata, caps: Caps, deadline: number): string | undefined {
  if (files >= caps.files) return `past the cap of ${caps.files} files`;
  if (bytes >= caps.bytes) return `past the cap of ${caps.bytes / 2 ** 20} MB in all`;
  return Date.now() > deadline ? `past the cap of ${caps.seconds} s for a snapshot` : undefined;
}

function isReadable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
