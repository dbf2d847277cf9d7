// Plans the files of a merge into a clone, from the work that a host has sent and the earlier merges of that work.
import { join } from "node:path";
import { ignoredAmong } from "../../changes/commit/plan.ts";
import { causeOf } from "../../changes/files.ts";
import { mergeFile } from "../../changes/merge.ts";
import { type Step, takeBack } from "../../changes/net-change.ts";
import type { Repository } from "../../changes/review/repository.ts";
import { type Conflict, changesSomething, type FilePlan, withoutBlocked } from "../../changes/rewind/reversal.ts";
import { type Content, kindOf, sameContent } from "../../changes/versions.ts";
import { fileIn } from "../../changes/worktrees/checkout-files.ts";
import { commonVersion } from "../../changes/worktrees/common-base.ts";
import { inAsyncSlices, inSlices, type Progress } from "../../platform/slices.ts";
import type { ExportedWork, FileVersion } from "../../protocol/clones.ts";
import { plainLine } from "../diagnosis.ts";
import { checkedOutWithCrlf, type LineEnd, lineEndOf, withLineEnd } from "./line-ends.ts";
import { problemOfName, runByTools, type SentFile, unsafeAmong } from "./safe-files.ts";

export interface Arrival {
  host: string;
  clone: Repository;
  work: ExportedWork;
  /** Gives the change to a file that each earlier merge into this clone brought, as the host sent it, the earliest first. */
  earlierOf(name: string): Step[];
  /** True when the clone's branch has the commit from which the work counts. */
  hasBase: boolean;
  /** Writes conflict markers where both sides changed the same lines. */
  markers: boolean;
  progress?: Progress;
}

export interface ClonePlan extends FilePlan {
  /** The changes that count as merged afterwards, as the host sent them, by relative path. */
  brought: Map<string, Step>;
  /** The files in which both sides changed the same lines. Without `markers`, they are among `conflicts`. */
  contested: Conflict[];
  /** The written files that git ignores, by relative path. */
  ignored: string[];
  /** The written files that can make tools run programs, by relative path. */
  runnable: string[];
}

function decoded(version: FileVersion): Content {
  return version && { bytes: Buffer.from(version.data, "base64"), mode: version.mode };
}

/** Drops all of a mode but the kind of file. With `keepsPrivate`, a file that others could not read stays so. */
function withPlainMode(content: Content, keepsPrivate: boolean): Content {
  const isPrivate = keepsPrivate && content && (content.mode & 0o044) === 0;
  return content && { ...content, mode: kindOf(content.mode) & (isPrivate ? ~0o077 : ~0) };
}

/** Makes an earlier merge's change on what the work builds on now. It resolves with undefined if the two conflict. */
async function onto(base: Content, { before, after }: Step): Promise<Content | undefined> {
  const merged = await mergeFile(before, base, after, { labels: ["", ""] });
  if (!merged.conflict) return merged.content;
  const { without, conflict } = takeBack([{ before: after, after: before }], base);
  return conflict ? undefined : without;
}

function describeConflict(kind: string, host: string, here: Content, there: Content): string {
  if (here && there) return `both ${host} and this clone changed ${kind === "lines" ? "the same lines" : "it"}`;
  return here
    ? `it was deleted on ${host}, and differs in this clone`
    : `it was changed on ${host}, and this clone lacks it`;
}

export async function planArrival({
  host,
  clone,
  work,
  earlierOf,
  hasBase,
  markers,
  progress,
}: Arrival): Promise<ClonePlan> {
  const { root } = clone;
  const sent: (SentFile & { crlf?: boolean })[] = [];
  await inSlices(work.files, (file) =>
    sent.push({ ...file, before: decoded(file.unchanged ? file.after : file.before), after: decoded(file.after) }),
  );
  const unsafe = await unsafeAmong(clone, sent);
  const files = sent.filter(({ name }) => !unsafe.has(name));
  const names = files.map(({ name }) => name);
  const [ignored, withCrlf] = await Promise.all([ignoredAmong(clone, names), checkedOutWithCrlf(clone, names)]);

  const plan: FilePlan = { writes: [], conflicts: [] };
  const brought = new Map<string, Step>();
  const contested: Conflict[] = [];
  const fail = (name: string, reason: string) => void plan.conflicts.push({ path: join(root, name), reason });

  async function visit({ name, crlf = false, ...change }: (typeof files)[number]): Promise<void> {
    const path = join(root, name);
    const current = fileIn(root, name);
    const earlier = earlierOf(name);
    const versions: Content[] = [];
    for (const step of earlier) {
      const moved = await onto(change.before, step);
      // A commit that both sides have is a later common version than what was merged before it.
      if (moved !== undefined || !hasBase) versions.push(moved === undefined ? step.after : moved);
    }

    const known = earlier.length > 0 ? earlier.at(-1)?.after : change.before;
    const own = lineEndOf(current);
    let end: LineEnd | undefined;
    if (own) end = crlf || (lineEndOf(known ?? change.after) ?? own) !== own ? own : undefined;
    else if (!current && crlf !== withCrlf.has(name)) end = crlf ? "\n" : "\r\n";
    const local = (content: Content) => withPlainMode(withLineEnd(content, end), !current);

    const [before, after] = [local(change.before), local(change.after)];
    const carried = versions.map((version) => ({ by: "merge" as const, content: () => local(version) }));
    const { common } = await commonVersion(
      carried,
      { main: before, worktree: before },
      { main: current, worktree: after },
    );
    if (sameContent(after, common.worktree)) return;
    if (current && ignored.has(name)) {
      if (sameContent(current, after)) return;
      const isAsMerged = carried.some(({ content }) => sameContent(content(), current));
      if (!isAsMerged) return fail(name, "git ignores it here, so it may be the only copy; move it away first");
    }
    const { content, conflict } = await mergeFile(common.worktree, after, current, { labels: [host, "this clone"] });
    if (conflict) {
      const reason = describeConflict(conflict, host, current, after);
      if (conflict !== "binary") contested.push({ path, reason });
      if (conflict === "binary" || !markers) return fail(name, reason);
    }
    brought.set(name, { before: change.before, after: change.after });
    plan.writes.push({ path, current, wanted: content, undoes: [] });
  }
  await inAsyncSlices(
    files,
    (file) => visit(file).catch((error) => fail(file.name, causeOf(error))),
    (done) => progress?.("comparing", done, files.length),
  );

  const { writes, conflicts } = await withoutBlocked(plan);
  // A name that is no path in the clone is quoted, so that it is never shown as the path that it would lead to.
  const shown = (name: string) => (problemOfName(name) ? JSON.stringify(name) : join(root, name));
  for (const [name, reason] of unsafe) conflicts.push({ path: shown(name), reason });
  for (const { name, reason } of work.refused)
    conflicts.push({ path: shown(name), reason: `on ${host}, ${plainLine(reason)}` });
  const changing = new Set(writes.filter((write) => write.wanted && changesSomething(write)).map(({ path }) => path));
  const written = names.filter((name) => changing.has(join(root, name)));
  return {
    writes,
    conflicts,
    brought,
    contested,
    ignored: written.filter((name) => ignored.has(name)),
    runnable: await runByTools(clone, written),
  };
}
