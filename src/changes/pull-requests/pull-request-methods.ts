// Serves a session's pull request: planning, drafting and opening it, and fetching what has been said about it.
import { stripVTControlCharacters } from "node:util";
import { gh } from "../../platform/gh.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import { type PullRequestPlan, titleAndBody } from "../../protocol/pull-requests.ts";
import type { Launch } from "../../protocol/sessions.ts";
import { fenced } from "../../protocol/wording.ts";
import { askAside, lastAnswerOf } from "../../sessions/aside.ts";
import { requireDirectory } from "../../sessions/roots.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { commitPrompt, quotedDiff, withoutFence } from "../commit/draft.ts";
import { Repository } from "../review/repository.ts";
import type { RepositoryWrites } from "../review/repository-writes.ts";
import type { Tracker } from "../tracker.ts";
import { subjectsOf } from "../worktrees/commits.ts";
import { type Merges, whileAllIdle } from "../worktrees/merges.ts";
import { feedbackOf } from "./feedback.ts";
import { planPullRequest, type Uncommitted, uncommittedInCheckout, uncommittedInWorktree } from "./plan.ts";

const PUSH_LIMIT_MINUTES = 10;
const MAX_QUOTED_CHARACTERS = 4000;
const TEMPLATE = /^(\.github\/|docs\/)?pull_request_template\.md$/i;
/** The `GIT_*` variables that say how to reach a remote. All others are dropped, as they may point at another repository. */
const TRANSPORT = /^GIT_(SSH|ASKPASS$|SSL_|PROXY_)/;

async function promptFor(
  session: Session,
  repository: Repository,
  plan: PullRequestPlan,
  work: Uncommitted,
): Promise<string> {
  const target =
    (await repository.find(`refs/remotes/${plan.remote}/${plan.base}`)) ?? session.record.worktree?.base ?? "HEAD";
  const since = await repository.mergeBase(target, "HEAD");
  const subjects = await subjectsOf(repository, "HEAD", since);
  const committed = await repository.git(["diff-tree", "--patch", "--find-renames", since, "HEAD"]);
  const names = `${await repository.git(["ls-tree", "-z", "--name-only", "HEAD", ".", ".github/", "docs/"])}`.split(
    "\0",
  );
  const name = names.find((each) => TEMPLATE.test(each));
  const template = name && (await repository.line(["cat-file", "blob", `HEAD:${name}`]));
  const part = (heading: string, text?: string) =>
    text && `${heading}\n${fenced(text.slice(0, MAX_QUOTED_CHARACTERS).toWellFormed())}`;
  return [
    "Write a pull request for the diff below. The first line is its title. After an empty line comes its body, in Markdown: what changes and why. Claim no testing that you do not see evidence of.",
    "Answer with that alone, with no quotes or code fence. Use no tools.",
    part("The task was:", session.history.promptOf(1)?.text),
    part("The last report on it was:", lastAnswerOf(session)),
    part("The commits are:", subjects.join("\n")),
    part("Follow the repository's template for the body:", template),
    quotedDiff(Buffer.concat([committed, await work.patch()])),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Pushes the branch, and never by force. No terminal is there to ask for a password. */
async function push(repository: Repository, { remote, branch }: PullRequestPlan, { env }: Launch): Promise<void> {
  const transport = Object.fromEntries(Object.entries(env).filter(([name]) => TRANSPORT.test(name)));
  const ref = `refs/heads/${branch}`;
  const args = ["push", "--quiet", "--set-upstream", "--recurse-submodules=check", "--", remote, `${ref}:${ref}`];
  const { output, complaint, code } = await repository
    .withEnv({ ...transport, GIT_TERMINAL_PROMPT: "0" })
    .run(args, { signal: AbortSignal.timeout(PUSH_LIMIT_MINUTES * 60_000) })
    .catch((error) => {
      throw error.name === "AbortError" ? new Refusal(`git push ran for over ${PUSH_LIMIT_MINUTES} minutes.`) : error;
    });
  const words = stripVTControlCharacters(`${output}${complaint}`).trim().slice(-MAX_QUOTED_CHARACTERS);
  if (code !== 0) throw new Refusal(`git push failed: ${words}`);
}

export function servePullRequests(
  router: Router,
  sessions: Sessions,
  { tracker, merges, writes }: { tracker: Tracker; merges: Merges; writes: RepositoryWrites },
): void {
  function repositoryOf({ record: { cwd } }: Session, launch: Launch): Promise<Repository> {
    return Repository.around(requireDirectory(cwd), launch, "A pull request needs one.");
  }

  async function prepare(session: Session, options: { base?: string; launch: Launch }) {
    const repository = await repositoryOf(session, options.launch);
    const work = await (session.record.worktree
      ? uncommittedInWorktree(merges, session, options.launch)
      : uncommittedInCheckout(tracker, session, repository));
    return { repository, work, plan: await planPullRequest(session, repository, work, options) };
  }

  router.handle("pr.plan", async ({ session: ref, ...options }) => {
    const session = sessions.find(ref);
    return whileAllIdle(sessions, session, false, async () => (await prepare(session, options)).plan);
  });

  router.handle("pr.draft", async ({ session: ref, ...options }, peer) => {
    const session = await sessions.open(ref);
    // The agent is stopped if the client leaves, or asks for another draft.
    const leaving = new AbortController();
    peer.hold("pull-request-draft", { close: () => leaving.abort() });
    const { repository, work, plan } = await prepare(session, options);
    const prompt = await (plan.url
      ? commitPrompt(repository, await work.patch())
      : promptFor(session, repository, plan, work));
    const answer = await askAside(sessions, session, prompt, { launch: options.launch, signal: leaving.signal });
    const { title, body } = titleAndBody(withoutFence(answer));
    return { title: title.replace(/^(#+|title:)\s+/i, ""), body };
  });

  router.handle("pr.open", async ({ session: ref, title, body, draft, stamp, ...options }) => {
    const session = sessions.find(ref);
    const { launch } = options;
    const { root } = await repositoryOf(session, launch);
    return whileAllIdle(sessions, session, "pushing", async () => {
      const { repository, plan } = await writes.run(root, async () => {
        const prepared = await prepare(session, options);
        const { plan: now, work } = prepared;
        if (stamp && stamp !== now.stamp)
          throw new Refusal("The work has changed since it was shown. Look at it again.");
        // The body of a new pull request is addressed to its reviewers, so it stays out of the commit.
        if (now.files.length > 0) await work.commit(now.url ? `${title}\n\n${body}` : title);
        return prepared;
      });
      const { branch, base } = plan;
      let done = plan.files.length > 0 ? "committed" : undefined;
      try {
        await push(repository, plan, launch);
        done = "pushed";
        const args = [
          "pr",
          "create",
          `--base=${base}`,
          `--title=${title}`,
          "--body-file=-",
          ...(draft ? ["--draft"] : []),
        ];
        const url =
          plan.url ?? (`${await gh(args, { cwd: root, launch, input: body })}`.trim().split("\n").at(-1) as string);
        session.addNotice("info", plan.url ? `Pushed ${branch} to ${url}` : `Opened the pull request ${url}`);
        return { session: session.id, url, branch, base, created: !plan.url };
      } catch (error) {
        throw done
          ? new Refusal(`${messageOf(error)}\nThe work is ${done}, and another try goes on from there.`)
          : error;
      }
    });
  });

  router.handle("pr.feedback", async ({ session, launch }) =>
    feedbackOf((await repositoryOf(sessions.find(session), launch)).root, launch),
  );
}
