// Reads a worktree's reflog, to find the commits that were made there and that its HEAD has since left.
import type { Checkouts } from "./common-base.ts";

/** These moves carry the work of the commit that they leave into another one. Ours keep copies in the store. */
const REWRITES = /^(commit \(amend\)|rebase|pull[^:]*\(|awb)/;
const MAKES_COMMIT = /^(commit|cherry-pick|revert|am)\b/;
const MAX_ENTRIES = 1000;

/** Lists where HEAD has been and how it got there, the latest first. */
async function entriesOf({ worktree }: Checkouts): Promise<{ commit: string; how: string }[]> {
  const args = ["reflog", "show", "--no-show-signature", `--max-count=${MAX_ENTRIES}`, "--format=%H %gs", "HEAD", "--"];
  const rows = ((await worktree.line(args)) ?? "").matchAll(/^(\w+) (.*)$/gm);
  return [...rows].map(([, commit = "", how = ""]) => ({ commit, how }));
}

/** Lists the last commit of each line of work that only the reflog reaches, as after `git reset --hard`. */
export async function abandonedCommits(checkouts: Checkouts): Promise<string[]> {
  const { worktree, head, mainHead, base } = checkouts;
  const entries = await entriesOf(checkouts);
  if (entries.every(({ commit }) => commit === head)) return [];
  const revisions = entries.map(({ commit }, at) =>
    REWRITES.test(entries[at - 1]?.how ?? "") ? `^${commit}` : commit,
  );
  const kept = ["--not", "--branches", "--tags", "--remotes", head, mainHead, base];
  const listed = await worktree.git(["rev-list", "--parents", "--stdin", ...kept], { input: revisions.join("\n") });
  const rows = `${listed}`.split("\n").map((row) => row.split(" "));
  const parents = new Set(rows.flatMap((row) => row.slice(1)));
  return rows.flatMap(([commit]) => (commit && !parents.has(commit) ? commit : []));
}

/** Lists the branches that hold commits which were made in the worktree, and which neither checkout is on. */
export async function sideBranches(checkouts: Checkouts): Promise<string[]> {
  const { worktree, head, mainHead } = checkouts;
  const made = (await entriesOf(checkouts)).filter(({ how }) => MAKES_COMMIT.test(how)).map(({ commit }) => commit);
  if (made.length === 0) return [];
  const apart = `${await worktree.git(["rev-list", "--stdin", "--not", head, mainHead], { input: made.join("\n") })}`;
  const filters = made.filter((commit) => apart.includes(commit)).map((commit) => `--contains=${commit}`);
  if (filters.length === 0) return [];
  return worktree.lines(["for-each-ref", "--format=%(refname:lstrip=2)", ...filters, "refs/heads"]);
}
