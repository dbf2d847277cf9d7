// Serves the commit of one session's work, and the drafting of commit messages.
import type { SessionCommit } from "../../protocol/commit.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { describeGap } from "../../protocol/wording.ts";
import { askAside } from "../../sessions/aside.ts";
import { requireDirectory } from "../../sessions/roots.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { compare } from "../compare.ts";
import { titleOf } from "../hunks/descriptions.ts";
import { Repository } from "../review/repository.ts";
import type { RepositoryWrites } from "../review/repository-writes.ts";
import { workOf } from "../session-diff.ts";
import type { Tracker } from "../tracker.ts";
import { commitPrompt, withoutFence } from "./draft.ts";
import { makeCommit } from "./make.ts";
import { type CommitPlan, planCommit } from "./plan.ts";

const NOTHING = "The session has no changes that are not committed yet.";

function summaryOf({ files, conflicts, leftOut }: Omit<SessionCommit, "summary">): string[] {
  const named = conflicts.map(({ path, reason, lines }) => {
    const places = lines.map(([first, last]) => (first === last ? first : `${first}-${last}`));
    return `cannot separate ${[path, places.join(",")].filter(Boolean).join(":")}: ${reason}`;
  });
  const listed = files.map(
    ({ status, oldPath, path, size }) => `${status} ${oldPath ? `${oldPath} -> ` : ""}${path} (${size})`,
  );
  return [...(named.length > 0 ? named : listed), ...leftOut.map((gap) => `left out: ${describeGap(gap)}`)];
}

export function serveCommits(router: Router, sessions: Sessions, tracker: Tracker, writes: RepositoryWrites): void {
  async function planOf(session: Session, repository: Repository, allowsUncertain: boolean): Promise<CommitPlan> {
    await session.betweenTurns(false, () => tracker.catchUp(session));
    const plan = await planCommit(repository, tracker.log, workOf(session), allowsUncertain);
    if (plan.files.length + plan.conflicts.length > 0) return plan;
    throw new Refusal([NOTHING, ...plan.leftOut.map((gap) => `Left out: ${describeGap(gap)}`)].join("\n"));
  }

  async function repositoryOf({ record: { cwd } }: Session, launch: Launch): Promise<Repository> {
    return Repository.around(requireDirectory(cwd), launch, "There is nothing to commit to.");
  }

  router.handle("commit.session", async ({ session: ref, message, uncertain, launch }) => {
    const session = sessions.find(ref);
    const repository = await repositoryOf(session, launch);
    return writes.run(repository.root, async () => {
      const plan = await planOf(session, repository, uncertain);
      const { conflicts, leftOut } = plan;
      const { files } = await compare(plan.files, false);
      const made = message && conflicts.length === 0 ? await makeCommit(repository, plan, message) : undefined;
      const result = {
        session: session.id,
        title: titleOf(sessions, session.id),
        root: repository.root,
        commit: null,
        files,
        conflicts,
        leftOut,
        ...made,
      };
      if (made) session.addNotice("info", `Committed as ${made.commit.slice(0, 7)}: ${message?.split("\n")[0]}`);
      return { ...result, summary: summaryOf(result) };
    });
  });

  async function sessionDiff(
    session: Session,
    allowsUncertain: boolean,
    launch: Launch,
  ): Promise<[Repository, Buffer]> {
    const repository = await repositoryOf(session, launch);
    return [repository, (await compare((await planOf(session, repository, allowsUncertain)).files, true)).patch];
  }

  async function stagedDiff(cwd: string, launch: Launch): Promise<[Repository, Buffer]> {
    const repository = await Repository.around(cwd, launch);
    const args = ["diff-index", "--cached", "--patch", "--find-renames", await repository.commitOrEmptyTree("HEAD")];
    const patch = await repository.git(args);
    if (patch.length === 0) throw new Refusal("Nothing is staged.");
    return [repository, patch];
  }

  router.handle("commit.draft", async ({ session: ref, staged, uncertain, launch }, peer) => {
    const cwd = staged && requireDirectory(staged);
    const latest = () =>
      sessions.list(cwd, launch).find(({ title, capabilities }) => title && capabilities.prompts)?.id;
    const id = ref ?? latest();
    const session = id === undefined ? undefined : sessions.find(id);
    const [repository, patch] = await (cwd
      ? stagedDiff(cwd, launch)
      : sessionDiff(session as Session, uncertain, launch));
    // The agent is stopped if the client leaves, or asks for another draft.
    const leaving = new AbortController();
    peer.hold("commit-draft", { close: () => leaving.abort() });
    const answer = await askAside(sessions, session ?? repository.root, await commitPrompt(repository, patch), {
      launch,
      signal: leaving.signal,
    });
    return withoutFence(answer);
  });
}
