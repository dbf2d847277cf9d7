// Runs git in the user's repository, with commands whose output their display settings cannot change.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { readConfig } from "../../platform/config.ts";
import { orNothing } from "../../platform/disk.ts";
import { asUser, type GitOptions, git, gitLine, runGit } from "../../platform/git.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { type Content, onDisk } from "../versions.ts";

const IDENTITY = /^GIT_(AUTHOR|COMMITTER)_|^GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$/;
const USUAL_BASES = ["origin/HEAD", "main", "master", "origin/main", "origin/master", "trunk", "develop"];
export const SUBMODULE = 0o160000;

/** One side of a change, as git names it. If it has no `object`, it is the file in the working tree. */
export interface Blob {
  path: string;
  mode: number;
  object?: string;
}

export class Repository {
  readonly root: string;
  readonly #env: NodeJS.ProcessEnv;

  private constructor(root: string, env: NodeJS.ProcessEnv) {
    this.root = root;
    this.#env = env;
  }

  get #options(): GitOptions {
    // An invalid config file must not keep git from running, as when a half-done merge is taken back.
    return { cwd: this.root, env: this.#env, maxMinutes: orNothing(readConfig)?.git.max_minutes };
  }

  /** Returns the repository whose top folder is known to be `root`. */
  static at(root: string, { env }: { env: NodeJS.ProcessEnv }): Repository {
    const identity = Object.entries(env).filter(([name]) => IDENTITY.test(name));
    return new Repository(root, { ...asUser(env), ...Object.fromEntries(identity), LANGUAGE: "en" });
  }

  /** Finds the repository that holds `cwd`. If there is none, the error ends with `advice`. */
  static async around(
    cwd: string,
    launch: Launch,
    advice = "A session, a turn or a patch file can be reviewed without one.",
  ): Promise<Repository> {
    const top = await Repository.at(cwd, launch)
      .git(["rev-parse", "--show-toplevel"])
      .catch((error) => {
        if (!/not a git repository/.test(error.message)) throw error;
        throw new Refusal(`${cwd} is in no git repository. ${advice}`);
      });
    return Repository.at(top.toString().replace(/\n$/, ""), launch);
  }

  git(args: string[], more?: Partial<GitOptions>): Promise<Buffer> {
    return git(args, { ...this.#options, ...more });
  }

  /** Runs git as `runGit` does, so a failure does not reject. */
  run(args: string[], more?: Partial<GitOptions>): ReturnType<typeof runGit> {
    return runGit(args, { ...this.#options, ...more });
  }

  /** Returns the same repository with `file` as its index, which its hooks then see too. */
  withIndex(file: string): Repository {
    return this.withEnv({ GIT_INDEX_FILE: file });
  }

  withEnv(variables: NodeJS.ProcessEnv): Repository {
    return new Repository(this.root, { ...this.#env, ...variables });
  }

  /** Returns the submodule at `path`, or undefined if it is not checked out. */
  submodule(path: string): Repository | undefined {
    const root = join(this.root, path);
    return existsSync(join(root, ".git")) ? new Repository(root, this.#env) : undefined;
  }

  /** Lists the paths of the submodules in the index, whether or not they are checked out. */
  async submodulePaths(): Promise<string[]> {
    const index = `${await this.git(["ls-files", "-z", "--stage"])}`;
    return [...index.matchAll(/(?<=^|\0)160000 \w+ \d\t([^\0]*)/g)].map(([, path = ""]) => path);
  }

  async isAncestor(earlier: string, later: string): Promise<boolean> {
    return earlier === later || (await this.line(["merge-base", "--is-ancestor", earlier, later])) !== undefined;
  }

  /** Commits what is staged, with the user's hooks and signing. Resolves with all that was printed, even on failure. */
  async commitStaged(message: string): Promise<{ isMade: boolean; output: string }> {
    const args = ["commit", "--quiet", "--cleanup=whitespace", "--file=-"];
    const before = await this.find("HEAD");
    const { output, complaint, code } = await this.run(args, { input: message });
    // git may have been stopped during a hook that runs after the commit.
    const isMade = code === null ? (await this.find("HEAD")) !== before : code === 0;
    return { isMade, output: stripVTControlCharacters(`${output}${complaint}`).trimEnd() };
  }

  line(args: string[]): Promise<string | undefined> {
    return gitLine(args, this.#options);
  }

  /** Runs git, and resolves with the lines that it printed. */
  async lines(args: string[], input?: string): Promise<string[]> {
    return `${await this.git(args, { input })}`.split("\n").filter(Boolean);
  }

  find(revision: string): Promise<string | undefined> {
    return this.line(["rev-parse", "--verify", "--quiet", `${revision}^{commit}`]);
  }

  async commit(revision: string): Promise<string> {
    const found = await this.find(revision);
    if (!found) throw new Refusal(`${this.root} has no branch, tag or commit "${revision}".`);
    return found;
  }

  /** Resolves a revision to its commit. If there is none, as before the first commit, it returns the empty tree. */
  async commitOrEmptyTree(revision: string): Promise<string> {
    return (await this.find(revision)) ?? `${await this.git(["hash-object", "-t", "tree", "--stdin"])}`.trim();
  }

  async mergeBase(one: string, other: string): Promise<string> {
    const base = await this.line(["merge-base", await this.commit(one), await this.commit(other)]);
    if (!base) throw new Refusal(`${one} and ${other} have no commit in common.`);
    return base;
  }

  async usualBase(): Promise<string> {
    for (const name of USUAL_BASES) if (await this.find(name)) return name;
    throw new Refusal("There is no main or master branch to compare with. Name the base: branch BASE.");
  }

  async recentCommits(count: number): Promise<{ revision: string; subject: string }[]> {
    const args = ["rev-list", `--max-count=${count}`, "--format=- %h %s", await this.commit("HEAD")];
    const rows = `${await this.git(args)}`.matchAll(/^- (\w+) (.*)$/gm);
    return [...rows].map(([, revision = "", subject = ""]) => ({ revision, subject }));
  }

  /**
   * Reads one side of a change. With `asCheckedOut`, git applies the line ends and filters of the working tree to it.
   */
  async read(blob: Blob | undefined, asCheckedOut: boolean): Promise<Content> {
    if (!blob) return null;
    const { path, mode, object } = blob;
    if (mode === SUBMODULE) {
      const commit = object ?? (await this.line(["-C", path, "rev-parse", "HEAD"])) ?? "";
      return { mode, bytes: Buffer.from(`Subproject commit ${commit}\n`) };
    }
    if (!object) return onDisk(`${this.root}/${path}`);
    const form = asCheckedOut && mode >> 12 === 0o10 ? ["--filters", `--path=${path}`] : ["blob"];
    return { mode, bytes: await this.git(["cat-file", ...form, object]) };
  }
}
