// Implements the tools that read and annotate the user's review.

import { join } from "node:path";
import { readable } from "../changes/keep-encoding.ts";
import type { Review } from "../changes/review/review.ts";
import type { Entry } from "../changes/review/source.ts";
import { nameIn } from "../platform/paths.ts";
import { Refusal } from "../protocol/errors.ts";
import type { CommentOnDisk } from "../protocol/review.ts";
import { describeFile } from "../protocol/wording.ts";
import { unifiedDiff } from "../transcript/patch.ts";
import type { Call, Handlers } from "./call.ts";

const MAX_LISTED_FILES = 300;

/** Returns the review that the user has open, or else one of the working tree, whose comments they will see later. */
async function reviewOf({ reviews, context: { session } }: Call): Promise<Review> {
  const [offered] = reviews.offeredTo(session);
  await offered?.refresh();
  return (
    offered ??
    reviews.open({ kind: "worktree" }, session.record.cwd, {
      env: { ...process.env, ...session.env } as Record<string, string>,
    })
  );
}

/** Returns a file's entries in the review: the unstaged part, then the staged. */
function entriesOf(review: Review, written: string): [Entry, ...Entry[]] {
  const path = written.startsWith("/") ? nameIn(review.state.root, written) : written.replace(/^\.\//, "");
  const [first, ...rest] = review.state.files.filter((file) => file.path === path).map((file) => review.find(file));
  if (!first) throw new Refusal(`${path} is not in this review. nvim_get_review_diff lists its files.`);
  return [first, ...rest];
}

function describeComment({
  id,
  path,
  side,
  first,
  last,
  author,
  resolved,
  outdated,
  notOnDisk,
  text,
}: CommentOnDisk): string {
  const marks = [
    `by the ${author}`,
    side === "before" && "old side",
    resolved ? "resolved" : "open",
    outdated && "outdated",
    notOnDisk && "not on disk",
  ];
  return `[${id}] ${path}:${first}-${last} (${marks.filter(Boolean).join(", ")}): ${text}`;
}

function summary(review: Review): string {
  const {
    state: { title, root, files },
    isFollowed,
  } = review;
  const comments = review.commentsOnDisk();
  const listed = files
    .slice(0, MAX_LISTED_FILES)
    .map((file) => describeFile(file).replaceAll("\n", "\\n") + (file.staged ? ", staged" : ""));
  return [
    `${title}, in ${root}.${isFollowed ? "" : " The user does not have this review open now."}`,
    `Comments: ${comments.length}`,
    ...comments.map(describeComment),
    `Files: ${files.length}${files.length > listed.length ? `, of which the first ${listed.length}` : ""}`,
    ...listed,
  ].join("\n");
}

export const reviewTools: Handlers<
  "nvim_get_review_diff" | "nvim_add_review_annotation" | "nvim_refresh_review_diff" | "nvim_resolve_review_annotation"
> = {
  async nvim_get_review_diff({ path }, call) {
    const review = await reviewOf(call);
    if (!path) return summary(review);
    const entries = entriesOf(review, path);
    await call.permitReading(join(review.state.root, entries[0].file.path));
    const parts: string[] = [];
    for (const { file, load } of entries) {
      parts.push(describeFile(file) + (file.staged ? ", staged" : ""));
      if (file.binary) continue;
      const { before, after } = await load();
      parts.push(unifiedDiff(file.path, before && readable(before.bytes), after ? readable(after.bytes) : ""));
    }
    return [
      ...review
        .commentsOnDisk()
        .filter((comment) => comment.path === entries[0].file.path)
        .map(describeComment),
      ...parts,
    ].join("\n");
  },

  async nvim_add_review_annotation({ path, line, end_line: last = line, side = "after", text }, call) {
    const review = await reviewOf(call);
    const [{ file }] = entriesOf(review, path);
    if (file.binary) throw new Refusal(`${file.path} is binary, so it has no lines.`);
    const comment = await review.comment({
      path: file.path,
      staged: file.staged,
      side,
      first: line,
      last,
      text,
      author: "agent",
    });
    return `Added to “${review.state.title}”: ${describeComment(comment)}`;
  },

  nvim_refresh_review_diff: async (_, call) => summary(await reviewOf(call)),

  async nvim_resolve_review_annotation({ id, reply }, call) {
    const review =
      call.reviews
        .offeredTo(call.context.session)
        .find(({ state }) => state.comments.some((comment) => comment.id === id)) ?? (await reviewOf(call));
    await review.annotate(() => review.annotations.amend(id, { resolved: true, reply }));
    return `Resolved ${id}. Still open: ${review.state.comments.filter(({ resolved }) => !resolved).length}.`;
  },
};
