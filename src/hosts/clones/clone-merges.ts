// Merges a remote session's work into a clone on this machine, and undoes that. The merges are actions in our own store,
// so undoing one needs nothing from the host.
import { hash } from "node:crypto";
import type { Step } from "../../changes/net-change.ts";
import type { RepositoryWrites } from "../../changes/review/repository-writes.ts";
import type { Action, PendingAction } from "../../changes/rewind/actions.ts";
import { section, toPlan } from "../../changes/rewind/plan.ts";
import { type Conflict, changesSomething, type FilePlan, planReversal } from "../../changes/rewind/reversal.ts";
import type { Rewinder, RunOptions } from "../../changes/rewind/rewinder.ts";
import { type RemoteOwner, TakenBack } from "../../changes/rewind/transactions.ts";
import { keep, load, type Version, versionOf } from "../../changes/versions.ts";
import { isFolder } from "../../platform/disk.ts";
import { log } from "../../platform/log.ts";
import { inSlices, type Progress } from "../../platform/slices.ts";
import type { Plan } from "../../protocol/changes.ts";
import type { ExportedWork } from "../../protocol/clones.ts";
import { Refusal } from "../../protocol/errors.ts";
import type { Result } from "../../protocol/methods.ts";
import { describeGap } from "../../protocol/wording.ts";
import { plainLine } from "../diagnosis.ts";
import type { RemoteId } from "../mirror.ts";
import { type ClonePlan, planArrival } from "./plan.ts";
import type { Recognised } from "./recognise.ts";

export type CloneMerge = Action & { id: number } & Required<Pick<Action, "fromHost">>;

interface MergeOptions extends RunOptions, Recognised {
  markers: boolean;
  digest?: string;
  /** Asks the host for the work, and for these files too. */
  fetch(also: string[]): Promise<ExportedWork>;
}

/** Names the stack of a remote session's merges. With the host in it, it is never that of another machine's session. */
const stackOf = ({ host, id }: RemoteId) => `${host}/${id}`;

/** Keeps each row to one line, so that a file's name cannot pass for a part of the plan. */
function withPlainRows<T extends Plan>(plan: T): T {
  const escaped = (control: string) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return { ...plan, summary: plan.summary.map((row) => row.replaceAll(/[\p{Cc}\p{Zl}\p{Zp}]/gu, escaped)) };
}

async function digestOf(root: string, { writes }: FilePlan): Promise<string> {
  const rows = [root];
  await inSlices(writes.filter(changesSomething), ({ path, current, wanted }) =>
    rows.push(JSON.stringify([path, versionOf(current), versionOf(wanted)])),
  );
  return hash("sha256", rows.sort().join("\n"));
}

function notesOf(host: string, { since, hasBase }: Recognised, work: ExportedWork, plan: ClonePlan): string[] {
  const uncertain = work.files.filter((file) => file.uncertain && plan.brought.has(file.name));
  const lacked = `The work builds on ${since.slice(0, 7)}, which this clone's branch does not have. Only the changes since then are merged.`;
  return [
    ...(hasBase ? [] : [lacked]),
    ...section(
      `Somebody else on ${host} may have made part of the changes to:`,
      uncertain.map(({ name }) => name),
    ),
    ...section(
      `Left on ${host}:`,
      work.leftOut.map((gap) => plainLine(describeGap(gap))),
    ),
    ...section("Ignored by git here, so `git status` does not show them:", plan.ignored),
    ...section("Warning: tools on this machine may run what these files say, so read them:", plan.runnable),
  ];
}

export class CloneMerges {
  readonly #rewinder: Rewinder;
  readonly #writes: RepositoryWrites;
  /** For each stack, what became of a merge or undo that was cut short. Its next plans say that, until one is applied. */
  readonly #notices = new Map<string, string>();

  constructor(rewinder: Rewinder, writes: RepositoryWrites) {
    this.#rewinder = rewinder;
    this.#writes = writes;
  }

  /** Returns the owner of an action that writes to `clone`. */
  ownerOf({ session: id, clone }: Required<Pick<PendingAction, "session" | "clone">>): RemoteOwner {
    const addNotice = (_level: unknown, text: string) => {
      log(`${clone}: ${text}`);
      this.#notices.set(id, text);
    };
    return { id, clone, addNotice };
  }

  /** Returns the session's last merge that can be undone. */
  last(session: RemoteId): CloneMerge | undefined {
    return this.#rewinder.actions.last(stackOf(session)) as CloneMerge | undefined;
  }

  /** Lists the sessions with a merge in this state, whether or not their hosts still tell of them. */
  sessionsWith(state: "done" | "expired"): RemoteId[] {
    const sql = "SELECT DISTINCT session FROM actions WHERE state = ? AND action -> 'fromHost' IS NOT NULL";
    return this.#rewinder.tracker.log.db.all<{ session: string }>(sql, state).map(({ session }) => {
      const slash = session.indexOf("/");
      return { host: session.slice(0, slash), id: session.slice(slash + 1) };
    });
  }

  /** Forgets the merges that are too old to be undone, so that their copies of files can be pruned. */
  forgetExpired(session: RemoteId): void {
    this.#rewinder.tracker.log.db.run("DELETE FROM actions WHERE session = ? AND state = 'expired'", stackOf(session));
  }

  /** Brings the work into the clone, whole or not at all. No file is touched before all of it has arrived. */
  async merge(session: RemoteId, options: MergeOptions): Promise<Result<"clone.merge">> {
    const { clone, hasBase, markers, apply, progress } = options;
    const { root } = clone;
    const { host } = session;
    const work = await options.fetch([...this.#earlier(session, root).keys()]);
    const run = async () => {
      const earlier = this.#earlier(session, root);
      const earlierOf = (name: string) => earlier.get(name)?.map((step) => step()) ?? [];
      const plan = await planArrival({ host, clone, work, earlierOf, hasBase, markers, progress });
      const digest = await digestOf(root, plan);
      const notes = [...this.#noticeOf(session), ...notesOf(host, options, work, plan)];
      const fields = { session: session.id, title: `Merge from ${host} into ${root} on this machine`, applied: false };
      const canMark = plan.contested.length > 0 && plan.conflicts.length === plan.contested.length && !markers;
      const refuse = async (conflicts: Conflict[]) => ({
        ...(await toPlan(root, { writes: [], conflicts }, fields, { notes })),
        digest,
        canMark,
      });
      if (plan.conflicts.length > 0) return refuse(plan.conflicts);
      if (options.digest !== undefined && options.digest !== digest)
        throw new Refusal("The plan has changed since it was shown. Look at it again.");

      const needsPreview = apply && options.digest === undefined && plan.runnable.length + plan.ignored.length > 0;
      const applied = apply && !needsPreview;
      const failed = applied && (await this.#write(session, root, plan, work, progress));
      if (failed) return refuse([failed]);
      const { writes, contested: conflicts } = plan;
      const result = { ...fields, applied, leavesConflicts: conflicts.length > 0 || undefined };
      const wording = { notes, conflictHeading: "Conflicts, to be resolved in the clone:" };
      return {
        ...(await toPlan(root, { writes, conflicts }, result, wording)),
        digest,
        canMark,
        needsPreview: needsPreview || undefined,
      };
    };
    return withPlainRows(await (apply ? this.#writes.run(root, run) : run()));
  }

  async undo(session: RemoteId, last: CloneMerge, { apply, progress }: RunOptions): Promise<Plan> {
    const { tracker, actions, transactions } = this.#rewinder;
    const { clone } = last.fromHost;
    const run = async () => {
      if (!isFolder(clone)) throw new Refusal(`The merge cannot be undone, because ${clone} is gone.`);
      if (this.last(session)?.id !== last.id)
        throw new Refusal("The session was merged or undone just now. Try again.");
      const fields = { session: session.id, title: `Undo ${last.name} into ${clone} on this machine`, applied: apply };
      const wording = { notes: this.#noticeOf(session) };
      const plan = await planReversal(tracker.log, await tracker.log.ofAction(last.id), { progress });
      if (!apply) return toPlan(clone, plan, fields, wording);
      const owner = this.ownerOf({ session: stackOf(session), clone });
      const done = await transactions.run(owner, {
        name: `the undoing of ${last.name}`,
        plan,
        author: { session: owner.id, turn: 0, seq: 0, kind: "restore" },
        undoes: last.id,
        progress,
        finish: ({ conflicts }, commit) =>
          tracker.log.db.transaction(() => {
            actions.retire(commit());
            this.#rewinder.recordUndo(last, conflicts, clone);
          }),
      });
      this.#notices.delete(owner.id);
      return toPlan(clone, done, fields, wording);
    };
    return withPlainRows(await (apply ? this.#writes.run(clone, run) : run()));
  }

  #noticeOf(session: RemoteId): string[] {
    const notice = this.#notices.get(stackOf(session));
    return notice ? [`The last attempt failed. ${notice}`] : [];
  }

  /** For each file, gives the changes that the standing merges brought into this clone. Each is loaded when it is called. */
  #earlier(session: RemoteId, clone: string): Map<string, (() => Step)[]> {
    const { db } = this.#rewinder.tracker.log;
    const steps = new Map<string, (() => Step)[]>();
    for (const { merged = {}, fromHost } of this.#rewinder.actions.mergesOf([stackOf(session)]))
      for (const [name, after] of fromHost?.clone === clone ? Object.entries(merged) : []) {
        const step = () => ({ before: load(db, fromHost?.bases[name] ?? null), after: load(db, after) });
        steps.set(name, [...(steps.get(name) ?? []), step]);
      }
    return steps;
  }

  /** Makes the writes in one transaction. It resolves with a conflict if a file could not be written after all. */
  async #write(
    session: RemoteId,
    clone: string,
    plan: ClonePlan,
    { lastAction }: ExportedWork,
    progress?: Progress,
  ): Promise<Conflict | undefined> {
    if (plan.writes.length === 0) return undefined;
    const { db } = this.#rewinder.tracker.log;
    const [merged, bases]: [Record<string, Version>, Record<string, Version>] = [
      Object.create(null),
      Object.create(null),
    ];
    const store = ([name, { before, after }]: [string, Step]) => {
      bases[name] = keep(db, before);
      merged[name] = keep(db, after);
    };
    await inSlices(plan.brought, store, { around: (slice) => db.transaction(slice) });
    const owner = this.ownerOf({ session: stackOf(session), clone });
    try {
      await this.#rewinder.transactions.run(owner, {
        name: `the merge from ${session.host}`,
        plan,
        author: { session: owner.id, turn: 0, seq: 0, kind: "merge" },
        needsEveryFile: true,
        progress,
        finish: (_, commit) => db.transaction(() => commit({ merged, fromHost: { clone, bases, lastAction } })),
      });
    } catch (error) {
      if (error instanceof TakenBack && error.conflict) return error.conflict;
      throw error;
    }
    this.#notices.delete(owner.id);
    return undefined;
  }
}
