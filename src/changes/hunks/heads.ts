// Follows the HEAD of the user's repositories, and reads files from their commits. It never writes to a repository.
import { EventEmitter } from "node:events";
import { existsSync, type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { orNothing } from "../../platform/disk.ts";
import { asUser, git, gitLine, nulSeparated } from "../../platform/git.ts";
import { relativeTo, upwards } from "../../platform/paths.ts";
import type { Content } from "../versions.ts";

/** Git touches its folder several times in one command, so HEAD is read once that has been quiet for this long. */
const SETTLE_MS = 100;

const inRepository = (cwd: string) => ({ cwd, env: asUser(process.env) });

/** Returns the top folder of the repository that holds `path`. */
export function repositoryOf(path: string): string | undefined {
  return upwards(path).find((folder) => existsSync(join(folder, ".git")));
}

export function headOf(repository: string): Promise<string | undefined> {
  return gitLine(["rev-parse", "--verify", "--quiet", "HEAD"], inRepository(repository));
}

/** A file as a commit has it. */
export interface Committed {
  object: string;
  mode: number;
}

/** Looks these absolute paths up in a commit. A commit that the repository has lost counts as empty. */
export async function listCommitted(
  repository: string,
  commit: string,
  paths: string[],
): Promise<Map<string, Committed>> {
  const args = [
    "--literal-pathspecs",
    "ls-tree",
    "-z",
    commit,
    "--",
    ...paths.map((path) => relativeTo(repository, path)),
  ];
  const entries = await git(args, inRepository(repository)).then(nulSeparated, (): string[] => []);
  return new Map(
    entries.flatMap((entry) => {
      const [, mode = "", object = "", name] = /^(\d+) blob (\w+)\t(.*)$/s.exec(entry) ?? [];
      return name ? [[join(repository, name), { object, mode: Number.parseInt(mode, 8) }]] : [];
    }),
  );
}

/** Reads these files from the repository with one process, and returns a function that gives the content of each. */
export async function readCommitted(repository: string, files: Committed[]): Promise<(file?: Committed) => Content> {
  const input = [...new Set(files.map(({ object }) => `${object}\n`))].join("");
  const output = input ? await git(["cat-file", "--batch"], { ...inRepository(repository), input }) : Buffer.alloc(0);
  const blobs = new Map<string, Buffer>();
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf("\n", at) + 1;
    const [object = "", , size] = output.toString("latin1", at, start - 1).split(" ");
    if (size) blobs.set(object, output.subarray(start, start + Number(size)));
    at = size ? start + Number(size) + 1 : start;
  }
  return (file) => {
    const bytes = file && blobs.get(file.object);
    return bytes ? { bytes, mode: file.mode } : null;
  };
}

export class Heads extends EventEmitter<{ moved: [repository: string] }> {
  readonly #known = new Map<string, Promise<string | undefined>>();
  readonly #watchers = new Map<string, FSWatcher | undefined>();

  /** Resolves with a repository's HEAD. Unless `afresh`, a move of the last moment may not be known yet. */
  of(repository: string, afresh: boolean): Promise<string | undefined> {
    const known = this.#known.get(repository);
    if (known && !afresh) return known;
    const head = this.#watch(repository).then(() => headOf(repository));
    this.#known.set(repository, head);
    if (known) void Promise.all([known, head]).then(([was, is]) => was !== is && this.emit("moved", repository));
    return head;
  }

  /** Stops following every repository but these. */
  keepOnly(isWanted: (repository: string) => boolean): void {
    for (const [repository, watcher] of this.#watchers) {
      if (isWanted(repository)) continue;
      watcher?.close();
      this.#watchers.delete(repository);
      this.#known.delete(repository);
    }
  }

  async #watch(repository: string): Promise<void> {
    if (this.#watchers.has(repository)) return;
    this.#watchers.set(repository, undefined);
    const folder = await gitLine(["rev-parse", "--absolute-git-dir"], inRepository(repository));
    if (!folder || !this.#watchers.has(repository) || this.#watchers.get(repository)) return;
    let timer: NodeJS.Timeout | undefined;
    const lookSoon = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.#watchers.has(repository) && this.of(repository, true), SETTLE_MS).unref();
    };
    // Without a watcher, as when the system has none left, a commit is still noticed by the next listing.
    this.#watchers.set(
      repository,
      orNothing(() => watch(folder, { persistent: false }, lookSoon).on("error", lookSoon)),
    );
  }
}
