// Decides which tree a session's commands are watched in, and what is left out. It only reads the user's repository.
import { existsSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative, resolve } from "node:path";
import { asUser, git, gitLine, nulSeparated } from "../../platform/git.ts";
import { isInside, stateDir, worktreesDir } from "../../platform/paths.ts";

/** These folders are ignored in a project with no repository, which seldom has a .gitignore to say so. */
const IGNORED_WITHOUT_REPOSITORY = ["node_modules/", ".venv/", "__pycache__/", ".cache/"];

const inProject = (cwd: string) => ({ cwd, env: asUser(process.env) });

/** Returns the top of the repository around `cwd`, unless that is the home directory or ignores `cwd`. */
export async function projectRoot(cwd: string): Promise<string> {
  const top = await gitLine(["rev-parse", "--show-toplevel"], inProject(cwd));
  if (!top || top === cwd || top === homedir()) return cwd;
  return (await gitLine(["check-ignore", "."], inProject(cwd))) ? cwd : top;
}

/** Lists our own state folders that lie inside the project, relative to it. */
export function ownFolders(root: string): string[] {
  return [stateDir(), worktreesDir()]
    .filter((own) => !isInside(own, root) && isInside(root, own))
    .map((own) => `${relative(root, own)}/`);
}

export class IgnoreRules {
  readonly #root: string;
  #index: string | undefined;
  #excludeFiles: string[] = [];
  #indexStamp: number | undefined;
  #tracked: string[] = [];

  constructor(root: string) {
    this.#root = root;
  }

  /** Returns the ignore patterns beyond the tree's .gitignore files, and the files that are tracked though ignored. */
  async current(): Promise<{ patterns: string; tracked: string[] }> {
    const options = inProject(this.#root);
    if (!this.#index && existsSync(join(this.#root, ".git"))) {
      const [index, local, global] = await Promise.all([
        gitLine(["rev-parse", "--git-path", "index"], options),
        gitLine(["rev-parse", "--git-path", "info/exclude"], options),
        gitLine(["config", "--path", "core.excludesFile"], options),
      ]);
      const standard = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "git/ignore");
      this.#index = index && resolve(this.#root, index);
      this.#excludeFiles = [global ?? standard, ...(local ? [local] : [])].map((file) => resolve(this.#root, file));
    }
    const stamp = this.#index ? statSync(this.#index, { throwIfNoEntry: false })?.mtimeMs : undefined;
    if (stamp !== this.#indexStamp) {
      const args = ["-c", "core.fsmonitor=", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
      this.#tracked = await git(args, options).then(nulSeparated, () => []);
      this.#indexStamp = stamp;
    }
    const patterns = [
      ...(this.#index
        ? this.#excludeFiles.filter(existsSync).map((file) => readFileSync(file, "utf8"))
        : IGNORED_WITHOUT_REPOSITORY),
      ...ownFolders(this.#root).map((folder) => `/${folder.replaceAll(/[*?[\\]/g, "\\$&")}`),
      ".awb-*.tmp",
    ];
    return { patterns: patterns.join("\n"), tracked: this.#tracked };
  }
}
