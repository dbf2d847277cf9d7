// Snapshots of one tree, in a git directory of our own. It is only a cache: what a command changed is copied to the store.

import * as fs from "node:fs";
import { join } from "node:path";
import { setImmediate as pause } from "node:timers/promises";
import { tryStat, writeWhole } from "../../platform/disk.ts";
import { git, initBare, isolated, nulSeparated } from "../../platform/git.ts";
import { snapshotsDir } from "../../platform/paths.ts";
import { MAX_EDIT_BYTES } from "../files.ts";
import { hashOf } from "../versions.ts";
import { IgnoreRules, ownFolders } from "./project.ts";
import { stampsOf } from "./unseen.ts";

export interface Caps {
  files: number;
  bytes: number;
  /** New files are taken in for this long. Twice as long, and the snapshot is given up. */
  seconds: number;
}

export interface Snapshot {
  tree: string;
  /** Folders end in a slash. */
  ignored: string[];
  /** With the reason. */
  skipped: [path: string, reason: string][];
  stamps: Record<string, string>;
}

/** What git does not record. */
interface Ledger {
  createdAt: number;
  files: number;
  bytes: number;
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
const EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";
/** A split index spares rewriting all of it for one changed file. */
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
/** This file outranks the project's .gitattributes. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n";

export class SnapshotRepository {
  readonly root: string;
  readonly folder: string;
  readonly #ignores: IgnoreRules;
  #ledger: Ledger | undefined;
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
    return this.#ledger?.private[`/${path}`];
  }

  /** Forgets all, so that the next snapshot starts afresh. */
  discard(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
    this.#ledger = this.#tree = this.#forced = undefined;
  }

  /** One at a time. */
  async take(caps: Caps): Promise<Snapshot> {
    const deadline = Date.now() + caps.seconds * 1000;
    const signal = AbortSignal.timeout(Math.ceil(caps.seconds * 2000));
    const ledger = await this.#open();
    const { patterns, tracked } = await this.#ignores.current();
    fs.writeFileSync(join(this.folder, "info/exclude"), patterns);

    const status = await this.#status(signal);
    const { modified, deleted, untracked } = status;
    // Tracked by the user though ignored. Once they are in our index, git reports them like any other.
    const forced = tracked === this.#forced ? tracked.filter((path) => status.ignored.includes(path)) : tracked;
    this.#forced = tracked;

    const skipped: Snapshot["skipped"] = [];
    const update = (flags: string[], paths: string[]) => {
      const packed = paths.length > 100 ? ["-c", "core.bigFileThreshold=0"] : [];
      return (
        paths.length > 0 &&
        this.git([...packed, "update-index", ...flags, "-z", "--stdin"], `${paths.join("\0")}\0`, signal)
      );
    };

    const stillFit = modified.filter((path) => this.#admit(path, skipped) !== undefined);
    const dropped = deleted.concat(skipped.map(([path]) => path));
    await update(["--force-remove"], dropped);
    ledger.files = Math.max(0, ledger.files - dropped.length);

    let batch = stillFit;
    let changed = dropped.length + stillFit.length > 0;
    const depth = (path: string) => path.split("/").length;
    for (const [index, path] of forced.concat(untracked.sort((a, b) => depth(a) - depth(b))).entries()) {
      const excess = excessOf(ledger, caps, deadline);
      const size = excess ? undefined : this.#admit(path, skipped);
      if (excess) skipped.push([path, excess]);
      if (index % BATCH === BATCH - 1) await pause();
      if (size === undefined) continue;
      batch.push(path);
      changed = true;
      ledger.files++;
      ledger.bytes += size;
      if (batch.length < BATCH) continue;
      await update(["--add", "--remove", "--replace"], batch);
      batch = [];
    }
    await update(["--add", "--remove", "--replace"], batch);

    if (changed || !this.#tree) this.#tree = await this.#commit(ledger, signal);
    const [own, kept] = [ownFolders(this.root), new Set(forced)];
    const ignored = status.ignored.filter((path) => !own.includes(path) && !kept.has(path));
    const watched = [...skipped.filter(([, reason]) => !reason.startsWith("past")).map(([path]) => path), ...ignored];
    return { tree: this.#tree, ignored, skipped, stamps: stampsOf(this.root, watched) };
  }

  async #open(): Promise<Ledger> {
    // Left by a git that was killed, with us or by our time limit.
    for (const lock of ["index.lock", "HEAD.lock"]) fs.rmSync(join(this.folder, lock), { force: true });
    const file = join(this.folder, "ledger.json");
    if (!fs.existsSync(file)) {
      this.discard();
      fs.mkdirSync(join(this.folder, "info"), { recursive: true });
      await initBare(this.folder);
      fs.appendFileSync(join(this.folder, "config"), SETTINGS);
      fs.writeFileSync(join(this.folder, "info/attributes"), ATTRIBUTES);
      fs.writeFileSync(file, JSON.stringify({ createdAt: Date.now(), files: 0, bytes: 0, private: {} }));
    }
    this.#ledger ??= JSON.parse(fs.readFileSync(file, "utf8")) as Ledger;
    return this.#ledger;
  }

  async #status(signal: AbortSignal): Promise<Status> {
    const args = ["--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored=matching"];
    const entered = new Set<string>();
    for (;;) {
      const status: Status = { modified: [], deleted: [], untracked: [], ignored: [] };
      for (const entry of nulSeparated(await this.git(args, undefined, signal))) {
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

  /** The file's size if it can be copied. If not, and it exists, it joins `skipped`. */
  #admit(path: string, skipped: Snapshot["skipped"]): number | undefined {
    const absolute = join(this.root, path);
    const stat = tryStat(absolute);
    let reason: string | undefined;
    if (!stat) reason = path.includes("\uFFFD") ? "its name is not UTF-8" : "it could not be read";
    else if (stat.size > MAX_EDIT_BYTES) reason = `over ${MAX_EDIT_BYTES / 2 ** 20} MB`;
    else if (!stat.isSymbolicLink() && !(stat.isFile() && isReadable(absolute))) reason = "it could not be read";
    if (reason) skipped.push([path, reason]);
    if (reason || !stat || !this.#ledger) return undefined;
    // Keys start with a slash, so that no name collides with a property of Object.
    if (stat.mode & 0o004) delete this.#ledger.private[`/${path}`];
    else this.#ledger.private[`/${path}`] = stat.mode & 0o777;
    return stat.size;
  }

  /** HEAD follows the index, so that `git status` has only the work tree to report. */
  async #commit(ledger: Ledger, signal: AbortSignal): Promise<string> {
    const tree = (await this.git(["write-tree", "--missing-ok"], undefined, signal)).toString().trim();
    const commit = await this.git(["commit-tree", tree], "", signal);
    writeWhole(join(this.folder, "HEAD"), commit);
    writeWhole(join(this.folder, "ledger.json"), JSON.stringify(ledger));
    return tree;
  }
}

function excessOf({ files, bytes }: Ledger, caps: Caps, deadline: number): string | undefined {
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
