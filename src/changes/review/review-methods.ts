// Serves the `review.*` methods that work on an open review of any source.

import { join } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import type { CheckedParams, Peer, Router, Subscription } from "../../protocol/methods.ts";
import type { Part } from "../../protocol/review.ts";
import { availableFolders, requireDirectory } from "../../sessions/roots.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { readExisting } from "../files.ts";
import { readable } from "../keep-encoding.ts";
import { followLine, rowsOf } from "../line-diff.ts";
import type { Content } from "../versions.ts";
import { promptOf } from "./prompt.ts";
import { Repository } from "./repository.ts";
import { type Review, textOf } from "./review.ts";
import type { Reviews } from "./reviews.ts";
import { describeInvisibleChange, type Entry, hashOfPair, loadHunk, NO_BYTES } from "./source.ts";
import { sourceOf } from "./source-names.ts";

const RECENT_COMMITS = 50;

function following(review: Review, peer: Peer): Subscription {
  let sent = review.state;
  function send(): void {
    if (peer.congested || sent === review.state) return;
    sent = review.state;
    peer.notify("review.changed", sent);
  }
  review.on("changed", send);
  return { drained: send, close: () => review.off("changed", send) };
}

function unsupported({ state }: Review, verb: string): Refusal {
  const source = verb === "kept" ? "the unreviewed changes" : "the working tree";
  return new Refusal(`Nothing can be ${verb} in “${state.title}”. Review ${source} for that.`);
}

const changedAgain = (path: string) => new Refusal(`${path} has changed again. Look at it once more.`);

export function serveReviews(router: Router, sessions: Sessions, reviews: Reviews): void {
  const done = (work: Promise<unknown>) => work.then(() => null);

  router.handle("review.open", async ({ source, session, follow, launch, ...params }, peer) => {
    const cwd = requireDirectory(params.cwd);
    function defaultSession(): string {
      const id = session ?? sessions.list(cwd, launch).find(({ title }) => title)?.id;
      if (!id) throw new Refusal("There is no session in this directory.");
      return id;
    }
    const review = await reviews.open(
      Array.isArray(source) ? sourceOf(source, cwd, defaultSession) : source,
      cwd,
      launch,
    );
    if (follow) {
      peer.hold(`review:${review.state.id}`, following(review, peer));
      reviews.offerToAgents(review);
    }
    return review.state;
  });
  router.handle("review.close", ({ review }, peer) => {
    peer.drop(`review:${review}`);
    return null;
  });
  router.handle("review.refresh", ({ review }) => done(reviews.find(review).refresh()));
  router.handle("review.commits", async ({ cwd, launch }) =>
    (await Repository.around(cwd, launch)).recentCommits(RECENT_COMMITS),
  );

  router.handle("review.file", async ({ review, ...file }) => {
    const pair = await reviews.find(review).find(file).load();
    const [before = "", after = ""] = [pair.before, pair.after].map((content) => readable(content?.bytes ?? NO_BYTES));
    return {
      before,
      after,
      version: hashOfPair(pair),
      hunks: pair.hunks,
      note: pair.note ?? describeInvisibleChange(pair),
    };
  });
  router.handle("review.images", async ({ review, ...file }) => {
    const { before, after } = await reviews.find(review).find(file).load();
    // A patch names its binary files without holding their bytes, so its sides are empty.
    const encoded = (content: Content) => content?.bytes.toString("base64") || undefined;
    return { before: encoded(before), after: encoded(after) };
  });
  router.handle("review.locateComments", ({ review }) => reviews.find(review).commentsOnDisk());
  router.handle("review.locate", async ({ review: id, line, ...file }) => {
    const review = reviews.find(id);
    const path = join(review.state.root, file.path);
    const current = readExisting(path);
    if (!current) throw new Refusal(`${file.path} does not exist now.`);
    const shown = rowsOf(await textOf(review.find(file), "after"));
    return { path, line: followLine(shown, rowsOf(readable(current)), line - 1).index + 1 };
  });

  const annotating = (id: string, change: (review: Review) => void) =>
    done(reviews.find(id).annotate(() => change(reviews.find(id))));
  router.handle("review.view", ({ review: id, viewed, ...file }) =>
    annotating(id, (review) => review.annotations.view(review.find(file).file, viewed)),
  );
  router.handle("review.amend", ({ review, comment, ...fields }) =>
    annotating(review, ({ annotations }) => annotations.amend(comment, fields)),
  );
  router.handle("review.uncomment", ({ review, comment }) =>
    annotating(review, ({ annotations }) => annotations.remove(comment)),
  );
  router.handle("review.comment", ({ review, shown, last, ...fields }) =>
    reviews.find(review).comment({ ...fields, last: last ?? fields.first, author: "user" }, shown),
  );
  router.handle("review.prompt", async ({ review: id, session }) => {
    const review = reviews.find(id);
    const { root, source } = review.state;
    if (["worktree", "staged"].includes(source.kind) && sessions.find(session).record.worktree?.main === root)
      throw new Refusal(`These comments are on ${root}, but that session works in a worktree. Choose another session.`);
    await review.annotate(() => {});
    reviews.offerToAgents(review, sessions.find(session).id);
    return promptOf(review.state, review.commentsOnDisk());
  });
  router.handle("review.promptAuthors", async ({ review: id }) => {
    const review = reviews.find(id);
    await review.refresh();
    const open = review.commentsOnDisk().filter(({ resolved }) => !resolved);
    const authors = await Promise.all(open.map((comment) => review.source.authorOf?.(comment)));
    if (open.length === 0) throw new Refusal("This review has no open comments.");
    return [...Map.groupBy(open, (_, index) => authors[index])].map(([session, own]) => {
      if (!session)
        throw new Refusal(`No session is known to have changed ${own[0]?.path}. Resolve its comments first.`);
      reviews.offerToAgents(review, session);
      return { session, text: promptOf(review.state, own) };
    });
  });

  /**
   * Runs `work` on a fresh list of files, when the repository's earlier actions have ended, and then lists them again.
   */
  function write<T>(review: Review, work: () => Promise<T>): Promise<T | undefined> {
    return reviews.writes.run(review.state.root, async () => {
      await review.refresh();
      return review.refresh(work);
    });
  }

  /** Acts on a file or a hunk, provided that it is still as the user saw it. */
  function change(verb: "revert" | "stage" | "keep", { review: id, stamp, hunk, ...file }: Part): Promise<null> {
    const review = reviews.find(id);
    const act = review.source[verb];
    if (!act) throw unsupported(review, { stage: "staged", revert: "discarded", keep: "kept" }[verb]);
    return done(
      write(review, async () => {
        const entry = review.find(file);
        if (hunk && entry.file.summarised)
          throw new Refusal(`${file.path} is summed up, so it can only be reverted whole.`);
        const pair = hunk && (await entry.load());
        const isSeen = pair ? hashOfPair(pair) === hunk.version : (stamp ?? entry.file.stamp) === entry.file.stamp;
        if (!isSeen) throw changedAgain(file.path);
        await act(entry, pair && loadHunk(pair, hunk));
      }),
    );
  }
  router.handle("review.revert", (part) => change("revert", part));
  router.handle("review.keep", (part) => change("keep", part));
  router.handle("review.stage", (part) => change("stage", part));

  /** Acts on several files in one step, provided that all are still as the user saw them. */
  function changeFiles(
    verb: "stageFiles" | "keepFiles",
    { review: id, files }: CheckedParams<"review.stageFiles">,
  ): Promise<null> {
    const review = reviews.find(id);
    const act = review.source[verb];
    if (!act) throw unsupported(review, verb === "stageFiles" ? "staged" : "kept");
    function asSeen({ path, stamp }: { path: string; stamp: string }): Entry {
      const entry = review.find({ path });
      if (entry.file.stamp !== stamp) throw changedAgain(path);
      return entry;
    }
    return done(write(review, () => act(files.map(asSeen))));
  }
  router.handle("review.stageFiles", (params) => changeFiles("stageFiles", params));
  router.handle("review.keepFiles", (params) => changeFiles("keepFiles", params));
  router.handle("review.commit", async ({ review: id, message }) => {
    const review = reviews.find(id);
    if (!review.source.commit) throw unsupported(review, "committed");
    // The review's own queue is not held, so that files and comments keep updating while a hook runs.
    const made = await reviews.writes.commit(review.state.root, message, review.source.commit);
    // The commit is made, so a failure to list the files must not be reported as its failure. It shows as `problem`.
    await review.refresh().catch(() => {});
    return made;
  });

  function undoFolders({ state: { root, source } }: Review, session?: string): string[] {
    const id = source.kind === "session" ? source.session : session;
    return [root, ...(id ? availableFolders(sessions.find(id).record) : [])];
  }
  router.handle("review.undo", async ({ review: id, session }) => {
    const review = reviews.find(id);
    const { undo = () => reviews.discards.undo(review.state.root, undoFolders(review, session)) } = review.source;
    return (await write(review, undo)) ?? "";
  });
  router.handle("review.nextUndo", ({ review: id, session }) => {
    const review = reviews.find(id);
    const { source } = review.state;
    if (source.kind !== "session") return "discard";
    const last = reviews.discards.last(undoFolders(review, session));
    return !last || ("session" in last && last.session === source.session) ? "rewind" : "discard";
  });
}
