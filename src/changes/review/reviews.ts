// Keeps the reviews that are open or were open lately, and knows which of them an agent's tools work on.

import { isInside } from "../../platform/paths.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Source } from "../../protocol/review.ts";
import type { Launch } from "../../protocol/sessions.ts";
import type { Session } from "../../sessions/session.ts";
import type { Sessions } from "../../sessions/sessions.ts";
import type { Rewinder } from "../rewind/rewinder.ts";
import { projectRoot } from "../snapshots/project.ts";
import { hashOf } from "../versions.ts";
import { Annotations } from "./annotations.ts";
import { betweenSource } from "./between-source.ts";
import { Discards } from "./discards.ts";
import { argumentsSource, commitsSource } from "./git-sources.ts";
import { patchFileSource, pullRequestSource } from "./patch-sources.ts";
import { Repository } from "./repository.ts";
import { RepositoryWrites } from "./repository-writes.ts";
import { Review } from "./review.ts";
import { sessionSource } from "./session-source.ts";
import type { ReviewSource } from "./source.ts";
import { uncommittedSource } from "./uncommitted-source.ts";
import { type HunkFeatures, unreviewedSource } from "./unreviewed-source.ts";

const MAX_UNFOLLOWED = 10;
const SETTLE_MS = 100;

export class Reviews {
  readonly discards: Discards;
  readonly writes: RepositoryWrites;
  readonly #sessions: Sessions;
  readonly #rewinder: Rewinder;
  readonly #hunks: HunkFeatures;
  readonly #byId = new Map<string, Review>();
  /** The reviews that agents' tools may work on, the latest last. One with a `session` is for that session alone. */
  #offered: { review: Review; session?: string }[] = [];

  constructor(sessions: Sessions, rewinder: Rewinder, hunks: HunkFeatures) {
    this.#hunks = hunks;
    this.#sessions = sessions;
    this.#rewinder = rewinder;
    this.discards = new Discards(sessions, rewinder);
    this.writes = new RepositoryWrites((root) => {
      for (const review of this.#byId.values()) if (review.state.root === root) this.#showCommit(review);
    });
    sessions.on("deleted", ({ id }) => {
      const isIts = ({ source }: Review) => source.scope === `session ${id}`;
      for (const review of this.#byId.values()) if (isIts(review)) this.#byId.delete(review.state.id);
      this.#offered = this.#offered.filter(({ review, session }) => session !== id && !isIts(review));
    });
    rewinder.tracker.on("changed", () => this.#filesChanged());
    hunks.unreviewed.on("changed", () => {
      for (const review of this.#byId.values()) if (review.source.keep) review.refreshIn(0);
    });
  }

  find(id: string): Review {
    const review = this.#byId.get(id);
    if (!review) throw new Refusal("That review is no longer open. Open it again.");
    return review;
  }

  async open(asked: Source, cwd: string, launch: Launch): Promise<Review> {
    const named = asked.kind === "session" ? { ...asked, session: this.#sessions.find(asked.session).id } : asked;
    const source = await this.#sourceOf(named, cwd, launch);
    const id = hashOf(Buffer.from(JSON.stringify([source.root, source.scope, named]))).slice(0, 12);
    const annotations = new Annotations(this.#rewinder.tracker.log.db, source.root, source.scope);
    const review = this.#byId.get(id) ?? new Review(id, named, source, annotations);
    this.#byId.delete(id);
    this.#byId.set(id, review);
    const idle = [...this.#byId.values()].filter(
      (each) => !each.isFollowed && !this.#offered.some((item) => item.review === each),
    );
    for (const old of idle.slice(0, -MAX_UNFOLLOWED)) this.#byId.delete(old.state.id);
    await review.refresh(() => Object.assign(review, { source }));
    this.#showCommit(review);
    return review;
  }

  /** Makes `review` the one that agents' tools work on: for `session`, or else for every session in its project. */
  offerToAgents(review: Review, session?: string): void {
    const others = this.#offered.filter((item) => item.review !== review || item.session !== session);
    this.#offered = [...others, { review, session }].slice(-MAX_UNFOLLOWED);
  }

  /** Returns the reviews that the user opened in the session's project or sent to the session, the latest first. */
  offeredTo({ id, record }: Session): Review[] {
    const own = this.#offered.filter(({ review: { state }, session }) => {
      const owner = session ?? (state.source.kind === "session" ? state.source.session : undefined);
      return owner ? owner === id : isInside(state.root, record.cwd);
    });
    return own.map(({ review }) => review).reverse();
  }

  #showCommit(review: Review): void {
    if (review.source.commit) review.showCommit(this.writes.lastCommit(review.state.root));
  }

  /** Refreshes the reviews of local files soon, without waiting for their next poll. */
  #filesChanged(): void {
    for (const review of this.#byId.values()) if (review.source.isLocal) review.refreshIn(SETTLE_MS);
  }

  async #sourceOf(source: Source, cwd: string, launch: Launch): Promise<ReviewSource> {
    if (source.kind === "session")
      return sessionSource(this.#rewinder, this.discards, await this.#sessions.open(source.session), source);
    if (source.kind === "between")
      return betweenSource(
        this.#rewinder.tracker.log,
        this.#sessions.find(source.from),
        this.#sessions.find(source.to),
      );
    if (source.kind === "unreviewed") return unreviewedSource(this.#hunks, await projectRoot(cwd));
    if (source.kind === "patch") {
      const repository = await Repository.around(cwd, launch).catch(() => undefined);
      return patchFileSource({ root: repository?.root ?? cwd, repository }, source.file);
    }
    const repository = await Repository.around(cwd, launch);
    switch (source.kind) {
      case "worktree":
      case "staged":
        return uncommittedSource(repository, this.discards, source.kind === "staged");
      case "pr":
        return pullRequestSource(repository, launch, source.pr);
      case "git":
        return argumentsSource(repository, cwd, source.args);
      default:
        return commitsSource(repository, source);
    }
  }
}
