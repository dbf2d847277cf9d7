// Serves the `review.*` methods that work on an open review of any source.

import { join } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import type { Peer, Router, Subscription } from "../../protocol/methods.ts";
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
  return new Refusal(`Nothing can be ${verb} in “${state.title}”. Review the working tree for that.`);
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
    return { before, after, version: hashOfPair(pair), note: pair.note ?? describeInvisibleChange(pair) };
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
    await review.annotate(() => {});
    reviews.offerToAgents(review, sessions.find(session).id);
    return promptOf(review.state, review.commentsOnDisk());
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
  function change(verb: "revert" | "stage", { review: id, stamp, hunk, ...file }: Part): Promise<null> {
    const review = reviews.find(id);
    const act = review.source[verb];
    if (!act) throw unsupported(review, verb === "stage" ? "staged" : "discarded");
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
  router.handle("review.stage", (part) => change("stage", part));
  router.handle("review.stageFiles", ({ review: id, files }) => {
    const review = reviews.find(id);
    const { stageFiles } = review.source;
    if (!stageFiles) throw unsupported(review, "staged");
    function asSeen({ path, stamp }: { path: string; stamp: string }): Entry {
      const entry = review.find({ path });
      if (entry.file.stamp !== stamp) throw changedAgain(path);
      return entry;
    }
    return done(write(review, () => stageFiles(files.map(asSeen))));
  });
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
    return (await write(review, () => reviews.discards.undo(review.state.root, undoFolders(review, session)))) ?? "";
  });
  router.handle("review.nextUndo", ({ review: id, session }) => {
    const review = reviews.find(id);
    const { source } = review.state;
    if (source.kind !== "session") return "discard";
    const last = reviews.discards.last(undoFolders(review, session));
    return !last || ("session" in last && last.session === source.session) ? "rewind" : "discard";
  });
}
