// Serves the review surface, whatever its source.

import { join } from "node:path";
import { Refusal } from "../../protocol/errors.ts";
import type { Peer, Router, Subscription } from "../../protocol/methods.ts";
import type { Part } from "../../protocol/review.ts";
import { requireDirectory } from "../../sessions/roots.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import { readExisting } from "../files.ts";
import { readable } from "../keep-encoding.ts";
import { followLine, rowsOf } from "../line-diff.ts";
import { promptOf } from "./prompt.ts";
import { Repository } from "./repository.ts";
import { type Review, textOf } from "./review.ts";
import type { Reviews } from "./reviews.ts";
import { NOTHING, pieceOf, unseenChange, versionOf } from "./source.ts";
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

function unable({ state }: Review, verb: string): Refusal {
  return new Refusal(`Nothing can be ${verb} in “${state.title}”. Review the working tree for that.`);
}

export function serveReviews(router: Router, sessions: Sessions, reviews: Reviews): void {
  const done = (work: Promise<unknown>) => work.then(() => null);

  router.handle("review.open", async ({ source, session, follow, launch, ...params }, peer) => {
    const cwd = requireDirectory(params.cwd);
    function meant(): string {
      const id = session ?? sessions.list(cwd, launch).find(({ title }) => title)?.id;
      if (!id) throw new Refusal("There is no session in this directory.");
      return id;
    }
    const review = await reviews.open(Array.isArray(source) ? sourceOf(source, cwd, meant) : source, cwd, launch);
    if (follow) {
      peer.hold(`review:${review.state.id}`, following(review, peer));
      reviews.attend(review);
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
    const [before = "", after = ""] = [pair.before, pair.after].map((content) => readable(content?.bytes ?? NOTHING));
    return { before, after, version: versionOf(pair), note: pair.note ?? unseenChange(pair) };
  });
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
    annotating(id, (review) => review.notes.view(review.find(file).file, viewed)),
  );
  router.handle("review.amend", ({ review, comment, ...fields }) =>
    annotating(review, ({ notes }) => notes.amend(comment, fields)),
  );
  router.handle("review.uncomment", ({ review, comment }) => annotating(review, ({ notes }) => notes.remove(comment)));
  router.handle("review.comment", ({ review, shown, last, ...fields }) =>
    reviews.find(review).comment({ ...fields, last: last ?? fields.first, author: "user" }, shown),
  );
  router.handle("review.prompt", async ({ review: id, session }) => {
    const review = reviews.find(id);
    await review.annotate(() => {});
    reviews.attend(review, sessions.find(session).id);
    return promptOf(review.state);
  });

  /** Only on what the user has seen. */
  async function change(verb: "revert" | "stage", { review: id, stamp, hunk, ...file }: Part): Promise<null> {
    const review = reviews.find(id);
    const act = review.source[verb];
    if (!act) throw unable(review, verb === "stage" ? "staged" : "discarded");
    await review.refresh();
    await review.refresh(async () => {
      const entry = review.find(file);
      if (hunk && entry.file.summarised)
        throw new Refusal(`${file.path} is summed up, so it can only be reverted whole.`);
      const pair = hunk && (await entry.load());
      const isSeen = pair ? versionOf(pair) === hunk.version : (stamp ?? entry.file.stamp) === entry.file.stamp;
      if (!isSeen) throw new Refusal(`${file.path} has changed again. Look at it once more.`);
      await act(entry, pair && pieceOf(pair, hunk));
    });
    return null;
  }
  router.handle("review.revert", (part) => change("revert", part));
  router.handle("review.stage", (part) => change("stage", part));
  router.handle("review.undo", async ({ review: id }) => {
    const review = reviews.find(id);
    if (!review.source.undo) throw unable(review, "undone");
    return (await review.refresh(review.source.undo)) ?? "";
  });
  router.handle("review.commit", async ({ review: id, message }) => {
    const review = reviews.find(id);
    if (!review.source.commit) throw unable(review, "committed");
    // Not in turn with the rest: a hook may take minutes.
    const made = await review.source.commit(message);
    await review.refresh();
    return made;
  });
}
