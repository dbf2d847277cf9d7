// Finds the paths beyond the project's ordinary files that git must be able to write. Without them, git changes half a
// checkout and reports success.
import { join, relative } from "node:path";
import { readExisting, realTarget } from "../changes/files.ts";
import { tryStat } from "../platform/disk.ts";
import { asUser, gitLine } from "../platform/git.ts";
import type { Part } from "./classify/finding.ts";
import { GUARDED_NAMES, type PathPolicy } from "./path-policy.ts";

/** The files that these git commands will change can be worked out from the revisions that they name. */
const FORESEEABLE = /^(checkout|switch|restore|reset|stash|merge|rebase|cherry-pick)$/;
const UNFORESEEABLE = /^(pull|revert|am|bisect)$/;
const MAX_REVISIONS = 6;

const gitIn = (cwd: string, ...args: string[]) =>
  gitLine(["-c", "core.fsmonitor=", ...args], { cwd, env: asUser(process.env) });

/**
 * Returns a checkout's git folders, which lie outside `cwd` for a worktree, a submodule or a repository's subfolder.
 */
export async function gitFoldersOf(cwd: string): Promise<string[]> {
  // Every git command waits for this answer, so git is not asked about the top of a plain checkout.
  const plain = join(cwd, ".git");
  if (tryStat(plain)?.isDirectory() && tryStat(join(plain, "HEAD"))) return [plain];
  const [top, own, shared] =
    (await gitIn(cwd, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--git-common-dir"))?.split("\n") ?? [];
  if (!top || !own || !shared) return [];
  const common = realTarget(shared.startsWith("/") ? shared : `${cwd}/${shared}`);
  // A command could have forged the files that point to these folders, so each folder must point back.
  const isWorktree =
    own.startsWith(`${common}/worktrees/`) && String(readExisting(join(own, "gitdir"))).trim() === join(top, ".git");
  if (isWorktree) return [own, common];
  const checkout =
    own === join(top, ".git") ? ".." : await gitIn(cwd, "config", "--file", join(own, "config"), "core.worktree");
  return checkout && realTarget(`${own}/${checkout}`) === top ? [own] : [];
}

/**
 * Lists the paths that these git commands may rewrite: a checkout larger than the project, and tracked agent settings.
 */
export async function rewrittenBy(parts: Part[], policy: PathPolicy): Promise<string[]> {
  const paths: string[] = [];
  for (const {
    git,
    touches: [folder],
  } of parts) {
    if (!git || !folder || !(FORESEEABLE.test(git.command) || UNFORESEEABLE.test(git.command))) continue;
    const { path: cwd, area } = policy.locate(folder.path);
    const top = area === "project" ? await gitIn(cwd, "rev-parse", "--show-toplevel") : undefined;
    if (!top) continue;
    if (policy.locate(top).area !== "project") paths.push(top);

    const candidates = [top, ...policy.roots].flatMap((root) =>
      GUARDED_NAMES.map((name) => relative(top, join(root, name))),
    );
    const settings = [...new Set(candidates)].filter((name) => !name.startsWith("../") && !name.endsWith(".git"));
    const named = git.words.flatMap((word) =>
      word === "-" ? "@{-1}" : word.startsWith("-") ? [] : [word, `origin/${word}`],
    );
    const revisions = git.command === "stash" ? ["refs/stash"] : named.length > 0 ? named : ["@{upstream}"];
    const isOpenEnded =
      UNFORESEEABLE.test(git.command) ||
      revisions.length > MAX_REVISIONS ||
      git.words.some((word) => /^--(continue|skip|abort)$/.test(word));
    const discards =
      /^(stash|reset|restore)$/.test(git.command) ||
      git.words.some((word) => /^(--|\.|-f|--force|--autostash)$/.test(word));
    const listings = await Promise.all(
      isOpenEnded
        ? [gitIn(top, "ls-files", "--", ...settings)]
        : [
            discards ? gitIn(top, "diff", "--name-only", "HEAD", "--", ...settings) : undefined,
            ...revisions.map((revision) =>
              gitIn(top, "log", "--format=", "--name-only", `HEAD...${revision}`, "--", ...settings),
            ),
          ],
    );
    const files = listings.flatMap((listing) => listing?.split("\n") ?? []).map((file) => file.replace(/^"/, ""));
    paths.push(
      ...settings
        .filter((name) => files.some((file) => `${file}/`.startsWith(`${name}/`)))
        .map((name) => join(top, name)),
    );
  }
  return paths;
}
