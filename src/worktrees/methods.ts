// Serves worktree sessions: making, merging and removing their worktrees.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { relative } from "node:path";
import { currentTurn } from "../changes/tracker.ts";
import { keep } from "../changes/versions.ts";
import { asUser, git, gitLine } from "../platform/git.ts";
import { Refusal } from "../protocol/errors.ts";
import type { Router } from "../protocol/methods.ts";
import type { Launch, Worktree } from "../protocol/sessions.ts";
import { toPlan } from "../rewind/plan.ts";
import { changesSomething, planReversal } from "../rewind/reversal.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import type { Session } from "../sessions/session.ts";
import type { Sessions } from "../sessions/sessions.ts";
import { createWorktree } from "./create.ts";
import { planMerge, unmergedIn } from "./unmerged.ts";

function worktreeOf({ ledger: { record } }: Session): Worktree {
  if (!record.worktree)
    throw new Refusal("This session has no worktree: its changes are in its own directory already.");
  return record.worktree;
}

export function serveWorktrees(router: Router, sessions: Sessions, rewinder: Rewinder): void {
  const { actions, tracker } = rewinder;
  const { db } = tracker.log;
  const unmergedOf = (session: Session, launch: Launch) =>
    unmergedIn(db, worktreeOf(session), actions.merged(session.id), launch);

  router.handle("worktree.create", async ({ cwd, agent, launch }) => {
    const id = randomUUID();
    const made = await createWorktree(id, sessions.check(cwd, agent), launch);
    return sessions.create(made.cwd, agent, { id, worktree: made.worktree }).info();
  });

  router.handle("worktree.merge", async ({ session: ref, apply, launch }) => {
    const session = sessions.find(ref);
    const worktree = worktreeOf(session);
    const unmerged = await unmergedOf(session, launch);
    return session.whileIdle(false, () => {
      const planned = planMerge(worktree, unmerged);
      const fields = { session: session.id, title: `Merge into ${worktree.main}`, applied: false };
      if (planned.conflicts.length > 0) return toPlan(worktree.main, { ...planned, writes: [] }, fields);
      if (!apply || unmerged.length === 0) return toPlan(worktree.main, planned, { ...fields, applied: apply });

      const name = "the merge";
      const author = { ...currentTurn(session), action: actions.push(session.id, { name, merged: {} }) };
      const done = rewinder.write(session, planned, { ...author, kind: "merge" });
      if (done.conflicts.length === 0) {
        const merged = Object.fromEntries(unmerged.map((file) => [file.name, keep(db, file.theirs)]));
        actions.amend(author.action, { name, merged });
        return toPlan(worktree.main, done, { ...fields, applied: true });
      }

      // A file could not be written, so the others go back.
      const back = planReversal(tracker.log, tracker.log.ofAction(author.action));
      const stuck = rewinder.write(session, back, { ...author, kind: "restore" }).conflicts.map(({ path }) => path);
      if (stuck.length > 0)
        throw new Refusal(`The merge failed part-way, and these files keep it: ${stuck.join(", ")}.`);
      actions.retire(author.action);
      return toPlan(worktree.main, { ...done, writes: [] }, fields);
    });
  });

  router.handle("worktree.remove", async ({ session: ref, force, launch }) => {
    const session = sessions.find(ref);
    const worktree = worktreeOf(session);
    const { path, main } = worktree;
    const found = existsSync(path) ? await unmergedOf(session, launch) : [];
    // Also what was merged once, but is no longer in the main checkout.
    const ever = existsSync(path) ? await unmergedIn(db, worktree, new Map(), launch) : [];
    const files = await session.whileIdle(false, () => {
      const { writes, conflicts } = planMerge(worktree, found);
      return [...[...writes, ...planMerge(worktree, ever).writes].filter(changesSomething), ...conflicts];
    });
    const unmerged = [...new Set(files.map((file) => relative(main, file.path)))];
    if (unmerged.length > 0 && !force) return { removed: false, path, unmerged };

    await session.stop();
    const options = { cwd: main, env: asUser(launch.env) };
    const branch = existsSync(path)
      ? await gitLine(["branch", "--show-current"], { ...options, cwd: path })
      : undefined;
    await git(["worktree", "remove", "--force", path], options);
    // git keeps a branch that has commits of its own.
    if (branch === worktree.branch) await gitLine(["branch", "-d", branch], options);
    return { removed: true, path, unmerged };
  });
}
