// Serves worktree sessions: merging and removing their worktrees.
import { existsSync } from "node:fs";
import { relative } from "node:path";
import { asUser, git, gitLine } from "../../platform/git.ts";
import { inSlices, type Progress } from "../../platform/slices.ts";
import type { Plan } from "../../protocol/changes.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Launch, Worktree } from "../../protocol/sessions.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { toPlan } from "../rewind/plan.ts";
import { withProgress } from "../rewind/progress.ts";
import { changesSomething } from "../rewind/reversal.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import { TakenBack } from "../rewind/transactions.ts";
import { currentTurn } from "../session-roots.ts";
import { keep, type Version } from "../versions.ts";
import { planMerge, unmergedIn } from "./unmerged.ts";

function worktreeOf({ record }: Session): Worktree {
  if (!record.worktree)
    throw new Refusal("This session has no worktree: its changes are in its own directory already.");
  return record.worktree;
}

export function serveWorktrees(router: Router, sessions: Sessions, rewinder: Rewinder): void {
  const { actions, tracker } = rewinder;
  const { db } = tracker.log;
  const unmergedOf = (session: Session, launch: Launch, progress?: Progress) =>
    unmergedIn(db, worktreeOf(session), actions.merged(session.id), launch, progress);

  async function merge(session: Session, apply: boolean, launch: Launch, progress: Progress): Promise<Plan> {
    const worktree = worktreeOf(session);
    const unmerged = await unmergedOf(session, launch, progress);
    const plan = await planMerge(worktree, unmerged, progress);
    const fields = { session: session.id, title: `Merge into ${worktree.main}`, applied: false };
    if (plan.conflicts.length > 0) return toPlan(worktree.main, { ...plan, writes: [] }, fields);
    if (!apply || unmerged.length === 0) return toPlan(worktree.main, plan, { ...fields, applied: apply });

    try {
      const merged: Record<string, Version> = Object.create(null);
      await inSlices(unmerged, ({ name, theirs }) => Object.assign(merged, { [name]: keep(db, theirs) }), {
        around: (slice) => db.transaction(slice),
      });
      const done = await rewinder.transactions.run(session, {
        name: "the merge",
        plan,
        author: { ...currentTurn(session), kind: "merge" },
        needsEveryFile: true,
        progress,
        finish: (_, commit) => db.transaction(() => commit({ merged })),
      });
      return await toPlan(worktree.main, done, { ...fields, applied: true });
    } catch (error) {
      if (!(error instanceof TakenBack && error.conflict)) throw error;
      return toPlan(worktree.main, { writes: [], conflicts: [error.conflict] }, fields);
    }
  }

  router.handle("worktree.merge", ({ session: ref, apply, launch }, peer) => {
    const session = sessions.find(ref);
    return withProgress(peer, "Merge", (progress) =>
      session.betweenTurns(apply && "merging", () => merge(session, apply, launch, progress)),
    );
  });

  router.handle("worktree.remove", async ({ session: ref, force, launch }) => {
    const session = sessions.find(ref);
    const worktree = worktreeOf(session);
    const { path, main } = worktree;
    const found = existsSync(path) ? await unmergedOf(session, launch) : [];
    // This also finds what was merged once, but is no longer in the main checkout.
    const ever = existsSync(path) ? await unmergedIn(db, worktree, new Map(), launch) : [];
    const files = await session.betweenTurns(false, async () => {
      const { writes, conflicts } = await planMerge(worktree, found);
      return [...[...writes, ...(await planMerge(worktree, ever)).writes].filter(changesSomething), ...conflicts];
    });
    const unmerged = [...new Set(files.map((file) => relative(main, file.path)))];
    if (unmerged.length > 0 && !force) return { removed: false, path, unmerged };

    await session.stop();
    const options = { cwd: main, env: asUser(launch.env) };
    const branch = existsSync(path)
      ? await gitLine(["branch", "--show-current"], { ...options, cwd: path })
      : undefined;
    await git(["worktree", "remove", "--force", path], options);
    // With `-d`, git refuses to delete a branch that has unmerged commits.
    if (branch === worktree.branch) await gitLine(["branch", "-d", branch], options);
    return { removed: true, path, unmerged };
  });
}
