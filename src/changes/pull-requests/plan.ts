// Works out what a session's pull request consists of: where it goes, what is committed first, and what is pushed.
import { join } from "node:path";
import * as z from "zod";
import { gh } from "../../platform/gh.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { PullRequestPlan } from "../../protocol/pull-requests.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { describeGap } from "../../protocol/wording.ts";
import type { Session } from "../../sessions/session.ts";
import { makeCommit } from "../commit/make.ts";
import { copyIndex, foldersOf, treeChanges, withScratchIndex } from "../commit/merge-trees.ts";
import { planCommit } from "../commit/plan.ts";
import { compare } from "../compare.ts";
import type { Repository } from "../review/repository.ts";
import { describeHooks } from "../review/repository-writes.ts";
import { branchOf } from "../rewind/head-moves.ts";
import { section } from "../rewind/plan.ts";
import { workOf } from "../session-diff.ts";
import type { Tracker } from "../tracker.ts";
import { hashOf } from "../versions.ts";
import { changedSince } from "../worktrees/checkout-files.ts";
import { requireNoOperation, subjectsOf } from "../worktrees/commits.ts";
import type { Merges } from "../worktrees/merges.ts";
import { planMerge } from "../worktrees/unmerged.ts";

const Existing = z.object({ url: z.string(), state: z.string(), baseRefName: z.string() });
const Home = z.object({ defaultBranchRef: z.object({ name: z.string() }).nullable() });

/** The session's work that has no commit yet. */
export interface Uncommitted {
  files: string[];
  stamp: string;
  notes: string[];
  patch(): Promise<Buffer>;
  commit(message: string): Promise<unknown>;
}

/** In a worktree, everything is the session's work, whoever wrote it. */
export async function uncommittedInWorktree(merges: Merges, session: Session, launch: Launch): Promise<Uncommitted> {
  const checkouts = await merges.checkoutsOf(session, launch);
  const { worktree, main, head, carried } = checkouts;
  const { unresolved } = await planMerge(checkouts);
  if (unresolved.length > 0) throw new Refusal(`Resolve the conflicts in ${unresolved.slice(0, 20).join(", ")} first.`);
  const tree = await withScratchIndex(worktree, async (scratch, folder) => {
    await copyIndex(worktree, folder);
    await scratch.git(["add", "--all"]);
    return `${await scratch.git(["write-tree"])}`.trim();
  });
  const files = [...(await treeChanges(worktree, head, tree)).keys()];
  const staged = await changedSince(worktree, tree, main);
  const submodules = new Set([...staged.keys()].flatMap((name) => submoduleAround(worktree, name) ?? []));
  const users = [...carried].flatMap(([name, versions]) => (versions.some(({ by }) => by !== "merge") ? name : []));
  return {
    files,
    stamp: tree,
    notes: [
      ...section("These files had uncommitted work of yours in the main checkout, which is published too:", users),
      ...section("Left out, because their changes are not committed in the submodule:", [...submodules]),
    ],
    patch: () => worktree.git(["diff-tree", "--patch", "--find-renames", head, tree]),
    commit: (message) =>
      withScratchIndex(worktree, async (scratch, folder) => {
        await copyIndex(worktree, folder);
        await scratch.git(["read-tree", "--reset", tree]);
        // The commit has an index of its own, so that a hook which refuses it leaves nothing staged.
        const { isMade, output } = await worktree.withIndex(join(folder, "index")).commitStaged(message);
        if (!isMade) throw new Refusal(`git commit failed: ${describeHooks(false, output)}`);
        await worktree.git(["reset", "--quiet"]);
      }),
  };
}

function submoduleAround(repository: Repository, name: string): string | undefined {
  return foldersOf(name).find((folder) => repository.submodule(folder));
}

/** In a shared checkout, only the session's own lines are committed. */
export async function uncommittedInCheckout(
  tracker: Tracker,
  session: Session,
  repository: Repository,
): Promise<Uncommitted> {
  await tracker.catchUp(session);
  const plan = await planCommit(repository, tracker.log, workOf(session), false);
  const [conflict] = plan.conflicts;
  if (conflict)
    throw new Refusal(`The session's lines in ${conflict.path} cannot be committed alone: ${conflict.reason}`);
  const { patch } = await compare(plan.files, true);
  return {
    files: plan.files.map(({ path }) => path),
    stamp: hashOf(patch),
    notes: section("Left out:", plan.leftOut.map(describeGap)),
    patch: async () => patch,
    commit: (message) => makeCommit(repository, plan, message),
  };
}

async function remoteOf(repository: Repository, branch: string): Promise<string> {
  const remotes = (await repository.line(["remote"]))?.split("\n").filter(Boolean) ?? [];
  const settings = [`branch.${branch}.pushRemote`, "remote.pushDefault", `branch.${branch}.remote`];
  const named = await Promise.all(settings.map((name) => repository.line(["config", name])));
  const remote = [...named, "origin", remotes.length === 1 && remotes[0]].find(
    (name) => name && remotes.includes(name),
  );
  if (remote) return remote;
  throw new Refusal(
    remotes.length > 0
      ? "The repository has several remotes and no origin. Choose one with `git config remote.pushDefault NAME`."
      : "The repository has no remote to push to. Add one with `git remote add origin URL`.",
  );
}

export async function planPullRequest(
  session: Session,
  repository: Repository,
  uncommitted: Uncommitted,
  { base: wanted, launch }: { base?: string; launch: Launch },
): Promise<PullRequestPlan> {
  const { root } = repository;
  const branch = await branchOf(repository);
  if (!branch) throw new Refusal(`${root} is on no branch. Make one with \`git switch -c NAME\`.`);
  await requireNoOperation(repository);
  const remote = await remoteOf(repository, branch);
  const view = async (kind: string, fields: string) =>
    JSON.parse(`${await gh([kind, "view", "--json", fields], { cwd: root, launch })}`);
  const usual = Home.parse(await view("repo", "defaultBranchRef")).defaultBranchRef?.name;
  const found = await view("pr", "url,state,baseRefName").then(Existing.parse, (error) => {
    if (!/no (open )?pull requests found/.test(error.message)) throw error;
  });
  const open = found?.state === "OPEN" ? found : undefined;
  if (open && wanted && wanted !== open.baseRefName)
    throw new Refusal(`${open.url} is open already, for ${open.baseRefName}. Change that with \`gh pr edit --base\`.`);

  const from = session.record.worktree?.from;
  const started = from?.startsWith(`${remote}/`) ? from.slice(remote.length + 1) : from;
  const isPublished =
    started &&
    started !== "HEAD" &&
    (await repository.line(["show-ref", "--verify", `refs/remotes/${remote}/${started}`]));
  const base = open?.baseRefName ?? wanted ?? (isPublished && started !== branch ? started : usual);
  if (!base) throw new Refusal(`${remote} has no branch yet that a pull request could go into.`);
  if (branch === base || branch === usual)
    throw new Refusal(
      `${root} is on ${branch}, and a pull request needs a branch of its own. Switch to one, or use a worktree.`,
    );

  const { files, notes } = uncommitted;
  const head = await repository.commit("HEAD");
  const subjects = await subjectsOf(repository, head, `--remotes=${remote}`);
  const target = await repository.find(`refs/remotes/${remote}/${base}`);
  if (!open && files.length === 0 && target && (await repository.isAncestor(head, target)))
    throw new Refusal(`${branch} has nothing that ${base} lacks.`);
  if (open && files.length === 0 && head === (await repository.find(`refs/remotes/${remote}/${branch}`)))
    notes.push("There is nothing new to push.");
  const summary = [
    open
      ? `Push ${branch} to ${remote}, for ${open.url}`
      : `Push ${branch} to ${remote}, and ask to merge it into ${base}`,
    ...section("Files to commit:", files),
    ...section("Commits to push:", subjects),
    ...notes,
  ];
  const stamp = [branch, base, head, uncommitted.stamp].join(" ");
  return { session: session.id, root, remote, branch, base, url: open?.url, files, stamp, summary };
}
