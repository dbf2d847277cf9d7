// Serves, on a host, what another machine needs to merge a session's work into its own clone. It changes nothing.
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { ignoredAmong, isInRepository } from "../../changes/commit/plan.ts";
import { causeOf, realTarget } from "../../changes/files.ts";
import { Repository } from "../../changes/review/repository.ts";
import type { Rewinder } from "../../changes/rewind/rewinder.ts";
import { pairOf, workOf } from "../../changes/session-diff.ts";
import type { Tracker } from "../../changes/tracker.ts";
import { type Content, sameContent } from "../../changes/versions.ts";
import { changedSince, fileIn, readCommitted, requireSameSettings } from "../../changes/worktrees/checkout-files.ts";
import type { Checkouts } from "../../changes/worktrees/common-base.ts";
import { type Merges, whileAllIdle, worktreeOf } from "../../changes/worktrees/merges.ts";
import { describeUnresolved, unresolvedIn } from "../../changes/worktrees/unmerged.ts";
import { isInside, tempDir } from "../../platform/paths.ts";
import { inSlices } from "../../platform/slices.ts";
import {
  type ExportedWork,
  type FileVersion,
  MAX_EXPORTED_BYTES,
  MAX_EXPORTED_FILES,
  MAX_LISTED_COMMITS,
  type UndoStanding,
} from "../../protocol/clones.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Router } from "../../protocol/methods.ts";
import type { Launch } from "../../protocol/sessions.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { checkedOutWithCrlf } from "./line-ends.ts";

const tooLarge = (limit: string) =>
  new Refusal(`A merge from another machine holds at most ${limit}. Commit this work, and fetch it with git.`);

type Work = Omit<ExportedWork, "lastAction">;

interface Change {
  before: Content;
  after: Content;
  uncertain?: boolean;
}

/** Reads each file's change until a limit is reached. One that changes nothing is kept only if it is among `also`. */
async function collect(
  repository: Repository,
  names: Iterable<string>,
  also: string[],
  read: (name: string) => Change,
): Promise<Work> {
  const work: Work = { files: [], refused: [], leftOut: [] };
  const asked = new Set(also);
  let size = 0;
  function encode(content: Content): FileVersion {
    size += content?.bytes.length ?? 0;
    return content && { data: content.bytes.toString("base64"), mode: content.mode };
  }
  await inSlices(new Set([...names, ...also]), (name) => {
    try {
      const { before, after, uncertain } = read(name);
      if (!sameContent(before, after))
        work.files.push({ name, before: encode(before), after: encode(after), uncertain: uncertain || undefined });
      else if (asked.has(name)) work.files.push({ name, before: null, after: encode(after), unchanged: true });
    } catch (error) {
      work.refused.push({ name, reason: causeOf(error) });
    }
    if (size > MAX_EXPORTED_BYTES) throw tooLarge(`${MAX_EXPORTED_BYTES / 2 ** 20} MB of old and new files`);
    if (work.files.length + work.refused.length > MAX_EXPORTED_FILES)
      throw tooLarge(`${MAX_EXPORTED_FILES.toLocaleString("en")} files`);
  });
  const withCrlf = await checkedOutWithCrlf(
    repository,
    work.files.map(({ name }) => name),
  );
  for (const file of work.files) if (withCrlf.has(file.name)) file.crlf = true;
  return work;
}

async function workOfWorktree(checkouts: Checkouts, since: string, also: string[]): Promise<Work> {
  const { main, worktree } = checkouts;
  const changed = await changedSince(worktree, since, main, requireSameSettings);
  for (const name of await unresolvedIn(checkouts)) changed.set(name, describeUnresolved(checkouts, name));
  const committed = await readCommitted(worktree, since, [...new Set([...changed.keys(), ...also])]);
  return collect(worktree, changed.keys(), also, (name) => {
    const problem = changed.get(name);
    if (problem) throw new Refusal(problem);
    return { before: committed.get(name) ?? null, after: fileIn(worktree.root, name) };
  });
}

/** Collects the changes that the session's diff shows, and so none of what others did in the same checkout. */
async function workOfSession(
  tracker: Tracker,
  session: Session,
  repository: Repository,
  also: string[],
): Promise<Work> {
  const { log } = tracker;
  const { root } = repository;
  await tracker.catchUp(session);
  const byPath = Map.groupBy(await log.ofSessions(workOf(session)), ({ path }) => path);
  const { own = [], outside = [] } = Object.groupBy(byPath.keys(), (path) =>
    isInRepository(root, path) ? "own" : "outside",
  );
  const names = own.map((path) => relative(root, path));
  const ignored = await ignoredAmong(repository, names);
  function read(name: string): Change {
    const changes = byPath.get(join(root, name));
    if (!changes) {
      const now = fileIn(root, name);
      return { before: now, after: now };
    }
    const pair = pairOf(log.db, root, changes);
    // What others have added to a file that the session created cannot be had without that file.
    return changes[0]?.before ? pair : { ...pair, before: null };
  }
  const work = await collect(
    repository,
    names.filter((name) => !ignored.has(name)),
    also,
    read,
  );
  const temp = realTarget(tempDir());
  const leftOut = [
    ...workOf(session).flatMap((id) => log.gapsOfTurns(id)),
    ...outside
      .filter((path) => !isInside(temp, path) && !path.includes("/.git/"))
      .map((path) => ({ path, reason: "it is outside this repository" })),
  ];
  return { ...work, leftOut: leftOut.slice(0, MAX_EXPORTED_FILES) };
}

/** Returns the commit on which a worktree's work builds. Commits that a merge gave the host's checkout are still its work. */
function baseOf(session: Session, { actions, base }: Checkouts): string {
  const given = actions.findIndex(({ update, moves }) => !update && moves?.length);
  if (given < 0) return base;
  return actions.slice(0, given).findLast(({ moves }) => moves?.length)?.base ?? worktreeOf(session).base;
}

function commitsOf(repository: Repository, ...range: string[]): Promise<string[]> {
  return repository.lines(["rev-list", `--max-count=${MAX_LISTED_COMMITS}`, ...range, "--"]);
}

export function standingOf({ actions }: Rewinder, { id, record: { worktree } }: Session): UndoStanding {
  return {
    lastAction: actions.last(id)?.id ?? 0,
    isWorktreeGone: worktree !== undefined && !existsSync(worktree.path),
  };
}

export function serveExports(router: Router, sessions: Sessions, merges: Merges, rewinder: Rewinder): void {
  const repositoryOf = ({ record }: Session, launch: Launch) =>
    Repository.around(record.cwd, launch, "Only work in a repository can be merged into a clone.");

  router.handle("clone.source", async ({ session: ref, launch }) => {
    const session = sessions.find(ref);
    const checkouts = session.record.worktree && (await merges.checkoutsOf(session, launch));
    const main = checkouts?.main ?? (await repositoryOf(session, launch));
    const base = checkouts ? baseOf(session, checkouts) : await main.commit("HEAD");
    const [earlier, later] = await Promise.all([
      commitsOf(main, base),
      checkouts ? commitsOf(main, "--topo-order", "--ancestry-path", `${base}..${checkouts.head}`) : [],
    ]);
    return { checkout: main.root, base, earlier, later };
  });

  router.handle("clone.export", ({ session: ref, since, also, launch }) => {
    const session = sessions.find(ref);
    const stray = also.find((name) => resolve("/", name) !== `/${name}`);
    if (stray !== undefined) throw new Refusal(`${stray} is not the name of a file in the repository.`);
    return whileAllIdle(sessions, session, false, async () => {
      const work = session.record.worktree
        ? await workOfWorktree(await merges.checkoutsOf(session, launch), since, also)
        : await workOfSession(rewinder.tracker, session, await repositoryOf(session, launch), also);
      // A turn may have begun while the files were read, and only some of them would have its changes.
      const { lastAction } = await whileAllIdle(sessions, session, false, async () => standingOf(rewinder, session));
      return { ...work, lastAction };
    });
  });

  router.handle("clone.standing", ({ session }) => standingOf(rewinder, sessions.find(session)));
}
