// Remembers what decides whether a session's changes need a review: the commit that its turn began on, and the
// proposals that the user has accepted and its agent is about to write.
import { isInside } from "../../platform/paths.ts";
import { availableFolders } from "../../sessions/roots.ts";
import type { Session } from "../../sessions/session.ts";
import type { NewChange } from "../change-log.ts";
import { headOf, repositoryOf } from "./heads.ts";

export class Circumstances {
  /** For each session, the HEAD of each of its repositories. An inner repository comes before an outer one. */
  readonly #heads = new Map<string, { repository: string; head?: string }[]>();
  #accepted: { session: string; call: string; path: string }[] = [];
  /** The sessions whose running turn is a `!command`, which is the user's own work. */
  readonly #runningUsersCommand = new Set<string>();

  async turnStarts({ id, record }: Session): Promise<void> {
    this.#runningUsersCommand[record.turnKind === "shell" ? "add" : "delete"](id);
    const folders = [...availableFolders(record), ...(record.worktree ? [record.worktree.main] : [])];
    const repositories = [...new Set(folders.flatMap((folder) => repositoryOf(folder) ?? []))].sort().reverse();
    const heads = repositories.map(async (repository) => ({ repository, head: await headOf(repository) }));
    this.#heads.set(id, await Promise.all(heads));
  }

  /** Has the session's changes to these files count as reviewed, until the call has ended. */
  accept(session: string, call: string, paths: string[]): void {
    this.#accepted.push(...paths.map((path) => ({ session, call, path })));
  }

  /** Must be called once the changes of `call`, or of all the session's calls, are recorded. */
  callEnded(session: string, call?: string): void {
    if (call === undefined) this.#runningUsersCommand.delete(session);
    this.#accepted = this.#accepted.filter((each) => each.session !== session || (call ?? each.call) !== each.call);
  }

  of({ session, path }: NewChange): Pick<NewChange, "reviewed" | "head"> {
    return {
      reviewed:
        this.#runningUsersCommand.has(session) ||
        this.#accepted.some((each) => each.session === session && each.path === path) ||
        undefined,
      head: this.#heads.get(session)?.find(({ repository }) => isInside(repository, path))?.head,
    };
  }
}
