// Runs the staging, discarding and committing of each repository one action at a time, whichever review or client asks.
import { OneAtATimeByKey } from "../../platform/one-at-a-time.ts";
import { messageOf, Refusal } from "../../protocol/errors.ts";
import type { CommitAttempt } from "../../protocol/review.ts";
import type { ReviewSource } from "./source.ts";

const MAX_HOOK_CHARACTERS = 200_000;

/** Returns what to show of the output of a commit and its hooks. */
export function describeHooks(isMade: boolean, output: string): string {
  if (!output && !isMade) return "A hook refused it, and printed nothing.";
  if (output.length <= MAX_HOOK_CHARACTERS) return output;
  return `[Only the last ${MAX_HOOK_CHARACTERS} characters are kept.]\n${output.slice(-MAX_HOOK_CHARACTERS)}`;
}

export class RepositoryWrites {
  readonly #queue = new OneAtATimeByKey();
  readonly #lastCommits = new Map<string, CommitAttempt>();
  /** The commits that are running or waiting, by repository and message. */
  readonly #pendingCommits = new Map<string, Promise<string>>();
  readonly #onCommitChanged: (root: string) => void;

  /** `onCommitChanged` is called whenever `lastCommit` has something new to say about that repository. */
  constructor(onCommitChanged: (root: string) => void) {
    this.#onCommitChanged = onCommitChanged;
  }

  /** Starts `work` once every earlier action in that repository has ended. */
  run<T>(root: string, work: () => Promise<T>): Promise<T> {
    return this.#queue.run(root, work);
  }

  lastCommit(root: string): CommitAttempt | undefined {
    return this.#lastCommits.get(root);
  }

  /** Resolves with a description of the commit. A repeated request for a commit that is under way shares its result. */
  commit(root: string, message: string, commit: NonNullable<ReviewSource["commit"]>): Promise<string> {
    const key = JSON.stringify([root, message]);
    const pending =
      this.#pendingCommits.get(key) ??
      this.run(root, () => this.#attempt(root, message, commit)).finally(() => this.#pendingCommits.delete(key));
    this.#pendingCommits.set(key, pending);
    return pending;
  }

  async #attempt(root: string, message: string, commit: NonNullable<ReviewSource["commit"]>): Promise<string> {
    const at = Date.now();
    const report = (status: CommitAttempt["status"], output: string) => {
      this.#lastCommits.set(root, { at, message, status, output });
      this.#onCommitChanged(root);
    };
    report("running", "");
    const { made, output } = await commit(message).catch((error) => {
      report("failed", messageOf(error));
      throw error;
    });
    const shown = describeHooks(Boolean(made), output);
    report(made ? "made" : "failed", shown);
    if (!made) throw new Refusal(`git commit failed: ${shown.includes("\n") ? "\n" : ""}${shown}`);
    return made;
  }
}
