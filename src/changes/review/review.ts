// Holds one review's files and comments, and keeps them up to date while a client follows it.

import { EventEmitter } from "node:events";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { orNothing, tryStat } from "../../platform/disk.ts";
import { oneAtATime } from "../../platform/one-at-a-time.ts";
import type { Gap } from "../../protocol/changes.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type {
  Comment,
  CommentOnDisk,
  CommitAttempt,
  ReviewFile,
  ReviewState,
  Side,
  Source,
} from "../../protocol/review.ts";
import { readable } from "../keep-encoding.ts";
import { onDisk } from "../versions.ts";
import { type Annotations, keyOf, type NewComment, type StoredComment } from "./annotations.ts";
import { type LocatedLines, locateLines } from "./locate-lines.ts";
import { type Entry, MAX_FILES, NO_BYTES, type ReviewSource } from "./source.ts";

/** Polling slows down so that it takes at most this share of the time. */
const POLL_SHARE = 0.1;

export async function textOf(entry: Entry, side: Side): Promise<string> {
  return readable((await entry.load())[side]?.bytes ?? NO_BYTES);
}

export class Review extends EventEmitter<{ changed: [] }> {
  state: ReviewState;
  source: ReviewSource;
  annotations: Annotations;
  /** The listed files, by `keyOf`. */
  #entries = new Map<string, Entry>();
  #uncaptured: Gap[] = [];
  /** Caches where each comment's lines are. The key is the comment's id and its file's stamp. */
  #places = new Map<string, LocatedLines>();
  readonly #oneAtATime = oneAtATime();
  #timer: NodeJS.Timeout | undefined;

  constructor(id: string, named: Source, source: ReviewSource, annotations: Annotations) {
    super();
    this.source = source;
    this.annotations = annotations;
    this.state = { id, source: named, title: source.title, root: source.root, files: [], uncaptured: [], comments: [] };
  }

  get isFollowed(): boolean {
    return this.listenerCount("changed") > 0;
  }

  find(file: Pick<ReviewFile, "path" | "staged">): Entry {
    const entry = this.#entries.get(keyOf(file));
    if (!entry) throw new Refusal(`${file.path} is not among these changes.`);
    return entry;
  }

  /** Runs `change`, and then lists the files again. No other refresh or annotation of this review runs meanwhile. */
  refresh<T>(change?: () => T | Promise<T>): Promise<T | undefined> {
    return this.#oneAtATime(async () => {
      const result = await change?.();
      await this.#list();
      return result;
    });
  }

  /**
   * Runs `change`, which may alter comments or viewed marks, and publishes the result without listing the files again.
   */
  annotate<T>(change: () => T | Promise<T>): Promise<T> {
    return this.#oneAtATime(async () => {
      const result = await change();
      await this.#publish();
      return result;
    });
  }

  async comment(fields: NewComment, shown?: string): Promise<Comment> {
    const id = await this.annotate(async () =>
      this.annotations.add(fields, shown ?? (await textOf(this.find(fields), fields.side))),
    );
    return this.state.comments.find((comment) => comment.id === id) as Comment;
  }

  /**
   * Returns the comments with the line numbers of the files on disk. A turn or a commit shows an older version, whose
   * numbers would lead a reader to the wrong lines. A comment on the old side keeps its numbers.
   */
  commentsOnDisk(): CommentOnDisk[] {
    const stored = new Map(this.annotations.comments().map((comment) => [comment.id, comment]));
    return this.state.comments.map((comment) => {
      const original = stored.get(comment.id);
      if (!original || comment.side === "before") return comment;
      const now = orNothing(() => onDisk(join(this.state.root, comment.path)));
      const found = now && locateLines(this.annotations.snapshotOf(original), original, readable(now.bytes));
      // A pull request or a patch may never have been on disk, so the place where its lines would be means nothing.
      return found && (!found.outdated || this.source.isLocal)
        ? { ...comment, ...found }
        : { ...comment, notOnDisk: true };
    });
  }

  showCommit(commit: CommitAttempt | undefined): void {
    if (commit === this.state.commit) return;
    this.state = { ...this.state, commit };
    this.emit("changed");
  }

  /** Schedules the next refresh, which runs only if a client follows the review. A failure shows as `state.problem`. */
  refreshIn(ms: number | undefined): void {
    clearTimeout(this.#timer);
    if (ms === undefined) return;
    this.#timer = setTimeout(() => this.isFollowed && this.refresh().catch(() => {}), ms);
  }

  async #list(): Promise<void> {
    const startedAt = performance.now();
    // The timer is cleared before listing, so that a change which is announced meanwhile gets a refresh of its own.
    this.refreshIn(undefined);
    this.#timer = undefined;
    try {
      const { entries, uncaptured } = await this.source.list();
      const cut = entries.length > MAX_FILES ? [{ reason: `the files after the first ${MAX_FILES}` }] : [];
      this.#entries = new Map(entries.slice(0, MAX_FILES).map((entry) => [keyOf(entry.file), entry]));
      this.#uncaptured = [...uncaptured, ...cut];
      await this.#publish();
    } catch (error) {
      await this.#publish(messageOf(error));
      throw error;
    } finally {
      const { pollMs } = this.source;
      if (!this.#timer) this.refreshIn(pollMs && Math.max(pollMs, (performance.now() - startedAt) / POLL_SHARE));
    }
  }

  async #publish(problem?: string): Promise<void> {
    const viewed = this.annotations.viewed();
    const files = [...this.#entries.values()].map(({ file }) =>
      viewed.get(keyOf(file)) === file.stamp ? { ...file, viewed: true } : file,
    );
    const [known, comments] = [this.#places, [] as Comment[]];
    this.#places = new Map();
    for (const stored of this.annotations.comments()) comments.push(await this.#locate(stored, known));
    comments.sort((a, b) => (a.path === b.path ? a.first - b.first : a.path < b.path ? -1 : 1));
    const state = { ...this.state, title: this.source.title, files, uncaptured: this.#uncaptured, comments, problem };
    if (isDeepStrictEqual(state, this.state)) return;
    this.state = state;
    this.emit("changed");
  }

  /**
   * Finds a comment's lines. A partly staged file is listed twice, and staging moves lines between its two parts, so
   * both are searched, beginning with the one that the comment was made in.
   */
  async #locate(stored: StoredComment, known: Map<string, LocatedLines>): Promise<Comment> {
    const { snapshot: _, ...comment } = stored;
    const { path, side } = stored;
    const listed = [...this.#entries.values()].filter(({ file }) => file.path === path || file.oldPath === path);
    if (Boolean(listed[0]?.file.staged) !== Boolean(stored.staged)) listed.reverse();
    const texts = listed.map((entry) => ({ file: entry.file, read: () => textOf(entry, side) }));
    const fromDisk = listed.length === 0 && this.source.isLocal && side === "after" ? [this.#unlisted(path)] : [];

    let best: Comment | undefined;
    for (const { file, read } of [...texts, ...fromDisk]) {
      const key = `${stored.id} ${file.stamp}`;
      const place =
        known.get(key) ?? locateLines(this.annotations.snapshotOf(stored), stored, await read().catch(() => ""));
      this.#places.set(key, place);
      const found = { ...comment, path: file.path, staged: file.staged, ...place };
      if (!place.outdated) return found;
      best ??= found;
    }
    return best ?? { ...comment, outdated: true };
  }

  #unlisted(name: string) {
    const path = join(this.source.root, name);
    const file = { path: name, staged: undefined, stamp: String(tryStat(path)?.mtimeMs) };
    return { file, read: async () => readable(onDisk(path)?.bytes ?? NO_BYTES) };
  }
}
